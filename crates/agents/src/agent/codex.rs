//! Codex. It runs a call that a hook answered with "ask", so it is never asked to prompt.

use super::{Agent, claude, cwd_field, first_set};
use crate::event::Phase;
use crate::places::Places;
use crate::settings::Layout;
use crate::tool::{Tool, ToolUse, Tools};

pub static AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    package: Some("@openai/codex"),
    mark: |variables| {
        first_set(
            variables,
            &["CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID", "CODEX_SANDBOX"],
        )
    },
    session_variable: Some("CODEX_SESSION_ID"),
    places: Places {
        folder: ".codex",
        moved_by: Some(("CODEX_HOME", "")),
        user_settings: &["hooks.json", "config.toml"],
        other_settings: &["/etc/codex"],
        project_settings: &[".codex/hooks.json", ".codex/config.toml"],
        notes: &["memories", "plans"],
    },
    layout: Layout {
        user_file: "hooks.json",
        project_file: ".codex/hooks.json",
        overriding_file: None,
        version_key: None,
        entry: claude::entry,
        accepts: &[],
        problems: super::codex_trust::problems,
        shell_tool: "Bash",
    },
    events: &[
        ("SessionStart", Phase::SessionStart),
        ("PreToolUse", Phase::BeforeTool),
        ("PostToolUse", Phase::AfterTool),
        ("SessionEnd", Phase::SessionEnd),
    ],
    other_events: &[],
    session_keys: &["session_id"],
    parent_session_keys: &[],
    project_variable: None,
    transcript: None,
    cwd: cwd_field,
    calls: |payload, cwd| ToolUse::of(payload, cwd)?.calls(TOOLS, claude::mcp_name),
    in_claude_hooks: None,
    denial: claude::denial,
    prompt: None,
    needs_json: false,
};

const TOOLS: Tools = &[
    // The payload's `cwd` is already the call's own directory.
    ("Bash", Tool::Shell { command: &["command"], directory: &[] }),
    ("apply_patch", Tool::Patch(&["command"])),
    ("view_image", Tool::Read(&["path"])),
    // A tool in a namespace arrives with the namespace's name in front.
    (
        "update_plan wait sleep clocksleep clockcurr_time web_search tool_search list_agent_models \
         list_mcp_resources list_mcp_resource_templates request_user_input \
         request_user_input_async send_message_to_user_async spawn_agent wait_agent \
         collaborationspawn_agent collaborationwait_agent collaborationlist_agents \
         collaborationsend_message collaborationfollowup_task collaborationinterrupt_agent",
        Tool::Inert,
    ),
];
