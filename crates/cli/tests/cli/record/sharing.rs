//! Notes between worktrees, clones and a forge.

use std::time::{Duration, Instant};

use toprope_testing::Scratch;

use super::Project;
use super::rewrites::{OWNERS, with_branch};

/// The notes follow a push in the background.
pub fn await_notes(project: Project) {
    let deadline = Instant::now() + Duration::from_secs(60);
    let tip = project.person("git rev-parse refs/notes/toprope");
    while !project.person("git ls-remote origin refs/notes/toprope").starts_with(tip.trim()) {
        assert!(Instant::now() < deadline, "{}", project.toprope("status"));
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn forty_commits_at_once_keep_forty_notes() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.person("for n in $(seq 40); do git worktree add -q ../w$n; done");
    let paths: Vec<_> = (1..=40).map(|number| format!("w{number}")).collect();
    let start = std::sync::Barrier::new(paths.len());
    std::thread::scope(|scope| {
        for path in &paths {
            let (worktree, start) = (Project { path, ..app }, &start);
            scope.spawn(move || {
                worktree.scratch.write(worktree.file("f"), path);
                start.wait();
                worktree.in_shell(path, "git add -A; git commit -qm Work").success();
            });
        }
    });
    assert_eq!(app.person("git notes --ref toprope list").lines().count(), 40);
    assert_eq!(app.sessions("w17"), "w17");
}

#[test]
fn clones_that_race_lose_nothing() {
    let scratch = Scratch::new();
    Project::new(&scratch).with_remote();
    let clones = ["a", "b", "c", "d"].map(|path| Project::cloned(&scratch, path).with_record());
    for clone in clones {
        clone.write(clone.path, "f", clone.path);
        clone.commit(clone.path, "Work");
        clone.person(&format!("git push -q --no-verify origin HEAD:{}", clone.path));
    }
    std::thread::scope(|scope| {
        for clone in clones {
            scope.spawn(move || clone.toprope("notes push").success());
        }
    });
    let fresh = Project::cloned(&scratch, "fresh");
    let before = fresh.toprope("report --require-record main..origin/a");
    assert!(before.code == Some(1) && before.stdout.contains("no notes yet"), "{before}");
    assert_eq!(fresh.toprope("notes fetch").success(), "Fetched 4 new notes from origin.\n");
    fresh.toprope("report --require-record main..origin/a").success();
    assert_eq!(
        clones.map(|it| fresh.sessions(&format!("origin/{}", it.path))),
        ["a", "b", "c", "d"]
    );
    assert_eq!(fresh.person("git log -1 --format=%ce notes/toprope"), "dev@example.com\n");
}

#[test]
fn a_forges_squash_beneath_a_merge_is_recovered() {
    let scratch = Scratch::new();
    let app = with_branch(Project::new(&scratch).with_remote());
    app.person("git push -q origin main work");
    await_notes(app);
    let forge = Project::cloned(&scratch, "forge");
    forge.person(
        "git switch -qc squashed; git merge -q --squash origin/work; git commit -qm 'Work (#1)' -m \"$(git log --format=%B ..origin/work)\"
         git switch -q main; git merge -q --no-ff --no-edit squashed; git push -q origin main :work",
    );
    let fresh = Project::cloned(&scratch, "fresh");
    fresh.toprope("notes fetch").success();
    fresh.toprope("notes reconcile --dry-run").success();
    assert_eq!(fresh.owners("f"), ".............");
    fresh.toprope("notes reconcile").success();
    assert_eq!(
        [fresh.owners("f"), fresh.sessions("HEAD^2"), fresh.sessions("HEAD")],
        [OWNERS, "ab", ""]
    );
    assert_eq!(fresh.parts("HEAD^2")[0]["recovered"], "trailer");
}

#[test]
fn without_trailers_only_enough_lines_are_recovered() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch).with_remote();
    app.person("git switch -qc work");
    for (session, text) in [("a", "same\n"), ("b", "one\ntwo\nthree\n"), ("c", "common\n")] {
        app.write(session, session, text);
    }
    app.commit("a", "Work");
    app.toprope("notes push").success();
    let fresh = Project::cloned(&scratch, "fresh");
    fresh.person("echo same >a; printf 'zero\\none\\ntwo\\nthree\\n' >b; printf 'common\\nmine\\n' >c; git add -A; git commit -qm Squash");
    fresh.toprope("notes fetch").success();
    fresh.toprope("notes reconcile").success();
    assert_eq!(["a", "b", "c"].map(|name| fresh.owners(name)), ["a", ".bbb", ".."]);
    assert_eq!(
        fresh.parts("HEAD").iter().map(|it| &it["recovered"]).collect::<Vec<_>>(),
        ["blob", "fingerprint"]
    );
}

#[test]
fn refused_notes_fail_no_push_and_show_in_status() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch).with_remote();
    scratch.write("remote.git/hooks/update", "#!/bin/sh\n[ $1 != refs/notes/toprope ]\n");
    app.write("a", "f", "text\n");
    app.commit("a", "Work");
    app.person("chmod +x ../remote.git/hooks/update; git push -q origin main");
    assert_eq!(app.toprope("notes push").code, Some(2));
    assert!(app.toprope("status").stdout.contains("the notes could not be pushed"));
}
