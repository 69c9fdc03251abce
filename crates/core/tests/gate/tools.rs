//! File tools, patches and MCP tools, users' own rules, and what a call is known to leave alone.

use serde_json::json;
use toprope_gate::{Action, Judgement};

use crate::home::Home;

fn outcome(judgement: &Judgement) -> String {
    format!("{} {}", judgement.verdict(), judgement.rule().unwrap_or_default()).trim().to_owned()
}

#[test]
fn file_tools_are_judged_as_the_shell_is() {
    let home = Home::new();
    let write =
        |path: &str, content: &str| Action::Write { path: path.into(), content: content.into() };
    let read = |path: &str| Action::Read { paths: vec![path.into()] };
    let patch =
        |body: &str| Action::Patch { text: format!("*** Begin Patch\n{body}\n*** End Patch") };
    let cases = [
        (write("src/app.js", "new"), "allow"),
        (write("src/app.js", ""), "ask destroy-work"),
        (write(".env", "A=1"), "ask unsaved-work"),
        (write("~/.bashrc", "x"), "ask overwrite-outside"),
        (write("~/new.txt", "x"), "observe create-outside"),
        (write(".toprope/policy.toml", "x"), "deny tamper"),
        (write(".git/hooks/pre-push", "x"), "deny git-hooks"),
        (write("~/.claude/projects/a/memory/MEMORY.md", "x"), "allow"),
        (Action::Edit { path: "CLAUDE.md".into() }, "review instructions"),
        (Action::Delete { path: "drafts".into() }, "ask destroy-work"),
        (read(".env"), "ask read-credentials"),
        (read("~/.ssh"), "ask read-credentials"),
        (read(".env.example"), "allow"),
        (read("."), "allow"),
        (patch("*** Update File: src/app.js\n@@\n-a\n+*** Delete File: drafts/plan.md"), "allow"),
        (patch("*** Add File: a\n+a\n*** Delete File: drafts/plan.md"), "ask destroy-work"),
        (patch("*** Update File: README.md\n*** Move to: drafts/plan.md"), "ask destroy-work"),
        (patch("*** Update File: README.md\n*** Update File: .codex/hooks.json"), "deny tamper"),
        (Action::Fetch { url: "https://example.com".into() }, "observe network"),
        (Action::Unknown, "allow"),
    ];
    for (action, expected) in cases {
        assert_eq!(outcome(&home.judge("dirty", action.clone())), expected, "{action:?}");
    }
}

#[test]
fn mcp_tools_are_judged_by_the_words_of_their_names() {
    let home = Home::new();
    let judge = |name: &str, input| {
        outcome(&home.judge("dirty", Action::Mcp { server: "s".into(), name: name.into(), input }))
    };
    for name in ["delete_repository", "dropTable", "files-remove", "bulk_delete"] {
        assert_eq!(judge(name, json!({})), "ask mcp-delete", "{name}");
    }
    for name in [
        "list_deleted_items",
        "select_dropdown",
        "get_delete_policy",
        "create_pull_request",
        "format",
    ] {
        assert_eq!(judge(name, json!({})), "allow", "{name}");
    }
    assert_eq!(judge("merge_pull_request", json!({})), "ask merge-pull-request");
    assert_eq!(judge("execute_sql", json!({"sql": "DROP TABLE a"})), "ask database");
}

#[test]
fn only_what_provably_reads_has_no_footprint() {
    let home = Home::new();
    let is_open = |command| !home.shell("dirty", command).footprint().directories.is_empty();
    for command in [
        "ls -la | head",
        "cd src && git status && git diff HEAD",
        "grep -r a . 2>/dev/null",
        "find . -name a | xargs cat",
        "sed -n 1,9p a",
        "bash -lc 'echo $(pwd)'",
    ] {
        assert!(!is_open(command), "{command}");
    }
    for command in [
        "make",
        "./ls",
        "ls > a",
        "sort -o a a",
        "sed 's/a/b/w c' a",
        "awk '{print > \"a\"}' b",
        "find . -fprint a",
        "git diff --output=a",
        "PAGER=x git log",
        "git -c core.pager=x log",
        "echo $(touch a)",
        "f() { make; }; f",
        "source x",
        "echo \"",
        "git checkout main",
    ] {
        assert!(is_open(command), "{command}");
    }
    let footprint =
        home.shell("dirty", "git -C ../clean commit -am x; rm ~/Documents/taxes.txt").footprint();
    assert!(footprint.directories.contains(&home.scratch.path("work/clean")));
    assert_eq!(footprint.removed, [home.scratch.path("Documents/taxes.txt")]);
}

#[test]
fn the_policy_of_the_repository_that_is_changed_counts_too() {
    let home = Home::new();
    home.scratch.write("work/clean/.toprope/policy.toml", "[verdicts]\ninstructions = \"deny\"\n");
    assert_eq!(outcome(&home.shell("dirty", "echo x > ../clean/AGENTS.md")), "deny instructions");
    assert_eq!(outcome(&home.shell("dirty", "echo x > AGENTS.md")), "review instructions");
}

#[test]
fn mutated_commands_never_panic() {
    const PIECES: [&str; 20] = [
        "'",
        "\"",
        "`",
        "$(",
        ")",
        "${",
        "}",
        "\\",
        "é",
        "\n",
        "<<E\n",
        "*",
        "{",
        ",",
        "-",
        "--",
        " ",
        "\u{E1005}",
        "[",
        "=",
    ];
    let home = Home::new();
    let tables = [
        include_str!("cases/shell.txt"),
        include_str!("cases/inline.txt"),
        include_str!("cases/outside.txt"),
        include_str!("cases/git.txt"),
        include_str!("cases/spellings.txt"),
    ];
    // Without paths from the root, no mutation sends a glob across the whole disk.
    let lines = tables.iter().flat_map(|table| table.lines()).filter(|line| !line.contains(" /"));
    let commands: Vec<&str> = lines.filter_map(|line| Some(line.split_once(' ')?.1)).collect();
    let mut random = fastrand::Rng::with_seed(11);
    let mut stops = 0;
    for _ in 0..3000 {
        let mut command = commands[random.usize(..commands.len())].to_owned();
        for _ in 0..random.usize(1..4) {
            let at = command.floor_char_boundary(random.usize(..=command.len()));
            let end = command.floor_char_boundary(at + random.usize(..3));
            command.replace_range(at..end, PIECES[random.usize(..PIECES.len())]);
        }
        let judgement = std::panic::catch_unwind(|| home.shell("dirty", &command))
            .unwrap_or_else(|_| panic!("{command:?}"));
        stops += usize::from(judgement.verdict().stops());
    }
    assert!(stops > 1000, "most of these are destructive or unreadable, yet {stops} were stopped");
}
