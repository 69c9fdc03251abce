//! The checks of each agent's hooks.

use std::path::Path;

use toprope_agents::Agent;
use toprope_agents::settings::{Document, HookFile};
use toprope_git::Repository;

use super::Check;
use super::trial::Trial;
use crate::Environment;
use crate::setup::{Setup, read_settings};

pub(super) fn check(
    environment: &Environment,
    toprope: &Path,
    repository: Option<&Repository>,
) -> Vec<Check> {
    let user = Setup::new(environment, toprope, None);
    let project = repository.map(|repository| Setup::new(environment, toprope, Some(repository)));
    let inspector =
        Inspector { trial: Trial::new(environment), project: repository.map(Repository::root) };
    let present = user.present_agents();
    let mut agents = user.known_agents();
    for (agent, _) in user.recorded() {
        if !agents.contains(&agent) {
            agents.push(agent);
        }
    }

    let mut checks = Vec::new();
    let mut any_installed = false;
    for agent in &agents {
        let is_present = present.contains(agent);
        let levels = [Some(&user), project.as_ref()].into_iter().flatten();
        let found: Vec<_> =
            levels.flat_map(|setup| inspector.level(setup, agent, is_present)).collect();
        if found.is_empty() && is_present {
            let fix = format!("run `toprope install --agent {agent}`");
            checks.push(Check::warning(agent, "is on this machine, and has no hooks", fix));
        }
        any_installed |= !found.is_empty();
        checks.extend(found);
    }
    if !any_installed {
        checks.push(Check::failed(
            "agents",
            "no agent has Toprope's hooks",
            "run `toprope install`",
        ));
    }
    checks
}

struct Inspector<'a> {
    trial: Trial<'a>,
    project: Option<&'a Path>,
}

impl Inspector<'_> {
    /// Gives nothing where the agent has no hooks at this level, and was never meant to.
    fn level(&self, setup: &Setup, agent: &str, is_present: bool) -> Vec<Check> {
        let in_project = setup.site().project.is_some();
        let reinstall = format!(
            "run `toprope install --agent {agent}{}`",
            if in_project { " --repo" } else { "" }
        );
        let is_recorded = setup.recorded().iter().any(|(recorded, _)| recorded == agent);
        let failed = |detail: String, fix: &str| vec![Check::failed(agent, detail, fix)];

        let file = match setup.hook_file(agent) {
            Ok(file) => file,
            Err(_) if in_project => return Vec::new(),
            Err(error) => {
                return failed(error.to_string(), "repair the adapter, or uninstall its hooks");
            }
        };
        let path = file.path.display();
        let document = match read(&file) {
            Ok(document) => document,
            Err(_) if !is_recorded && !is_present => return Vec::new(),
            Err(detail) => return failed(detail, &format!("correct the file, then {reinstall}")),
        };
        if document.installed(agent).is_empty() {
            // A repository's files come and go with its branches.
            return match is_recorded && !in_project {
                true => failed(format!("the hooks have gone from {path}"), &reinstall),
                false => Vec::new(),
            };
        }
        let before = document.to_string();
        let mut checks = match Agent::named(agent) {
            Some(agent) => self.built_in(setup, agent, &file, &document, &reinstall),
            None => Vec::new(),
        };
        if checks.is_empty() && (document.add(&file).is_err() || document.to_string() != before) {
            checks =
                failed(format!("the hooks in {path} are incomplete or out of date"), &reinstall);
        }
        if checks.is_empty() {
            let tried =
                Agent::named(agent).map_or("its adapter answers", |_| "a hard reset is stopped");
            checks.push(Check::ok(agent, format!("{tried} ({path})")));
        }
        checks
    }

    fn built_in(
        &self,
        setup: &Setup,
        agent: &Agent,
        file: &HookFile,
        document: &Document,
        reinstall: &str,
    ) -> Vec<Check> {
        let site = setup.site();
        let problems = agent.problems(site, file, document, self.project).into_iter();
        let mut checks: Vec<_> =
            problems.map(|it| Check::failed(agent.name, it.cause, it.fix)).collect();

        // A command from a repository's settings is a stranger's, so there ours is tried instead.
        let command = match site.project {
            Some(_) => Some(agent.gate_command(site)),
            None => {
                let mut installed = document.installed(agent.name).into_iter();
                installed.find(|hook| hook.event == agent.gate_event()).map(|hook| hook.command)
            }
        };
        if let Some(Err(failure)) = command.map(|command| self.trial.run(agent, &command)) {
            let fix = failure.fix(site.project.map_or(reinstall, |_| "put toprope-hook on PATH"));
            checks.push(Check::failed(
                agent.name,
                format!("the hook in {} {failure}", file.path.display()),
                fix,
            ));
        }
        checks
    }
}

fn read(file: &HookFile) -> Result<Document, String> {
    let bytes = read_settings(&file.path).map_err(|error| error.to_string())?;
    Document::parse(&bytes.unwrap_or_default())
        .map_err(|cause| format!("{} cannot be used, because {cause}", file.path.display()))
}
