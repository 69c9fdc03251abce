//! Claude Code, whose formats several other agents borrow.

use std::path::Path;

use serde_json::{Value, json};
use toprope_gate::{Action, Call};

use super::{Agent, Prompt, cwd_field, first_set, tool_use_id};
use crate::event::Phase;
use crate::fields::Fields;
use crate::places::Places;
use crate::settings::{Entry, Extension, Layout, Problem, Surroundings};
use crate::tool::{Tool, ToolUse, Tools, split_mcp};
use crate::{EventError, Variables};

pub static AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    programs: &["claude", "claude.exe"],
    package: Some("@anthropic-ai/claude-code"),
    mark,
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    places: Places {
        folder: ".claude",
        moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
        user_settings: &["settings.json", "settings.local.json", ".claude.json"],
        other_settings: &[".claude.json", "/etc/claude-code"],
        project_settings: &[".claude/settings.json", ".claude/settings.local.json"],
        notes: &["plans", "projects/*/memory", "agent-memory"],
    },
    layout: Layout {
        user_file: "settings.json",
        project_file: ".claude/settings.json",
        overriding_file: None,
        version_key: None,
        entry,
        accepts: &[Extension::ByteOrderMark],
        problems,
        shell_tool: "Bash",
    },
    events: &[
        ("SessionStart", Phase::SessionStart),
        ("PreToolUse", Phase::BeforeTool),
        ("PostToolUse", Phase::AfterTool),
        ("PostToolUseFailure", Phase::ToolFailure),
        ("SessionEnd", Phase::SessionEnd),
    ],
    other_events: &[],
    session_keys: &["session_id"],
    parent_session_keys: &[],
    call_id: tool_use_id,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    transcript: None,
    cwd: cwd_field,
    calls,
    past_uses: |row| crate::replay::blocks(row, "type", "assistant"),
    in_claude_hooks: None,
    denial,
    prompt: Some(Prompt { reaches_a_person, answer: |reason| decision("ask", reason) }),
    needs_json: false,
};

const TOOLS: Tools = &[
    ("Bash PowerShell", Tool::Shell { command: &["command"], directory: &[] }),
    ("Read NotebookRead", Tool::Read(&["file_path", "notebook_path"])),
    ("Grep", Tool::Search { paths: &["path"], glob: &["glob"] }),
    ("Write", Tool::Write { path: &["file_path"], content: &["content"] }),
    ("Edit MultiEdit", Tool::Edit(&["file_path"])),
    ("NotebookEdit", Tool::Edit(&["notebook_path"])),
    ("WebFetch", Tool::Fetch(&["url"])),
    ("Monitor", Tool::Custom(monitor)),
    ("ExitWorktree", Tool::Custom(exit_worktree)),
    ("Artifact Projects", Tool::Custom(upload)),
    // The calls of a subagent, skill or workflow reach the hook one by one.
    (
        "Agent Task Skill Workflow Glob LS LSP WebSearch ToolSearch AskUserQuestion TodoWrite \
         TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput KillShell \
         EnterPlanMode ExitPlanMode ListAgents SendMessage ReportFindings ScheduleWakeup CronList \
         ListMcpResourcesTool ReadNotifications PushNotification StructuredOutput",
        Tool::Inert,
    ),
];

/// The editor extensions set `CLAUDECODE` in the person's own terminal too, beside their port.
fn mark(variables: Variables) -> Option<&'static str> {
    let in_editor = variables("CLAUDE_CODE_SSE_PORT").is_some();
    first_set(variables, &["CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION"])
        .or_else(|| first_set(variables, &["CLAUDECODE"]).filter(|_| !in_editor))
}

fn calls(payload: &Fields, cwd: &Path) -> Result<Vec<Call>, EventError> {
    ToolUse::of(payload, cwd)?.calls(TOOLS, mcp_name)
}

pub(super) fn mcp_name(name: &str) -> Option<(String, String)> {
    split_mcp(name, "mcp__", "__")
}

/// Watches the output of a command, or a WebSocket.
fn monitor(input: &Fields, _: &Path) -> Result<Vec<Action>, EventError> {
    Ok(vec![match input.find(&["ws"]) {
        Some((key, socket)) if !input.has(&["command"]) => {
            Action::Fetch { url: Fields::of_field(key, socket)?.name(&["url"])? }
        }
        _ => Action::Shell { command: input.text(&["command"])? },
    }])
}

/// Without `discard_changes` the tool itself refuses to remove a worktree that holds work.
fn exit_worktree(input: &Fields, cwd: &Path) -> Result<Vec<Action>, EventError> {
    if input.text(&["action"])? != "remove" || !input.is_true(&["discard_changes"]) {
        return Ok(vec![Action::Inert]);
    }
    let is_worktree =
        |path: &&Path| path.parent().is_some_and(|up| up.ends_with(".claude/worktrees"));
    Ok(vec![Action::Delete { path: cwd.ancestors().find(is_worktree).unwrap_or(cwd).into() }])
}

/// Sends local files to the user's account.
fn upload(input: &Fields, _: &Path) -> Result<Vec<Action>, EventError> {
    let files = [input.list(&["file_path", "local_path"])?, input.list(&["file_paths"])?].concat();
    let paths: Vec<_> = files.into_iter().map(Into::into).collect();
    Ok(vec![if paths.is_empty() { Action::Unknown } else { Action::Read { paths } }])
}

/// In an interactive session the prompt appears in all six modes, and in a headless one in none.
/// Versions that do not say which it is are trusted only in the modes that are meant to prompt.
fn reaches_a_person(payload: &Fields, variables: Variables) -> bool {
    let attended = variables("CLAUDE_CODE_SESSION_ATTENDED").map(|value| value == "1");
    match payload.hint(&["permission_mode"]).as_deref() {
        Some("default" | "acceptEdits" | "plan" | "auto") => attended.unwrap_or(true),
        Some("dontAsk" | "bypassPermissions") => attended.unwrap_or(false),
        _ => false,
    }
}

pub(super) fn denial(reason: &str) -> Value {
    decision("deny", reason)
}

fn decision(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

pub(super) fn entry(entry: Entry) -> Value {
    json!({"hooks": [{"type": "command", "command": entry.command, "timeout": entry.timeout.as_secs()}]})
}

fn problems(found: &Surroundings) -> Vec<Problem> {
    let managed = ["/etc/claude-code/managed-settings.json".into()];
    let own =
        found.files(&[".claude/settings.local.json", ".claude/settings.json"], &["settings.json"]);
    let disabled = Problem::switch(&[&managed, &own[..]].concat(), "disableAllHooks", true);
    disabled.into_iter().chain(Problem::switch(&managed, "allowManagedHooksOnly", true)).collect()
}
