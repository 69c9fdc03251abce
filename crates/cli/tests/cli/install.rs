//! `install` and `uninstall`, on settings as people save them.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toprope_testing::{Scratch, run};

use crate::programs::{HOOK, Programs, TOPROPE};

pub const ALL_AGENTS: &str = "claude,codex,gemini,copilot,cursor,droid";
const CLAUDE: &str = ".claude/settings.json";

/// Every name, mode and content in the home, outside git directories.
fn tree(scratch: &Scratch) -> String {
    let list = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} ';'";
    scratch.sh(".", &format!("{list} | sort"))
}

fn settings(scratch: &Scratch, path: &str) -> Value {
    serde_json::from_str(&scratch.read(path)).unwrap()
}

#[test]
fn covers_the_agents_that_it_finds() {
    let scratch = Scratch::new();
    let install = || {
        let output =
            run(scratch.command(TOPROPE, ".").arg("install").env("PATH", scratch.path("bin")), "");
        scratch.normalize(output)
    };
    let without_agents = install();
    scratch.sh(".", "mkdir .claude bin && touch bin/codex && chmod +x bin/codex");
    assert_snapshot!(format!("{without_agents}\n\n{}", install()));
    assert!(install().starts_with("Claude Code: already in ~/.claude/settings.json\n"));
}

#[test]
fn project_settings_are_portable() {
    let scratch = Scratch::new();
    scratch.repository("project");
    scratch.write("project/sub/file", "");
    scratch.toprope("project/sub", &["install", "--repo", "--agent", ALL_AGENTS]).success();
    let files = "for file in .[cfg]*/*.json .github/hooks/*; do echo \"# $file\"; cat $file; done";
    assert_snapshot!(scratch.sh("project", files));
}

#[test]
fn uninstall_leaves_no_trace() {
    let scratch = Scratch::new();
    scratch.repository("project");
    scratch.sh(".", "mkdir .codex project/.github");
    let before = tree(&scratch);
    for level in [&[][..], &["--repo"]] {
        let toprope = |args: &[&str]| scratch.toprope("project", &[args, level].concat()).success();
        toprope(&["install", "--agent", ALL_AGENTS, "--dry-run"]);
        assert_eq!(tree(&scratch), before);
        toprope(&["install", "--agent", ALL_AGENTS]);
        let installed = tree(&scratch);
        toprope(&["uninstall", "--dry-run"]);
        assert_eq!(tree(&scratch), installed);
        assert_eq!(toprope(&["uninstall", "--agent", "codex"]).lines().count(), 1);
        assert_eq!(toprope(&["uninstall"]).lines().count(), 5);
        assert_eq!(tree(&scratch), before);
    }
}

#[test]
fn files_keep_their_form_and_come_back_byte_for_byte() {
    let theirs = r#"{"hooks": [{"type": "command", "command": "toprope-hook-log claude"}]}"#;
    let forms = [
        "".into(),
        " \n".into(),
        "{}".into(),
        "// only a comment".into(),
        r#"{"hooks": {}}"#.into(),
        r#"{"hooks": null}"#.into(),
        r#"{"version":1,"hooks":{"PreToolUse":[],"preToolUse":[ ]}}"#.into(),
        r#"{"hooks": {"Old": []}, "hooks": {}}"#.into(),
        "\u{feff}{\r\n\t\"model\": \"ö\"\r\n}\r\n".into(),
        "/* a */\n{\n    // b\n    \"hooks\": { // c\n    }, // d\n    \"n\": 1e3, // e\n}\n"
            .into(),
        format!("{{\"hooks\": {{\"PreToolUse\": [{theirs}]}}, \"env\": {{\"NAME\": \"hidden\"}}}}"),
    ];
    let files = [CLAUDE, ".cursor/hooks.json", ".factory/hooks.json"];
    for form in forms {
        let scratch = Scratch::new();
        files.iter().for_each(|file| scratch.write(file, &form));
        let install =
            || scratch.toprope(".", &["install", "--agent", "claude,cursor,droid"]).success();
        install();
        assert_eq!(install().matches("already in").count(), 3, "{form}");
        for text in files.map(|file| scratch.read(file)) {
            assert_eq!(text.matches("Toprope stopped").count(), 1, "{text}");
            let mut rest = text.chars();
            let kept = form
                .replace("null", "")
                .chars()
                .filter(|c| !c.is_whitespace())
                .all(|c| rest.any(|it| it == c));
            assert!(kept, "{form}\n{text}");
            assert!(!form.contains('\r') || !text.replace("\r\n", "").contains('\n'), "{text:?}");
        }
        scratch.toprope(".", &["uninstall"]).success();
        files.iter().for_each(|file| assert_eq!(scratch.read(file), form));
    }
}

#[test]
fn later_edits_survive_and_no_copy_of_the_settings_is_kept() {
    let scratch = Scratch::new();
    scratch.write(CLAUDE, r#"{"env": {"NAME": "hidden"}, "hooks": {}}"#);
    scratch.toprope(".", &["install", "--agent", "claude"]).success();
    let receipts = settings(&scratch, ".local/state/toprope/installed.json");
    let repairs = receipts["files"][scratch.path(CLAUDE).to_str().unwrap()]["repairs"].clone();
    let kept =
        repairs.as_array().unwrap().iter().flat_map(|repair| repair["with"].as_array().unwrap());
    assert!(
        !kept
            .map(|byte| byte.as_u64().unwrap() as u8 as char)
            .collect::<String>()
            .contains("hidden")
    );

    let mut edited = settings(&scratch, CLAUDE);
    let theirs = json!({"type": "command", "command": "say hello"});
    edited["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    scratch.write(CLAUDE, edited.to_string());
    scratch.toprope(".", &["uninstall"]).success();
    let expected =
        json!({"env": {"NAME": "hidden"}, "hooks": {"PreToolUse": [{"hooks": [theirs]}]}});
    assert_eq!(settings(&scratch, CLAUDE), expected);
}

#[test]
fn old_entries_become_one_in_the_same_place() {
    let scratch = Scratch::new();
    let group = |command| json!({"hooks": [{"type": "command", "command": command}]});
    let old = group("'/old place/toprope-hook' claude PreToolUse");
    scratch.write(CLAUDE, json!({"hooks": {"PreToolUse": [old, group("mine"), old]}}).to_string());
    scratch.toprope(".", &["install", "--agent", "claude"]).success();
    let groups = settings(&scratch, CLAUDE)["hooks"]["PreToolUse"].take();
    assert!(groups[0]["hooks"][0]["command"].as_str().unwrap().contains(HOOK));
    assert_eq!(groups.as_array().unwrap()[1..], [group("mine")]);
}

#[test]
fn a_bad_file_is_named_and_nothing_is_written() {
    let mut report = String::new();
    for make in [
        "echo '{\"a\": 1 \"b\": 2}' >settings.json",
        "echo '[]' >settings.json",
        "echo '{\"hooks\": []}' >settings.json",
        "echo '{\"hooks\": {\"PreToolUse\": {}}}' >settings.json",
        "printf '\\377\\376{\\0}\\0' >settings.json",
        "yes '[' | head -100000 | tr -d '\\n' >settings.json",
        "echo '{}' >settings.json && chmod 444 settings.json",
        "truncate -s 5M settings.json",
        "mkfifo settings.json",
    ] {
        let scratch = Scratch::new();
        scratch.sh(".", &format!("mkdir .claude && cd .claude && {make}"));
        let before = tree(&scratch);
        let output = scratch.toprope(".", &["install", "--agent", "codex,claude"]);
        assert_eq!((output.code, tree(&scratch)), (Some(2), before), "{make}");
        report += &scratch.normalize(format!("{}\n", output.stderr.lines().next().unwrap()));
        scratch.toprope(".", &["uninstall"]).success();
    }
    assert_snapshot!(report);
}

#[test]
fn a_repository_cannot_redirect_the_write() {
    for make in [
        "ln -s ../outside .claude",
        "ln -s .git .claude",
        "mkdir .claude && ln README.md .claude/settings.json",
    ] {
        let scratch = Scratch::new();
        scratch.repository("project");
        scratch.sh("project", &format!("mkdir ../outside && {make}"));
        let before = tree(&scratch);
        let output = scratch.toprope("project", &["install", "--repo", "--agent", "codex,claude"]);
        assert!(
            output.stderr.contains("refused to write") && output.stderr.contains(CLAUDE),
            "{output}"
        );
        assert_eq!((output.code, tree(&scratch)), (Some(2), before));
        assert!(!scratch.path("project/.git/settings.json").exists());
    }
}

#[test]
fn dotfiles_links_and_moved_folders_work() {
    let scratch = Scratch::new();
    scratch.write("dotfiles/claude.json", "{}\n");
    scratch.sh(".", "mkdir .claude && ln -s ../dotfiles/claude.json .claude/settings.json");
    let before = tree(&scratch);
    let mut install = scratch.command(TOPROPE, ".");
    install.args(["install", "--agent", "claude,codex"]).env("CODEX_HOME", scratch.path("moved"));
    run(&mut install, "").success();
    assert!(scratch.path(CLAUDE).is_symlink());
    assert!(scratch.read("dotfiles/claude.json").contains(HOOK));
    assert!(scratch.read("moved/hooks.json").contains(HOOK));
    scratch.toprope(".", &["uninstall"]).success();
    assert_eq!(tree(&scratch), before);
}

#[test]
fn droids_own_hooks_are_not_hidden() {
    let scratch = Scratch::new();
    scratch.write(".factory/settings.json", r#"{"hooks": {"Stop": []}}"#);
    scratch.toprope(".", &["install", "--agent", "factory"]).success();
    assert!(settings(&scratch, ".factory/settings.json")["hooks"]["PreToolUse"].is_array());
    assert!(!scratch.path(".factory/hooks.json").exists());
}

#[test]
fn the_command_blocks_when_the_program_is_missing_or_crashes() {
    let scratch = Scratch::new();
    let folder = scratch.path("it's a $folder");
    std::fs::create_dir(&folder).unwrap();
    let hook = folder.join("toprope-hook");
    run(scratch.command("cp", ".").args([TOPROPE, HOOK]).arg(&folder), "").success();
    run(scratch.command(folder.join("toprope"), ".").args(["install", "--agent", "claude"]), "")
        .success();
    let hooks = settings(&scratch, CLAUDE)["hooks"].take();
    let answer = |event: &str| {
        let command = hooks[event][0]["hooks"][0]["command"].as_str().unwrap();
        run(scratch.command("sh", ".").args(["-c", command]), "")
    };
    for (script, code, told) in [
        ("exit 0", 0, ""),
        ("echo why >&2; exit 2", 2, "why"),
        ("exit 1", 2, "Toprope stopped"),
        ("kill -KILL $$", 2, "Toprope stopped"),
    ] {
        run(scratch.command("tee", ".").arg(&hook), format!("#!/bin/sh\n{script}")).success();
        let output = answer("PreToolUse");
        assert!(output.code == Some(code) && output.stderr.contains(told), "{script}: {output}");
    }
    std::fs::remove_file(hook).unwrap();
    assert_eq!((answer("PreToolUse").code, answer("PostToolUse").code), (Some(2), Some(1)));
}
