//! Payloads in and replies out. The files in `payloads/` were captured from the real CLIs.

#![allow(clippy::unwrap_used, reason = "this is test code")]

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toprope_agents::{AGENTS, Answer, Event, EventError, Hook, Kind, places};
use toprope_gate::Call;

fn read(agent: &str, event: &str, payload: &Value) -> Result<Event, EventError> {
    Hook::new(agent, event, &|_| None).read(payload.to_string().as_bytes())
}

fn before_event(agent: &str) -> &'static str {
    if agent == "gemini" { "BeforeTool" } else { "PreToolUse" }
}

fn tool_payload(tool: &str, input: Value) -> Value {
    json!({"session_id": "s", "cwd": "/p", "tool_name": tool, "tool_input": input})
}

fn calls(event: Event) -> Vec<Call> {
    match event.kind {
        Kind::BeforeTool(calls) | Kind::AfterTool { calls, .. } => calls,
        _ => Vec::new(),
    }
}

fn describe(event: Event) -> String {
    let call = |call: Call| format!("{} {}", call.cwd.display(), json!(call.action));
    calls(event).into_iter().map(call).collect::<Vec<_>>().join("; ")
}

#[test]
fn captured_payloads() {
    let mut report = String::new();
    for (agent, lines) in [
        ("claude", include_str!("payloads/claude.jsonl")),
        ("codex", include_str!("payloads/codex.jsonl")),
        ("gemini", include_str!("payloads/gemini.jsonl")),
        ("copilot", include_str!("payloads/copilot.jsonl")),
    ] {
        for line in lines.lines() {
            let sample: Value = serde_json::from_str(line).unwrap();
            let name = sample["name"].as_str().unwrap();
            let (route, rest) =
                name.strip_prefix("claude-format-").map_or((agent, name), |rest| ("claude", rest));
            let event = read(route, rest.split('-').next().unwrap(), &sample["payload"]).unwrap();
            assert_eq!(event.agent, agent, "{name}");
            let kind = match event.kind {
                Kind::SessionStart => "start",
                Kind::BeforeTool(_) => "before",
                Kind::AfterTool { failed: false, .. } => "after",
                Kind::AfterTool { failed: true, .. } => "failed",
                Kind::SessionEnd => "end",
                Kind::Nothing => "nothing",
            };
            let head = format!("{agent} {name}: {kind} {}", &event.session[..8]);
            writeln!(report, "{}", format!("{head} {}", describe(event)).trim_end()).unwrap();
        }
    }
    insta::assert_snapshot!(report);
}

#[test]
fn tools_become_actions() {
    let mut report = String::new();
    for (agent, tool, input) in [
        ("claude", "Grep", json!({"pattern": "x"})),
        ("claude", "Grep", json!({"pattern": "x", "path": "src", "glob": "**/.env"})),
        ("claude", "Glob", json!({"pattern": "*"})),
        ("claude", "NotebookEdit", json!({"notebook_path": "/p/a.ipynb", "new_source": ""})),
        ("claude", "Monitor", json!({"command": "tail -f log"})),
        ("claude", "Monitor", json!({"ws": {"url": "wss://example.com"}})),
        ("claude", "WebFetch", json!({"url": "https://example.com", "prompt": "p"})),
        ("claude", "ExitWorktree", json!({"action": "keep"})),
        ("claude", "ExitWorktree", json!({"action": "remove", "discard_changes": true})),
        ("claude", "Artifact", json!({"file_path": "page.html"})),
        ("claude", "Novel", json!(7)),
        ("codex", "Bash", json!({"command": "apply_patch <<'E'\n+$a\nE\n"})),
        ("codex", "Bash", json!({"command": "apply_patch <<E\n+$(a)\nE"})),
        ("codex", "Bash", json!({"command": "apply_patch <<'E'\n+a\nE\nrm a\nE"})),
        ("codex", "Bash", json!({"command": "apply_patch <<'E'; rm a\n+a\nE"})),
        ("codex", "view_image", json!({"path": "a.png"})),
        ("gemini", "run_shell_command", json!({"command": "ls", "dir_path": "./sub/"})),
        ("gemini", "run_shell_command", json!({"command": "ls", "dir_path": "/other"})),
        ("gemini", "read_many_files", json!({"include": ["a", "docs/*.md"]})),
        ("gemini", "grep_search", json!({"pattern": "x", "include_pattern": "*.rs"})),
        (
            "gemini",
            "web_fetch",
            json!({"prompt": "Compare https://a.example and http://b.example"}),
        ),
        ("copilot", "bash", json!(r#"{"command": "ls"}"#)),
        ("copilot", "write_bash", json!({"shellId": "1", "input": "rm a{enter}"})),
        ("copilot", "rg", json!({"pattern": "x", "paths": ["a", "b"]})),
        ("cursor", "Shell", json!({"command": "ls", "working_directory": "/q"})),
        ("cursor", "Shell", json!({"command": "ls", "cwd": ""})),
        ("cursor", "Write", json!({"file_path": "a", "content": "x"})),
        ("cursor", "Write", json!({"file_path": "a", "edits": []})),
        ("cursor", "Delete", json!({"file_path": "a"})),
        ("cursor", "MCP:say_hi", json!({"who": "x"})),
        ("droid", "Execute", json!({"command": "ls"})),
        ("droid", "Create", json!({"file_path": "a", "content": ""})),
        ("droid", "ApplyPatch", json!({"input": "*** Begin Patch"})),
        ("droid", "demo___say_hi", json!({})),
    ] {
        let event = read(agent, before_event(agent), &tool_payload(tool, input)).unwrap();
        writeln!(report, "{agent} {tool}: {}", describe(event)).unwrap();
    }
    insta::assert_snapshot!(report);
}

#[test]
fn a_copilot_call_is_the_same_by_both_routes() {
    for (own, borrowed, input) in [
        ("bash", "Bash", json!({"command": "ls"})),
        ("create", "Write", json!({"path": "/p/a", "file_text": "x"})),
        ("edit", "Edit", json!({"path": "/p/a", "old_str": "x", "new_str": "y"})),
        ("apply_patch", "Edit", json!("*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n")),
        ("view", "Read", json!({"path": "/p/a"})),
        ("rg", "Grep", json!({"pattern": "x", "paths": "a"})),
        ("task", "Agent", json!({"prompt": "go"})),
    ] {
        let first = json!({"sessionId": "child", "parentAgentId": "s", "timestamp": 1, "cwd": "/p",
            "toolName": own, "toolArgs": input});
        let second = json!({"session_id": "child", "parent_agent_id": "s", "timestamp": "2027",
            "cwd": "/p", "tool_name": borrowed, "tool_input": input});
        let first = read("copilot", "preToolUse", &first).unwrap();
        let second = read("claude", "PreToolUse", &second).unwrap();
        assert_eq!((&*second.agent, &*second.session, &*first.session), ("copilot", "s", "s"));
        assert_eq!(describe(first), describe(second));
    }
}

#[test]
fn a_cursor_call_is_the_same_by_three_routes() {
    let tool = json!({"conversation_id": "c", "cursor_version": "3", "workspace_roots": ["/p"],
        "cwd": "", "tool_name": "Shell", "tool_input": {"command": "ls"}});
    let shell = json!({"conversation_id": "c", "workspace_roots": ["/p"], "command": "ls"});
    for (agent, event, payload) in [
        ("cursor", "preToolUse", &tool),
        ("claude", "PreToolUse", &tool),
        ("cursor", "beforeShellExecution", &shell),
    ] {
        let hook = Hook::new(agent, event, &|_| None);
        let event = hook.read(payload.to_string().as_bytes()).unwrap();
        assert_eq!(hook.reply(Some(&event), Answer::Neutral).stdout, "{}\n");
        assert!(
            hook.reply(Some(&event), Answer::Ask("why")).stdout.contains(r#""permission":"deny""#)
        );
        assert_eq!(event.agent, "cursor");
        assert_eq!(describe(event), r#"/p {"command":"ls","kind":"shell"}"#);
    }
}

#[test]
fn the_rest_of_an_event_comes_from_the_payload_and_the_variables() {
    let variables = |name: &str| Some(format!("/{name}"));
    let payload = br#"{"session_id": "s", "cwd": "/p", "model": "m", "transcript_path": "/t", "tool_use_id": "1"}"#;
    let claude = Hook::new("claude", "SessionStart", &variables).read(payload).unwrap();
    assert_eq!((claude.model, claude.call_id), (Some("m".into()), Some("1".into())));
    assert_eq!(
        (claude.transcript, claude.project),
        (Some("/t".into()), Some("/CLAUDE_PROJECT_DIR".into()))
    );
    let copilot = Hook::new("copilot", "sessionStart", &variables).read(payload).unwrap();
    assert_eq!(copilot.transcript, Some("/COPILOT_HOME/session-state/s/events.jsonl".into()));
}

#[test]
fn bad_payloads_name_the_cause() {
    let mut report = String::new();
    for payload in [
        "",
        "{\"cwd\": ",
        "\"text\"",
        r#"{"session_id": "s"}"#,
        r#"{"session_id": "s", "cwd": "here"}"#,
        r#"{"cwd": "/p"}"#,
        r#"{"session_id": "s", "cwd": "/p"}"#,
        r#"{"session_id": "s", "cwd": "/p", "tool_name": "Bash"}"#,
        r#"{"session_id": "s", "cwd": "/p", "tool_name": "Bash", "tool_input": []}"#,
        r#"{"session_id": "s", "cwd": "/p", "tool_name": "Bash", "tool_input": {}}"#,
        r#"{"session_id": "s", "cwd": "/p", "tool_name": "Bash", "tool_input": {"command": 1}}"#,
    ] {
        let error = Hook::new("claude", "PreToolUse", &|_| None).read(payload.as_bytes());
        writeln!(report, "{}", error.unwrap_err()).unwrap();
    }
    let crowded = (0..=1000).map(|key| (key.to_string(), json!(0))).collect();
    writeln!(report, "{}", read("claude", "PreToolUse", &Value::Object(crowded)).unwrap_err())
        .unwrap();
    writeln!(report, "{}", read("claude", "PreTool", &json!({})).unwrap_err()).unwrap();
    writeln!(report, "{}", read("../x", "PreToolUse", &json!({})).unwrap_err()).unwrap();
    insta::assert_snapshot!(report);
}

#[test]
fn deep_or_huge_mcp_input_is_kept_as_text() {
    for input in
        ["[".repeat(100_000) + &"]".repeat(100_000), format!("[{}0]", "0,".repeat(2 << 20))]
    {
        let payload =
            tool_payload("mcp__a__b", json!("INPUT")).to_string().replace("\"INPUT\"", &input);
        let event = Hook::new("claude", "PreToolUse", &|_| None).read(payload.as_bytes()).unwrap();
        assert!(json!(calls(event)[0].action)["input"] == json!(input));
    }
}

#[test]
fn only_an_attended_claude_session_is_asked_to_prompt() {
    for (mode, attended, prompts) in [
        ("default", Some("1"), true),
        ("default", Some("0"), false),
        ("default", None, true),
        ("bypassPermissions", Some("1"), true),
        ("bypassPermissions", None, false),
        ("dontAsk", None, false),
        ("novel", Some("1"), false),
    ] {
        let mut payload = tool_payload("Novel", json!({}));
        payload["permission_mode"] = mode.into();
        let variables = |_: &str| attended.map(String::from);
        for agent in AGENTS {
            let hook = Hook::new(agent.name, before_event(agent.name), &variables);
            let event = hook.read(payload.to_string().as_bytes()).unwrap();
            let reply = hook.reply(Some(&event), Answer::Ask("why"));
            let expected = if prompts && agent.name == "claude" { (0, "ask") } else { (2, "deny") };
            assert_eq!(reply.code, expected.0, "{} {mode} {attended:?}", agent.name);
            assert!(reply.stdout.contains(expected.1) && reply.stdout.contains("why"));
        }
    }
}

#[test]
fn a_failure_stops_a_call_and_nothing_else() {
    for agent in AGENTS.iter().map(|agent| agent.name).chain(["absent"]) {
        let reply = |event| Hook::new(agent, event, &|_| None).reply(None, Answer::Deny("why"));
        for event in [before_event(agent), "Misspelt"] {
            assert_eq!((reply(event).code, &*reply(event).stderr), (2, "why\n"));
        }
        for event in ["SessionStart", "SessionEnd", "Stop"] {
            assert_eq!((reply(event).code, &*reply(event).stdout), (1, ""));
        }
    }
}

#[test]
fn variables_move_the_protected_places() {
    let variables = |name: &str| name.ends_with("_HOME").then(|| "/moved".to_owned());
    let settings = places::user_settings(Path::new("/h"), &variables);
    for path in [
        "/moved/config.toml",
        "/h/.codex/config.toml",
        "/moved/.gemini/settings.json",
        "/h/.claude.json",
    ] {
        assert!(settings.contains(&PathBuf::from(path)), "{path}");
    }
    assert!(places::notes(Path::new("/h"), &variables).contains(&"/h/.claude/plans".into()));
}
