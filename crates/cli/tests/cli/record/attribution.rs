//! Whose lines are whose, and who is committing.

use serde_json::json;
use toprope_testing::Scratch;

use super::Project;
use crate::programs::Programs;

#[test]
fn a_persons_line_is_not_absorbed() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.edit("a", "README.md", "line\n", "line\nby the agent\n");
    app.person("echo by the person >>README.md");
    assert_eq!(app.owners("README.md"), ".a.");
    app.person("git commit -qam 'Add lines' -m 'Refs: 7'");
    assert_eq!(app.owners("README.md"), ".a.");
    assert_eq!(
        app.trailers(),
        "Refs: 7\nCo-authored-by: Claude <noreply@anthropic.com>\nToprope-Model: model-a\n\
         Toprope-Workspace: W-000001\nToprope-Session: a"
    );
    let part = &app.parts("HEAD")[0];
    assert_eq!(
        (&part["committed"], &part["files"][0]["verified"]),
        (&json!(false), &json!([[2, 2]]))
    );
    app.person("git fsck --strict; git notes --ref toprope show");
}

#[test]
fn a_persons_own_commit_gets_nothing() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.shell("a", "cat README.md");
    app.write("b", "other.txt", "not committed\n");
    app.person("echo fix >>README.md; git commit -qam Fix");
    assert_eq!((app.trailers(), app.sessions("HEAD")), (String::new(), String::new()));

    // The agent's line is committed, removed, and then typed again by the person.
    app.person("git add -A; git commit -qm Take; echo x >other.txt; git commit -qam Drop");
    app.person("echo not committed >other.txt; git commit -qam Again");
    assert_eq!((app.trailers(), app.owners("other.txt")), (String::new(), ".".into()));

    app.write("a", "code.c", "int agent() {\n  return 1;\n}\n");
    app.person("printf 'void mine() {\\n  go();\\n}\\n' >code.c; git add -A; git commit -qm Mine");
    assert_eq!((app.trailers(), app.owners("code.c")), (String::new(), "...".into()));
}

#[test]
fn shell_edits_count_and_each_commit_has_its_committer() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.shell("a", "echo stated >>README.md; seq -f n%g 2 >>README.md");
    app.shell(
        "b",
        "echo one >1; git add 1; git commit -qm 1; echo two >2; git add 2; git commit -qm 2",
    );
    assert_eq!([app.sessions("HEAD~"), app.sessions("HEAD"), app.owners("2")], ["b", "b", "b"]);
    app.commit("b", "Take the rest");
    let evidence: Vec<_> = app.blame("README.md").iter().map(|it| it["evidence"].clone()).collect();
    assert_eq!(json!(evidence), json!([null, "verified", "observed", "observed"]));
    let committed: Vec<_> = app.parts("HEAD").iter().map(|it| it["committed"].clone()).collect();
    assert_eq!((app.sessions("HEAD"), json!(committed)), ("ab".into(), json!([false, true])));
    app.shell("c", "git revert --no-edit HEAD");
    assert!(app.trailers().ends_with("Toprope-Session: c"));
    assert_eq!(app.sessions("HEAD"), "c");
}

#[test]
fn several_sessions_share_a_file_over_partial_commits() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.edit("a", "README.md", "first", "top\nfirst");
    app.person("echo mine >>README.md; git add -A");
    app.edit("b", "README.md", "mine\n", "mine\nbottom\n");
    app.person("git commit -qm Staged");
    assert_eq!(app.sessions("HEAD"), "a");
    app.person("git commit -qm Named README.md");
    assert_eq!([app.sessions("HEAD"), app.owners("README.md")], ["b", "a..b"]);
}

#[test]
fn an_observer_does_not_take_an_edit() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    let edit = app.edit_payload("a", "README.md", "line\n", "line\nnew\n");
    app.during(&edit, || {
        let observer = app.payload("b", "Bash", json!({"command": "make"}));
        app.during(&observer, || {
            app.replace("README.md", "line\n", "line\nnew\nsaved meanwhile\n")
        });
    });
    app.person("git commit -qam Edit");
    assert_eq!([app.sessions("HEAD"), app.owners("README.md")], ["a", ".a."]);
}

#[test]
fn formatting_keeps_the_owner() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.write("a", "code.js", "call(one, two)\nlast()\n");
    app.person("echo 'mine(three, four)' >>code.js");
    app.write("b", "code.js", "call(\n  one,\n  two,\n);\n  last();\nmine(three,\n  four);\n");
    app.person("git add -A; git commit -qm Format");
    assert_eq!(app.owners("code.js"), "aaaaa..");
    app.person("printf 'call(one,two);\\r\\n\\tlast();\\r\\nmine(three, four)\\r\\n' >code.js; git commit -qam Again");
    assert_eq!([app.owners("code.js"), app.trailers()], ["aa.", ""]);
}

#[test]
fn content_that_an_agent_only_brings_in_is_not_its_own() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.person(
        "git switch -qc side; echo theirs >>README.md; git commit -qam Side; git switch -q -",
    );
    app.shell("a", "git merge -q --squash side");
    app.person("git commit -qm Squashed; printf 'my\\nnotes\\n' >notes.txt");
    app.shell("a", "mv notes.txt moved.txt");
    app.write("b", "kept.txt", "by b\n");
    app.person("git add kept.txt; git stash -q; git stash pop -q; git add -A; git commit -qm More");
    assert_eq!(["README.md", "moved.txt", "kept.txt"].map(|it| app.owners(it)), ["..", "..", "b"]);
}

#[test]
fn renames_and_deletions() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.write("a", "one.txt", "alpha\nbeta\ngamma\n");
    app.person("mv one.txt two.txt; git add -A; git commit -qm Renamed");
    assert_eq!(app.owners("two.txt"), "aaa");
    app.edit("b", "two.txt", "gamma\n", "gamma\ndelta\n");
    app.person(
        "git mv two.txt 'thr ée.txt'; git commit -qam Renamed; git mv thr* 3; git commit -qm 3",
    );
    assert_eq!(app.owners("3"), "aaab");
    app.edit("c", "3", "beta\n", "");
    app.person("git commit -qam Removed");
    assert_eq!(
        (app.sessions("HEAD"), &app.parts("HEAD")[0]["files"][0]["removed"]),
        ("c".into(), &json!(1))
    );
}

#[test]
fn pruned_contents_give_unknown() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.edit("a", "README.md", "line\n", "line\nagent\n");
    app.person("echo person >>README.md; rm -r ~/.local/state/toprope/store");
    app.commit("a", "Both");
    assert_eq!([app.owners("README.md"), app.sessions("HEAD")], ["...", "a"]);
}

#[test]
fn an_ended_sessions_variable_is_not_believed() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    scratch.hook("claude", "SessionEnd", &app.payload("a", "", json!({}))).success();
    app.in_shell("a", "git commit -q --allow-empty -m Later").success();
    assert_eq!(app.trailers(), "");
}
