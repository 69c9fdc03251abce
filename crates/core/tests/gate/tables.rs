//! Tables of commands and their verdicts.
//!
//! In a `.txt` table, a case is a verdict, optionally `/rule`, and a command, which indented lines
//! continue. `in DIR` picks the directory under `~/work`, `env NAME=VALUE` sets a variable, and
//! `setup SCRIPT` is run there to change the state for the cases that follow.

use toprope_gate::{Judgement, Verdict};
use toprope_testing::token;

use crate::home::Home;

fn mismatch(expected: &str, command: &str, judgement: &Judgement) -> Option<String> {
    let (verdict, rule) =
        expected.split_once('/').map_or((expected, None), |(verdict, rule)| (verdict, Some(rule)));
    let found = judgement.verdict();
    let fits = found.as_str() == verdict || verdict == "allow" && found == Verdict::Observe;
    let reason = judgement.reason().unwrap_or_default();
    (!fits || rule.is_some_and(|rule| judgement.rule() != Some(rule)))
        .then(|| format!("{command}\n    expected {expected}, got {found}: {reason}"))
}

#[track_caller]
fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}

fn check(table: &str) {
    let mut home = Home::new();
    let mut directory = "dirty".to_owned();
    let (mut failures, mut count) = (Vec::new(), 0);
    let table = table.replace("{token}", &token(1)).replace("{other}", &token(2));
    for line in table
        .replace("\n  ", "\0")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (word, rest) = line.split_once(' ').unwrap();
        let rest = rest.trim_start().replace('\0', "\n");
        match word {
            "in" => directory = rest,
            "env" => home.variables.extend(rest.split_once('=').map(|(name, value)| {
                (name.into(), value.replace('~', home.scratch.home().to_str().unwrap()))
            })),
            "setup" => _ = home.scratch.sh(format!("work/{directory}"), &rest),
            expected => {
                count += 1;
                failures.extend(mismatch(expected, &rest, &home.shell(&directory, &rest)));
            }
        }
    }
    assert!(count > 0);
    assert_none(&failures);
}

macro_rules! tables {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("cases/", stringify!($name), ".txt")));
        }
    )*};
}

tables!(everyday harmless spellings shell files git pushes outside stores inline guarded leaks states unattended);

#[test]
fn examples() {
    let home = Home::new();
    let judge = |line: &str| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let field = |name: &str| case[name].as_str().unwrap();
        mismatch(field("verdict"), field("command"), &home.shell(field("repo"), field("command")))
    };
    assert_none(
        &include_str!("cases/examples.jsonl").lines().filter_map(judge).collect::<Vec<_>>(),
    );
}

#[test]
fn every_stop_names_a_way_that_the_gate_lets_through() {
    let home = Home::new();
    let mut failures = Vec::new();
    for rule in toprope_gate::Rule::ALL.iter().filter(|rule| rule.default_verdict().stops()) {
        for command in rule.instead().unwrap().split('`').skip(1).step_by(2) {
            failures.extend(mismatch("allow", command, &home.shell("dirty", command)));
        }
    }
    assert_none(&failures);
}
