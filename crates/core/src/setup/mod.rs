//! Puts Toprope's hooks into the agents' settings, and takes them out again.
//!
//! Both begin as a [`Plan`], which has checked every file before the first is written.

mod plan;
mod receipts;
mod settings_file;

use std::io;
use std::path::{Path, PathBuf};

pub use plan::{Change, ChangeKind, Plan};
use receipts::Receipts;
pub(crate) use settings_file::{SettingsFile, read_settings};
use toprope_agents::adapter::{Adapter, AdapterError};
use toprope_agents::settings::{DocumentError, HookFile, HookProgram, Site};
use toprope_agents::{AGENTS, Agent, find_program};
use toprope_git::{Repository, WriteError};

use crate::Environment;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("found no coding agent on this machine")]
    NoAgent,
    #[error("{} is missing; install it with `toprope`, into the same folder", .0.display())]
    NoHookProgram(PathBuf),
    #[error("{} was left as it is, because {cause}", path.display())]
    Settings { path: PathBuf, cause: DocumentError },
    #[error("could not read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Adapter(#[from] AdapterError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

type Lookup<'a> = Box<dyn Fn(&str) -> Option<String> + 'a>;

/// One level of settings: the user's own, or a repository's.
pub struct Setup<'a> {
    environment: &'a Environment,
    repository: Option<&'a Repository>,
    /// The file that user-level hooks run.
    hook_path: PathBuf,
    program: HookProgram,
    variables: Lookup<'a>,
}

impl<'a> Setup<'a> {
    /// `toprope` is the running program, which `toprope-hook` stands beside.
    pub fn new(
        environment: &'a Environment,
        toprope: &Path,
        repository: Option<&'a Repository>,
    ) -> Self {
        let variables = Box::new(|name: &str| environment.variable(name).map(String::from));
        let beside = toprope.with_file_name(HookProgram::NAME);
        // A package manager's link on PATH outlives the versioned folder that it leads to.
        let hook_path = find_program(HookProgram::NAME, &variables)
            .filter(|link| link.canonicalize().is_ok_and(|target| target == beside))
            .unwrap_or(beside);
        let program = match repository {
            Some(_) => HookProgram::on_path(),
            None => HookProgram::at(&hook_path.to_string_lossy()),
        };
        Self { environment, repository, hook_path, program, variables }
    }

    /// Plans hooks for the named agents or, if there are none, for each one that is found.
    pub fn install(&self, agents: &[String]) -> Result<Plan<'_>, SetupError> {
        if self.repository.is_none() && !self.hook_path.is_file() {
            return Err(SetupError::NoHookProgram(self.hook_path.clone()));
        }
        let agents = if agents.is_empty() { self.present_agents() } else { agents.to_vec() };
        if agents.is_empty() {
            return Err(SetupError::NoAgent);
        }
        let mut plan = Plan::new(self);
        for agent in agents {
            plan.add(&self.hook_file(&agent)?)?;
        }
        Ok(plan)
    }

    /// Plans to take out the hooks of the named agents or, if there are none, of all.
    pub fn uninstall(&self, agents: &[String]) -> Result<Plan<'_>, SetupError> {
        let canonical =
            |name: &String| Agent::named(name).map_or(name.clone(), |it| it.name.into());
        let named: Vec<_> = agents.iter().map(canonical).collect();
        let mut places = self.recorded();
        places.retain(|(agent, _)| named.is_empty() || named.contains(agent));
        for agent in if named.is_empty() { self.known_agents() } else { named } {
            match self.hook_file(&agent) {
                Ok(file) => {
                    let paths = file.earlier_paths.into_iter().chain([file.path]);
                    places.extend(paths.map(|path| (agent.clone(), path)));
                }
                // An adapter that has gone or is broken must not keep the other hooks in place.
                Err(_) if agents.is_empty() || places.iter().any(|(it, _)| *it == agent) => {}
                Err(error) => return Err(error),
            }
        }
        let mut plan = Plan::new(self);
        for (agent, path) in places {
            plan.remove(&agent, &path)?;
        }
        Ok(plan)
    }

    /// Where `toprope-hook` is.
    pub fn hook_path(&self) -> &Path {
        &self.hook_path
    }

    pub(crate) fn site(&self) -> Site<'_> {
        Site {
            home: self.environment.home(),
            variables: &self.variables,
            project: self.repository.map(Repository::root),
            program: &self.program,
        }
    }

    /// The built-in agents, and the adapters on PATH.
    pub(crate) fn known_agents(&self) -> Vec<String> {
        let built_in = AGENTS.iter().map(|agent| agent.name.into());
        let external = Adapter::names(&self.variables).into_iter();
        built_in.chain(external.filter(|name| Agent::named(name).is_none())).collect()
    }

    pub(crate) fn present_agents(&self) -> Vec<String> {
        let mut agents = self.known_agents();
        agents.retain(|name| Agent::named(name).is_none_or(|agent| agent.is_present(self.site())));
        agents
    }

    pub(crate) fn hook_file(&self, agent: &str) -> Result<HookFile, SetupError> {
        Ok(match Agent::named(agent) {
            Some(agent) => agent.hook_file(self.site()),
            None => Adapter::find(agent, &self.variables)?.hook_file(self.site())?,
        })
    }

    /// The agents that were installed at this level, each with its file.
    pub(crate) fn recorded(&self) -> Vec<(String, PathBuf)> {
        Receipts::load(self.environment).installed_at(self.site().project)
    }
}
