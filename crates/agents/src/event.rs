//! One run of the hook, whichever agent started it.

use std::path::PathBuf;

use toprope_gate::Call;

use crate::adapter::AdapterError;
use crate::fields::MOST_FIELDS;

/// What an agent told the hook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The agent that sent it. Copilot and Cursor also run Claude Code's hooks, so this may differ
    /// from the name on the hook's command line.
    pub agent: String,
    /// The conversation. In a subagent it is the parent's.
    pub session: String,
    /// The agent's id for a tool call, equal before and after it. Gemini, Copilot and Droid have none.
    pub call_id: Option<String>,
    pub model: Option<String>,
    pub transcript: Option<PathBuf>,
    /// The session's current directory, which is absolute. A call may run elsewhere.
    pub cwd: PathBuf,
    /// The directory that the session belongs to, where the agent tells.
    pub project: Option<PathBuf>,
    /// Whether [`Answer::Ask`](crate::Answer::Ask) would put a prompt in front of a person.
    pub can_prompt: bool,
    pub kind: Kind,
    /// After an edit tool: what it was told to replace.
    pub replacements: Vec<crate::Replacement>,
}

/// A tool event holds at least one call, and several where one use of a tool does several things.
/// A call that arrives by two routes has an equal `action` and `cwd`; its `tool` may differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    SessionStart,
    BeforeTool(Vec<Call>),
    /// Only some agents report a failure as such. A failed call may still have changed files.
    AfterTool {
        calls: Vec<Call>,
        failed: bool,
    },
    SessionEnd,
    /// An event that Toprope has no use for.
    Nothing,
}

/// When an event fires, which is known before its payload is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    SessionStart,
    BeforeTool,
    AfterTool,
    ToolFailure,
    SessionEnd,
    Idle,
}

impl Phase {
    pub(crate) fn replacements(self, payload: &crate::fields::Fields) -> Vec<crate::Replacement> {
        let is_after = matches!(self, Self::AfterTool | Self::ToolFailure);
        if is_after { crate::replacement::of_payload(payload) } else { Vec::new() }
    }

    pub(crate) fn kind(
        self,
        calls: impl FnOnce() -> Result<Vec<Call>, EventError>,
    ) -> Result<Kind, EventError> {
        Ok(match self {
            Self::SessionStart => Kind::SessionStart,
            Self::BeforeTool => Kind::BeforeTool(calls()?),
            Self::AfterTool => Kind::AfterTool { calls: calls()?, failed: false },
            Self::ToolFailure => Kind::AfterTool { calls: calls()?, failed: true },
            Self::SessionEnd => Kind::SessionEnd,
            Self::Idle => Kind::Nothing,
        })
    }
}

/// Why an event could not be read. The message holds the whole cause, and no value of the payload.
#[derive(Debug, thiserror::Error)]
pub enum EventError {
    #[error("`{event}` is not an event of {agent}; run `toprope install` to repair the hooks")]
    UnknownEvent { agent: &'static str, event: String },
    #[error("the hook's payload is not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("the hook's payload is not a JSON object")]
    NotAnObject,
    #[error("the hook's payload has an object with more than {MOST_FIELDS} fields")]
    TooManyFields,
    #[error("the hook's payload has no `{0}`")]
    Missing(String),
    #[error("`{field}` in the hook's payload is not {expected}")]
    Invalid { field: String, expected: &'static str },
    #[error(transparent)]
    Adapter(#[from] AdapterError),
}
