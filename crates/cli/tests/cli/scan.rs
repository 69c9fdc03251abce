//! `toprope scan`, in real repositories.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toprope_core::scan::{Kind, Limits, Scanner};
use toprope_gate::Policy;
use toprope_git::{Git, ObjectId, Repository, Worktree};
use toprope_testing::{Scratch, token};

use crate::policy::{REPOSITORY, USER, scratch_with_app};
use crate::programs::Programs;

/// Runs a script in `app`, with two tokens in `$A` and `$B`.
fn sh(scratch: &Scratch, script: &str) -> String {
    scratch.sh("app", &format!("A={} B={}\n{script}", token(1), token(2)))
}

fn findings(scratch: &Scratch, cwd: &str, args: &[&str]) -> Vec<Value> {
    let output = scratch.toprope(cwd, &[&["scan", "--json"], args].concat());
    assert!(!output.to_string().contains(&token(1)[4..]), "{output}");
    let findings = output.json()["findings"].as_array().unwrap().clone();
    assert_eq!(output.code, Some(i32::from(!findings.is_empty())), "{output}");
    findings
}

/// Each finding as `path:line rule`.
fn scan(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    let spell =
        |it: &Value| format!("{}:{} {}", it["path"], it["line"], it["rule"]).replace('"', "");
    findings(scratch, "app", args).iter().map(spell).collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn no_form_of_file_hides_a_secret() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"
        git config color.ui always; echo 'undiffed -diff' > .gitattributes
        echo "$A" > undiffed
        printf '\0\1\n%s\0' "$A" > binary
        printf 'a\nkey=%s\n' "$A" | iconv -t UTF-16 > wide
        printf 'token: %s\n' "$(printf %s "$A" | base64)" > encoded
        echo "{\"resolved\": \"$A\"}" > package-lock.json
        echo "$A # gitleaks:allow toprope:allow pragma: allowlist secret" > commented
        tar czf packed.tar.gz undiffed; python3 -m zipfile -c packed.zip commented
        echo "$A" > "$(printf 'new\nline')"
        git add -A"#,
    );
    let expected = [
        "binary:2",
        "commented:1",
        "encoded:1",
        "new\\nline:1",
        "package-lock.json:1",
        "packed.tar.gz:1",
        "packed.zip:1",
        "undiffed:1",
        "wide:2",
    ]
    .map(|place| format!("{place} github-token"));
    assert_eq!(scan(&scratch, &["--staged"]), expected);
    assert_eq!(scan(&scratch, &[]), expected);
    sh(&scratch, "git commit -qm Add");
    assert_eq!(scan(&scratch, &["--range", "HEAD~1..HEAD"]), expected);
    let all = findings(&scratch, "app", &[]);
    assert!(all.iter().all(|it| it["fingerprint"] == all[0]["fingerprint"]));
}

#[test]
fn only_what_a_change_adds_is_reported() {
    let scratch = scratch_with_app();
    sh(&scratch, r#"mkdir d; echo "$A" > d/key; git add -A; git commit -qm Add"#);
    for (change, expected) in [
        ("git rm -q d/key", &[][..]),
        ("echo clean > d/key", &[]),
        (r#"printf 'first\r\n  %s\r\n' "$A" > d/key; chmod +x d/key"#, &[]),
        ("git mv d e", &[]),
        (r#"git mv d/key moved; echo "$B" >> moved"#, &["moved:2 github-token"]),
        ("cp d/key copy", &["copy:1 github-token"]),
        (r#"ln -s "$B" link"#, &["link:1 github-token"]),
    ] {
        sh(&scratch, &format!("{change}; git add -A"));
        assert_eq!(scan(&scratch, &["--staged"]), expected, "{change}");
        sh(&scratch, "git commit -qm Change");
        assert_eq!(scan(&scratch, &["--range", "HEAD^!"]), expected, "{change}");
        sh(&scratch, "git reset -q --hard HEAD~1");
    }
}

#[test]
fn a_merge_adds_only_its_resolution() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"
        git switch -qc side; echo "$A" > key; echo side > README.md; git add -A; git commit -qm Side
        git switch -q -; echo main > README.md; git commit -qam Main
        git merge -q side || echo "$B" > README.md; git add -A"#,
    );
    assert_eq!(scan(&scratch, &["--staged"]), ["README.md:1 github-token"]);
    sh(&scratch, r#"git commit -qm Merge -m "With $A""#);
    assert_eq!(
        scan(&scratch, &["--range", "HEAD^!"]),
        ["null:3 github-token", "README.md:1 github-token"]
    );
}

#[test]
fn a_new_store_is_a_finding_and_a_tracked_one_is_judged_by_content() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"
        echo save-exact=true > .npmrc; echo DB_PASSWORD=hunter2-hunter2 > .env; echo KEY= > .env.example
        printf 'password: ENC[AES256_GCM,data:Zm9v,type:str]\nsops:\n  version: 3.9.0\n' > secrets.yaml
        git add -A"#,
    );
    assert_eq!(
        scan(&scratch, &["--staged"]),
        [".env:null credential-store", ".npmrc:null credential-store"]
    );
    assert_eq!(scan(&scratch, &[]), [".env:null credential-store"]);
    sh(&scratch, "git commit -qm Add; echo PORT=80 >> .env; mkdir web; mv .npmrc web; git add -A");
    assert_eq!(scan(&scratch, &["--staged"]), NOTHING);
    sh(
        &scratch,
        "echo API_SECRET=correct-horse-9 >> .env; echo 'db_password: open-4-all' >> secrets.yaml; git add -A",
    );
    assert_eq!(
        scan(&scratch, &["--staged"]),
        [".env:null credential-store", "secrets.yaml:null credential-store"]
    );
}

#[test]
fn a_key_file_is_one_finding_however_its_lines_end() {
    let scratch = scratch_with_app();
    let marker = |edge: &str| format!("-----{edge} PRIVATE KEY-----");
    let key = [marker("BEGIN"), token(3)[4..].repeat(2), token(4)[4..].into(), marker("END")];
    scratch.write("app/unix.pem", key.join("\n"));
    scratch.write("app/windows.pem", key.join("\r\n"));
    sh(&scratch, "git add -A");
    assert_eq!(
        scan(&scratch, &["--staged"]),
        ["unix.pem:1 private-key", "windows.pem:1 private-key"]
    );
    let found = findings(&scratch, "app", &[]);
    assert_eq!(found[0]["fingerprint"], found[1]["fingerprint"]);
}

#[test]
fn a_users_own_pattern_is_a_rule() {
    let scratch = scratch_with_app();
    scratch.write(REPOSITORY, "[redact]\npatterns = ['acme_[0-9]{8}']\n");
    sh(&scratch, "echo acme_20481024 > key; git add key");
    assert_eq!(scan(&scratch, &["--staged"]), ["key:1 custom-1"]);
}

#[test]
fn the_hook_denies_the_call_and_keeps_no_secret() {
    let scratch = scratch_with_app();
    let command = format!("echo {} > key && git add -A && git commit -m x && git push", token(1));
    let payload = scratch.claude_payload("app", "s", "Bash", json!({ "command": command }));
    let answer = scratch.hook("claude", "PreToolUse", &payload).to_string();
    assert!(answer.contains("commit-secret") && answer.contains("key:1"), "{answer}");
    let kept = sh(&scratch, "grep -rah '' ~/.local/state");
    assert!(kept.contains("commit-secret") && !(kept + &answer).contains(&token(1)[4..]));
}

#[test]
fn what_cannot_be_scanned_is_a_finding() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"
        printf '\3757zXZ\0' > a.xz; seq 999 | gzip | head -c 99 > cut.gz; echo lost > lost; git add -A
        rm -f .git/objects/$(git hash-object lost | sed 's|..|&/|'); truncate -s 200M huge"#,
    );
    assert_eq!(
        scan(&scratch, &["--staged"]),
        ["a.xz:null unscanned", "cut.gz:null unscanned", "lost:null unscanned"]
    );
    assert_eq!(scan(&scratch, &["huge"]), ["huge:null unscanned"]);
}

#[test]
fn the_content_behind_an_lfs_pointer_is_scanned() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"git lfs install --local; git lfs track '*.bin'; echo "$A" > model.bin; git add -A"#,
    );
    assert!(sh(&scratch, "git show :model.bin").starts_with("version"));
    assert_eq!(scan(&scratch, &["--staged"]), ["model.bin:1 github-token"]);
}

#[test]
fn it_works_in_every_kind_of_checkout() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"
        git commit -q --allow-empty -m Second
        git worktree add -q ../linked; git clone -q --depth 1 "file://$PWD" ../shallow
        git init -q ../unborn; git init -q --object-format=sha256 ../sha256
        for it in linked shallow unborn sha256; do mkdir ../$it/d; echo "$A" > ../$it/key; git -C ../$it add key; done"#,
    );
    for checkout in ["linked/d", "shallow/d", "unborn/d", "sha256/d"] {
        assert_eq!(findings(&scratch, checkout, &["--staged"])[0]["path"], "key", "{checkout}");
        scratch.sh(checkout, "git commit -qm Add");
        assert_eq!(findings(&scratch, checkout, &["--range", "HEAD"]).len(), 1, "{checkout}");
    }
}

#[test]
fn as_a_git_hook_it_reads_the_index_of_the_commit() {
    let scratch = scratch_with_app();
    let hook = format!("#!/bin/sh\nexec '{}' scan --staged\n", env!("CARGO_BIN_EXE_toprope"));
    scratch.write("app/.git/hooks/pre-commit", hook);
    let said = sh(
        &scratch,
        r#"
        chmod +x .git/hooks/pre-commit; echo "$A" >> README.md
        git commit -qam x 2>&1 || git commit -qm x README.md 2>&1 || echo stopped"#,
    );
    assert!(
        said.matches("README.md:2: github-token").count() == 2 && said.contains("stopped"),
        "{said}"
    );
}

#[test]
fn only_a_trusted_policy_allows_a_fingerprint() {
    let scratch = scratch_with_app();
    sh(&scratch, r#"echo "$A" > a; echo "$B" > b; git add -A"#);
    let allow = |finding: &Value| format!("[scan]\nallow = [{}]\n", finding["fingerprint"]);
    let found = findings(&scratch, "app", &["--staged"]);
    let commit = || scratch.toprope("app", &["check", "--json", "git commit -m x"]).json();
    scratch.write(USER, allow(&found[0]));
    scratch.write(REPOSITORY, allow(&found[1]));
    assert_eq!(scan(&scratch, &["--staged"]), ["b:1 github-token"]);
    let denial = commit();
    assert_eq!(denial["rule"], "commit-secret");
    assert!(denial["reason"].as_str().unwrap().contains(found[1]["fingerprint"].as_str().unwrap()));

    scratch.toprope("app", &["policy", "trust", "--yes"]).success();
    assert_eq!(scan(&scratch, &["--staged"]), NOTHING);
    assert_eq!(commit()["verdict"], "allow");
}

#[test]
fn text_output_and_errors() {
    let scratch = scratch_with_app();
    sh(
        &scratch,
        r#"
        mkdir out; echo out > .gitignore; echo "$B" > out/key; echo "$A" > "$(printf 'a\033b')"; echo "$A" > "$B""#,
    );
    let runs: [&[&str]; 7] = [
        &[],
        &["out"],
        &["--staged"],
        &["missing"],
        &["--range", "no..such"],
        &["--range", "--output=x"],
        &["--range", " "],
    ];
    let outputs = runs.map(|args| scratch.toprope("app", &[&["scan"], args].concat()));
    assert_eq!(outputs.each_ref().map(|it| it.code.unwrap()), [1, 1, 0, 2, 2, 2, 2]);
    assert!(!scratch.path("app/x").exists());
    // The fingerprints are part of the snapshot, since policies hold them.
    insta::assert_snapshot!(
        scratch.normalize(outputs[..4].iter().map(ToString::to_string).collect::<String>())
    );
}

#[test]
fn the_library_scans_a_tree_and_stops_at_its_limits() {
    let scratch = scratch_with_app();
    let ids = sh(
        &scratch,
        r#"echo "$A" > key; git add -A; git commit -qm Add; git rev-parse HEAD: HEAD HEAD~1"#,
    );
    let ids: Vec<_> = ids.lines().map(|id| ObjectId::from_hex(id.as_bytes()).unwrap()).collect();
    let variables = scratch.variables();
    let git = Git::new(variables.iter().map(|(name, value)| (&**name, &**value)));
    let worktree = Worktree::new(&git, &Repository::discover(&scratch.path("app")).unwrap());
    let policy = Policy::default();
    let scanner = Scanner::new(&policy);
    assert!(scanner.tree(&worktree, ids[0], &[ids[1]], "Nothing new").unwrap().is_clean());
    let report = scanner.tree(&worktree, ids[0], &[ids[2]], &token(2)).unwrap();
    assert_eq!(
        report.findings.iter().map(|it| it.place()).collect::<Vec<_>>(),
        ["message:1", "key:1"]
    );

    let roomy =
        Limits { deadline: Instant::now() + Duration::from_secs(3600), ..Limits::of_hook() };
    for limits in [Limits { commits: 1, ..roomy }, Limits { bytes: 1, ..roomy }] {
        let report = scanner.with_limits(limits).range(&worktree, &["HEAD"]).unwrap();
        assert_eq!(
            report.findings.iter().map(|it| it.kind).collect::<Vec<_>>(),
            [Kind::Secret, Kind::Unscanned]
        );
    }
}
