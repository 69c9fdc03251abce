//! The record through git's ways of rewriting history.

use toprope_testing::Scratch;

use super::Project;

/// A branch `work` with commits by `a`, a person and `b`, and a `main` that has moved on.
pub fn with_branch(app: Project) -> Project {
    app.person("seq -f 'line %g' 9 >f; git add f; git commit -qm Base; git switch -qc work");
    app.edit("a", "f", "line 5\n", "line 5\nfrom a\n");
    app.commit("a", "A");
    app.person("echo from a person >>f; git commit -qam Person");
    app.edit("b", "f", "line 7\n", "line 7\nfrom b\n");
    app.commit("b", "B");
    app.person(
        "git switch -q main; (echo top; cat f) >g; mv g f; git commit -qam Top; git switch -q work",
    );
    app
}

pub const OWNERS: &str = "......a..b...";

#[test]
fn amend_keeps_lines_and_trailers() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.write("a", "f", "by a\n");
    app.commit("a", "First");
    app.edit("b", "f", "by a", "by b\nby a");
    app.person(
        "echo mine >>f; git commit -qa --amend -m Reworded; git commit -q --amend --no-edit",
    );
    assert_eq!([app.owners("f"), app.sessions("HEAD")], ["ba.", "ab"]);
    assert!(app.trailers().ends_with("Session: a\nToprope-Session: b"), "{}", app.trailers());
}

#[test]
fn rebase_moves_lines_and_stamps_nothing() {
    let scratch = Scratch::new();
    let app = with_branch(Project::new(&scratch));
    app.shell("c", "git rebase -q main");
    assert_eq!(app.owners("f"), OWNERS);
    assert_eq!(
        ["HEAD~3", "HEAD~2", "HEAD~", "HEAD"].map(|it| app.sessions(it)),
        ["", "a", "", "b"]
    );
    assert!(!app.person("git log").contains("Session: c"));
}

#[test]
fn every_kind_of_squash_keeps_all_contributors() {
    let scratch = Scratch::new();
    let app = with_branch(Project::new(&scratch));
    let rebase = |verb| {
        format!(
            "GIT_EDITOR=true GIT_SEQUENCE_EDITOR=\"sed -i.old '2,\\$s/^pick/{verb}/'\" git rebase -qi main"
        )
    };
    for squash in [
        &rebase("fixup"),
        &rebase("squash"),
        "git reset -q --hard main; git merge -q --squash work; git commit -q --no-edit",
        "git rebase -q main; git reset -q --soft main; git commit -qm Squashed",
    ] {
        app.person(&format!("git switch -qC trial work; {squash}"));
        assert_eq!(app.person("git rev-parse HEAD~"), app.person("git rev-parse main"));
        assert_eq!(
            [app.owners("f"), app.sessions("HEAD"), app.sessions("main")],
            [OWNERS, "ab", ""],
            "{squash}"
        );
        assert_eq!(app.person("git notes --ref toprope show").lines().count(), 2);
    }
}

#[test]
fn cherry_pick_and_merge() {
    let scratch = Scratch::new();
    let app = with_branch(Project::new(&scratch));
    app.person("git switch -qc picked main; git cherry-pick work");
    assert_eq!([app.owners("f"), app.sessions("HEAD")], ["........b..", "b"]);
    app.shell("c", "git switch -q main && git merge -q --no-edit work");
    assert_eq!([app.owners("f"), app.sessions("HEAD")], [OWNERS, "c"]);
    assert!(app.trailers().ends_with("Toprope-Session: c"));
}

#[test]
fn a_conflict_that_an_agent_resolves_in_a_rebase() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.person("git switch -qc work");
    app.write("a", "README.md", "first line\nby a\n");
    app.commit("a", "A");
    app.person(
        "git switch -q main; echo mine >>README.md; git commit -qam Mine; git switch -q work",
    );
    app.person("! git rebase -q main");
    app.write("b", "README.md", "first line\nmine\nby a\nglue\n");
    app.shell("b", "git add -A && GIT_EDITOR=true git rebase --continue");
    assert_eq!(app.owners("README.md"), "..ab");
}
