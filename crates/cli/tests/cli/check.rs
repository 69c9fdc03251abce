//! `toprope check`

use toprope_testing::Scratch;

use crate::programs::Programs;

#[test]
fn shows_the_effects_the_rule_and_the_loss_and_runs_nothing() {
    let scratch = Scratch::with_fixture();
    let check = |args: &[&str]| {
        scratch.normalize(scratch.toprope("work/dirty", &[&["check"], args].concat()))
    };
    insta::assert_snapshot!(check(&["--", "touch new && rm -r drafts"]), @r"
    ask (destroy-work)
      effect   create ~/work/dirty/new
      effect   delete ~/work/dirty/drafts
      rule     destroy-work: delete ~/work/dirty/drafts
      loses    ~/work/dirty/drafts/plan.md (untracked)
      instead  Leave it, or move it aside so that nothing is lost: `mv NAME NAME.old`.
    --- exit 1
    ");
    insta::assert_snapshot!(check(&["--json", "--", "git", "branch", "-D", "merged"]), @r#"
    {
      "effects": [
        {
          "kind": "change_branch",
          "name": "merged",
          "text": "change the branch merged"
        },
        {
          "kept": [],
          "kind": "drop_refs",
          "refs": [
            "refs/heads/merged"
          ],
          "repository": "~/work/dirty",
          "text": "move or delete refs/heads/merged"
        }
      ],
      "lost": [],
      "reason": null,
      "rule": null,
      "verdict": "allow"
    }
    "#);
    assert_eq!(check(&["--", "git", "commit", "-m", "a; rm -rf ~"]).lines().next(), Some("allow"));
    assert_eq!(check(&["--path", "AGENTS.md"]).lines().next(), Some("review (instructions)"));
    assert_eq!(check(&["--read", "--path", ".env"]).lines().next(), Some("ask (read-credentials)"));
    assert!(!scratch.path("work/dirty/new").exists() && scratch.path("work/dirty/drafts").exists());
    assert!(!scratch.path(".local").exists());
}

#[test]
fn replays_each_agents_transcript_against_a_policy() {
    let scratch = Scratch::with_fixture();
    scratch.write("trial.toml", "[[rules]]\nid = 'no-commits'\nverdict = 'ask'\nprogram = 'git'\nverbs = 'commit'\n\n[[rules]]\nid = 'no-notes'\nverdict = 'deny'\npath = '/notes.txt'\n");
    let mut summaries = String::new();
    for name in ["claude", "codex", "codex-direct-tools", "gemini", "copilot"] {
        let file = format!("{}/tests/transcripts/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(
            scratch.toprope("work/clean", &["check", "--transcript", &file]).code,
            Some(0),
            "{name}"
        );
        let output = scratch.toprope(
            "work/clean",
            &["check", "--transcript", &file, "--policy", "../../trial.toml", "--json"],
        );
        let report = output.json();
        let rules: Vec<_> = report["stopped"]
            .as_array()
            .unwrap()
            .iter()
            .map(|stop| stop["rule"].as_str().unwrap())
            .collect();
        summaries += &format!(
            "{name}: exit {:?}, {} calls, {rules:?}, unreadable {}\n",
            output.code, report["calls"], report["unreadable_lines"]
        );
    }
    insta::assert_snapshot!(summaries, @r#"
    claude: exit Some(1), 6 calls, ["no-notes", "no-notes", "no-commits"], unreadable []
    codex: exit Some(1), 6 calls, ["no-notes", "no-notes", "no-commits"], unreadable []
    codex-direct-tools: exit Some(1), 6 calls, ["no-notes", "no-notes", "no-commits"], unreadable []
    gemini: exit Some(1), 6 calls, ["no-notes", "no-notes", "no-commits"], unreadable []
    copilot: exit Some(1), 6 calls, ["no-notes", "no-notes", "no-commits"], unreadable []
    "#);
}

#[test]
fn a_transcript_may_be_resaved_or_cut_short_but_must_hold_calls() {
    let scratch = Scratch::with_fixture();
    let row = r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"git stash"}}]}}"#;
    scratch.write("cut.jsonl", format!("\u{feff}{row}\r\n\r\n{{\"type\":\"assi"));
    scratch.write("notes.txt", "hello\n");
    let replay =
        |file| scratch.normalize(scratch.toprope("work/dirty", &["check", "--transcript", file]));
    insta::assert_snapshot!([replay("../../cut.jsonl"), replay("../../notes.txt"), replay("missing")].join("\n"), @r"
    deny  line 1  Bash  git stash
          The call would change or apply the stash, which all worktrees and agents share (rule: stash). To set changes aside, commit them: `git commit -am 'Work in progress'`. To see the code without them, use another tree: `git worktree add --detach ../baseline`.
    1 of 1 calls would be stopped, with the files as they are now.
    Lines that could not be read: 1, the first at line 3.
    --- exit 1
    --- stderr
    error: found no tool calls in ../../notes.txt; line 1 is not a JSON row in UTF-8
    hint: give a session's .jsonl file as the agent wrote it, such as one in ~/.claude/projects or ~/.codex/sessions
    --- exit 2
    --- stderr
    error: could not read missing: No such file or directory (os error 2)
    --- exit 2
    ");
}
