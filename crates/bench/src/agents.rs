//! What each agent sends its hooks.

use std::path::Path;

use serde_json::{Value, json};

use crate::meter::fresh_mark;
use crate::repositories::EDITED;

pub const SESSION: &str = "6524a2a4-bfae-4019-abf5-52ec6d6188bc";

/// An agent's name, its event before a tool, and its shell tool.
pub const AGENTS: [(&str, &str, &str); 6] = [
    ("claude", "PreToolUse", "Bash"),
    ("codex", "PreToolUse", "Bash"),
    ("gemini", "BeforeTool", "run_shell_command"),
    ("copilot", "preToolUse", "bash"),
    ("cursor", "preToolUse", "Shell"),
    ("droid", "PreToolUse", "Execute"),
];

/// The payload before a shell call, for a row of [`AGENTS`].
pub fn before_shell((agent, event, tool): (&str, &str, &str), cwd: &Path, command: &str) -> String {
    let input = json!({ "command": command, "description": "Run a command" });
    if agent == "copilot" {
        let time = 1_798_903_142_566_u64;
        return json!({
            "sessionId": SESSION, "timestamp": time, "cwd": cwd, "toolName": tool, "toolArgs": input,
        })
        .to_string();
    }
    let mut payload = ToolUse::new(cwd, tool, input).0;
    payload["hook_event_name"] = event.into();
    match agent {
        "codex" => payload["turn_id"] = fresh_mark().into(),
        "cursor" => payload["conversation_id"] = SESSION.into(),
        "gemini" | "droid" => drop(payload.as_object_mut().and_then(|it| it.remove("tool_use_id"))),
        _ => {}
    }
    payload.to_string()
}

/// One call in Claude Code's form, which the peers read too.
pub struct ToolUse(Value);

impl ToolUse {
    fn new(cwd: &Path, tool: &str, input: Value) -> Self {
        Self(json!({
            "session_id": SESSION,
            "cwd": cwd,
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": input,
            "tool_use_id": fresh_mark(),
        }))
    }

    pub fn shell(cwd: &Path, command: &str) -> Self {
        Self::new(cwd, "Bash", json!({ "command": command }))
    }

    pub fn edit(cwd: &Path, mark: &str) -> Self {
        let input = json!({ "file_path": cwd.join(EDITED), "old_string": "a", "new_string": mark });
        Self::new(cwd, "Edit", input)
    }

    pub fn with_transcript(mut self, path: &Path) -> Self {
        self.0["transcript_path"] = json!(path);
        self
    }

    pub fn is_edit(&self) -> bool {
        self.0["tool_name"] == "Edit"
    }

    pub fn payload(&self, event: &str) -> String {
        let mut payload = self.0.clone();
        payload["hook_event_name"] = event.into();
        payload.to_string()
    }
}
