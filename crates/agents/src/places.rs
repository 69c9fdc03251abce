//! The agents' files that the gate treats specially. Nothing here does I/O.

use std::path::{Path, PathBuf};

use crate::{AGENTS, Agent, Variables};

/// Where one agent keeps things.
pub(crate) struct Places {
    /// Its folder in the home directory.
    pub folder: &'static str,
    /// The variable that moves that folder, and the folder's place under the variable's value.
    pub moved_by: Option<(&'static str, &'static str)>,
    /// Files and folders in its folder that hold hooks, their trust, or a switch for them.
    pub user_settings: &'static [&'static str],
    /// More of them, absolute or in the home directory.
    pub other_settings: &'static [&'static str],
    /// More of them, in a project.
    pub project_settings: &'static [&'static str],
    /// Its plans and memory, in its folder.
    pub notes: &'static [&'static str],
}

impl Agent {
    /// The folder of its user-level settings.
    pub fn folder(&self, home: &Path, variables: Variables) -> PathBuf {
        let moved = self.places.moved_by.and_then(|(variable, below)| {
            let directory = PathBuf::from(variables(variable)?);
            directory.is_absolute().then(|| directory.join(below).components().collect())
        });
        moved.unwrap_or_else(|| home.join(self.places.folder))
    }
}

/// The absolute files and folders outside a project that hold hooks, their trust, or a switch for
/// them. Where a variable has moved an agent's folder, both places are listed.
pub fn user_settings(home: &Path, variables: Variables) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for agent in AGENTS {
        let mut folders = vec![agent.folder(home, variables), home.join(agent.places.folder)];
        folders.dedup();
        for folder in folders {
            paths.extend(agent.places.user_settings.iter().map(|name| folder.join(name)));
        }
        paths.extend(agent.places.other_settings.iter().map(|name| home.join(name)));
    }
    paths
}

/// The same in a project, relative to its root or to any folder that an agent is started in.
pub fn project_settings() -> impl Iterator<Item = &'static str> {
    AGENTS.iter().flat_map(|agent| agent.places.project_settings).copied()
}

/// The absolute files and folders in which agents keep their own plans and memory. A component `*`
/// stands for any one name.
pub fn notes(home: &Path, variables: Variables) -> Vec<PathBuf> {
    let of_agent = |agent: &&'static Agent| {
        let folder = agent.folder(home, variables);
        agent.places.notes.iter().map(move |name| folder.join(name))
    };
    AGENTS.iter().flat_map(of_agent).collect()
}
