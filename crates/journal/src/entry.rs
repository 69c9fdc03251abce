//! What a journal holds. Add fields with a default and kinds freely; never change what one means.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toprope_gate::{GitActs, Verdict};

use crate::action::Transition;
use crate::inventory::Checkpoint;
use crate::ledger::{Committed, Review, Witness};
use crate::{Changes, Omitted, Workspace, raw_path};

/// One line of a journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The version of the format.
    pub v: u32,
    pub id: CallId,
    pub time: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    Call(CallEntry),
    Ended(Ended),
    SessionStart(Session),
    SessionEnd(Session),
    Pause(Pause),
    Resume(Resume),
    Decision(Decision),
    Changes(Changes),
    LeftOut(LeftOut),
    Command(Command),
    Undone(Undone),
    Action(Transition),
    Witness(Witness),
    Review(Review),
    Committed(Committed),
}

/// A tool call and its verdict. The caller redacts its text, and the journal shortens it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallEntry {
    pub agent: String,
    pub session: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub tool: String,
    #[serde(with = "raw_path")]
    pub cwd: PathBuf,
    /// The agent's own id for the call, or [`CallEntry::digest`] where it gives none.
    pub key: String,
    /// The command, path or address.
    pub summary: String,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The `observe` and `review` rules that the call met.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hits: Vec<Hit>,
    #[serde(default, skip_serializing_if = "GitActs::is_empty")]
    pub git: GitActs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub rule: String,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub agent: String,
    pub session: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// A call has run. The same call, arriving after this, is a new one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ended {
    pub session: String,
    pub key: String,
    pub failed: bool,
}

/// A person switched the gate off for a while.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub by: String,
    pub until: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    pub by: String,
}

/// A person's answer to a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub request: String,
    pub approved: bool,
    pub by: String,
    /// The session that asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// What was decided on, redacted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Paths that could not be saved before a call. Each is noted when first seen, and when named.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub call: CallId,
    pub paths: Vec<Omitted>,
    /// How many more there were.
    #[serde(default)]
    pub more: usize,
}

/// One of Toprope's own commands: an undo, a restore or a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub summary: String,
    /// Set if an agent ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The state that a snapshot saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) snapshot: Option<Checkpoint>,
}

/// An undo ran to its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undone {
    pub by: CallId,
    pub calls: Vec<CallId>,
}

impl LeftOut {
    pub(crate) fn new(call: CallId, mut paths: Vec<Omitted>) -> Self {
        const MOST: usize = 100;
        // Credential stores sort first, so that a flood of other files does not hide them.
        paths.sort_by_key(|omitted| omitted.why);
        let more = paths.len().saturating_sub(MOST);
        paths.truncate(MOST);
        Self { call, paths, more }
    }
}

impl Event {
    /// Needles for [`crate::Journal::mentioning`].
    pub const CHANGES: &str = r#""kind":"changes""#;
    pub const UNDONE: &str = r#""kind":"undone""#;
    pub const SESSION_END: &str = r#""kind":"session_end""#;
    pub const COMMAND: &str = r#""kind":"command""#;

    pub fn session(&self) -> Option<&str> {
        match self {
            Self::Call(call) => Some(&call.session),
            Self::Action(action) => Some(&action.session),
            Self::Ended(ended) => Some(&ended.session),
            Self::SessionStart(session) | Self::SessionEnd(session) => Some(&session.session),
            Self::Decision(decision) => decision.session.as_deref(),
            Self::Changes(changes) => changes.session.as_deref(),
            Self::Command(command) => command.session.as_deref(),
            Self::Witness(_) | Self::Review(_) | Self::Committed(_) => None,
            Self::Pause(_) | Self::Resume(_) | Self::LeftOut(_) | Self::Undone(_) => None,
        }
    }

    pub(crate) fn shorten(&mut self) {
        const SUMMARY: usize = 400;
        const REASON: usize = 2000;
        let (summary, reason) = match self {
            Self::Call(call) => (Some(&mut call.summary), call.reason.as_mut()),
            Self::Decision(decision) => (decision.summary.as_mut(), decision.reason.as_mut()),
            Self::Action(action) => (Some(&mut action.summary), action.detail.as_mut()),
            Self::Pause(pause) => (None, pause.reason.as_mut()),
            Self::Command(command) => (Some(&mut command.summary), None),
            _ => (None, None),
        };
        for (text, longest) in [(summary, SUMMARY), (reason, REASON)] {
            if let Some(text) = text.filter(|text| text.len() > longest) {
                text.truncate(text.floor_char_boundary(longest));
                text.push('…');
            }
        }
    }
}

impl CallEntry {
    /// A key for a call from what its before- and after-events share, such as tool and input.
    pub fn digest(parts: &[&[u8]]) -> String {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        hasher.finalize().to_hex()[..24].to_owned()
    }
}

/// Names an entry among all worktrees, as in `3-k7f2`: the workspace's number, and a serial that
/// grows along its journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CallId {
    pub workspace: Workspace,
    pub(crate) serial: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not an id; `toprope log` shows ids, which look like 3-k7f2")]
pub struct NotAnId(String);

/// Crockford's base 32, which leaves out the letters that look like digits.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = (self.serial.checked_ilog(32).unwrap_or(0) + 1).max(3);
        let digit = |place: u32| char::from(DIGITS[(self.serial >> (5 * place)) as usize % 32]);
        let serial: String = (0..length).rev().map(digit).collect();
        f.pad(&format!("{}-{serial}", self.workspace.0))
    }
}

impl FromStr for CallId {
    type Err = NotAnId;

    fn from_str(text: &str) -> Result<Self, NotAnId> {
        let parse = || {
            let (workspace, serial) = text.trim().split_once('-').filter(|it| !it.1.is_empty())?;
            let serial = serial.bytes().try_fold(0u64, |serial, digit| {
                let value = DIGITS.iter().position(|known| known.eq_ignore_ascii_case(&digit))?;
                serial.checked_mul(32)?.checked_add(value as u64)
            })?;
            Some(Self { workspace: Workspace(workspace.parse().ok()?), serial })
        };
        parse().ok_or_else(|| NotAnId(text.to_owned()))
    }
}

impl From<CallId> for String {
    fn from(id: CallId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CallId {
    type Error = NotAnId;

    fn try_from(text: String) -> Result<Self, NotAnId> {
        text.parse()
    }
}
