//! A commit by each real agent carries its record to a fresh clone.

use toprope_testing::{Scratch, Step};

use super::Project;
use super::sharing::await_notes;

/// Only Copilot's transcript names its model, and a scripted session can outrun the writing of it.
const AWAIT_TRANSCRIPT: &str = "for _ in $(seq 200); do
    grep -qs assistant.message ~/.copilot/session-state/*/events.jsonl && break; sleep 0.1; done";

fn reaches_a_fresh_clone(agent: &str) {
    let scratch = Scratch::new();
    let app = Project::new(&scratch).with_remote();
    app.toprope(&format!("install --agent {agent}")).success();
    let seen = scratch.agent(agent, "app").run(&[
        Step::Write("f.txt", "one\ntwo\n"),
        Step::Person("echo mine >>f.txt"),
        Step::Read("f.txt"),
        Step::Edit("f.txt", "two", "second"),
        Step::Person(if agent == "copilot" { AWAIT_TRANSCRIPT } else { "true" }),
        Step::Shell("echo last >>f.txt && git add -A && git commit -m Work"),
    ]);
    assert!(app.trailers().contains("Toprope-Session: "), "{seen}");
    app.person("git push -q origin main");
    await_notes(app);

    let fresh = Project::cloned(&scratch, "fresh");
    fresh.toprope("notes fetch").success();
    let [part] = &fresh.parts("HEAD")[..] else { panic!("{}", fresh.toprope("show")) };
    assert!(
        part["agent"] == agent && part["committed"] == true && part["model"].is_string(),
        "{part}"
    );
    let lines = fresh.blame("f.txt");
    let evidence: Vec<_> = lines.iter().map(|it| it["evidence"].as_str().unwrap_or("")).collect();
    assert_eq!(evidence, ["verified", "verified", "", "verified"], "{part}");
    let ledger = app.toprope("log --sessions --json").json();
    assert!(ledger[0]["tokens"]["output"].as_u64() > Some(0), "{ledger}");
}

#[test]
fn claude() {
    reaches_a_fresh_clone("claude");
}

#[test]
fn codex() {
    reaches_a_fresh_clone("codex");
}

#[test]
fn gemini() {
    reaches_a_fresh_clone("gemini");
}

#[test]
fn copilot() {
    reaches_a_fresh_clone("copilot");
}
