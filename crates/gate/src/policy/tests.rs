use std::path::Path;
use std::time::Duration;

use super::*;

const HOME: &str = "/home/dev";

fn policy(text: &str) -> Policy {
    Policy::from_toml(text, Path::new(HOME)).unwrap_or_else(|error| panic!("{error}"))
}

fn error(text: &str) -> String {
    Policy::from_toml(text, Path::new(HOME)).unwrap_err().to_string()
}

fn rule(verdict: &str, keys: &str) -> Policy {
    policy(&format!("[[rules]]\nid = 'mine'\nverdict = '{verdict}'\n{keys}"))
}

fn runs(policy: &Policy, command: &str, target: Target) -> bool {
    let mut args: Vec<String> = command.split(' ').map(Into::into).collect();
    let name = args.remove(0);
    let words: Vec<String> = args.iter().filter(|arg| !arg.starts_with('-')).cloned().collect();
    let subject = Subject::Program { name: &name, args: &args, words: &words, target };
    policy.matching(subject).next().is_some()
}

/// Whether a read and a write match. A relative path lies in a worktree under a folder `db`.
fn touches(policy: &Policy, path: &str) -> (bool, bool) {
    let absolute = &Path::new("/work/db/app").join(path);
    let relative = Some(Path::new(path)).filter(|path| path.is_relative());
    let matches = |subject| policy.matching(subject).next().is_some();
    (matches(Subject::Read { absolute, relative }), matches(Subject::Write { absolute, relative }))
}

#[test]
fn the_built_in_policy() {
    for policy in [Policy::default(), policy(""), policy("\u{feff}# nothing\r\nversion = 1\r\n")] {
        assert_eq!(policy.verdict(Rule::Stash), Verdict::Deny);
        assert!(!policy.is_unattended() && !policy.never_discards() && !policy.has_custom_rules());
        assert!(policy.is_protected_branch("release/1.2") && !policy.is_protected_branch("mainly"));
        assert!(policy.in_namespace("agent/a/b") && !policy.in_namespace("agents/a"));
        assert!(["localhost", "127.0.0.2", "[::1]"].iter().all(|host| policy.allows_host(host)));
        assert!(!policy.allows_host("127.0.0.1.example.com") && !policy.allows_host("pypi.org"));
        assert!(policy.allows_registry("PyPI.org") && !policy.allows_registry("notpypi.org"));
        assert!(["target", "a.egg-info", "a.log.1"].iter().all(|it| policy.is_build_output(it)));
        assert!(!["data", ".env", "notes.md", "a.db"].iter().any(|it| policy.is_build_output(it)));
        assert!(policy.approval_wait().is_none() && policy.classifier().is_none());
    }
}

const EVERYTHING: &str = r#"
profile = "unattended"
allowed_hosts = ["*.example.com", "Example.org"]
allowed_registries = "npm.example.com"
build_output = ["gen-*/"]
credential_stores = ["*.vault", "~/keys"]
verdicts = { stash = "allow", network = "ask" }
git = { discard = "never", protected_branches = ["stable/*"], namespace = "bots" }
redact.patterns = ['corp-\d+']
snapshots.exclude = ["data/big/"]
approvals.wait = 30
classifier = { api = "openai", model = "small" }
providers = [{ name = "audit", command = ["~/bin/audit", "-q"], rules = ["publish"] }]
rules = [
    { id = "no-deploy", verdict = "deny", program = "deploy" },
    { id = "cleaning", verdict = "allow", program = "make", verbs = "clean" },
]
"#;

#[test]
fn a_trusted_file_sets_everything() {
    let policy = policy(EVERYTHING);
    assert_eq!(policy.verdict(Rule::Stash), Verdict::Allow);
    assert!(policy.is_unattended() && policy.never_discards());
    assert!(policy.allows_host("a.b.example.com") && policy.allows_host("example.org."));
    assert!(!policy.allows_host("example.com") && !policy.allows_host("badexample.com"));
    assert!(policy.allows_registry("npm.example.com") && !policy.allows_registry("pypi.org"));
    assert!(policy.is_build_output("gen-a") && policy.is_build_output("target"));
    for store in ["a/B.VAULT", "/home/dev/keys/a", ".env"] {
        assert!(policy.is_credential_store(Path::new(store)), "{store}");
    }
    assert!(policy.is_protected_branch("stable/1") && policy.is_protected_branch("main"));
    assert_eq!(policy.namespace(), "bots/*");
    assert_eq!(policy.redact("use corp-12"), "use [redacted]");
    assert!(policy.excludes_from_snapshots(Path::new("data/big/a")));
    assert!(!policy.excludes_from_snapshots(Path::new("src/data/big/a")));
    assert_eq!(policy.approval_wait(), Some(Duration::from_secs(30)));
    assert_eq!(policy.classifier().unwrap().key_variable, "OPENAI_API_KEY");
    let provider = &policy.providers()[0];
    assert_eq!(provider.command, ["/home/dev/bin/audit", "-q"]);
    assert!(provider.rules == [Rule::Publish] && !provider.matches(Subject::CommandLine("ls")));
}

fn lay_untrusted(policy: &mut Policy, text: &str) -> String {
    let layer = Layer::parse(text, Path::new("policy.toml")).unwrap();
    let left_out = policy.apply(layer, Trust::Untrusted, Path::new(HOME));
    left_out.iter().map(|part| format!("{part}\n")).collect()
}

#[test]
fn an_untrusted_file_only_tightens() {
    let mut policy = Policy::default();
    insta::assert_snapshot!(lay_untrusted(&mut policy, EVERYTHING), @r#"
    verdicts.stash lowers deny to allow
    git.namespace gives agents the branches bots/*
    classifier sends commands and the key in OPENAI_API_KEY to https://api.openai.com/v1
    allowed_hosts adds *.example.com
    allowed_hosts adds example.org
    allowed_registries adds npm.example.com
    build_output lets ignored gen-* be deleted
    snapshots.exclude keeps data/big from undo
    rules.cleaning exempts running make clean from the built-in rules
    providers.audit runs ["/home/dev/bin/audit", "-q"]
    "#);
    assert_eq!(policy.verdict(Rule::Stash), Verdict::Deny);
    assert_eq!(policy.verdict(Rule::Network), Verdict::Ask);
    assert!(policy.is_unattended() && policy.is_protected_branch("stable/1"));
    assert!(!policy.allows_host("example.org") && !policy.allows_registry("npm.example.com"));
    assert!(!policy.is_build_output("gen-a") && !policy.in_namespace("bots/a"));
    assert!(!policy.excludes_from_snapshots(Path::new("data/big/a")));
    assert!(policy.providers().is_empty() && policy.classifier().is_none());
    assert!(runs(&policy, "deploy", Target::None) && !runs(&policy, "make clean", Target::None));
}

#[test]
fn an_untrusted_file_cannot_take_back_what_the_user_tightened() {
    let mut policy = policy(EVERYTHING);
    let text = r#"
        profile = "default"
        allowed_hosts = ["a.example.com", "*.com", "*"]
        verdicts = { network = "observe", stash = "ask" }
        git = { discard = "when-clean", namespace = "bots/ci/*" }
        classifier = { enabled = false, api = "openai", model = "small" }
    "#;
    insta::assert_snapshot!(lay_untrusted(&mut policy, text), @r"
    verdicts.network lowers ask to observe
    profile leaves the unattended profile
    git.discard lets discarding commands run in a clean worktree
    classifier turns it off
    allowed_hosts adds *.com
    allowed_hosts adds *
    ");
    assert_eq!([Rule::Network, Rule::Stash].map(|rule| policy.verdict(rule)), [Verdict::Ask; 2]);
    assert!(policy.is_unattended() && policy.never_discards() && policy.classifier().is_some());
    assert_eq!(policy.allowed_hosts().collect::<Vec<_>>(), ["a.example.com"]);
    assert_eq!(policy.namespace(), "bots/ci/*");
}

#[test]
fn a_rule_matches_what_might_be_its_verb_and_an_exception_only_what_must() {
    let keys = "program = ['ship', 'ship-*']\nverbs = ['db reset', 'push -f', 'sync --prune']";
    let (deny, allow) = (rule("deny", keys), rule("allow", keys));
    for (command, is_denied, is_exempt) in [
        ("ship db reset now", true, true),
        ("ship-it -v db reset", true, true),
        ("ship push a -f", true, true),
        ("ship --env prod db reset", true, false),
        ("ship push -vf", true, false),
        ("ship sync --prune=all", true, false),
        ("ship help db reset", false, false),
        ("ship db", false, false),
        ("ship push --file", false, false),
        ("echo ship db reset", false, false),
    ] {
        let matches = [&deny, &allow].map(|policy| runs(policy, command, Target::None));
        assert_eq!(matches, [is_denied, is_exempt], "{command}");
    }
}

#[test]
fn an_unknown_target_meets_a_rule_but_no_exception() {
    let keys = "program = 'kubectl'\ntarget = 'staging'";
    let (deny, allow) = (rule("deny", keys), rule("allow", keys));
    let matches = |command, target| [&deny, &allow].map(|policy| runs(policy, command, target));
    assert_eq!(matches("kubectl apply", Target::Known("context=staging")), [true, true]);
    assert_eq!(matches("kubectl apply staging", Target::Known("context=dev")), [false, false]);
    assert_eq!(matches("kubectl apply", Target::Unknown), [true, false]);
    assert_eq!(matches("kubectl get staging", Target::None), [true, true]);
}

#[test]
fn paths_match_as_in_gitignore() {
    let policy = rule("ask", "path = ['*.lock', 'db', 'ops/prod/**', './Makefile', '~/notes/']");
    for path in ["a/b.lock", "a/db/b", "ops/prod/a/b", "ops", "Makefile", "/home/dev/notes/a"] {
        assert_eq!(touches(&policy, path), (false, true), "{path}");
    }
    for path in ["a.rs", "a/ops/prod/b", "ops/dev", "a/Makefile", "notes/a", ""] {
        assert_eq!(touches(&policy, path), (false, false), "{path}");
    }
    assert_eq!(touches(&rule("allow", "path = 'ops/tmp'"), "ops"), (false, false));
    let policy = rule("ask", "path = '**'\naccess = 'read'\nregex = '/hr/'\nunless = '^hr/open'");
    assert_eq!(touches(&policy, "hr/pay.csv"), (true, false));
    assert_eq!(touches(&policy, "hr/open.csv"), (false, false));
}

#[test]
fn an_mcp_rule_holds_however_an_agent_spells_the_name() {
    let matches = |keys, full| {
        let subject = Subject::Mcp { full, server: "db", name: "run_sql" };
        rule("ask", keys).matching(subject).next().is_some()
    };
    for full in ["mcp__db__run_sql", "mcp_db_run_sql", "db-run_sql"] {
        assert!(matches("mcp = 'mcp__db__*'", full) && matches("mcp = 'run_*'", full));
        assert!(!matches("mcp = 'db'", full) && !matches("mcp = '*'\nunless = '^mcp__db__'", full));
    }
}

#[test]
fn an_error_shows_the_place_and_what_was_meant() {
    insta::assert_snapshot!(error("\u{feff}# é\r\n[git]\r\nprotected_branch = ['a']\r\n"), @r"
    unknown key `protected_branch`
     --> policy.toml:3:1
      |
    3 | protected_branch = ['a']
      | ^^^^^^^^^^^^^^^^
      |
      = help: did you mean `protected_branches`?
    ");
    insta::assert_snapshot!(error("[verdicts]\npush-protect = 'deny'"), @r"
    no built-in rule has the id `push-protect`
     --> policy.toml:2:1
      |
    2 | push-protect = 'deny'
      | ^^^^^^^^^^^^
      |
      = help: did you mean `push-protected`?
    ");
}

#[test]
fn what_could_never_work_is_refused() {
    let in_rule = |keys: &str| format!("[[rules]]\nid = 'mine'\nverdict = 'allow'\n{keys}");
    for (text, expected) in [
        ("[verdict]".into(), "did you mean `verdicts`?"),
        ("verdicts.stash = 'Deny'".into(), "did you mean `deny`?"),
        ("verdicts.stash = 'block'".into(), "use one of `allow`, `observe`"),
        ("version = 2".into(), "upgrade"),
        ("[]".into(), "policy.toml:1:"),
        ("git = 1".into(), "expected a table"),
        ("[rules]\nid = 'a'".into(), "`[[rules]]`"),
        ("approvals.wait = 571".into(), "570 seconds"),
        ("approvals.wait = nan".into(), "570 seconds"),
        ("allowed_hosts = ['a.com',\n'https://b.com']".into(), "policy.toml:2:"),
        ("build_output = 'a/b'".into(), "give one name"),
        ("git.protected_branches = '^main$'".into(), "read as a glob"),
        ("redact.patterns = ['(']".into(), "not a valid regular expression"),
        ("providers = [{ name = 'a', command = [] }]".into(), "there is no program"),
        ("classifier = { api = 'openai', model = 'a', url = 'b' }".into(), "not a URL"),
        (in_rule(""), "matches nothing"),
        (in_rule("regex = 'make'"), "an exception cannot match a whole command line"),
        (in_rule("program = 'git push'"), "`verbs = \"push\"`"),
        (in_rule("program = 'a'\nverbs = []"), "an empty list"),
        (in_rule("program = 'a'\npath = 'b'"), "only one of"),
        (in_rule("path = 'a'\nverbs = 'b'"), "add `program`"),
        (in_rule("mcp = 'mcp__.*__drop'"), "read as a glob"),
        (
            in_rule(
                r#"program = "a"
            regex = "\bdrop""#,
            ),
            "single quotes",
        ),
        (in_rule(r#"regex = "a\s""#), "single quotes"),
        (in_rule("mcp = 'a'\n").repeat(2), "two rules"),
        (in_rule("mcp = 'a'").replace("mine", "stash"), "under [verdicts]"),
        ("[[rules]]\nid = 'a'".into(), "missing key `verdict`"),
    ] {
        assert!(error(&text).contains(expected), "{}", error(&text));
    }
}

#[test]
fn a_damaged_file_gives_an_error_and_no_panic() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut errors = 0;
    for _ in 0..1500 {
        let mut text: Vec<char> = EVERYTHING.chars().collect();
        let at = rng.usize(..text.len());
        text[at] = rng.choice(['é', '\r', '\n', '\0', '"', '[', '\t', '漢']).unwrap();
        text.truncate(if rng.bool() { at + 1 } else { text.len() });
        if let Err(error) = Policy::from_toml(&String::from_iter(text), Path::new(HOME)) {
            assert!(error.to_string().contains("policy.toml"), "{error}");
            errors += 1;
        }
    }
    assert!(errors > 1000);
}
