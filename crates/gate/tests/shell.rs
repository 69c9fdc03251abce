//! The command tree, against awkward commands and with bash as the oracle.

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "this is test code")]

use std::process::Command as Process;

use toprope_gate::shell::{self, Command, Part, Unreadable};

fn rows(text: &str) -> impl Iterator<Item = (String, serde_json::Value)> {
    let rows = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    rows.map(|row| (row["command"].as_str().unwrap().to_owned(), row))
}

#[test]
fn awkward_commands_are_read() {
    let unread: Vec<String> = rows(include_str!("cases/shell.jsonl"))
        .map(|row| row.0)
        .filter(|command| shell::parse(command).is_err())
        .collect();
    insta::assert_debug_snapshot!(unread, @r#"
    [
        "for x in a b; { echo $x; }",
        "diff <(cat <<'A'\nit's\nA\n) f",
    ]
    "#);
}

#[test]
fn a_planted_command_is_found_and_planted_text_is_not() {
    let mut unread = Vec::new();
    for (command, row) in rows(include_str!("cases/planted.jsonl")) {
        match shell::parse(&command) {
            Ok(script) => {
                let is_command = format!("{script:?}")
                    .contains(r#"assignments: [], words: [[Text { text: "MARK""#);
                assert_eq!(is_command, row["runs_marker"], "{command}");
            }
            Err(why) => unread.push(format!("{command:.30}: {why}")),
        }
    }
    insta::assert_debug_snapshot!(unread, @r#"
    [
        "echo $(echo $(echo $(echo $(ec: does not parse (line 1: AST nesting too deep (parser stack budget exhausted))",
        "echo ${a:-${a:-${a:-${a:-${a:-: is nested too deeply",
    ]
    "#);
}

#[test]
fn an_error_inside_a_substitution_is_not_swallowed() {
    for command in ["echo $(if)", "echo \"$(a | )\"", "echo ${a:-$(;)}"] {
        assert!(matches!(shell::parse(command), Err(Unreadable::Syntax(_))), "{command}");
    }
}

#[test]
fn malformed_text_that_bash_parses_late_holds_the_commands_that_bash_runs() {
    for command in [
        "echo `MARK; fi`",
        "echo `MARK\nfi`",
        "echo `fi\nMARK`",
        "echo `fi` `MARK`",
        "cat <<E\n$(MARK; do)\nE",
        "cat <<E\n$(MARK) $(do)\nE",
        "cat <<E\n`MARK` ${\nE",
    ] {
        let script = format!("MARK() {{ echo ran >&3; }}; exec 3>&1 >/dev/null\n{command}");
        let printed =
            Process::new("bash").env_clear().args(["-c", &script]).output().unwrap().stdout;
        let is_command = format!("{:?}", shell::parse(command).unwrap())
            .contains(r#"words: [[Text { text: "MARK""#);
        assert_eq!(is_command, !printed.is_empty(), "{command}");
    }
}

#[test]
fn quotes_are_removed_as_bash_removes_them() {
    const PIECES: [&str; 24] = [
        "a",
        "é",
        " ",
        "\\ ",
        "\\\\",
        "\\'",
        "\\\"",
        "\\$",
        "\\\n",
        "'b c'",
        "'\\'",
        "'\"'",
        "''",
        "\"\"",
        "\"d e\"",
        "\"\\\"\"",
        "\"\\n\"",
        "\"\\$x\"",
        "\"'\"",
        "$'\\t\\x41\\''",
        "$\"f\"",
        "a#",
        "=",
        "\"\\\\\"",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let lines: Vec<String> = (0..1000)
        .map(|_| {
            format!(
                "p x{}",
                (0..random.usize(1..9))
                    .map(|_| PIECES[random.usize(..PIECES.len())])
                    .collect::<String>()
            )
        })
        .collect();
    let script = format!("p() {{ printf '<%s>' \"$@\"; echo; }}\n{}\n", lines.join(" ;\n"));
    let printed = Process::new("bash").env_clear().args(["-c", &script]).output().unwrap().stdout;
    let printed = String::from_utf8(printed).unwrap();
    assert_eq!(printed.lines().count(), lines.len());
    for (line, expected) in lines.iter().zip(printed.lines()) {
        let script = shell::parse(&format!("{line} ;")).unwrap();
        let Command::Simple { words, .. } = &script[0].command else { panic!("{line}") };
        let text = |part: &Part| {
            if let Part::Text { text, .. } = part { text.clone() } else { panic!("{line}") }
        };
        let ours: String = words[1..]
            .iter()
            .map(|word| format!("<{}>", word.iter().map(text).collect::<String>()))
            .collect();
        assert_eq!(ours, expected, "{line}");
    }
}
