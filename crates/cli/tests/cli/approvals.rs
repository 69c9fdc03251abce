//! Requests: a call that waits for a person, where the agent's own prompt would reach nobody.

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch};

use crate::programs::Programs;

const DIRTY: &str = "work/dirty";

fn payload(scratch: &Scratch, cwd: &str, session: &str, command: &str) -> Value {
    scratch.claude_payload(cwd, session, "Bash", json!({"command": command}))
}

/// Codex has no prompt that a hook can raise.
fn attempt(scratch: &Scratch, command: &str) -> Output {
    scratch.hook("codex", "PreToolUse", &payload(scratch, DIRTY, "s", command))
}

fn runs(scratch: &Scratch, command: &str) -> bool {
    attempt(scratch, command).code == Some(0)
}

fn pending(scratch: &Scratch) -> Vec<String> {
    let list = scratch.toprope(".", &["pending", "--json"]).json();
    list.as_array()
        .unwrap()
        .iter()
        .map(|request| request["id"].as_str().unwrap().to_owned())
        .collect()
}

/// Has `command` refused, and returns its request's id.
fn request(scratch: &Scratch, command: &str) -> String {
    let refusal = attempt(scratch, command);
    let id = pending(scratch).pop().unwrap();
    assert!(refusal.code == Some(2) && refusal.stderr.contains(&id), "{refusal}");
    id
}

#[test]
fn an_approval_lets_the_call_run_once() {
    let scratch = Scratch::with_fixture();
    let id = request(&scratch, "rm -r drafts");
    assert_eq!(request(&scratch, "rm -r drafts"), id);
    scratch.toprope(DIRTY, &["approve", &id, "--dry-run"]).success();
    assert!(!runs(&scratch, "rm -r drafts"));
    scratch.toprope(DIRTY, &["approve", &id]).success();
    assert!(pending(&scratch).is_empty());
    assert_eq!(scratch.toprope(DIRTY, &["decline", &id]).code, Some(2));
    assert!(runs(&scratch, "rm -r drafts"));
    assert_ne!(request(&scratch, "rm -r drafts"), id);
    assert_eq!(scratch.toprope(DIRTY, &["approve", &id]).code, Some(2));
    assert!(scratch.toprope(DIRTY, &["log"]).success().contains("Dev <dev@example.com>"));
}

#[test]
fn a_decline_reaches_the_agent_with_its_reason() {
    let scratch = Scratch::with_fixture();
    let id = request(&scratch, "npm publish");
    scratch.toprope(".", &["decline", &id, "--reason", "not on a Friday"]).success();
    let refusal = attempt(&scratch, "npm publish");
    assert!(refusal.code == Some(2) && refusal.stderr.contains("not on a Friday"), "{refusal}");
    assert!(pending(&scratch).is_empty());
}

#[test]
fn an_approval_covers_nothing_but_what_was_shown() {
    let scratch = Scratch::with_fixture();
    let approve =
        |command| scratch.toprope(".", &["approve", &request(&scratch, command)]).success();
    approve("npm publish");
    assert!(!runs(&scratch, "npm publish --tag next"));
    for (cwd, session) in [("work/dirty/src", "s"), (DIRTY, "other")] {
        assert_eq!(
            scratch
                .hook("codex", "PreToolUse", &payload(&scratch, cwd, session, "npm publish"))
                .code,
            Some(2)
        );
    }
    assert!(runs(&scratch, "npm publish"));

    for change in ["echo more > drafts/other.md", "echo THE ONLY COPY > drafts/plan.md"] {
        approve("rm -r drafts");
        scratch.sh(DIRTY, change);
        assert!(!runs(&scratch, "rm -r drafts"), "{change}");
    }
    approve("git branch -D spike");
    scratch.sh("work/dirty/.worktrees/spike", "git commit -qam More");
    assert!(!runs(&scratch, "git branch -D spike"));
}

#[test]
fn an_approval_expires() {
    let scratch = Scratch::with_fixture();
    let id = request(&scratch, "npm publish");
    scratch.toprope(".", &["approve", &id]).success();
    let file = format!(".local/state/toprope/requests/{id}.json");
    let mut stored: Value = serde_json::from_str(&scratch.read(&file)).unwrap();
    stored["expires"] = stored["time"].clone();
    scratch.write(file, stored.to_string());
    assert!(!runs(&scratch, "npm publish"));
}

#[test]
fn an_approval_for_the_session_stops_that_one_question() {
    let scratch = Scratch::with_fixture();
    scratch
        .toprope(".", &["approve", "--for-session", &request(&scratch, "gh pr merge 1")])
        .success();
    assert_eq!(
        ["gh pr merge 1", "gh pr merge 1", "gh pr merge 2"].map(|command| runs(&scratch, command)),
        [true, true, false]
    );
    assert_eq!(
        scratch
            .hook("codex", "PreToolUse", &payload(&scratch, DIRTY, "other", "gh pr merge 1"))
            .code,
        Some(2)
    );
}

#[test]
fn racing_calls_share_no_approval_unless_they_are_one_call() {
    let scratch = Scratch::with_fixture();
    let successes = |payloads: Vec<Value>| {
        scratch.toprope(".", &["approve", &request(&scratch, "npm publish")]).success();
        std::thread::scope(|scope| {
            let hooks: Vec<_> = payloads
                .iter()
                .map(|payload| scope.spawn(|| scratch.hook("codex", "PreToolUse", payload)))
                .collect();
            hooks
                .into_iter()
                .filter_map(|hook| hook.join().ok())
                .filter(|output| output.code == Some(0))
                .count()
        })
    };
    assert_eq!(
        successes((0..8).map(|_| payload(&scratch, DIRTY, "s", "npm publish")).collect()),
        1
    );
    assert_eq!(successes(vec![payload(&scratch, DIRTY, "s", "npm publish"); 8]), 8);
}

#[test]
fn a_retry_without_a_call_id_is_not_taken_for_a_twin() {
    let scratch = Scratch::with_fixture();
    let payload = json!({"session_id": "s", "cwd": scratch.path(DIRTY), "tool_name": "run_shell_command", "tool_input": {"command": "npm publish"}});
    let code = || scratch.hook("gemini", "BeforeTool", &payload).code;
    assert_eq!(code(), Some(2));
    scratch.toprope(".", &["approve", &pending(&scratch)[0]]).success();
    assert_eq!([code(), code()], [Some(0), Some(2)]);
}

#[test]
fn a_waiting_hook_gets_the_answer_or_denies_in_time() {
    let scratch = Scratch::with_fixture();
    scratch.write(".config/toprope/policy.toml", "[approvals]\nwait = 1\n");
    let refusal = attempt(&scratch, "npm publish");
    assert!(
        refusal.code == Some(2) && refusal.stderr.contains("Nobody answered in time"),
        "{refusal}"
    );
    scratch.toprope(".", &["decline", &pending(&scratch)[0]]).success();

    scratch.write(".config/toprope/policy.toml", "[approvals]\nwait = 120\n");
    let next_request = || {
        std::iter::repeat_with(|| pending(&scratch).pop()).take(20_000).flatten().next().unwrap()
    };
    std::thread::scope(|scope| {
        let hook = scope.spawn(|| runs(&scratch, "rm -r drafts"));
        // An answer to what is no longer at stake leads to a new request, not to a run.
        let stale = next_request();
        scratch.write("work/dirty/drafts/plan.md", "newer");
        scratch.toprope(".", &["approve", &stale]).success();
        let fresh = next_request();
        assert!(fresh != stale && !hook.is_finished());
        scratch.toprope(".", &["approve", &fresh]).success();
        assert!(hook.join().unwrap());
    });
}

#[test]
fn pending_shows_all_of_the_call_and_hides_nothing() {
    let scratch = Scratch::with_fixture();
    let id = request(&scratch, "echo '\u{1b}[2J\r\u{202e}'\nrm -r drafts");
    let shown = scratch.normalize(scratch.toprope(".", &["pending"]).success()).replace(&id, "ID");
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME")]}, {
        insta::assert_snapshot!(shown, @r"
        ID  TIME  codex session s
          Bash     | echo '\u{1b}[2J\r\u{202e}'
                   | rm -r drafts
          in       ~/work/dirty
          rule     destroy-work
          why      The call would delete ~/work/dirty/drafts (rule: destroy-work). This exists nowhere else: ~/work/dirty/drafts/plan.md (untracked). Leave it, or move it aside so that nothing is lost: `mv NAME NAME.old`.
          loses    ~/work/dirty/drafts/plan.md (untracked)

        Answer with `toprope approve ID` or `toprope decline ID`.
        ");
    });
}
