//! Codex. It runs a call that a hook answered with "ask", so it is never asked to prompt.

use std::path::Path;

use toprope_gate::Action;

use super::{Agent, claude, cwd_field, first_set, tool_use_id};
use crate::EventError;
use crate::event::Phase;
use crate::fields::Fields;
use crate::places::Places;
use crate::replay::PastUse;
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
    call_id,
    project_variable: None,
    transcript: None,
    cwd: cwd_field,
    calls: |payload, cwd| ToolUse::of(payload, cwd)?.calls(TOOLS, claude::mcp_name),
    past_uses,
    in_claude_hooks: None,
    denial: claude::denial,
    prompt: None,
    needs_json: false,
};

const TOOLS: Tools = &[
    // The payload's `cwd` is already the call's own directory.
    ("Bash", Tool::Custom(shell)),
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

/// A patch sent through the shell arrives as `Bash` and again as `apply_patch`, and only the second
/// is reported to have ended. With one id and one action they are one call.
fn call_id(payload: &Fields) -> Option<String> {
    let is_patch = payload.hint(&["tool_name"]).is_some_and(|name| name == "apply_patch");
    payload.hint(&["parent_tool_use_id"]).filter(|_| is_patch).or_else(|| tool_use_id(payload))
}

fn shell(input: &Fields, _: &Path) -> Result<Vec<Action>, EventError> {
    let command = input.text(&["command"])?;
    let patch = sole_patch(&command).map(|text| Action::Patch { text: text.into() });
    Ok(vec![patch.unwrap_or(Action::Shell { command })])
}

/// The patch, if a shell would do nothing with `command` but give it to `apply_patch` as it stands.
fn sole_patch(command: &str) -> Option<&str> {
    let (head, rest) = command.trim_end_matches('\n').split_once('\n')?;
    let (text, last) = rest.rsplit_once('\n')?;
    let word = head.strip_prefix("apply_patch")?.trim_start().strip_prefix("<<")?.trim_start();
    let is_quoted = word == format!("'{last}'") || word == format!("\"{last}\"");
    let is_literal = is_quoted || (word == last && !text.contains(['$', '`', '\\']));
    let is_name = !last.is_empty() && last.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_literal && is_name && text.lines().all(|line| line != last)).then_some(text)
}

/// In code mode the model's own calls are JavaScript, so only the items that they led to say what ran.
fn past_uses(row: &serde_json::Value) -> Vec<PastUse> {
    let (payload, item) = (&row["payload"], &row["payload"]["item"]);
    let header = |(path, change): (&String, &serde_json::Value)| {
        let verb = match change["type"].as_str() {
            Some("add") => "Add",
            Some("delete") => "Delete",
            _ => "Update",
        };
        let moved = change["move_path"].as_str().map(|to| format!("*** Move to: {to}\n"));
        format!("*** {verb} File: {path}\n{}", moved.unwrap_or_default())
    };
    let (name, command) = match (item["type"].as_str(), payload["name"].as_str()) {
        (Some("CommandExecution"), _) => {
            ("Bash".into(), item["command"].as_array().and_then(|argv| argv.last()).cloned())
        }
        (Some("FileChange"), _) => (
            "apply_patch".into(),
            item["changes"]
                .as_object()
                .map(|all| all.iter().map(header).collect::<String>().into()),
        ),
        (Some("McpToolCall"), _) => {
            let [server, tool] =
                ["server", "tool"].map(|key| item[key].as_str().unwrap_or_default());
            let name = format!("mcp__{server}__{tool}").into();
            return vec![PastUse {
                id: item["id"].clone(),
                name,
                input: item["arguments"].clone(),
            }];
        }
        (_, Some("apply_patch")) => ("apply_patch".into(), Some(payload["input"].clone())),
        (_, Some("exec_command")) => {
            let arguments =
                payload["arguments"].as_str().and_then(|json| serde_json::from_str(json).ok());
            ("Bash".into(), arguments.map(|arguments: serde_json::Value| arguments["cmd"].clone()))
        }
        _ => return Vec::new(),
    };
    let id = payload.get("call_id").unwrap_or(&item["id"]).clone();
    vec![PastUse { id, name, input: serde_json::json!({"command": command}) }]
}
