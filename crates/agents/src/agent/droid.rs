//! Factory Droid, from its documented formats. No payload says whether a person is there, so it is
//! never asked to prompt.

use super::{Agent, claude, cwd_field, first_set, tool_use_id};
use crate::event::Phase;
use crate::fields::Keys;
use crate::places::Places;
use crate::settings::{Extension, Layout, Problem, Surroundings};
use crate::tool::{Tool, ToolUse, Tools};

pub static AGENT: Agent = Agent {
    name: "droid",
    title: "Factory Droid",
    programs: &["droid"],
    package: None,
    mark: |variables| first_set(variables, &["FACTORY_PROJECT_DIR", "DROID_PROJECT_DIR"]),
    session_variable: None,
    places: Places {
        folder: ".factory",
        moved_by: None,
        user_settings: &["hooks.json", "settings.json", "settings.local.json"],
        other_settings: &[],
        project_settings: &[
            ".factory/hooks.json",
            ".factory/settings.json",
            ".factory/settings.local.json",
        ],
        notes: &["specs"],
    },
    layout: Layout {
        user_file: "settings.json",
        project_file: ".factory/settings.json",
        overriding_file: Some("hooks.json"),
        version_key: None,
        entry: claude::entry,
        accepts: &[Extension::Comments],
        problems,
        shell_tool: "Execute",
    },
    events: &[
        ("SessionStart", Phase::SessionStart),
        ("PreToolUse", Phase::BeforeTool),
        ("PostToolUse", Phase::AfterTool),
        ("SessionEnd", Phase::SessionEnd),
    ],
    other_events: &[],
    session_keys: &["session_id", "sessionId"],
    parent_session_keys: &[],
    call_id: tool_use_id,
    project_variable: Some("FACTORY_PROJECT_DIR"),
    transcript: None,
    cwd: cwd_field,
    calls: |payload, cwd| ToolUse::of(payload, cwd)?.calls(TOOLS, mcp_name),
    past_uses: |row| crate::replay::blocks(row, "type", "message"),
    in_claude_hooks: None,
    denial: claude::denial,
    prompt: None,
    needs_json: false,
};

const PATH: Keys = &["file_path", "path"];

const TOOLS: Tools = &[
    ("Execute Bash", Tool::Shell { command: &["command"], directory: &[] }),
    ("Read", Tool::Read(PATH)),
    ("Grep", Tool::Search { paths: &["path"], glob: &["glob_pattern", "glob"] }),
    ("Create Write", Tool::Write { path: PATH, content: &["content"] }),
    ("Edit MultiEdit", Tool::Edit(PATH)),
    ("ApplyPatch", Tool::Patch(&["input", "patch", "command"])),
    ("FetchUrl WebFetch", Tool::Fetch(&["url"])),
    ("Task Skill Glob LS WebSearch TodoWrite AskUser ExitSpecMode", Tool::Inert),
];

fn mcp_name(name: &str) -> Option<(String, String)> {
    claude::mcp_name(name)
        .or_else(|| name.split_once("___").map(|(server, tool)| (server.into(), tool.into())))
}

fn problems(found: &Surroundings) -> Vec<Problem> {
    let files = found.files(&[".factory/settings.json"], &["settings.json"]);
    Problem::switch(&files, "hooksDisabled", true).into_iter().collect()
}
