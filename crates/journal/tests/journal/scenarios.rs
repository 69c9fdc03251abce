//! What undo brings back, and what it leaves alone.

use std::fs;

use toprope_journal::{Error, Omission, Scope, Why};

use crate::world::{World, tree};

/// Waits out the clock tick, so that git and the scan trust what they have seen.
const SETTLE: &str = "sleep 0.03; git update-index -q --refresh || true; sleep 0.03";

const WORK: &str = "
    mkdir -p src/deep data empty && seq 9 >src/a && seq 5 >src/deep/b && ln -s src/a link
    printf 'data/\n*.local\ntarget/\n' >.gitignore && git add -A && git commit -qm More
    git branch spike && echo staged >>src/a && git add src/a && echo unstaged >>src/a
    echo notes >notes && chmod 600 notes && echo rows >data/rows && echo mine >x.local";

fn world() -> World {
    World::new(&format!("{WORK}\n{SETTLE}"))
}

#[test]
fn takes_back_whatever_a_script_does() {
    let world = world();
    for script in [
        "git reset -q --hard && git clean -qfdx",
        "rm -r src && echo file >src",
        "rm notes && mkdir -p notes/below && touch notes/below/x",
        "mv src lib && ln -s lib src",
        "chmod 755 notes && chmod 700 src && ln -sf notes link",
        "git add -A && git commit -qm All && git switch -qc other",
        "git checkout -qf --detach HEAD~ && git branch -qD spike main",
        "git stash -qu",
        "git reset -q --hard HEAD~ && git branch -qD spike
         git reflog expire --expire=now --all && git gc -q --prune=now",
        "rm -rf .git",
        "rm -rf .git && git init -q && git add README.md && git commit -qm Anew",
        "cd .. && rm -rf app",
    ] {
        world.assert_undoes(script);
        world.person("git fsck --full --no-dangling");
    }
}

#[test]
fn works_in_every_kind_of_repository() {
    for init in ["--object-format=sha256", "--ref-format=reftable"] {
        let world = World::new(&format!("rm -rf .git; git init -q {init}; {WORK}\n{SETTLE}"));
        world.assert_undoes("git reset -q --hard && git clean -qfdx && git branch -qD spike");
        world.assert_undoes("rm -rf .git src");
    }
    let unborn = World::new("rm -rf .git && git init -q && git add README.md");
    unborn.assert_undoes("git commit -qm First && rm README.md");

    let sparse = World::new(&format!(
        "{WORK}\ngit commit -qam All; git sparse-checkout set --sparse-index data"
    ));
    sparse.assert_undoes("git reset -q --hard HEAD~2");
    sparse.assert_undoes("git sparse-checkout disable");
}

#[test]
fn leaves_no_trace_in_the_repository() {
    let world = world();
    let git_dir = || tree(&world.path(".git"));
    let before = git_dir();
    let id = world.shell("s", "rm -r src notes");
    world.undo(id);
    assert_eq!(git_dir(), before);
}

#[test]
fn filtered_files_come_back_as_they_were_on_disk_and_no_filter_runs() {
    let world = World::new(&format!(
        r"git config filter.flip.clean 'touch ../ran; tr a-z A-Z'
        git config filter.flip.smudge 'tr A-Z a-z'
        mkdir sub && printf '*.txt text\n' >.gitattributes && echo '*.flip filter=flip' >sub/.gitattributes
        printf 'a\r\nb\nc\r\n' >mixed.txt && echo lower >sub/x.flip
        git add -A 2>/dev/null && git commit -qm Filter; {SETTLE}"
    ));
    world.assert_undoes("rm mixed.txt sub/x.flip");
    let id = world.shell("s", "git rm -q --cached README.md; git add sub; touch sub/x.flip");
    world.person("rm ../ran");
    world.undo(id);
    assert!(!world.path("../ran").exists());
}

#[test]
fn covers_submodules_and_nested_repositories() {
    let world = world();
    world.scratch.repository("lib");
    world.person(
        "git -c protocol.file.allow=always submodule -q add ../lib lib && echo edit >>lib/README.md
         git init -q nested && echo only >nested/copy",
    );
    world.assert_undoes("git -C lib reset -q --hard && rm nested/copy");
    world.assert_undoes("rm -rf lib nested");
    assert_eq!(
        world.person("git -C lib status -s; git -C nested status -s"),
        " M README.md\n?? copy\n"
    );
}

#[test]
fn a_call_in_another_repository_is_journalled_there() {
    let world = world();
    let other = world.scratch.repository("other");
    let id = world.edit("s", "../other/README.md", "echo more >>../other/README.md");
    let last = world.saver().last_calls(&other, None).unwrap();
    assert_eq!((last[0].id, world.last_calls()), (id, vec![id]));
    world.undo(id);
    assert_eq!(world.read("../other/README.md"), "first line\n");
    assert_eq!(world.saver().last_calls(&other, None).unwrap(), []);
}

#[test]
fn saves_named_targets_that_no_scan_covers() {
    let mut world = world();
    world.limits.ignored_folder_names = 2;
    world.person("touch data/1 data/2 data/3; mkdir -p ../papers/old; echo tax >../papers/old/tax");
    for path in ["data", "../papers"] {
        let before = tree(&world.path(path));
        world.undo(world.remove("s", path));
        assert_eq!(tree(&world.path(path)), before);
    }
    let before = world.state();
    world.undo(world.edit("s", "new/deep/file", "mkdir -p new/deep; echo new >new/deep/file"));
    world.undo(world.edit("s", "link", "echo through >link"));
    assert_eq!(world.state(), before);
}

#[test]
fn later_edits_survive_even_in_the_same_file() {
    let world = world();
    let id =
        world.shell("a", "sed -i 2s/.*/agent/ src/deep/b; echo new >made; mkdir dir; touch dir/x");
    world.edit("b", "src/deep/b", "sed -i 5s/.*/other/ src/deep/b");
    world.person("sed -i 3s/.*/person/ src/deep/b; chmod +x src/deep/b; echo mine >dir/mine");
    let before = world.state();
    let undo = world.undo(id);
    assert_eq!(world.read("src/deep/b"), "1\n2\nperson\n4\nother\n");
    assert_eq!(world.person("test -x src/deep/b; test ! -e made; ls dir"), "mine\n");
    world.undo(undo);
    assert_eq!(world.state(), before);
}

#[test]
fn a_conflict_changes_nothing() {
    for (call, then, why) in [
        ("echo agent >notes", "echo person >notes", Why::SameLines),
        ("echo agent >made", "echo person >>made", Why::ChangedSince),
        ("echo agent >notes", "rm notes", Why::DeletedSince),
        ("git commit -qm One", "git commit -q --allow-empty -m Two", Why::MovedSince),
    ] {
        let world = world();
        let id = world.shell("s", &format!("{call}; rm README.md"));
        world.person(then);
        let before = world.state();
        assert_eq!(world.conflicts(id), [why]);
        assert!(world.saver().apply(&world.plan(id), "undo", None).is_err());
        assert_eq!(world.state(), before);
    }
}

#[test]
fn never_writes_through_a_link() {
    let world = world();
    let id = world.shell("s", "rm src/deep/b");
    world.person("mkdir ../elsewhere; rmdir src/deep; ln -s ../../elsewhere src/deep");
    assert!(matches!(world.conflicts(id)[..], [Why::Refused(_)]));
}

#[test]
fn an_edit_after_the_preview_stops_the_undo() {
    let world = world();
    let plan = world.plan(world.shell("s", "rm README.md; echo agent >notes"));
    world.person("echo person >notes");
    assert!(matches!(world.saver().apply(&plan, "undo", None), Err(Error::ChangedMeanwhile(_))));
    assert!(!world.path("README.md").exists());
}

#[test]
fn files_that_an_ignore_rule_hid_are_never_deleted() {
    let world = world();
    world.person("mkdir target && echo built >target/out");
    world.undo(world.shell("s", "echo >.gitignore"));
    assert_eq!(world.read("target/out"), "built\n");
    world.shell("s", "echo >.gitignore");
    world.assert_undoes("rm -r target");
}

#[test]
fn credential_stores_and_exclusions_are_noted_and_never_saved() {
    let mut world = world();
    world.policy = "[snapshots]\nexclude = ['private/']";
    world.person(
        "echo one >.env; echo two >.npmrc; git add .npmrc; mkdir -p private secrets; mkfifo pipe
         echo three >private/diary; echo code >secrets/store.go",
    );
    world.edit("s", ".env", "echo four >.env");
    let id = world.shell("s", "git commit -qm Add; rm -r .env .npmrc private secrets pipe");
    let misses: Vec<_> = world.plan(id).misses.into_iter().map(|miss| miss.why).collect();
    let [store, excluded] = [Omission::CredentialStore, Omission::Excluded].map(Why::NotSaved);
    assert_eq!(misses, [excluded, store.clone(), store]);
    world.undo(id);
    assert_eq!(world.read("secrets/store.go"), "code\n");
    for content in ["one\n", "two\n", "three\n", "four\n"] {
        assert!(!world.has_saved(content), "{content}");
    }
}

#[test]
fn a_lost_or_damaged_store_gives_no_wrong_bytes_and_heals() {
    for damage in [
        "rm -r store",
        "rm -r store/blobs",
        "for blob in store/blobs/*/*; do echo garbage >$blob; done",
        "for blob in store/blobs/*/*; do truncate -s 12 $blob; done; truncate -s -3 store/inventories/W-000001",
    ] {
        let world = world();
        let id = world.shell("s", "echo agent >notes; touch made");
        world.scratch.sh("state", damage);
        assert_eq!(world.conflicts(id), [Why::ContentLost], "{damage}");
        world.assert_undoes("rm -r src data notes");
    }
}

#[test]
fn a_state_that_is_lost_during_a_call_makes_nothing_look_new() {
    let world = world();
    let id = world.shell("s", "rm -r ../state/store; touch made");
    assert!(world.plan(id).is_empty());
}

#[test]
fn undo_walks_back_and_asks_when_sessions_are_active_together() {
    let world = world();
    let [first, second] = ["one", "two"].map(|name| world.shell("a", &format!("touch {name}")));
    world.shell("a", "true");
    assert_eq!(world.last_calls(), [second]);
    let undo = world.undo(second);
    assert_eq!(world.last_calls(), [first]);
    world.undo(undo);
    let other = world.shell("b", "touch three");
    assert_eq!(world.last_calls(), [other, second]);
}

#[test]
fn undoes_one_session_and_only_an_agents_own() {
    let world = world();
    world.shell("alpha", "sed -i 1d src/deep/b; touch one");
    world.edit("alphabet", "src/deep/b", "echo other >>src/deep/b");
    world.edit("alpha", "one", "echo more >one");
    let saver = world.saver();
    assert!(matches!(saver.steps_of_session("al"), Err(Error::SeveralSessions(_))));
    let (_, steps) = saver.steps_of_session("alpha").unwrap();
    assert!(matches!(saver.plan_undo(&steps, &[], Some("alphabet")), Err(Error::NotYours(_))));
    world.apply(&saver.plan_undo(&steps, &[], Some("alpha")).unwrap());
    assert_eq!(world.read("src/deep/b"), "1\n2\n3\n4\n5\nother\n");
    assert!(!world.path("one").exists());
}

#[test]
fn a_call_that_died_is_undone_and_one_that_was_declined_is_not() {
    let world = world();
    let before = world.state();
    let died = world.begin("s", world.shell_scope());
    world.person("rm -r src");
    assert_eq!(world.last_calls(), [died.id]);
    world.undo(died.id);
    assert_eq!(world.state(), before);

    world.begin("t", world.shell_scope());
    world.person("echo person >notes");
    let real = world.edit("t", "made", "touch made");
    world.saver().after_session("t").unwrap();
    assert_eq!(world.last_calls(), [real]);
    assert_eq!(world.saver().steps_of_session("t").unwrap().1.len(), 1);
}

#[test]
fn a_branch_that_another_worktree_moves_is_not_the_calls() {
    let world = world();
    world.person("git worktree add -q inner spike");
    let call = world.begin("s", world.shell_scope());
    world.person("cd inner && echo theirs >file && git add file && git commit -qm Theirs");
    assert_eq!(world.changed(world.end(call)), [""; 0]);
    assert_eq!(world.last_calls(), []);
}

#[test]
fn a_removed_linked_worktree_gets_its_files_back() {
    let world = world();
    world.person("git worktree add -q ../linked spike && echo unsaved >../linked/idea");
    let before = tree(&world.path("../linked"));
    let scope = Scope { removed: vec![world.path("../linked")], ..world.shell_scope() };
    world.undo(world.call("s", scope, "rm -rf ../linked"));
    assert_eq!(tree(&world.path("../linked")), before);
    assert_eq!(world.person("git -C ../linked status -s"), "?? idea\n");
}

#[test]
fn unchanged_files_are_not_read_again() {
    let world = world();
    world.shell("s", "true");
    // Reading a file would save it again.
    for blob in
        tree(&world.scratch.path("state/store/blobs")).keys().filter(|it| it.iter().count() == 2)
    {
        fs::remove_file(world.scratch.path("state/store/blobs").join(blob)).unwrap();
    }
    world.shell("s", "echo changed >made");
    assert!(world.has_saved("changed\n") && !world.has_saved("notes\n"));
}
