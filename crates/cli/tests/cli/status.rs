//! `status`, on installations that work and on ones that only look as if they do.

use std::fmt::Write;

use insta::assert_snapshot;
use toprope_testing::{Scratch, run};

use crate::programs::{HOOK, TOPROPE};

/// Its PATH has git and the hook, and none of the agents that this machine may have.
fn machine() -> Scratch {
    let scratch = Scratch::new();
    scratch.repository("project");
    scratch.sh(".", &format!("mkdir bin && ln -s $(command -v git) '{HOOK}' bin"));
    scratch
}

fn toprope(scratch: &Scratch, args: &str) -> String {
    let mut command = scratch.command(TOPROPE, "project");
    scratch.normalize(run(command.args(args.split(' ')).env("PATH", scratch.path("bin")), ""))
}

#[test]
fn a_sound_installation_passes_and_leaves_no_journal() {
    let scratch = machine();
    scratch.sh(".", "mkdir .gemini");
    let before = toprope(&scratch, "status");
    toprope(&scratch, "install --agent claude,gemini,copilot,cursor,droid");
    toprope(&scratch, "install --agent claude --repo");
    assert_snapshot!(format!("{before}\n\n{}", toprope(&scratch, "status")));
    assert_eq!(scratch.sh(".", "ls .local/state/toprope"), "installed.json\n");
}

#[test]
fn each_failure_has_its_fix() {
    let switch =
        |file: &str, json: &str| format!("mkdir -p $(dirname {file}); echo '{json}' >{file}");
    let mut report = String::new();
    for (install, damage) in [
        ("claude", "rm bin/toprope-hook".into()),
        ("claude", "ln -sf /bin/true bin/toprope-hook".into()),
        ("claude", "echo {} >.claude/settings.json".into()),
        ("claude", "echo { >.claude/settings.json".into()),
        ("claude", "echo '// note' >>.claude/settings.json".into()),
        ("claude", "sed -i s/PostToolUseFailure/Other/ .claude/settings.json".into()),
        ("claude", switch("project/.claude/settings.local.json", r#"{"disableAllHooks": true}"#)),
        ("claude", switch(".config/toprope/policy.toml", "nonsense = [")),
        ("claude", "rm -r .local/state && touch .local/state".into()),
        ("claude --repo", "rm bin/toprope-hook".into()),
        ("codex --repo", switch(".codex/config.toml", "features.hooks = false")),
        (
            "gemini",
            switch("project/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#),
        ),
        ("copilot --repo", "true".into()),
    ] {
        let scratch = machine();
        toprope(&scratch, &format!("install --agent {install}"));
        scratch.sh(".", &damage);
        let status = toprope(&scratch, "status");
        assert!(status.ends_with("--- exit 1"), "{damage}\n{status}");
        // A shell's words for a missing program differ from one system to the next.
        let lines =
            status.lines().filter(|line| !line.starts_with("ok") && !line.starts_with("---"));
        let lines: Vec<_> =
            lines.map(|line| line.split("/bin/sh").next().unwrap().trim_end()).collect();
        writeln!(report, "$ {damage}\n{}\n", lines.join("\n")).unwrap();
    }
    assert_snapshot!(report);
}

#[test]
fn a_repositorys_command_is_not_run() {
    let scratch = machine();
    toprope(&scratch, "install --agent claude --repo");
    scratch.sh(
        "project",
        r#"sed -i 's|"toprope-hook|"echo >~/ran; toprope-hook|' .claude/settings.json"#,
    );
    assert!(toprope(&scratch, "status").contains("incomplete or out of date"));
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_pause_is_a_failure_until_it_ends() {
    let scratch = machine();
    toprope(&scratch, "install --agent claude");
    toprope(&scratch, "pause 30m");
    let status = toprope(&scratch, "status");
    assert!(status.contains("has paused the gate") && status.ends_with("--- exit 1"), "{status}");
    toprope(&scratch, status.split("`toprope ").nth(1).unwrap().split('`').next().unwrap());
    assert!(!toprope(&scratch, "status").contains("FAILED"));
}
