//! Review at commit.

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch};

use super::Project;
use crate::programs::Programs;

const CI: &str = ".github/workflows/ci.yml";
const COMMIT: &str = "git add -A && git commit -qm Work";

fn with_findings(scratch: &Scratch) -> Project<'_> {
    let app = Project::new(scratch);
    app.person("echo '/.github/ @platform' >CODEOWNERS; git add -A; git commit -qm Owners");
    app.write("a", CI, "on: push\n");
    app.write("a", "AGENTS.md", "Be brief.\n");
    app
}

/// By an agent whose own prompt would reach nobody.
fn unattended(app: Project, command: &str) -> Value {
    let mut payload = app.payload("a", "Bash", json!({"command": command}));
    payload["permission_mode"] = "bypassPermissions".into();
    payload
}

fn attempt(app: Project, command: &str) -> Output {
    app.scratch.hook("claude", "PreToolUse", &unattended(app, command))
}

fn retry(app: Project, command: &str) {
    app.during(&unattended(app, command), || app.in_shell("a", command).success());
}

fn only_request(app: Project) -> Value {
    let [request] = serde_json::from_value(app.toprope("pending --json").json()).unwrap();
    request
}

fn answer(app: Project, verb: &str) {
    app.toprope(&format!("{verb} {}", only_request(app)["id"].as_str().unwrap())).success();
}

#[test]
fn one_request_names_files_and_owners_and_lands_on_its_commit() {
    let scratch = Scratch::new();
    let app = with_findings(&scratch);
    app.shell("a", "echo text >other; git add other; git commit -qm Other");
    assert!(!app.trailers().contains("Finding"));
    assert_eq!(attempt(app, COMMIT).code, Some(2));
    let reason = only_request(app)["reason"].to_string();
    assert!(
        reason.contains("ci.yml (ci-definition, owner @platform") && reason.contains("AGENTS.md")
    );
    answer(app, "approve");
    app.person("echo mine >>other; git commit -qm Mine other");
    assert_eq!(app.trailers(), "");
    retry(app, COMMIT);
    let trailers = app.trailers();
    assert!(
        trailers.contains(&format!("Toprope-Finding: review ci-definition {CI}")),
        "{trailers}"
    );
    assert!(trailers.contains(&format!("Toprope-Decision: approved review {CI} by Dev <")));
    app.shell("a", "git commit -q --amend -m Reworded");
    assert_eq!(
        (app.trailers(), app.parts("HEAD")[0]["decisions"].as_array().unwrap().len()),
        (trailers, 2)
    );
    app.shell("a", "git commit -q --allow-empty -m Next");
    assert!(app.trailers().ends_with("Session: a"));
}

#[test]
fn a_declined_file_waits_until_it_changes() {
    let scratch = Scratch::new();
    let app = with_findings(&scratch);
    assert_eq!(attempt(app, COMMIT).code, Some(2));
    answer(app, "decline");
    assert!(attempt(app, "git add .github; git commit -m Again").stderr.contains("declined"));
    let unread = app.in_shell("a", COMMIT);
    assert!(unread.code != Some(0) && unread.stderr.contains("declined"), "{unread}");
    app.write("a", CI, "on: pull_request\n");
    assert!(
        attempt(app, &format!("git add {CI}; git commit -m Again {CI}"))
            .stderr
            .contains("A person must decide")
    );
    app.person(COMMIT);
}

#[test]
fn a_file_written_in_the_committing_call_is_reviewed() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    let command = format!("echo 'Be brief.' >AGENTS.md && {COMMIT}");
    assert_eq!(attempt(app, &command).code, Some(2));
    answer(app, "approve");
    retry(app, &command);
    assert!(app.trailers().contains("Toprope-Decision: approved review AGENTS.md"));
}

#[test]
fn observed_findings_are_recorded_and_a_push_does_not_wait_for_the_next_commit() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch).with_remote();
    app.person("git commit -q --allow-empty -m Ahead");
    let push = "git push -q origin main";
    assert_eq!(attempt(app, push).code, Some(2));
    answer(app, "approve");
    retry(app, push);
    app.during(&app.payload("a", "Bash", json!({"command": "npm install left-pad"})), || ());
    app.shell("a", "git commit -q --allow-empty -m Next");
    assert!(
        app.trailers().ends_with("Session: a\nToprope-Finding: observe install-packages"),
        "{}",
        app.trailers()
    );

    let both = format!("git commit -q --allow-empty -m Both && {push}");
    assert_eq!(attempt(app, &both).code, Some(2));
    answer(app, "approve");
    retry(app, &both);
    assert!(app.trailers().contains("Toprope-Decision: approved"), "{}", app.trailers());
}

#[test]
fn the_agents_own_prompt_names_the_files() {
    let scratch = Scratch::new();
    let app = with_findings(&scratch);
    let payload = app.payload("a", "Bash", json!({"command": COMMIT}));
    let asked = scratch.hook("claude", "PreToolUse", &payload).success();
    assert!(asked.contains(r#""ask""#) && asked.contains("owner @platform"), "{asked}");
    assert_eq!(
        app.toprope("check --json -- git add -A && git commit -m x").json()["verdict"],
        "ask"
    );
    app.in_shell("a", COMMIT).success();
    assert!(app.trailers().contains("AGENTS.md by Dev <dev@example.com> (at the agent's prompt)"));
}

#[test]
fn a_governed_commit_is_reviewed_and_carries_the_record() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    let token = app.toprope("git branch fix --json").json()["token"].take();
    let commit =
        format!("git commit --all -m Work --model m-1 --token {}", token.as_str().unwrap());
    app.write("a", "AGENTS.md", "Be brief.\n");
    assert_ne!(app.toprope(&commit).code, Some(0));
    answer(app, "approve");
    app.toprope(&commit).success();
    let trailers = app.trailers();
    for expected in ["Model: m-1", "Session: a", "Decision: approved review AGENTS.md by Dev"] {
        assert!(trailers.contains(expected), "{trailers}");
    }
    assert_eq!(app.owners("AGENTS.md"), "a");
}
