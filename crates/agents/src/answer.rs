//! The hook's answer, and the output that makes an agent act on it.

use serde_json::Value;

/// What the hook has decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<'a> {
    /// No objection. The agent's own prompts still apply.
    Neutral,
    /// No objection, and the shell command is to run in this form. Only Gemini CLI is told so.
    RunAs(&'a str),
    /// Show the agent's own prompt, with this reason. Where that would reach nobody, it is a denial.
    Ask(&'a str),
    /// Stop the call, and tell the model why. After a tool and at either end of a session there
    /// is nothing to stop, and the reason is a warning that leaves the agent going.
    Deny(&'a str),
}

/// What the hook process prints, and its exit code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

impl Reply {
    /// Says "stop" in three ways, because each alone is missed somewhere: JSON after a line from a
    /// shell profile, exit code 2 with nothing on standard error.
    pub(crate) fn stop(json: Option<Value>, reason: &str) -> Self {
        Self { stderr: format!("{reason}\n"), code: 2, ..json.map(Self::json).unwrap_or_default() }
    }

    /// Exit code 1 is the one failure that no agent answers by hiding a tool's result or by
    /// continuing a finished turn.
    pub(crate) fn warning(reason: &str) -> Self {
        Self { stdout: String::new(), stderr: format!("{reason}\n"), code: 1 }
    }

    pub(crate) fn json(json: Value) -> Self {
        Self { stdout: format!("{json}\n"), ..Self::default() }
    }
}
