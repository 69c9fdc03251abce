//! The hook program as Claude Code calls it: verdicts, bad input, limits and the journal.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch, run};

use crate::programs::{HOOK, Programs};

/// What the hook's output makes Claude Code do.
pub fn decision(output: &Output) -> String {
    match (output.code, output.stdout.is_empty()) {
        (Some(0), true) => "proceed".into(),
        (Some(2), true) => "deny".into(),
        _ => output.json()["hookSpecificOutput"]["permissionDecision"].as_str().unwrap().into(),
    }
}

pub fn shell(scratch: &Scratch, cwd: &str, command: &str) -> Output {
    scratch.hook(
        "claude",
        "PreToolUse",
        &scratch.claude_payload(cwd, "s", "Bash", json!({"command": command})),
    )
}

pub fn log(scratch: &Scratch, cwd: &str) -> Vec<Value> {
    serde_json::from_value(scratch.toprope(cwd, &["log", "--json"]).json()).unwrap()
}

#[test]
fn the_hook_and_check_agree_on_every_example() {
    let scratch = Scratch::with_fixture();
    for line in include_str!("../../../core/tests/gate/cases/examples.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let cwd = format!("work/{}", case["repo"].as_str().unwrap());
        let command = case["command"]
            .as_str()
            .unwrap()
            .replace("{repo}", scratch.path(&cwd).to_str().unwrap());
        let expected = case["verdict"].as_str().filter(|verdict| ["ask", "deny"].contains(verdict));
        assert_eq!(
            decision(&shell(&scratch, &cwd, &command)),
            expected.unwrap_or("proceed"),
            "{command}"
        );
        let checked = scratch.toprope(&cwd, &["check", "--json", "--", &command]);
        assert_eq!(checked.code, Some(expected.is_some().into()), "{command}");
        assert!(expected.is_none_or(|verdict| checked.json()["verdict"] == verdict), "{command}");
    }
}

#[test]
fn a_stop_names_the_rule_the_loss_and_another_way() {
    let scratch = Scratch::with_fixture();
    insta::assert_snapshot!(scratch.normalize(shell(&scratch, "work/dirty", "git reset --hard").stderr), @r"Toprope stopped this call. The call would discard uncommitted changes in ~/work/dirty (rule: discard). This exists nowhere else: ~/work/dirty/src/app.js (modified). To start from a clean tree, use another one: `git worktree add -b agent/fresh ../fresh`. To take back only your own changes, edit or revert those files by name.");
}

#[test]
fn bad_payloads_stop_the_call_with_the_cause() {
    let scratch = Scratch::new();
    let payloads = [
        "",
        "not json",
        "[]",
        r#"{"session_id":"s","cwd":"/"}"#,
        r#"{"session_id":"s","cwd":"/","tool_name":"Bash","tool_input":{}}"#,
    ];
    let outputs = payloads
        .map(|payload| run(scratch.command(HOOK, ".").args(["claude", "PreToolUse"]), payload));
    assert!(outputs.iter().all(|output| output.code == Some(2) && decision(output) == "deny"));
    insta::assert_snapshot!(outputs.map(|output| output.stderr).concat(), @r"
    Toprope cannot read what the agent sent: the hook's payload is not JSON: EOF while parsing a value at line 1 column 0.
    Toprope cannot read what the agent sent: the hook's payload is not JSON: expected ident at line 1 column 2.
    Toprope cannot read what the agent sent: the hook's payload is not a JSON object.
    Toprope cannot read what the agent sent: the hook's payload has no `tool_name`.
    Toprope cannot read what the agent sent: the hook's payload has no `tool_input.command`.
    ");
}

#[test]
fn a_missed_deadline_stops_the_call() {
    let scratch = Scratch::new();
    let mut command = scratch.command(HOOK, ".");
    let mut hook = command
        .args(["claude", "PreToolUse"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Once more than a pipe holds has been taken, the hook is reading and so has set its alarm.
    let mut stdin = hook.stdin.take().unwrap();
    stdin.write_all(&[b' '; 1 << 20]).unwrap();
    scratch.sh(".", &format!("kill -ALRM {}", hook.id()));
    let output = hook.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("in time"));
}

#[test]
fn an_unknown_tool_is_recorded_and_passes() {
    let scratch = Scratch::new();
    scratch.repository("app");
    let output = scratch.hook(
        "claude",
        "PreToolUse",
        &scratch.claude_payload("app", "s", "Teleport", json!({})),
    );
    assert_eq!(decision(&output), "proceed");
    assert_eq!(log(&scratch, "app")[0]["tool"], "Teleport");
}

#[test]
fn without_a_state_directory_only_reading_goes_unasked() {
    let scratch = Scratch::with_fixture();
    scratch.write(".local/state", "a file in the way");
    let decide = |command| decision(&shell(&scratch, "work/dirty", command));
    assert_eq!(
        ["git status | head", "touch a", "make", "git reset --hard"].map(decide),
        ["proceed", "ask", "ask", "deny"]
    );
    assert!(shell(&scratch, "work/dirty", "touch a").stdout.contains(".local/state"));
}

#[test]
fn a_broken_policy_refuses_every_call_until_a_pause() {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.write("app/.toprope/policy.toml", "[verdict]\n");
    scratch.write("app/src/a", "");
    let refused = shell(&scratch, "app/src", "ls");
    assert_eq!(decision(&refused), "deny");
    insta::assert_snapshot!(scratch.normalize(refused.stderr), @r"
    Toprope stopped this call. The call would run while the policy does not load: unknown key `verdict`
     --> ~/app/.toprope/policy.toml:1:2
      |
    1 | [verdict]
      |  ^^^^^^^
      |
      = help: did you mean `verdicts`?
    Only a person can repair it (rule: broken-policy).
    ");
    scratch.toprope("app", &["pause"]).success();
    assert_eq!(decision(&shell(&scratch, "app/src", "ls")), "proceed");
}

#[test]
fn a_pause_is_journalled_keeps_saving_and_ends() {
    let scratch = Scratch::with_fixture();
    let reset = || decision(&shell(&scratch, "work/dirty", "git reset --hard"));
    scratch.toprope("work/dirty", &["pause", "--dry-run"]).success();
    assert_eq!(reset(), "deny");
    assert_eq!(scratch.toprope("work/dirty", &["pause", "3d"]).code, Some(2));
    scratch.toprope("work/dirty", &["pause", "10m", "--reason", "a false alarm"]).success();
    assert!(scratch.toprope("work/dirty", &["log"]).success().contains("a false alarm"));
    assert_eq!(decision(&shell(&scratch, "work/dirty", "toprope pause 12h")), "deny");

    let before = scratch.read("work/dirty/src/app.js");
    let payload =
        scratch.claude_payload("work/dirty", "s", "Bash", json!({"command": "git reset --hard"}));
    assert_eq!(decision(&scratch.hook("claude", "PreToolUse", &payload)), "proceed");
    scratch.sh("work/dirty", "git reset -q --hard");
    scratch.hook("claude", "PostToolUse", &payload).success();
    scratch.toprope("work/dirty", &["undo", "--yes"]).success();
    assert_eq!(scratch.read("work/dirty/src/app.js"), before);

    scratch.toprope("work/dirty", &["pause", "--resume"]).success();
    assert_eq!(reset(), "deny");
    scratch.toprope("work/dirty", &["pause", "1ms"]).success();
    std::thread::sleep(std::time::Duration::from_millis(5));
    assert_eq!(reset(), "deny");
}

#[test]
fn nothing_that_is_stored_or_answered_holds_a_secret() {
    let scratch = Scratch::with_fixture();
    scratch.write(".config/toprope/policy.toml", "[redact]\npatterns = ['acme-\\d+']\n");
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    // The second token stands where the journal cuts the text.
    let command = format!("npm publish --tag {token} acme-4711 {} {token}", "x".repeat(345));
    let mut payload =
        scratch.claude_payload("work/clean", "s", "Bash", json!({"command": command}));
    payload["permission_mode"] = "dontAsk".into();
    let output = scratch.hook("claude", "PreToolUse", &payload);
    let stored = scratch.sh(".", "find .local/state -type f -name '*.json*' -exec cat {} +");
    assert_eq!(stored.matches("npm publish --tag [redacted] [redacted]").count(), 4, "{stored}");
    for text in [stored, output.to_string()] {
        assert!(!text.contains(&token[..9]) && !text.contains("acme-4711"), "{text}");
    }
}

#[test]
fn a_call_that_arrives_twice_is_journalled_once_and_a_repeated_one_twice() {
    let scratch = Scratch::new();
    let cwd = scratch.repository("app");
    let payload = json!({"session_id": "s", "cwd": cwd, "tool_name": "run_shell_command", "tool_input": {"command": "ls"}});
    for event in ["BeforeTool", "BeforeTool", "AfterTool", "AfterTool"] {
        scratch.hook("gemini", event, &payload).success();
    }
    assert_eq!(log(&scratch, "app").len(), 1);
    scratch.hook("gemini", "BeforeTool", &payload).success();
    assert_eq!(log(&scratch, "app").len(), 2);
}

#[test]
fn large_and_deep_commands_are_answered_within_256_mb() {
    let scratch = Scratch::with_fixture();
    let decide = |command: &str| {
        let payload =
            scratch.claude_payload("work/dirty", "s", "Bash", json!({"command": command}));
        let script = r#"ulimit -v 262144; exec "$0" claude PreToolUse"#;
        decision(&run(scratch.command("sh", ".").args(["-c", script, HOOK]), payload.to_string()))
    };
    let text = "it's $x and \"${y}\" (1) rm -rf ~\n".repeat(32_000);
    let ordinary = [
        format!("cat > big.txt <<'EOF'\n{text}EOF"),
        format!("cat > big.txt <<EOF\n{text}EOF"),
        format!("git commit -m \"$(cat <<'EOF'\n{text}EOF\n)\""),
        format!("python3 - <<'EOF'\n{}EOF", "total = f(total, 'a') + 1\n".repeat(40_000)),
        format!("echo {}", "a".repeat(1 << 20)),
        "true && ".repeat(90) + "true",
        "echo a\n".repeat(5_000),
        "a ".repeat(140_000),
        format!("echo {}", "$a".repeat(140_000)),
        "for a in {1..300}; do for b in {1..300}; do echo $a$b; done; done".into(),
        format!("echo {}", "{a,b}".repeat(40)),
    ];
    for command in ordinary {
        assert_eq!(decide(&command), "proceed", "{command:.60}");
    }
    let nested = |open: &str, close: &str, depth| {
        format!("echo {}a{}", open.repeat(depth), close.repeat(depth))
    };
    let excessive = [
        format!("echo {}", "a".repeat(30 << 20)),
        "a ".repeat(2_000_000),
        "a;".repeat(1_000_000),
        "a&&".repeat(70_000) + "a",
        "a|".repeat(140_000) + "a",
        format!("[[ {} a ]]", "! ".repeat(140_000)),
        format!("echo $(({}1))", "-".repeat(1_000_000)),
        format!("echo $(({}1))", "1+".repeat(1_000_000)),
        format!("[[ {} a ]]", "( ".repeat(70_000)),
        "a|".repeat(1_000_000) + "a",
        "a&&".repeat(1_000_000) + "a",
        format!("echo {}", "$a".repeat(2_000_000)),
        nested("$(echo ", ")", 100_000),
        nested("\"${a:-", "}\"", 5_000),
        nested("$((", "))", 100_000),
        "(".repeat(1_000_000),
        format!("[[ {} a ]]", "( ".repeat(500_000)),
        "if a; then ".repeat(100_000),
        "eval ".repeat(5_000) + "a",
        "sudo ".repeat(50_000) + "a",
        "x=aaaaaaaa; ".to_owned() + &"x=$x$x; ".repeat(60),
        (0..30).map(|n| format!("f{n}() {{ f{}; f{0}; }}; ", n + 1)).collect::<String>() + "f0",
    ];
    let others = excessive.iter().map(|command| (decide(command), format!("{command:.40}")));
    assert_eq!(others.filter(|(decision, _)| decision != "ask").collect::<Vec<_>>(), []);
}

#[test]
fn judging_runs_nothing_from_the_repository() {
    let scratch = Scratch::with_fixture();
    scratch.write("trap", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    scratch.sh(
        "work/dirty",
        "chmod +x ~/trap; for key in core.fsmonitor core.pager filter.a.clean diff.external; do git config $key ~/trap; done
         git config alias.x '!~/trap'; echo '* filter=a' > .gitattributes; cp ~/trap .git/hooks/reference-transaction",
    );
    for command in
        ["git reset --hard main", "git x", "git push", "rm -r src", "git branch -D spike", "make"]
    {
        assert_ne!(shell(&scratch, "work/dirty", command).code, None);
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn one_mcp_rule_holds_for_every_agents_spelling() {
    let scratch = Scratch::new();
    let cwd = scratch.repository("app");
    scratch.write(
        ".config/toprope/policy.toml",
        "[[rules]]\nid = 'mine'\nverdict = 'deny'\nmcp = 'close_*'\n",
    );
    let spellings = [
        ("claude", "PreToolUse", "mcp__my-tracker__close_issue"),
        ("codex", "PreToolUse", "mcp__my-tracker__close_issue"),
        ("gemini", "BeforeTool", "mcp_my-tracker_close_issue"),
        ("copilot", "preToolUse", "my-tracker-close_issue"),
    ];
    for (agent, event, tool) in spellings {
        let payload = json!({"session_id": agent, "cwd": cwd, "tool_name": tool, "tool_input": {}});
        let output = scratch.hook(agent, event, &payload);
        assert!(output.to_string().contains("(rule: mine)"), "{agent}: {output}");
    }
}
