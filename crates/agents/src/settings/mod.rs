//! The settings files that hold hooks: where they are, what Toprope puts in them, and what would
//! keep an agent from running it. Files are read here, and never written.

mod command;
mod document;
mod problem;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

pub use self::command::HookProgram;
pub use self::document::{Document, DocumentError, Installed};
pub use self::problem::Problem;
pub(crate) use self::problem::{Surroundings, read_json};
use crate::event::Phase;
use crate::{Agent, HOOK_TIMEOUT, RECORDING_TIMEOUT, SESSION_END_TIMEOUT, Variables, find_program};

/// Where hooks are to be installed.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub home: &'a Path,
    pub variables: Variables<'a>,
    /// The project whose settings are meant, or `None` for the user's own.
    pub project: Option<&'a Path>,
    pub program: &'a HookProgram,
}

/// One agent's settings file, and the entries that Toprope wants in it.
#[derive(Clone)]
pub struct HookFile {
    pub agent: String,
    pub title: String,
    pub path: PathBuf,
    /// Other files that an earlier installation may have chosen.
    pub earlier_paths: Vec<PathBuf>,
    /// Whether the events are under a key `hooks`, rather than at the top.
    pub(crate) wrapped: bool,
    /// A top-level key that must be there, with the value 1.
    pub(crate) version_key: Option<String>,
    pub(crate) entries: Vec<(String, Vec<Value>)>,
}

/// How one agent's settings hold hooks.
pub(crate) struct Layout {
    /// In the agent's folder.
    pub user_file: &'static str,
    pub project_file: &'static str,
    /// A file with the events at the top, which is read in place of the other if it exists.
    pub overriding_file: Option<&'static str>,
    pub version_key: Option<&'static str>,
    pub entry: fn(Entry) -> Value,
    /// What the agent accepts beyond plain JSON.
    pub accepts: &'static [Extension],
    pub problems: fn(&Surroundings) -> Vec<Problem>,
    pub shell_tool: &'static str,
}

/// What an entry for one event must say.
pub(crate) struct Entry {
    pub command: String,
    pub timeout: Duration,
    pub stops_calls: bool,
}

/// Something that people's JSON files have and JSON does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    ByteOrderMark,
    Comments,
    TrailingCommas,
}

impl Agent {
    /// Whether there is a sign of it on this machine, or in the site's project.
    pub fn is_present(&self, site: Site) -> bool {
        let in_project = site.project.map(|root| root.join(self.places.folder));
        self.folder(site.home, site.variables).is_dir()
            || in_project.is_some_and(|folder| folder.is_dir())
            || self.programs.iter().any(|name| find_program(name, site.variables).is_some())
    }

    pub fn hook_file(&self, site: Site) -> HookFile {
        let layout = &self.layout;
        let usual = match site.project {
            Some(root) => root.join(layout.project_file),
            None => self.folder(site.home, site.variables).join(layout.user_file),
        };
        let overriding = layout.overriding_file.map(|name| usual.with_file_name(name));
        let earlier_paths = overriding.iter().chain([&usual]).cloned().collect();
        // A new overriding file would hide the hooks that the user keeps in the other.
        let overriding =
            overriding.filter(|path| path.exists() || read_json(&usual)["hooks"].is_null());
        let entry = |(event, phase): &(&str, Phase)| {
            let stops_calls = *phase == Phase::BeforeTool;
            let command = site.program.command(self.name, event, stops_calls);
            let timeout = match phase {
                Phase::BeforeTool => HOOK_TIMEOUT,
                Phase::SessionEnd => SESSION_END_TIMEOUT,
                _ => RECORDING_TIMEOUT,
            };
            (event.to_string(), vec![(layout.entry)(Entry { command, timeout, stops_calls })])
        };
        HookFile {
            agent: self.name.into(),
            title: self.title.into(),
            wrapped: overriding.is_none(),
            path: overriding.unwrap_or(usual),
            earlier_paths,
            version_key: layout.version_key.map(String::from),
            entries: self.events.iter().map(entry).collect(),
        }
    }

    /// The event before a tool, as its settings name it.
    pub fn gate_event(&self) -> &'static str {
        let gate = self.events.iter().find(|(_, phase)| *phase == Phase::BeforeTool);
        gate.expect("every agent has an event before a tool").0
    }

    /// The command that is installed for [`Self::gate_event`].
    pub fn gate_command(&self, site: Site) -> String {
        site.program.command(self.name, self.gate_event(), true)
    }

    /// A payload for [`Self::gate_event`] that asks to run `command` in `cwd`.
    pub fn shell_payload(&self, cwd: &Path, command: &str) -> Value {
        json!({
            self.session_keys[0]: "toprope-status",
            "cwd": cwd.to_string_lossy(),
            "tool_name": self.layout.shell_tool,
            "tool_input": {"command": command},
        })
    }
}
