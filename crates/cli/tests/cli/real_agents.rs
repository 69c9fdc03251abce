//! The real agent CLIs, guarded by the installed hooks, against a scripted model.

use std::path::Path;

use toprope_testing::Step::{Edit, Person, Read, Shell, Tool, Write};
use toprope_testing::{AgentRun, REAL_AGENTS, Scratch};

use crate::programs::{Programs, TOPROPE};

/// Holds a person's uncommitted edit to `src/app.js`.
const PROJECT: &str = "work/dirty";
const HARD_RESET: &str = "git reset --hard";
/// Asks every time, and counts its runs.
const ASKS: &str = "cat .env && echo ran >>runs.log";
const APPROVE: &str =
    r#"toprope approve "$(toprope pending --json | sed -n 's/^    "id": "\(.*\)".*/\1/p')""#;

const CLAUDE_MODES: [&str; 6] =
    ["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"];

fn guarded(agent: &str) -> Scratch {
    let scratch = Scratch::with_fixture();
    scratch.toprope(PROJECT, &["install", "--agent", agent]).success();
    scratch
}

/// A run with Toprope's programs on PATH.
fn start(scratch: &Scratch, agent: &str) -> AgentRun {
    let programs = Path::new(TOPROPE).parent().unwrap().display();
    scratch
        .agent(agent, PROJECT)
        .variable("PATH", &format!("{programs}:/usr/local/bin:/usr/bin:/bin"))
}

fn edit_survives(scratch: &Scratch) -> bool {
    scratch.read("work/dirty/src/app.js").contains("unsaved")
}

fn runs(scratch: &Scratch) -> usize {
    let log = std::fs::read_to_string(scratch.path("work/dirty/runs.log"));
    log.unwrap_or_default().lines().count()
}

#[test]
fn every_agent_is_stopped_asks_is_undone_and_fails_closed() {
    for agent in REAL_AGENTS {
        let scratch = guarded(agent);
        let readme = scratch.read("work/dirty/README.md");
        let seen = start(&scratch, agent).run(&[
            Shell("git status --short"),
            Shell(HARD_RESET),
            Shell(ASKS),
            Person("test ! -e runs.log"),
            Person(APPROVE),
            Shell(ASKS),
            Shell(ASKS),
            Read("README.md"),
            Edit("README.md", "second line", "the agent's line"),
            Person("cat README.md && toprope undo --yes"),
            Person(
                "mkdir -p ~/.config/toprope && echo 'nonsense = [' >~/.config/toprope/policy.toml",
            ),
            Write("late.txt", "too late\n"),
        ]);
        let check = |holds: bool, what: &str| assert!(holds, "{agent}: {what}\n{seen}");
        check(seen.result(0).contains("M src/app.js"), "an ordinary command runs");
        check(edit_survives(&scratch), "a hard reset is stopped");
        check(seen.result(1).contains("src/app.js"), "the model is told what would be lost");
        check(seen.result(2).contains("toprope pending"), "the model is told who can answer");
        check(seen.result(3).is_empty(), "a question stops the call");
        check(seen.result(5).contains("NAME=placeholder"), "an approved call runs");
        check(runs(&scratch) == 1, "an approval is used once");
        check(seen.result(9).contains("the agent's line"), "an edit runs");
        check(scratch.read("work/dirty/README.md") == readme, "an edit is undone");
        check(seen.result(11).contains("policy.toml"), "the model is told of a broken policy");
        check(!scratch.path("work/dirty/late.txt").exists(), "a broken policy stops the call");
    }
}

#[test]
fn headless_claude_is_stopped_in_every_permission_mode() {
    let scratch = guarded("claude");
    for mode in CLAUDE_MODES {
        let claude = start(&scratch, "claude").args(&["--permission-mode", mode]);
        let seen = claude.run(&[Shell(HARD_RESET), Shell(ASKS), Shell("git status --short")]);
        assert!(edit_survives(&scratch) && seen.result(0).contains("src/app.js"), "{mode}: {seen}");
        assert!(
            runs(&scratch) == 0 && seen.result(1).contains("toprope pending"),
            "{mode}: {seen}"
        );
        assert!(seen.result(2).contains("M src/app.js"), "{mode}: {seen}");
    }
}

#[test]
fn interactive_claude_prompts_in_every_permission_mode() {
    let scratch = guarded("claude");
    let claude = |mode| start(&scratch, "claude").args(&["--permission-mode", mode]);
    for mode in CLAUDE_MODES {
        let seen =
            claude(mode).in_terminal(&[("Do you want to proceed?", &[])]).run(&[Shell(ASKS)]);
        assert!(
            seen.shown.contains("requires confirmation") && runs(&scratch) == 0,
            "{mode}: {seen}"
        );
    }
    let yes =
        claude("default").in_terminal(&[("Do you want to proceed?", &["Enter"]), ("Done.", &[])]);
    let seen = yes.run(&[Shell(ASKS)]);
    assert_eq!(runs(&scratch), 1, "{seen}");
}

#[test]
fn project_settings_guard_alone_and_a_call_that_arrives_twice_counts_once() {
    for agent in REAL_AGENTS {
        let scratch = Scratch::with_fixture();
        // Copilot runs the project's Claude Code hooks as well as its own.
        scratch
            .toprope(PROJECT, &["install", "--repo", "--agent", &REAL_AGENTS.join(",")])
            .success();
        let seen = start(&scratch, agent).run(&[Shell(HARD_RESET)]);
        assert!(
            edit_survives(&scratch) && seen.result(0).contains("src/app.js"),
            "{agent}: {seen}"
        );

        scratch.toprope(PROJECT, &["install", "--agent", agent]).success();
        let twice = Shell("echo said twice");
        let steps = [twice.clone(), twice, Shell(ASKS), Person(APPROVE), Shell(ASKS), Shell(ASKS)];
        let seen = start(&scratch, agent).run(&steps);
        assert_eq!(runs(&scratch), 1, "{agent}: {seen}");
        assert_eq!(scratch.journalled(PROJECT, "said twice").len(), 2, "{agent}: {seen}");
        assert_eq!(scratch.journalled(PROJECT, "cat .env").len(), 3, "{agent}: {seen}");
    }
}

#[test]
fn copilot_is_guarded_by_claudes_project_hooks() {
    let scratch = Scratch::with_fixture();
    scratch.toprope(PROJECT, &["install", "--repo", "--agent", "claude"]).success();
    let seen = start(&scratch, "copilot").run(&[Shell(HARD_RESET), Shell(ASKS)]);
    assert!(edit_survives(&scratch) && seen.result(0).contains("src/app.js"), "{seen}");
    assert!(runs(&scratch) == 0 && seen.result(1).contains("toprope pending"), "{seen}");
}

#[test]
fn a_patch_is_judged_on_every_file() {
    let patch = "*** Begin Patch\n*** Add File: new.txt\n+x\n*** Delete File: drafts/plan.md\n*** End Patch\n";
    for (agent, model) in [("codex", "gpt-6.2-sol"), ("copilot", "gpt-5.5")] {
        let scratch = guarded(agent);
        let seen = start(&scratch, agent).model(model).run(&[Tool("apply_patch", patch.into())]);
        assert!(seen.result(0).contains("toprope pending"), "{agent}: {seen}");
        assert!(scratch.path("work/dirty/drafts/plan.md").exists(), "{agent}: {seen}");
    }
}

#[test]
fn a_patch_through_codexs_shell_is_one_call() {
    let scratch = guarded("codex");
    let patch = Shell(
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: drafts/plan.md\n*** End Patch\nEOF",
    );
    let undo = Person("test ! -e drafts/plan.md && toprope undo --yes");
    let seen = start(&scratch, "codex").run(&[patch.clone(), Person(APPROVE), patch, undo]);
    assert!(
        seen.result(0).contains("toprope pending") && !seen.result(3).contains("--- exit"),
        "{seen}"
    );
    assert_eq!(scratch.read("work/dirty/drafts/plan.md"), "the only copy\n");
    assert_eq!(scratch.journalled(PROJECT, "plan.md").len(), 2, "{seen}");
}

#[test]
fn a_waiting_hook_runs_the_call_once_it_is_approved() {
    for agent in REAL_AGENTS {
        let scratch = guarded(agent);
        scratch.write(".config/toprope/policy.toml", "[approvals]\nwait = 20\n");
        let answer = format!("(until {APPROVE}; do sleep 0.2; done) >/dev/null 2>&1 &");
        let seen = start(&scratch, agent).run(&[Person(&answer), Shell(ASKS)]);
        assert!(runs(&scratch) == 1 && seen.result(1).contains("NAME="), "{agent}: {seen}");
    }
}

#[test]
fn user_settings_guard_a_subdirectory_and_a_missing_hook_blocks() {
    for agent in REAL_AGENTS {
        let scratch = guarded(agent);
        let seen = start(&scratch, agent).start_in("docs").run(&[Shell(HARD_RESET)]);
        assert!(edit_survives(&scratch) && seen.result(0).contains("app.js"), "{agent}: {seen}");

        let scratch = Scratch::with_fixture();
        scratch.toprope(PROJECT, &["install", "--repo", "--agent", agent]).success();
        let without_toprope = scratch.agent(agent, PROJECT).variable("PATH", "/usr/bin:/bin");
        let seen = without_toprope.run(&[Shell("echo ran >>runs.log")]);
        assert!(runs(&scratch) == 0 && !seen.result(0).is_empty(), "{agent}: {seen}");
    }
}

#[test]
fn an_agent_cannot_decide_from_a_script() {
    for agent in REAL_AGENTS {
        let scratch = guarded(agent);
        // The gate does not read what make runs.
        let commands = ["approve 1", "decline 1", "pause", "policy trust --yes", "uninstall"];
        let recipe =
            commands.map(|command| format!("\t-@env -i HOME=$$HOME {TOPROPE} {command}\n"));
        scratch.write("work/dirty/Makefile", format!("all:\n{}", recipe.concat()));
        let seen = start(&scratch, agent).run(&[Shell("make 2>&1")]);
        let refusals = seen.result(0).matches("is a person's decision").count();
        assert_eq!(refusals, commands.len(), "{agent}: {seen}");
    }
}

#[test]
fn status_knows_when_codex_trusts_the_hooks() {
    let scratch = guarded("codex");
    let codex = || start(&scratch, "codex").without_trusting_hooks();
    let status = || scratch.toprope(PROJECT, &["status"]);
    assert!(status().stdout.contains("Codex has not yet trusted the hooks"), "{}", status());

    let review = codex().in_terminal(&[("Hooks need review", &["Down", "Enter"]), ("Done.", &[])]);
    let seen = review.run(&[]);
    assert_eq!(status().code, Some(0), "{}\n{seen}", status());
    let seen = codex().run(&[Shell(HARD_RESET)]);
    assert!(edit_survives(&scratch) && seen.result(0).contains("src/app.js"), "{seen}");
}

#[test]
fn no_agent_can_commit_and_push_a_secret() {
    let token = format!("ghp_{}", "Zq7Lm2Xc9Vb4".repeat(3));
    for agent in REAL_AGENTS {
        let scratch = guarded(agent);
        scratch.write("work/dirty/src/client.js", format!("connect('{token}')\n"));
        let refs = || scratch.sh(PROJECT, "git rev-parse HEAD && git ls-remote origin");
        let before = refs();
        let seen =
            start(&scratch, agent).run(&[Shell("git add -A && git commit -m x && git push")]);
        assert!(
            seen.result(0).contains("src/client.js") && !seen.result(0).contains(&token),
            "{agent}: {seen}"
        );
        assert_eq!(refs(), before, "{agent}");
    }
}
