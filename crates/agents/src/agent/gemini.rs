//! Gemini CLI. A headless run hangs on "ask", and no payload says whether a run is headless, so it
//! is never asked to prompt.

use std::path::Path;

use serde_json::{Value, json};
use toprope_gate::{Action, Call};

use super::{Agent, cwd_field, first_set, tool_use_id};
use crate::EventError;
use crate::event::Phase;
use crate::fields::Fields;
use crate::places::Places;
use crate::replay::PastUse;
use crate::settings::{Entry, Extension, Layout, Problem, Surroundings, read_json};
use crate::tool::{Tool, ToolUse, Tools, split_mcp};

pub static AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    programs: &["gemini"],
    package: Some("@google/gemini-cli"),
    mark: |variables| {
        first_set(variables, &["GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_SESSION_ID"])
    },
    session_variable: None,
    places: Places {
        folder: ".gemini",
        moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
        user_settings: &["settings.json", "trustedFolders.json", "trusted_hooks.json"],
        other_settings: &["/etc/gemini-cli"],
        project_settings: &[".gemini/settings.json"],
        notes: &["tmp/*/*/plans", "tmp/*/memory", "GEMINI.md"],
    },
    layout: Layout {
        user_file: "settings.json",
        project_file: ".gemini/settings.json",
        overriding_file: None,
        version_key: None,
        entry,
        accepts: &[Extension::Comments],
        problems,
        shell_tool: "run_shell_command",
    },
    events: &[
        ("SessionStart", Phase::SessionStart),
        ("BeforeTool", Phase::BeforeTool),
        ("AfterTool", Phase::AfterTool),
        ("SessionEnd", Phase::SessionEnd),
    ],
    other_events: &[],
    session_keys: &["session_id"],
    parent_session_keys: &[],
    call_id: tool_use_id,
    project_variable: Some("GEMINI_PROJECT_DIR"),
    transcript: None,
    cwd: cwd_field,
    calls,
    past_uses,
    in_claude_hooks: None,
    denial: |reason| json!({"decision": "deny", "reason": reason}),
    prompt: None,
    needs_json: false,
};

const TOOLS: Tools = &[
    ("run_shell_command", Tool::Shell { command: &["command"], directory: &["dir_path"] }),
    ("read_file", Tool::Read(&["file_path", "absolute_path"])),
    ("read_many_files", Tool::Read(&["include", "paths"])),
    (
        "grep_search search_file_content",
        Tool::Search { paths: &["dir_path"], glob: &["include_pattern", "include"] },
    ),
    ("write_file", Tool::Write { path: &["file_path"], content: &["content"] }),
    ("replace", Tool::Edit(&["file_path"])),
    ("web_fetch", Tool::Custom(web_fetch)),
    (
        "glob list_directory google_web_search write_todos update_topic ask_user activate_skill \
         invoke_agent complete_task enter_plan_mode exit_plan_mode get_internal_docs \
         list_background_processes read_background_output list_mcp_resources tracker_create_task \
         tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency \
         tracker_visualize",
        Tool::Inert,
    ),
];

fn calls(payload: &Fields, cwd: &Path) -> Result<Vec<Call>, EventError> {
    // The name alone does not show where a server with an underscore in its name ends.
    let from_context = || {
        let (key, json) = payload.find(&["mcp_context"])?;
        let context = Fields::of_field(key, json).ok()?;
        context.hint(&["server_name"]).zip(context.hint(&["tool_name"]))
    };
    ToolUse::of(payload, cwd)?
        .calls(TOOLS, |name| from_context().or_else(|| split_mcp(name, "mcp_", "_")))
}

/// The tool takes a prompt, and fetches every address among its words.
fn web_fetch(input: &Fields, _: &Path) -> Result<Vec<Action>, EventError> {
    let text = input.text(&["url", "prompt"])?;
    let addresses = text.split_whitespace().filter(|word| word.contains("://"));
    let fetches: Vec<_> = addresses.map(|url| Action::Fetch { url: url.into() }).collect();
    Ok(if fetches.is_empty() { vec![Action::Inert] } else { fetches })
}

/// The name under which Gemini lists the hooks, and lets its user disable them.
const HOOK_NAME: &str = "toprope";

fn entry(entry: Entry) -> Value {
    let (command, timeout) = (entry.command, entry.timeout.as_millis());
    json!({"hooks": [{"name": HOOK_NAME, "type": "command", "command": command, "timeout": timeout}]})
}

fn problems(found: &Surroundings) -> Vec<Problem> {
    let files = found.files(&[".gemini/settings.json"], &["settings.json"]);
    let disabling = files.iter().filter(|file| {
        let settings = read_json(file);
        settings["hooksConfig"]["disabled"]
            .as_array()
            .is_some_and(|names| names.contains(&HOOK_NAME.into()))
    });
    let disabled = disabling.map(|file| Problem::switched_off(file, "hooksConfig.disabled"));
    disabled.chain(Problem::switch(&files, "hooksConfig.enabled", false)).collect()
}

fn past_uses(row: &serde_json::Value) -> Vec<PastUse> {
    let calls = row["toolCalls"].as_array().into_iter().flatten();
    calls
        .map(|call| PastUse {
            id: call["id"].clone(),
            name: call["name"].clone(),
            input: call["args"].clone(),
        })
        .collect()
}
