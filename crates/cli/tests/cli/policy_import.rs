//! `toprope policy import`

use serde_json::json;
use toprope_testing::{Scratch, run};

use crate::policy::{REPOSITORY, USER, scratch_with_app};
use crate::programs::{Programs, TOPROPE};

fn import(scratch: &Scratch, args: &[&str]) -> String {
    scratch.normalize(scratch.toprope("app", &[&["policy", "import"], args].concat()))
}

fn with_gitvow_policy() -> Scratch {
    let scratch = scratch_with_app();
    let policy = json!({
        "_doc": "Ours",
        "bash_deny": [
            { "pattern": "\\bshred\\b", "reason": "no shredding" },
            { "program": "ship", "verbs": ["db\\s+drop", "sync\\s+--prune"], "reason": "data loss" },
            { "pattern": "rm(?! -i)", "reason": "look-ahead" },
        ],
        "bash_confirm": [
            { "program": ["ship"], "verbs": ["(up|down)grade"], "target": "prod", "reason": "data loss" },
        ],
        "path_confirm": [{ "pattern": "/billing/.*\\.py$" }],
        "mcp_deny": ["mcp__.*__wipe"],
        "mcp_allow": ["mcp__docs__.*"],
        "snapshots": { "exclude": ["data/**"] },
        "providers": [{ "name": "routes", "command": "routes" }],
        "llm_classifier": { "enabled": false },
        "decisions": { "mode": "strict", "production_branches": ["live"], "indirect_commands": "commit" },
    });
    scratch.write("app/policy.json", format!("\u{feff}// saved on Windows\r\n{policy}\r\n"));
    scratch
}

#[test]
fn a_gitvow_policy_is_converted() {
    let scratch = with_gitvow_policy();
    let preview = import(&scratch, &["policy.json", "--dry-run"]);
    assert!(!scratch.path(REPOSITORY).exists());
    insta::assert_snapshot!(import(&scratch, &["policy.json"]), @r"
    Carried 9 of 12 settings into ~/app/.toprope/policy.toml
    not carried: bash_deny[2]: this is not a valid regular expression: look-around is not supported
    not carried: decisions.mode: a policy has no such setting
    not carried: providers[0]: its protocol differs; adapt it and add it under [[providers]]
    note: Parts that loosen apply only after `toprope policy trust`
    ");
    assert!(preview.starts_with(&scratch.read(REPOSITORY)));
    insta::assert_snapshot!(scratch.read(REPOSITORY), @r#"
    version = 1

    [[rules]]
    id = "gitvow-data-loss"
    verdict = "ask"
    program = ["ship"]
    regex = '^(?:-\S+\s+(?:[^-\s]\S*\s+)?)*(?:(up|down)grade)\b'
    target = "prod"
    reason = "data loss"

    [[rules]]
    id = "gitvow-no-shredding"
    verdict = "deny"
    regex = '\bshred\b'
    reason = "no shredding"

    [[rules]]
    id = "gitvow-data-loss-2"
    verdict = "deny"
    program = ["ship"]
    verbs = ["db drop", "db drop[-:]*", "sync --prune"]
    reason = "data loss"

    [[rules]]
    id = "gitvow-mcp-allow"
    verdict = "ask"
    mcp = "*"
    unless = "^(?:mcp__docs__.*)$"
    reason = "This MCP tool is not among the allowed ones"

    [[rules]]
    id = "gitvow-mcp-deny"
    verdict = "deny"
    mcp = "*"
    regex = "^(?:mcp__.*__wipe)$"

    [[rules]]
    id = "gitvow-path-confirm"
    verdict = "review"
    path = "**"
    regex = '/billing/.*\.py$'

    [verdicts]
    unread-code = "review"

    [git]
    protected_branches = ["live"]

    [snapshots]
    exclude = ["data/**"]
    "#);
}

#[test]
fn the_hook_enforces_imported_rules() {
    let scratch = with_gitvow_policy();
    import(&scratch, &["policy.json"]);
    let shell = |command: &str| ("Bash", json!({ "command": command }));
    for ((tool, input), expected) in [
        (shell("ship --env dev db drop-all"), "deny"),
        (shell("ship -v upgrade prod"), "ask"),
        (shell("ship upgrade dev"), ""),
        (shell("echo ship db drop"), ""),
        (("mcp__docs__wipe", json!({})), "deny"),
        (("mcp__mail__send", json!({})), "ask"),
        (("mcp__docs__search", json!({})), ""),
    ] {
        let payload = scratch.claude_payload("app", "session", tool, input);
        let answer = scratch.hook("claude", "PreToolUse", &payload);
        let is_stopped = answer.stdout.contains(&format!("\"{expected}\""))
            && answer.stdout.contains("rule: gitvow-");
        assert!(
            is_stopped || (expected.is_empty() && answer.to_string().is_empty()),
            "{payload}: {answer}"
        );
    }
}

#[test]
fn what_a_policy_holds_is_kept_and_a_second_import_changes_nothing() {
    for start in [
        "\u{feff}# Ours\r\n[git]\r\nprotected_branches = 'stable' # keep\r\n",
        "# Only a comment\n",
        "git = { namespace = 'bots' }\nrules = [{ id = 'a', verdict = 'ask', mcp = 'b' }]\n",
        "",
    ] {
        let scratch = with_gitvow_policy();
        scratch.write(REPOSITORY, start);
        assert!(import(&scratch, &["policy.json"]).starts_with("Carried 9 of 12"));
        let merged = scratch.read(REPOSITORY);
        let words = start.split_whitespace().map(|word| word.trim_matches(['\'', '}', ']']));
        assert!(words.into_iter().all(|word| merged.contains(word)), "{merged}");
        assert_eq!(merged.get(..3), start.get(..3).or(merged.get(..3)));
        assert_eq!(merged.replace("\r\n", "").contains('\n'), !start.contains('\r'));
        import(&scratch, &["policy.json"]);
        assert_eq!(scratch.read(REPOSITORY), merged);
    }
}

#[test]
fn the_allowlists_of_a_vlx_file_are_converted_for_a_person_only() {
    let scratch = scratch_with_app();
    scratch.write(
        "app/vlx.yaml",
        "\u{feff}model: small\r\npermissions:\r\n  allowed_hosts:\r\n    - '*.example.com' # ours\r\n    \
         - not a host\r\n  allowed_registries: [https://npm.example.com/team/]\r\n",
    );
    let mut agent = scratch.command(TOPROPE, "app");
    let refused =
        run(agent.args(["policy", "import", "--user", "vlx.yaml"]).env("CLAUDECODE", "1"), "");
    assert!(refused.code == Some(2) && !scratch.path(USER).exists(), "{refused}");

    insta::assert_snapshot!(import(&scratch, &["vlx.yaml", "--user"]), @r#"
    Carried 2 of 4 settings into ~/.config/toprope/policy.toml
    not carried: permissions.allowed_hosts[1]: this is not a host name
    not carried: model: a policy has no such setting
    note: https://npm.example.com/team/ now allows all of npm.example.com
    note: The lists apply under `profile = "unattended"`
    "#);
    insta::assert_snapshot!(scratch.read(USER), @r#"
    version = 1
    allowed_hosts = ["*.example.com"]
    allowed_registries = ["npm.example.com"]
    "#);
}

#[test]
fn bad_input_names_the_cause_and_writes_nothing() {
    let scratch = with_gitvow_policy();
    for (name, content, cause) in [
        ("a.json", "{\n\"bash_deny\": [", "not valid JSON"),
        ("a.json", "", "not a gitvow policy.json"),
        ("a.json", r#"{"name": "app"}"#, "not a gitvow policy.json"),
        ("a.yaml", "a: [", "not valid YAML"),
        ("a.yaml", "", "nor a vlx.yaml"),
    ] {
        scratch.write(format!("app/{name}"), content);
        assert!(import(&scratch, &[name]).contains(cause), "{}", import(&scratch, &[name]));
    }
    assert!(import(&scratch, &["absent.json"]).contains("there is no such file"));
    assert!(!scratch.path(REPOSITORY).exists());

    scratch.write(REPOSITORY, "[gti]");
    assert!(import(&scratch, &["policy.json"]).contains("did you mean `git`?"));
    scratch.sh(".", &format!("echo > {REPOSITORY} && chmod a-w {REPOSITORY}"));
    assert!(import(&scratch, &["policy.json"]).contains("read-only"));
    assert_eq!(scratch.read(REPOSITORY), "\n");
}
