//! Copilot CLI. No payload says whether a person is there, so it is never asked to prompt.
//!
//! It also runs a project's Claude Code hooks, with Claude Code's names for the fields and tools
//! and its own keys in a tool's input.

use std::path::Path;

use serde_json::{Value, json};
use toprope_gate::Action;

use super::{Agent, claude, cwd_field, first_set, tool_use_id};
use crate::EventError;
use crate::event::Phase;
use crate::fields::Fields;
use crate::places::Places;
use crate::replay::PastUse;
use crate::settings::{Layout, Problem, Surroundings, read_json};
use crate::tool::{Tool, ToolUse, Tools};

pub static AGENT: Agent = Agent {
    name: "copilot",
    title: "Copilot CLI",
    programs: &["copilot"],
    package: Some("@github/copilot"),
    mark: |variables| first_set(variables, &["COPILOT_AGENT_SESSION_ID", "COPILOT_CLI"]),
    session_variable: Some("COPILOT_AGENT_SESSION_ID"),
    places: Places {
        folder: ".copilot",
        moved_by: Some(("COPILOT_HOME", "")),
        user_settings: &["hooks", "config.json", "settings.json"],
        other_settings: &[],
        project_settings: &[
            ".github/hooks",
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
        ],
        notes: &["session-state/*/plan.md", "session-state/*/files"],
    },
    layout: Layout {
        user_file: "hooks/toprope.json",
        project_file: ".github/hooks/toprope.json",
        overriding_file: None,
        version_key: Some("version"),
        entry: |entry| json!({"type": "command", "bash": entry.command, "timeoutSec": entry.timeout.as_secs()}),
        accepts: &[],
        problems,
        shell_tool: "bash",
    },
    events: &[
        ("sessionStart", Phase::SessionStart),
        ("preToolUse", Phase::BeforeTool),
        ("postToolUse", Phase::AfterTool),
        ("postToolUseFailure", Phase::ToolFailure),
        ("sessionEnd", Phase::SessionEnd),
    ],
    other_events: &[],
    session_keys: &["sessionId", "session_id"],
    parent_session_keys: &["parentAgentId", "parent_agent_id"],
    call_id: tool_use_id,
    project_variable: Some("COPILOT_PROJECT_DIR"),
    transcript: Some(|session| format!("session-state/{session}/events.jsonl")),
    cwd: cwd_field,
    calls: |payload, cwd| ToolUse::of(payload, cwd)?.calls(TOOLS, mcp_name),
    past_uses,
    in_claude_hooks: Some(|payload| {
        payload.has(&["timestamp"]) && !payload.has(&["permission_mode", "conversation_id"])
    }),
    denial: |reason| json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
    prompt: None,
    needs_json: false,
};

const TOOLS: Tools = &[
    ("bash powershell Bash", Tool::Shell { command: &["command"], directory: &[] }),
    ("write_bash write_powershell", Tool::Custom(type_into_shell)),
    ("view Read", Tool::Read(&["path"])),
    ("grep rg Grep", Tool::Search { paths: &["paths", "path"], glob: &["glob"] }),
    ("create Write", Tool::Write { path: &["path"], content: &["file_text"] }),
    ("edit str_replace Edit", Tool::Edit(&["path"])),
    ("apply_patch", Tool::Patch(&["input", "patch"])),
    ("web_fetch WebFetch", Tool::Fetch(&["url"])),
    // `sql` and `session_store_sql` reach only the session's own to-do list and history.
    (
        "glob Glob task Agent skill read_bash stop_bash list_bash read_agent write_agent \
         list_agents sql session_store_sql fetch_copilot_cli_documentation report_intent \
         update_todo TodoWrite ask_user AskUserQuestion web_search WebSearch exit_plan_mode \
         task_complete",
        Tool::Inert,
    ),
];

/// An MCP tool is `SERVER-TOOL`, and either part may hold dashes of its own. A tool's name uses
/// dashes or underscores, seldom both, so one with an underscore starts after the dash before that.
fn mcp_name(name: &str) -> Option<(String, String)> {
    let before_underscore = name.split_once('_').and_then(|(start, _)| start.rfind('-'));
    let split = |dash: usize| (name[..dash].into(), name[dash + 1..].into());
    claude::mcp_name(name).or_else(|| before_underscore.or(name.find('-')).map(split))
}

/// Keystrokes for a running command, which may well be a shell.
fn type_into_shell(input: &Fields, _: &Path) -> Result<Vec<Action>, EventError> {
    Ok(vec![Action::Shell { command: input.text(&["input"])?.replace("{enter}", "\n") }])
}

fn problems(found: &Surroundings) -> Vec<Problem> {
    let in_project = [
        ".github/copilot/settings.local.json",
        ".github/copilot/settings.json",
        ".claude/settings.local.json",
        ".claude/settings.json",
    ];
    let switches = [vec![found.file.into()], found.files(&in_project, &[])];
    let disabled =
        switches.iter().filter_map(|files| Problem::switch(files, "disableAllHooks", true));
    let config = read_json(&found.folder.join("config.json"));
    let mut trusted =
        config["trustedFolders"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let untrusted =
        found.owner.filter(|project| !trusted.any(|folder| project.starts_with(folder)));
    let untrusted = untrusted.map(|_| Problem {
        cause: "Copilot CLI has not yet trusted this folder, and skips its hooks".into(),
        fix: "start `copilot` here and have it remember the folder as trusted".into(),
    });
    disabled.chain(untrusted).collect()
}

fn past_uses(row: &serde_json::Value) -> Vec<PastUse> {
    let data = Some(&row["data"]).filter(|_| row["type"] == "tool.execution_start");
    let past = |data: &serde_json::Value| PastUse {
        id: data["toolCallId"].clone(),
        name: data["toolName"].clone(),
        input: data["arguments"].clone(),
    };
    data.map(past).into_iter().collect()
}
