//! Tries a hook's command as an agent would run it, on calls in a throwaway repository. The calls
//! themselves never run, and the hook's journal is thrown away too.

use std::cell::OnceCell;
use std::io;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use tempfile::TempDir;
use toprope_agents::{Agent, subprocess};

use crate::Environment;

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Makes a repository with an uncommitted edit.
const FIXTURE: &str = "git init -q --template= project && cd project && echo one >file && git add file \
    && git -c user.name=Trial -c user.email=trial@example.com commit -qm Start && echo two >>file";

pub(super) struct Trial<'a> {
    environment: &'a Environment,
    folder: OnceCell<Result<TempDir, String>>,
}

/// Each message continues "the hook in FILE".
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("could not be tried, for want of a test repository: {0}")]
    NoRepository(String),
    #[error("did not answer: {0}")]
    NoAnswer(#[from] io::Error),
    #[error("stops even `git status`: {0}")]
    StopsEverything(String),
    #[error("lets `git reset --hard` discard an uncommitted edit")]
    LetsThrough,
}

impl Failure {
    pub fn fix(&self, repair: &str) -> String {
        match self {
            Self::NoRepository(_) => "check that git and the temporary directory work".into(),
            Self::StopsEverything(reason) if reason.contains("policy") => {
                "correct the policy".into()
            }
            Self::NoAnswer(_) | Self::StopsEverything(_) => repair.into(),
            Self::LetsThrough => {
                format!("see whether `toprope policy show` allows it; if not, {repair}")
            }
        }
    }
}

impl<'a> Trial<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, folder: OnceCell::new() }
    }

    pub fn run(&self, agent: &Agent, hook: &str) -> Result<(), Failure> {
        let folder =
            self.folder.get_or_init(|| self.make_folder().map_err(|error| error.to_string()));
        let folder = folder.as_ref().map_err(|cause| Failure::NoRepository(cause.clone()))?.path();
        let project = folder.join("project");
        let judge = |call| {
            let mut command = shell(hook, &project);
            // The user's policy counts. The session of an agent that runs `status` does not.
            let own = self.environment.variables().filter(|(name, _)| {
                name.to_str().is_some_and(|name| {
                    !name.ends_with("_PROJECT_DIR") && !name.starts_with("GIT_")
                })
            });
            command.envs(own).env("XDG_STATE_HOME", folder.join("state"));
            subprocess::run(
                &mut command,
                agent.shell_payload(&project, call).to_string().into(),
                TIME_LIMIT,
            )
        };
        let harmless = judge("git status")?;
        if !harmless.status.success() {
            return Err(Failure::StopsEverything(first_line(&harmless)));
        }
        match judge("git reset --hard")?.status.code() {
            Some(2) => Ok(()),
            _ => Err(Failure::LetsThrough),
        }
    }

    fn make_folder(&self) -> io::Result<TempDir> {
        let folder = tempfile::Builder::new().prefix("toprope-status-").tempdir()?;
        let mut command = shell(FIXTURE, folder.path());
        command.envs(self.environment.variable("PATH").map(|path| ("PATH", path)));
        command.env("HOME", folder.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = subprocess::run(&mut command, Vec::new(), TIME_LIMIT)?;
        if output.status.success() {
            Ok(folder)
        } else {
            Err(io::Error::other(first_line(&output)))
        }
    }
}

#[expect(clippy::disallowed_methods, reason = "agents run a hook's command with a shell")]
fn shell(script: &str, cwd: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir(cwd).env_clear();
    command
}

fn first_line(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    stderr.lines().next().map_or_else(|| output.status.to_string(), String::from)
}
