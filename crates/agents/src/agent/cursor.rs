//! Cursor, from its documented formats. `preToolUse` accepts "ask" without enforcing it, so it is
//! never asked to prompt. It also runs Claude Code's hooks, with its own payloads.

use std::path::{Path, PathBuf};

use serde_json::json;
use toprope_gate::Call;

use super::{Agent, cwd_field, first_set, tool_use_id};
use crate::EventError;
use crate::event::Phase;
use crate::fields::{Fields, Keys};
use crate::places::Places;
use crate::settings::{Extension, Layout};
use crate::tool::{Tool, ToolUse, Tools};

pub static AGENT: Agent = Agent {
    name: "cursor",
    title: "Cursor",
    // Not the editor, `cursor`: a person's own terminal runs under that too.
    programs: &["cursor-agent"],
    package: None,
    mark: |variables| first_set(variables, &["CURSOR_CONVERSATION_ID", "CURSOR_AGENT"]),
    session_variable: Some("CURSOR_CONVERSATION_ID"),
    places: Places {
        folder: ".cursor",
        moved_by: None,
        user_settings: &["hooks.json"],
        other_settings: &["/etc/cursor"],
        project_settings: &[".cursor/hooks.json"],
        notes: &["plans"],
    },
    layout: Layout {
        user_file: "hooks.json",
        project_file: ".cursor/hooks.json",
        overriding_file: None,
        version_key: Some("version"),
        entry: |entry| json!({"command": entry.command, "timeout": entry.timeout.as_secs(), "failClosed": entry.stops_calls}),
        accepts: &[Extension::Comments],
        problems: |_| Vec::new(),
        shell_tool: "Shell",
    },
    events: &[
        ("sessionStart", Phase::SessionStart),
        ("preToolUse", Phase::BeforeTool),
        ("postToolUse", Phase::AfterTool),
        ("postToolUseFailure", Phase::ToolFailure),
        ("sessionEnd", Phase::SessionEnd),
    ],
    other_events: &[
        ("beforeShellExecution", Phase::BeforeTool),
        ("beforeMCPExecution", Phase::BeforeTool),
        ("beforeReadFile", Phase::BeforeTool),
        ("afterShellExecution", Phase::AfterTool),
        ("afterMCPExecution", Phase::AfterTool),
        ("afterFileEdit", Phase::AfterTool),
    ],
    session_keys: &["conversation_id", "session_id"],
    parent_session_keys: &[],
    call_id: tool_use_id,
    project_variable: Some("CURSOR_PROJECT_DIR"),
    transcript: None,
    cwd,
    calls,
    past_uses: |row| crate::replay::blocks(row, "role", "assistant"),
    in_claude_hooks: Some(|payload| payload.has(&["cursor_version", "conversation_id"])),
    // The editor gives the model one message and the CLI the other.
    denial: |reason| json!({"permission": "deny", "user_message": reason, "agent_message": reason}),
    prompt: None,
    needs_json: true,
};

const PATH: Keys = &["file_path", "path", "target_file"];
const SHELL: Tool = Tool::Shell { command: &["command"], directory: &["working_directory", "cwd"] };

const TOOLS: Tools = &[
    ("Shell Bash", SHELL),
    ("Read", Tool::Read(PATH)),
    ("Grep", Tool::Search { paths: PATH, glob: &["glob"] }),
    ("Write", Tool::WriteOrEdit { path: PATH, content: &["content", "contents"] }),
    ("Edit StrReplace MultiEdit", Tool::Edit(PATH)),
    ("EditNotebook", Tool::Edit(&["target_notebook", "file_path"])),
    ("Delete", Tool::Delete(PATH)),
    ("ApplyPatch", Tool::Patch(&["patch", "input"])),
    ("WebFetch", Tool::Fetch(&["url"])),
    ("Task Glob List LS WebSearch TodoWrite ReadLints AskQuestion", Tool::Inert),
];

fn cwd(payload: &Fields) -> Result<PathBuf, EventError> {
    cwd_field(payload).or_else(|error| {
        let root = payload.list(&["workspace_roots"])?.into_iter().next().map(PathBuf::from);
        let root = root.filter(|root| root.is_absolute()).ok_or(error)?;
        Ok(payload.hint(&["cwd"]).map_or_else(|| root.clone(), |relative| root.join(relative)))
    })
}

fn calls(payload: &Fields, cwd: &Path) -> Result<Vec<Call>, EventError> {
    // The events for one kind of tool name no tool, and hold its input at the top level.
    if !payload.has(&["tool_name"]) {
        if payload.has(&["command"]) {
            return Tool::Shell { command: &["command"], directory: &[] }
                .calls("Shell", payload, cwd);
        } else if payload.has(&["edits"]) {
            return Tool::Edit(PATH).calls("Write", payload, cwd);
        } else if payload.has(PATH) {
            return Tool::Read(PATH).calls("Read", payload, cwd);
        }
    }
    let tool = ToolUse::of(payload, cwd)?;
    let server = payload.hint(&["mcp_server_name"]);
    let is_mcp_event = payload.hint(&["hook_event_name"]).is_some_and(|name| name.contains("MCP"));
    if is_mcp_event || server.is_some() || tool.name.starts_with("MCP:") {
        let split = |name: &str| Some((server.unwrap_or_default(), name.replacen("MCP:", "", 1)));
        return tool.calls(&[], split);
    }
    tool.calls(TOOLS, |_| None)
}
