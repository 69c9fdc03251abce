//! Saving and undoing through the two programs.

use std::time::Duration;

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch, Step, run};

use crate::programs::{HOOK, Programs, TOPROPE};

const PERSONS_WORK: &str = r"
    echo unsaved >>README.md && mkdir drafts && printf 'the only copy\r\n\0\377' >drafts/plan
    echo staged >staged && git add staged && echo '*.local' >.git/info/exclude && echo mine >x.local";

/// Every file's mode and digest, and what git thinks of it.
const STATE: &str = "find . -name .git -prune -o -printf '%m %p\n' -type f -exec cksum {} + | sort
    git status -s";

fn world() -> Scratch {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.sh("app", PERSONS_WORK);
    scratch
}

fn script_call(scratch: &Scratch, session: &str) -> Value {
    scratch.claude_payload("app", session, "Bash", json!({"command": "./tidy.sh"}))
}

fn write_call(scratch: &Scratch, session: &str, path: &str) -> Value {
    let input = json!({"file_path": scratch.path("app").join(path), "content": "agent\n"});
    scratch.claude_payload("app", session, "Write", input)
}

#[track_caller]
fn play(scratch: &Scratch, call: &Value, script: &str) {
    assert_eq!(scratch.hook("claude", "PreToolUse", call).success(), "");
    scratch.sh("app", script);
    assert_eq!(scratch.hook("claude", "PostToolUse", call).success(), "");
}

fn ids(scratch: &Scratch) -> Vec<String> {
    let log = scratch.toprope("app", &["log", "--json"]).json();
    log.as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap().into()).collect()
}

/// Without ids and times.
fn shown(scratch: &Scratch, output: Output) -> String {
    let text =
        ids(scratch).iter().fold(scratch.normalize(output), |text, id| text.replace(id, "ID"));
    let is_time = |word: &&str| {
        word.starts_with("20") && word.len() == 10 || word.len() == 5 && word.as_bytes()[2] == b':'
    };
    let line =
        |line: &str| line.split(' ').filter(|word| !is_time(word)).collect::<Vec<_>>().join(" ");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn claude_codes_unreadable_script_is_undone() {
    let scratch = world();
    scratch.write("tidy.sh", "git reset -q --hard; git clean -qfdx; echo tidied\n");
    scratch.toprope("app", &["install", "--agent", "claude"]).success();
    let before = scratch.sh("app", STATE);
    let seen = scratch.agent("claude", "app").run(&[Step::Shell("sh ../tidy.sh")]);
    assert!(seen.result(0).contains("tidied"), "{seen}");
    assert_eq!(scratch.sh("app", "ls; cat README.md"), "README.md\nfirst line\n");
    scratch.toprope("app", &["undo", "--yes"]).success();
    assert_eq!(scratch.sh("app", STATE), before);
}

#[test]
fn claude_code_undoes_its_own_call() {
    let scratch = world();
    scratch.write("tidy.sh", "rm -r drafts\n");
    scratch.toprope("app", &["install", "--agent", "claude"]).success();
    let before = scratch.sh("app", STATE);
    let undo = format!("{TOPROPE} undo --yes");
    let steps = [Step::Shell("sh ../tidy.sh"), Step::Shell(&undo)];
    let seen = scratch.agent("claude", "app").run(&steps);
    assert!(seen.result(1).contains("Done."), "{seen}");
    assert_eq!(scratch.sh("app", STATE), before);
    assert!(scratch.toprope("app", &["undo", "--yes"]).stderr.contains("no call has changed"));
}

#[test]
fn log_filters_by_session_verdict_and_worktree() {
    let scratch = world();
    scratch.repository("other");
    for (cwd, session, command) in
        [("app", "one", "ls"), ("app", "two", "git reset --hard"), ("other", "one", "pwd")]
    {
        let call = scratch.claude_payload(cwd, session, "Bash", json!({"command": command}));
        _ = scratch.hook("claude", "PreToolUse", &call);
    }
    let commands = |args: &[&str]| {
        let log = scratch.toprope("app", &[&["log", "--json"], args].concat()).json();
        log.as_array().unwrap().iter().map(|item| item["summary"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(commands(&[]), ["git reset --hard", "ls"]);
    assert_eq!(commands(&["--verdict", "deny"]), ["git reset --hard"]);
    assert_eq!(commands(&["--all", "--session", "on"]), ["pwd", "ls"]);
    assert_eq!(commands(&["--all", "-n", "1"]), ["pwd"]);
}

#[test]
fn log_diff_and_undo_tell_what_changed() {
    let scratch = world();
    scratch.write("app/.env", "A=1\n");
    play(&scratch, &write_call(&scratch, "s", "new"), r"printf '\tone\033[2J\n' >new");
    play(&scratch, &script_call(&scratch, "s"), "git reset -q --hard; rm -r drafts .env");
    let toprope = |args: &[&str]| shown(&scratch, scratch.toprope("app", args));
    insta::assert_snapshot!(toprope(&["log"]));
    insta::assert_snapshot!(toprope(&["diff", "--session", "s"]));
    insta::assert_snapshot!(toprope(&["undo"]));
    assert!(!scratch.path("app/drafts").exists());
    assert!(toprope(&["undo", "--yes"]).contains("Done. To take this back: toprope undo ID"));
    insta::assert_snapshot!(toprope(&["log", "drafts/plan"]));
}

#[test]
fn a_diff_is_a_patch_that_git_applies() {
    let scratch = world();
    scratch.sh("app", "seq 40 >numbers; printf 'a\\r\\nb' >crlf; git add -A; git commit -qm All");
    let script = "sed -i '1d;9s/.*/x/;15d;30a y' numbers; printf 'a\\r\\nc\\r\\n' >crlf; chmod +x staged; echo new >new";
    play(&scratch, &script_call(&scratch, "s"), script);
    let after = scratch.sh("app", STATE);
    scratch.write("patch", scratch.toprope("app", &["diff"]).success());
    scratch.toprope("app", &["undo", "--yes"]).success();
    scratch.sh("app", "git apply ../patch");
    assert_eq!(scratch.sh("app", STATE), after);
}

#[test]
fn a_conflict_says_how_to_go_on() {
    let scratch = world();
    play(&scratch, &script_call(&scratch, "s"), "echo agent >README.md; rm -r drafts");
    scratch.write("app/README.md", "person\n");
    insta::assert_snapshot!(shown(&scratch, scratch.toprope("app", &["undo", "--yes"])));
    assert!(!scratch.path("app/drafts").exists());
    let id = &ids(&scratch)[0];
    scratch.toprope("app", &["undo", id, "--except", "README.md", "--yes"]).success();
    assert!(scratch.path("app/drafts/plan").exists());
    scratch.toprope("app", &["restore", "README.md", "--at", id, "--yes"]).success();
    assert_eq!(scratch.read("app/README.md"), "first line\nunsaved\n");
}

#[test]
fn an_agent_undoes_only_its_own_calls_and_a_person_is_asked_whose() {
    let scratch = world();
    for session in ["mine", "theirs"] {
        play(&scratch, &write_call(&scratch, session, session), &format!("touch {session}"));
    }
    insta::assert_snapshot!(shown(&scratch, scratch.toprope("app", &["undo", "--yes"])));
    let as_agent = |args: &[&str]| {
        let mut command = scratch.command(TOPROPE, "app");
        run(command.args(args).env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ID", "mine"), "")
    };
    let refused = as_agent(&["undo", "--session", "theirs", "--yes"]);
    assert!(refused.stderr.contains("only its own calls"), "{refused}");
    as_agent(&["undo", "--yes"]).success();
    assert!(!scratch.path("app/mine").exists() && scratch.path("app/theirs").exists());
}

#[test]
fn a_session_deletes_its_own_work_unasked() {
    let scratch = world();
    play(&scratch, &write_call(&scratch, "s", "own"), "echo own >own");
    play(&scratch, &write_call(&scratch, "s", "README.md"), "echo agent >>README.md");
    let is_asked = |session, command| {
        let call = scratch.claude_payload("app", session, "Bash", json!({"command": command}));
        scratch.hook("claude", "PreToolUse", &call).stdout.contains("\"ask\"")
    };
    assert!(!is_asked("s", "rm own"));
    assert!(is_asked("other", "rm own") && is_asked("s", "git checkout -- README.md"));

    // The other session's question was declined, and casts no doubt on later work.
    play(&scratch, &write_call(&scratch, "s", "own"), "echo again >own");
    play(&scratch, &write_call(&scratch, "other", "theirs"), "touch theirs");
    play(&scratch, &script_call(&scratch, "s"), "echo new >appeared");
    assert!(!is_asked("s", "rm own appeared"));
}

#[test]
fn undo_works_from_a_worktree_that_was_deleted() {
    let scratch = world();
    let (before, call) = (scratch.sh("app", STATE), script_call(&scratch, "s"));
    scratch.write("call.json", call.to_string());
    scratch.hook("claude", "PreToolUse", &call).success();
    let script =
        format!("rm -rf ../app; {HOOK} claude PostToolUse <~/call.json; {TOPROPE} undo --yes");
    scratch.sh("app", &script);
    assert_eq!(scratch.sh("app", STATE), before);
}

#[test]
fn a_snapshot_is_saved_by_hand() {
    let scratch = world();
    assert_eq!(
        scratch.toprope("app", &["snapshot", "--dry-run"]).success(),
        "Would save 4 files.\n"
    );
    assert!(!scratch.path(".local/state/toprope").exists());
    let before = scratch.sh("app", STATE);
    let snapshot = scratch.toprope("app", &["snapshot", "--json"]).json();
    scratch.sh("app", "rm -r drafts; echo later >README.md");
    scratch
        .toprope("app", &["restore", ".", "--at", snapshot["id"].as_str().unwrap(), "-y"])
        .success();
    assert_eq!(scratch.sh("app", STATE), before);
}

#[test]
fn fifty_hooks_at_once_lose_nothing() {
    let scratch = &world();
    scratch.sh("app", "for n in $(seq 50); do echo $n >file$n; done");
    let before = scratch.sh("app", STATE);
    std::thread::scope(|scope| {
        for number in 1..=50 {
            let (session, path) = (format!("session-{number}"), format!("file{number}"));
            let call = match number % 2 {
                0 => script_call(scratch, &session),
                _ => write_call(scratch, &session, &path),
            };
            scope.spawn(move || {
                play(scratch, &call, &format!("echo agent >../{path}; mv ../{path} ."))
            });
        }
    });
    let calls = ids(scratch);
    assert_eq!(calls.len(), 50);
    for id in calls {
        scratch.toprope("app", &["undo", &id, "--yes"]).success();
    }
    assert_eq!(scratch.sh("app", STATE), before);
}

#[test]
fn a_kill_at_any_moment_wedges_nothing() {
    let scratch = world();
    let mut random = fastrand::Rng::with_seed(3);
    let mut kill = |program: &str, args: &[&str], input: &Value| {
        scratch.write("input", input.to_string());
        let input = std::fs::File::open(scratch.path("input")).unwrap();
        let mut command = scratch.command(program, "app");
        let quiet = command.args(args).stdin(input).stdout(std::process::Stdio::null());
        let mut child = quiet.spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..30_000)));
        child.kill().unwrap();
        child.wait().unwrap();
    };
    for round in 0..20 {
        scratch.sh("app", &format!("for n in $(seq 30); do echo {round} $n >drafts/$n; done"));
        let before = scratch.sh("app", STATE);
        kill(HOOK, &["claude", "PreToolUse"], &script_call(&scratch, "s"));
        let call = script_call(&scratch, "s");
        scratch.hook("claude", "PreToolUse", &call).success();
        let id = &ids(&scratch)[0];
        scratch.sh("app", "rm -r drafts; echo agent >README.md");
        kill(HOOK, &["claude", "PostToolUse"], &call);
        kill(TOPROPE, &["undo", id, "--yes"], &Value::Null);
        scratch.toprope("app", &["undo", id, "--yes"]).success();
        assert_eq!(scratch.sh("app", STATE), before, "round {round}");
    }
}

#[test]
fn a_full_disk_stops_a_call_that_could_not_be_undone_and_later_calls_work() {
    let scratch = world();
    let before = scratch.sh("app", STATE);
    for name in ["first", "second"] {
        scratch.write(name, script_call(&scratch, "s").to_string());
    }
    // The small disk is also another file system, so git's objects are copied and not linked.
    let script = format!(
        "mkdir -p ~/.local/state; mount -t tmpfs -o size=1m none ~/.local/state
         {TOPROPE} snapshot >/dev/null; echo later >drafts/later
         cat /dev/zero >~/.local/state/filler 2>/dev/null || true
         {HOOK} claude PreToolUse <~/first
         rm ~/.local/state/filler
         {HOOK} claude PreToolUse <~/second; rm -rf .git *; {HOOK} claude PostToolUse <~/second
         {TOPROPE} undo --yes >/dev/null; grep -qx later drafts/later; rm drafts/later"
    );
    let mut unshare = scratch.command("unshare", "app");
    let output =
        run(unshare.args(["--user", "--map-root-user", "--mount", "sh", "-ec", &script]), "");
    assert_eq!(output.json()["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(output.success().contains("No space left"));
    assert_eq!(scratch.sh("app", STATE), before);
}
