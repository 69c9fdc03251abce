//! Who is running this process: a person, or an agent.
//!
//! This guards against an agent's mistakes. An agent that clears its environment and also detaches
//! from its parent is not recognised. Nothing here belongs on the hook's fast path.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind, Users};
use toprope_agents::{AGENTS, Agent};
use toprope_git::{Git, Repository, resolve};

use crate::Environment;

/// The agent that started this process, directly or not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallingAgent {
    /// Its name in the journal.
    pub name: &'static str,
    pub title: &'static str,
    /// Gemini CLI and Droid do not tell, and in a Copilot subagent it is an id that no hook sees.
    pub session: Option<String>,
    /// What gave it away, for a person who is refused by mistake.
    evidence: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`toprope {command}` is a person's decision, and this is running under {} ({}); \
     ask the person to run it in a terminal of their own",
    agent.title,
    agent.evidence
)]
pub struct UnderAgent {
    command: String,
    agent: CallingAgent,
}

/// The person at this terminal, for the record of a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    /// The account that the operating system reports.
    pub user: String,
    /// Git's `user.name`.
    pub name: Option<String>,
    /// Git's `user.email`.
    pub email: Option<String>,
}

/// Refuses `toprope COMMAND` under an agent. `command` is, say, `"policy trust"`.
pub fn require_person(environment: &Environment, command: &str) -> Result<(), UnderAgent> {
    match calling_agent(environment) {
        Some(agent) => Err(UnderAgent { command: command.into(), agent }),
        None => Ok(()),
    }
}

/// The agent that this process runs under, by its own variables and by its ancestors.
pub fn calling_agent(environment: &Environment) -> Option<CallingAgent> {
    find_agent(environment, ancestors())
}

/// The command line of the process that started this one.
pub(crate) fn parent_arguments() -> Vec<OsString> {
    ancestors().next().map(|parent| parent.arguments).unwrap_or_default()
}

struct Ancestor {
    id: u32,
    name: OsString,
    program: Option<PathBuf>,
    arguments: Vec<OsString>,
    /// Empty if the process hides them.
    variables: Vec<(OsString, OsString)>,
}

fn find_agent(
    own: &Environment,
    ancestors: impl Iterator<Item = Ancestor>,
) -> Option<CallingAgent> {
    // Environments that use our state, from this process upwards.
    let mut related = vec![own.clone()];
    let mut is_related = true;
    let mut running = None;
    for ancestor in ancestors {
        // A process that hides its variables is taken to have those of its child.
        if !ancestor.variables.is_empty() {
            let theirs = Environment::new(ancestor.variables.iter().cloned()).ok();
            let theirs = theirs.filter(|theirs| shares_state(own, theirs));
            is_related = theirs.is_some();
            related.extend(theirs);
        }
        if is_related && let Some(agent) = AGENTS.iter().find(|agent| ancestor.is(agent)) {
            running = Some((*agent, format!("process {}", ancestor.id)));
            break;
        }
    }
    let (agent, evidence) = running.or_else(|| related.iter().find_map(marked))?;
    let session = agent.session_variable.and_then(|name| {
        related.iter().find_map(|environment| environment.variable(name)).map(String::from)
    });
    Some(CallingAgent { name: agent.name, title: agent.title, session, evidence })
}

fn marked(environment: &Environment) -> Option<(&'static Agent, String)> {
    AGENTS.iter().find_map(|agent| {
        let variable = (agent.mark)(&|name| environment.variable(name).map(String::from))?;
        Some((*agent, format!("{variable} is set")))
    })
}

/// An agent with another home decides nothing here: it may be running a test of Toprope itself.
fn shares_state(ours: &Environment, theirs: &Environment) -> bool {
    let places = |of: &Environment| [of.home().into(), of.state_dir(), of.config_dir()];
    places(ours).iter().zip(places(theirs)).any(|(ours, theirs)| resolve(ours) == resolve(&theirs))
}

impl Ancestor {
    fn is(&self, agent: &Agent) -> bool {
        let mut paths = vec![Path::new(&self.name)];
        paths.extend(self.program.as_deref());
        let mut arguments = self.arguments.iter().map(Path::new);
        paths.extend(arguments.next());
        if paths.iter().any(|path| is_named(path, &["node", "nodejs", "bun"])) {
            paths.extend(arguments.find(|word| !word.as_os_str().as_bytes().starts_with(b"-")));
        }
        let in_package = |path: &Path| {
            agent.package.is_some_and(|package| path.ancestors().any(|up| up.ends_with(package)))
        };
        paths.iter().any(|path| is_named(path, agent.programs) || in_package(path))
    }
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|found| names.iter().any(|name| found == *name))
}

fn ancestors() -> impl Iterator<Item = Ancestor> {
    let mut system = System::new().ok();
    let mut next = Some(Pid::from_u32(std::os::unix::process::parent_id()));
    std::iter::from_fn(move || {
        let process = inspect(system.as_mut()?, next?)?;
        next = process.parent();
        Some(Ancestor {
            id: process.pid().as_u32(),
            name: process.name().into(),
            program: process.exe().map(Path::to_owned),
            arguments: process.cmd().to_vec(),
            variables: process.environ().iter().filter_map(|entry| split_variable(entry)).collect(),
        })
    })
}

fn inspect(system: &mut System, id: Pid) -> Option<&sysinfo::Process> {
    let always = UpdateKind::Always;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_user(always);
    let wanted = wanted.with_exe(always).with_cmd(always).with_environ(always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    system.process(id)
}

fn split_variable(entry: &OsStr) -> Option<(OsString, OsString)> {
    let mut parts = entry.as_bytes().splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
    Some((parts.next()?.into(), parts.next()?.into()))
}

impl Person {
    /// Git's identity is the one that a commit in `repository` would carry; without a repository
    /// there is only the account.
    pub fn current(environment: &Environment, repository: Option<&Repository>) -> Self {
        let git = Git::new(environment.variables());
        let setting = |key| {
            let value = git.query_optional(repository?, &["config", "--get", key]).ok()??;
            Some(String::from_utf8_lossy(&value).trim().to_owned()).filter(|text| !text.is_empty())
        };
        let user = account().unwrap_or_else(|| "unknown".into());
        Self { user, name: setting("user.name"), email: setting("user.email") }
    }
}

fn account() -> Option<String> {
    let mut system = System::new().ok()?;
    let id = inspect(&mut system, Pid::from_u32(std::process::id()))?.user_id()?;
    let users = Users::new_with_refreshed_list().ok();
    let name = users.and_then(|users| Some(users.get_user_by_id(id)?.name().into()));
    Some(name.unwrap_or_else(|| format!("uid {}", **id)))
}

/// `Name <email> (account)`, or as much of it as is known.
impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, &self.email) {
            (Some(name), Some(email)) => write!(f, "{name} <{email}> ({})", self.user),
            (Some(known), None) | (None, Some(known)) => write!(f, "{known} ({})", self.user),
            (None, None) => f.write_str(&self.user),
        }
    }
}

#[cfg(test)]
mod tests {
    use toprope_testing::Scratch;

    use super::*;

    fn variables(text: &str) -> Vec<(OsString, OsString)> {
        text.split_whitespace().filter_map(|entry| split_variable(entry.as_ref())).collect()
    }

    /// Each ancestor is its variables and its command line, the nearest first.
    fn check(own: &str, ancestors: &[(&str, &str)]) -> String {
        let ancestors = ancestors.iter().map(|(theirs, command)| Ancestor {
            id: 7,
            name: "main".into(),
            program: None,
            arguments: command.split(' ').map(OsString::from).collect(),
            variables: variables(theirs),
        });
        find_agent(&Environment::new(variables(own)).unwrap(), ancestors)
            .map_or("person".into(), |agent| format!("{} {:?}", agent.name, agent.session))
    }

    #[test]
    fn own_variables_mark_an_agent() {
        assert_eq!(check("HOME=/h CODEX_SESSION_ID=s", &[]), r#"codex Some("s")"#);
        assert_eq!(check("HOME=/h CLAUDECODE=1", &[]), "claude None");
        assert_eq!(check("HOME=/h CLAUDECODE=1 CLAUDE_CODE_SSE_PORT=1", &[]), "person");
        assert_eq!(check("HOME=/h CODEX_HOME=/c", &[("HOME=/h", "vim claude")]), "person");
    }

    #[test]
    fn ancestors_give_away_a_cleared_environment() {
        let shell = ("HOME=/h CLAUDE_CODE_SESSION_ID=s", "bash");
        assert_eq!(check("HOME=/h", &[shell]), r#"claude Some("s")"#);
        assert_eq!(
            check("HOME=/x XDG_STATE_HOME=/h/.local/state", &[shell]),
            r#"claude Some("s")"#
        );
        assert_eq!(check("HOME=/h", &[("HOME=/h", "node --x /bin/gemini")]), "gemini None");
        assert_eq!(check("HOME=/h", &[("HOME=/h", "node /@github/copilot/a.js")]), "copilot None");
        assert_eq!(check("HOME=/h", &[("", "/bin/codex exec")]), "codex None");
    }

    #[test]
    fn the_nearest_agent_counts() {
        let nested = "HOME=/h CLAUDE_CODE_SESSION_ID=outer CODEX_SESSION_ID=inner";
        assert_eq!(
            check(nested, &[(nested, "codex"), (nested, "claude")]),
            r#"codex Some("inner")"#
        );
    }

    #[test]
    fn an_agent_with_another_home_does_not_count() {
        let shell = ("HOME=/real CLAUDECODE=1", "bash");
        assert_eq!(check("HOME=/scratch", &[shell, ("HOME=/real", "claude")]), "person");
        assert_eq!(check("HOME=/scratch", &[shell, ("", "codex")]), "person");
    }

    #[test]
    fn a_person_is_the_account_and_gits_identity() {
        let scratch = Scratch::new();
        let repository = Repository::discover(&scratch.repository("project"));
        let environment = Environment::new(scratch.variables()).unwrap();
        let account = scratch.sh(".", "id -un 2>/dev/null || echo uid $(id -u)");
        assert_eq!(
            Person::current(&environment, repository.as_ref()).to_string(),
            format!("Dev <dev@example.com> ({})", account.trim())
        );
        assert_eq!(calling_agent(&environment), None);
    }
}
