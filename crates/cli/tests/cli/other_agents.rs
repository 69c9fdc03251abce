//! Cursor, Factory Droid and external adapters: the installed command, run as their agents would.

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch, run};

use crate::programs::{Programs, TOPROPE};

const PROJECT: &str = "work/dirty";

/// Its agent sends `{"dir", "run"}`, and takes exit code 7 for a stop.
const ADAPTER: &str = r#"#!/bin/sh
case $1 in
info) echo '{"protocol": 1, "name": "acme", "install": {"user_file": ".acme/hooks.json",
    "version_key": "schema", "entries": {"before": [{"exec": "__TOPROPE__ acme before"}]}}}' ;;
normalize) sed -E 's/.*"dir":("[^"]*"),"run":("[^"]*").*/{"calls": [{"event": "PreToolUse", "payload": \
    {"session_id": "s", "cwd": \1, "tool_name": "Bash", "tool_input": {"command": \2}}}]}/' ;;
respond) sed -E 's/"code":2/"exit_code":7/; s/"code"/"exit_code"/; s/"message"/"stdout"/' ;;
esac
"#;

fn path_with_adapters(scratch: &Scratch) -> String {
    format!("{}:/usr/local/bin:/usr/bin:/bin", scratch.path("bin").display())
}

/// Runs the command that `pointer` names in a settings file.
fn call(scratch: &Scratch, (file, pointer): (&str, &str), payload: Value) -> Output {
    let settings: Value = serde_json::from_str(&scratch.read(file)).unwrap();
    let command = settings.pointer(pointer).unwrap().as_str().unwrap();
    let mut shell = scratch.command("sh", PROJECT);
    run(shell.args(["-c", command]).env("PATH", path_with_adapters(scratch)), payload.to_string())
}

#[test]
fn cursor_is_guarded_once_by_its_own_hooks_and_claudes() {
    let scratch = Scratch::with_fixture();
    scratch.toprope(".", &["install", "--agent", "cursor,claude"]).success();
    let payload = |id: &str, command: &str| {
        json!({"conversation_id": "c", "cursor_version": "3.0", "workspace_roots": [scratch.path(PROJECT)],
            "cwd": "", "tool_use_id": id, "tool_name": "Shell", "tool_input": {"command": command}})
    };
    for route in [
        (".cursor/hooks.json", "/hooks/preToolUse/0/command"),
        (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
    ] {
        assert_eq!(call(&scratch, route, payload("1", "ls docs")).success(), "{}\n");
        for (id, command) in [("2", "git reset --hard"), ("3", "rm -r drafts")] {
            let stopped = call(&scratch, route, payload(id, command));
            assert_eq!((stopped.code, &stopped.json()["permission"]), (Some(2), &json!("deny")));
        }
    }
    assert_eq!(scratch.journalled(PROJECT, "ls docs").len(), 1);
    assert_eq!(scratch.journalled(PROJECT, "rm -r drafts").len(), 1);
}

#[test]
fn droid_is_guarded_and_its_edit_is_undone() {
    let scratch = Scratch::with_fixture();
    scratch.toprope(".", &["install", "--agent", "droid"]).success();
    let send = |event: &str, tool: &str, input: &Value| {
        let payload = json!({"session_id": "s", "cwd": scratch.path(PROJECT), "permission_mode": "off",
            "tool_name": tool, "tool_input": input});
        call(&scratch, (".factory/hooks.json", &format!("/{event}/0/hooks/0/command")), payload)
    };
    let stopped = send("PreToolUse", "Execute", &json!({"command": "git reset --hard"}));
    assert!(stopped.code == Some(2) && stopped.stderr.contains("src/app.js"), "{stopped}");

    let (file, before) =
        (scratch.path("work/dirty/README.md"), scratch.read("work/dirty/README.md"));
    let edit = json!({"file_path": file, "old_str": before, "new_str": "changed\n"});
    assert_eq!(send("PreToolUse", "Edit", &edit).success(), "");
    scratch.write(&file, "changed\n");
    assert_eq!(send("PostToolUse", "Edit", &edit).success(), "");
    scratch.toprope(PROJECT, &["undo", "--yes"]).success();
    assert_eq!(scratch.read(&file), before);
}

#[test]
fn an_adapter_adds_an_agent_and_its_failure_stops_the_call() {
    let scratch = Scratch::with_fixture();
    let write_adapter = |script: &str| {
        run(
            scratch
                .command("sh", ".")
                .args(["-c", "mkdir -p bin && cat >bin/toprope-agent-acme && chmod +x bin/*"]),
            script,
        )
        .success()
    };
    write_adapter(ADAPTER);
    let toprope = |args: &[&str]| {
        run(scratch.command(TOPROPE, ".").args(args).env("PATH", path_with_adapters(&scratch)), "")
    };
    assert!(toprope(&["install"]).success().contains("acme: created"));
    assert!(toprope(&["install"]).success().contains("acme: already in"));
    assert!(toprope(&["status"]).stdout.contains("its adapter answers"));

    let send = |command| {
        let payload = json!({"dir": scratch.path(PROJECT), "run": command});
        call(&scratch, (".acme/hooks.json", "/hooks/before/0/exec"), payload)
    };
    assert_eq!(send("ls docs").success(), "");
    assert!(scratch.journalled(PROJECT, "ls docs")[0].to_string().contains("acme"));
    let stopped = send("git reset --hard");
    assert!(stopped.code == Some(7) && stopped.stdout.contains("src/app.js"), "{stopped}");

    for broken in ["echo oops >&2; exit 1", "echo nonsense", "echo '{\"calls\": 1}'; exit 0"] {
        write_adapter(&format!("#!/bin/sh\n{broken}"));
        let stopped = send("ls");
        let told = stopped.stderr.contains("`toprope-agent-acme normalize` failed");
        assert!(stopped.code == Some(2) && told, "{broken}: {stopped}");
    }
    toprope(&["uninstall"]).success();
    assert!(!scratch.path(".acme").exists());
}
