//! Starts the programs under test in a scratch home.

use std::path::Path;

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch, run};

pub const TOPROPE: &str = env!("CARGO_BIN_EXE_toprope");
pub const HOOK: &str = env!("CARGO_BIN_EXE_toprope-hook");

pub trait Programs {
    /// Runs `toprope` as a person would, without a terminal.
    fn toprope(&self, cwd: impl AsRef<Path>, args: &[&str]) -> Output;

    /// The calls in the log that mention `text`.
    fn journalled(&self, cwd: &str, text: &str) -> Vec<Value>;

    /// Sends the hook a payload.
    fn hook(&self, agent: &str, event: &str, payload: &Value) -> Output;

    /// A Claude Code payload for a tool event.
    fn claude_payload(&self, cwd: &str, session: &str, tool: &str, input: Value) -> Value;
}

impl Programs for Scratch {
    fn toprope(&self, cwd: impl AsRef<Path>, args: &[&str]) -> Output {
        run(self.command(TOPROPE, cwd).args(args), "")
    }

    fn journalled(&self, cwd: &str, text: &str) -> Vec<Value> {
        let log = self.toprope(cwd, &["log", "--json"]).json();
        let calls = log.as_array().unwrap().iter().filter(|item| item["tool"].is_string());
        calls.filter(|call| call.to_string().contains(text)).cloned().collect()
    }

    fn hook(&self, agent: &str, event: &str, payload: &Value) -> Output {
        run(self.command(HOOK, ".").args([agent, event]), payload.to_string())
    }

    fn claude_payload(&self, cwd: &str, session: &str, tool: &str, input: Value) -> Value {
        json!({
            "session_id": session,
            "cwd": self.path(cwd),
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": input,
            "tool_use_id": format!("call-{}", fastrand::u64(..)),
        })
    }
}
