//! `toprope policy`, and how policy files are found and read.

use std::path::Path;
use std::time::SystemTime;

use serde_json::Value;
use toprope_core::{Environment, load_policy};
use toprope_gate::{Rule, Verdict};
use toprope_testing::{Scratch, run};

use crate::programs::{Programs, TOPROPE};

pub const USER: &str = ".config/toprope/policy.toml";
pub const REPOSITORY: &str = "app/.toprope/policy.toml";
const REFERENCE: &str = include_str!("../../../../docs/policy.md");

pub fn scratch_with_app() -> Scratch {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch
}

fn verdict_in(scratch: &Scratch, worktree: &str, rule: Rule) -> Verdict {
    let environment = Environment::new(scratch.variables()).unwrap();
    load_policy(&environment, Some(&scratch.path(worktree))).unwrap().verdict(rule)
}

fn show(scratch: &Scratch) -> Value {
    let output = scratch.toprope("app", &["policy", "show", "--json"]);
    assert_eq!(output.code, Some(0), "{output}");
    output.json()
}

/// Compares a committed file with what it should hold, or rewrites it under `UPDATE_DOCS=1`.
fn assert_current(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|text| text == expected);
    assert!(is_current, "docs/{name} is out of date; run this test with UPDATE_DOCS=1");
}

#[test]
fn the_committed_schema_is_current() {
    let schema = Scratch::new().toprope(".", &["policy", "schema"]).success();
    assert_current("policy.schema.json", &schema);
}

#[test]
fn the_reference_lists_every_built_in_rule_and_key() {
    const HEAD: &str = "| Id | Verdict | The call would |\n|---|---|---|\n";
    let row =
        |it: &Rule| format!("| `{}` | {} | {} |\n", it.id(), it.default_verdict(), it.about());
    let (before, _) = REFERENCE.split_once(HEAD).unwrap();
    assert_current(
        "policy.md",
        &format!("{before}{HEAD}{}", String::from_iter(Rule::ALL.iter().map(row))),
    );

    let schema = toprope_gate::policy::schema();
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    for key in tables.filter_map(|table| table["properties"].as_object()).flat_map(|it| it.keys()) {
        let spellings =
            [format!("{key}`"), format!("`{key}."), format!("{key}]"), format!("\n{key} = ")];
        assert!(spellings.iter().any(|it| before.contains(it)), "`{key}` is not documented");
    }
}

#[test]
fn the_examples_in_the_reference_and_the_template_hold() {
    let scratch = scratch_with_app();
    scratch.toprope("app", &["policy", "init", "--user"]).success();
    let uncommented = scratch.read(USER).replace("\n# ", "\n## ").replace("\n#", "\n");
    let blocks = REFERENCE.split("```toml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut examples = 0;
    for text in blocks.chain([uncommented.as_str()]) {
        scratch.write(USER, text);
        let rules = show(&scratch)["rules"].as_array().unwrap().clone();
        examples += rules.iter().map(|it| it["examples"].as_array().unwrap().len()).sum::<usize>();
    }
    assert!(examples >= 10);
}

#[test]
fn show_names_failed_examples_and_what_is_left_out() {
    let scratch = scratch_with_app();
    scratch.write(
        REPOSITORY,
        r#"
        verdicts = { stash = "allow", network = "ask" }
        [[rules]]
        id = "deploy"
        verdict = "deny"
        program = "fly"
        verbs = "deploy"
        should_match = ["cd web && sudo sh -c 'fly -a web deploy'", "flyctl deploy"]
        should_not_match = ["echo fly deploy", "fly deploy --help"]
        "#,
    );
    let output = scratch.normalize(scratch.toprope("app", &["policy", "show"]));
    assert!(output.contains("Reach another host (was observe)"), "{output}");
    insta::assert_snapshot!(output[output.find("Settings").unwrap()..], @r"
    Settings
      profile                          default
      allowed_registries               the public registries
      git.discard                      when-clean
      git.protected_branches           main, master, production, release*
      git.namespace                    agent/*

    Custom rules
      deny    deploy                   running fly deploy
              should match, but does not: flyctl deploy
              matches, but should not: fly deploy --help

    Files
      ~/app/.toprope/policy.toml (not trusted, so it only tightens)

    Left out until `toprope policy trust`
      verdicts.stash lowers deny to allow
    --- exit 1
    ");
}

#[test]
fn init_writes_once_and_only_inside_the_repository() {
    let scratch = scratch_with_app();
    let init = |args: &[&str]| {
        scratch.normalize(scratch.toprope("app", &[&["policy", "init"], args].concat()))
    };
    assert_eq!(init(&["--dry-run"]), "Would create ~/app/.toprope/policy.toml\n");
    assert!(!scratch.path("app/.toprope").exists());
    assert_eq!(init(&[]), "Created ~/app/.toprope/policy.toml\n");
    assert_eq!(show(&scratch)["files"][0]["layer"], "repository");

    scratch.write(REPOSITORY, "# mine");
    assert_eq!(init(&[]), "~/app/.toprope/policy.toml exists, and is left as it is\n");
    assert_eq!(scratch.read(REPOSITORY), "# mine");

    scratch.sh("app", "rm -r .toprope && mkdir ../outside && ln -s ../outside .toprope");
    assert!(init(&[]).contains("it leads outside the repository"));
    assert!(!scratch.path("outside/policy.toml").exists());
}

#[test]
fn trust_pins_exact_bytes_for_one_clone() {
    let scratch = scratch_with_app();
    let text = "[verdicts]\nstash = 'allow'\n";
    scratch.write(REPOSITORY, text);
    scratch.sh("app", "git add -A && git commit -qm Policy && git worktree add -q ../linked && git clone -q . ../clone");
    let trust = |args: &[&str]| scratch.toprope("app", &[&["policy", "trust"], args].concat());
    let verdicts = || ["app", "linked", "clone"].map(|it| verdict_in(&scratch, it, Rule::Stash));

    insta::assert_snapshot!(scratch.normalize(trust(&[])), @r"
    ~/app/.toprope/policy.toml loosens:
      verdicts.stash lowers deny to allow
    --- stderr
    error: this needs confirmation, and there is no terminal
    hint: pass --yes to go ahead
    --- exit 2
    ");
    trust(&["--dry-run", "--yes"]).success();
    let mut agent = scratch.command(TOPROPE, "app");
    let refused = run(agent.args(["policy", "trust", "--yes"]).env("CLAUDECODE", "1"), "");
    assert!(refused.stderr.contains("a person's decision"), "{refused}");
    assert_eq!(verdicts(), [Verdict::Deny; 3]);

    assert_eq!(trust(&["--yes", "--json"]).json()["trusted"], true);
    assert_eq!(verdicts(), [Verdict::Allow, Verdict::Allow, Verdict::Deny]);
    scratch.write(REPOSITORY, format!("{text}\n"));
    assert_eq!(verdicts(), [Verdict::Deny, Verdict::Allow, Verdict::Deny]);
    trust(&["--revoke"]).success();
    assert_eq!(verdicts(), [Verdict::Deny; 3]);
}

#[test]
fn a_policy_that_cannot_be_read_is_an_error_that_names_the_cause() {
    for (script, cause) in [
        ("mkfifo policy.toml", "not a regular file"),
        ("mkdir policy.toml", "not a regular file"),
        ("ln -s gone.toml policy.toml", "a broken link"),
        ("printf '\\377\\376a\\0' > policy.toml", "not saved as UTF-8"),
        ("dd if=/dev/zero of=policy.toml bs=1 count=0 seek=2000000", "larger than 1 MiB"),
        ("echo 'A=private words' > ../.env; ln -s ../.env policy.toml", "which is no policy"),
        ("printf '\\n[gti]' > policy.toml", "app/.toprope/policy.toml:2:2"),
    ] {
        let scratch = scratch_with_app();
        scratch.sh("app", &format!("mkdir .toprope && cd .toprope && {{ {script}; }}"));
        let output = scratch.toprope("app", &["policy", "show"]);
        assert!(output.code == Some(2) && output.stderr.contains(cause), "{output}");
        assert!(!output.stderr.contains("private words"));
    }
}

#[test]
fn the_users_policy_may_be_a_link_into_dotfiles() {
    let scratch = scratch_with_app();
    scratch.write("dotfiles/toprope", "\u{feff}[verdicts]\r\nstash = 'ask'\r\n");
    scratch.sh(".", &format!("mkdir -p .config/toprope && ln -s ~/dotfiles/toprope {USER}"));
    assert_eq!(verdict_in(&scratch, "app", Rule::Stash), Verdict::Ask);
}

#[test]
fn the_cache_never_changes_what_a_policy_says() {
    let scratch = scratch_with_app();
    let environment = Environment::new(scratch.variables()).unwrap();
    std::fs::create_dir_all(environment.state_dir()).unwrap();
    let blocks = REFERENCE.split("```toml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let text = format!("redact.patterns = 'corp-[0-9]+'\n{}", String::from_iter(blocks));
    scratch.write(USER, &text);
    let load = || {
        let policy = load_policy(&environment, None).unwrap();
        assert_eq!(policy.redact("a corp-1"), "a [redacted]");
        let rules = policy.custom_rules().iter().map(|it| format!("{} {}", it.verdict, it.scope()));
        (policy.settings(), Vec::from_iter(rules), policy.verdict(Rule::PushProtected))
    };
    let parsed = load();

    let mut entries = environment.state_dir().join("policy-cache").read_dir().unwrap();
    let entry = entries.next().unwrap().unwrap().path();
    std::fs::File::open(&entry).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(load(), parsed);
    assert_eq!(entry.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH, "a miss");

    let bytes = std::fs::read(&entry).unwrap();
    for at in (0..bytes.len()).step_by(37) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        std::fs::write(&entry, if at % 2 == 0 { &damaged } else { &bytes[..at] }).unwrap();
        assert_eq!(load(), parsed);
    }
    scratch.write(USER, text.replace("push-protected = \"deny\"", "push-protected = \"ask\" "));
    assert_eq!(load().2, Verdict::Ask);
}
