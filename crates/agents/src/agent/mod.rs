//! The built-in agents. Each is one module with one [`Agent`] value, and one line in [`AGENTS`].

use std::path::{Path, PathBuf};

use serde_json::Value;
use toprope_gate::Call;

use crate::event::Phase;
use crate::fields::{Fields, Keys};
use crate::places::Places;
use crate::settings::Layout;
use crate::{Event, EventError, Variables};

pub(crate) mod claude;
mod codex;
mod codex_trust;
mod copilot;
mod cursor;
mod droid;
mod gemini;

pub static AGENTS: &[&Agent] = &[
    &claude::AGENT,
    &codex::AGENT,
    &gemini::AGENT,
    &copilot::AGENT,
    &cursor::AGENT,
    &droid::AGENT,
];

/// Events that agents have and Toprope does not install. A hook added to one by hand does nothing,
/// where a misspelt event stops the call.
const IDLE_EVENTS: &str = "Stop SubagentStart SubagentStop UserPromptSubmit Notification \
    PermissionRequest PermissionDenied PostToolBatch PreCompact PostCompact CwdChanged ConfigChange \
    Interrupt BeforeAgent AfterAgent BeforeModel AfterModel BeforeToolSelection PreCompress \
    userPromptSubmitted agentStop errorOccurred beforeSubmitPrompt afterAgentResponse \
    afterAgentThought";

/// Everything that Toprope knows about one agent.
pub struct Agent {
    /// Its name on command lines and in the journal.
    pub name: &'static str,
    /// Its name in prose.
    pub title: &'static str,
    /// The names of its programs.
    pub programs: &'static [&'static str],
    /// The npm package that it runs from, if any.
    pub package: Option<&'static str>,
    /// The variable, if any, that marks a process as started by it.
    pub mark: fn(Variables) -> Option<&'static str>,
    /// The variable that gives its shell commands the session's id.
    pub session_variable: Option<&'static str>,
    pub(crate) places: Places,
    pub(crate) layout: Layout,
    /// The events that are installed.
    pub(crate) events: &'static [(&'static str, Phase)],
    /// Events that are understood, and not needed beside those.
    pub(crate) other_events: &'static [(&'static str, Phase)],
    pub(crate) session_keys: Keys,
    /// Where the session is in a subagent's payloads, if not in the usual place.
    pub(crate) parent_session_keys: Keys,
    pub(crate) call_id: fn(&Fields) -> Option<String>,
    pub(crate) project_variable: Option<&'static str>,
    /// A session's transcript in the agent's folder, if payloads do not name it.
    pub(crate) transcript: Option<fn(&str) -> String>,
    pub(crate) cwd: fn(&Fields) -> Result<PathBuf, EventError>,
    pub(crate) calls: fn(&Fields, &Path) -> Result<Vec<Call>, EventError>,
    /// The uses of tools that a row of its transcript records.
    pub(crate) past_uses: fn(&Value) -> Vec<crate::replay::PastUse>,
    /// For an agent that also runs Claude Code's hooks: whether a payload there is its own.
    pub(crate) in_claude_hooks: Option<fn(&Fields) -> bool>,
    pub(crate) denial: fn(&str) -> Value,
    /// Its own prompt, if a hook can tell when that would reach a person.
    pub(crate) prompt: Option<Prompt>,
    /// Whether it takes empty output for a failure.
    pub(crate) needs_json: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Prompt {
    pub reaches_a_person: fn(&Fields, Variables) -> bool,
    pub answer: fn(&str) -> Value,
}

impl Agent {
    /// The built-in agent of this name. Factory Droid answers to both halves of its name.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = if name == "factory" { droid::AGENT.name } else { name };
        AGENTS.iter().copied().find(|agent| agent.name == name)
    }

    pub(crate) fn phase(&self, event: &str) -> Option<Phase> {
        let known = self.events.iter().chain(self.other_events).copied();
        let mut all = known.chain(IDLE_EVENTS.split(' ').map(|name| (name, Phase::Idle)));
        all.find(|(name, _)| name.eq_ignore_ascii_case(event)).map(|(_, phase)| phase)
    }

    pub(crate) fn read(
        &self,
        phase: Phase,
        payload: &Fields,
        variables: Variables,
    ) -> Result<Event, EventError> {
        let cwd = (self.cwd)(payload)?;
        let project = self.project_variable.and_then(variables).map(PathBuf::from);
        let parent = payload.hint(self.parent_session_keys);
        let session = parent.map_or_else(|| payload.name(self.session_keys), Ok)?;
        let transcript = match self.transcript {
            Some(name) => variables("HOME")
                .map(|home| self.folder(home.as_ref(), variables).join(name(&session))),
            None => payload.hint(&["transcript_path"]).map(PathBuf::from),
        };
        Ok(Event {
            agent: self.name.into(),
            session,
            call_id: (self.call_id)(payload),
            model: payload.hint(&["model"]),
            transcript,
            project: project.filter(|path| path.is_absolute()),
            can_prompt: self.prompt.is_some_and(|it| (it.reaches_a_person)(payload, variables)),
            replacements: phase.replacements(payload),
            kind: phase.kind(|| (self.calls)(payload, &cwd))?,
            cwd,
        })
    }
}

fn cwd_field(payload: &Fields) -> Result<PathBuf, EventError> {
    payload.directory(&["cwd"])
}

fn tool_use_id(payload: &Fields) -> Option<String> {
    payload.hint(&["tool_use_id"])
}

fn first_set(variables: Variables, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| variables(name).is_some_and(|value| !value.is_empty()))
}
