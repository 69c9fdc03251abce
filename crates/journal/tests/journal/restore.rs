//! Bringing back one file or folder.

use toprope_journal::{CallId, Error, Why};

use crate::world::{World, tree};

#[track_caller]
fn restore(world: &World, path: &str, at: Option<CallId>) -> CallId {
    world.apply(&world.saver().plan_restore(&world.path(path), at, None, None).unwrap())
}

#[test]
fn a_file_gets_its_last_other_version_or_the_one_before_a_call() {
    let world = World::new("echo 1 >file; echo keep >other");
    let first = world.edit("s", "file", "echo 2 >file");
    world.shell("s", "echo 3 >file; rm other");
    restore(&world, "file", None);
    assert_eq!(world.read("file"), "2\n");
    let restored = restore(&world, "file", Some(first));
    assert_eq!(world.read("file"), "1\n");
    assert!(!world.path("other").exists());
    world.undo(restored);
    assert_eq!(world.read("file"), "2\n");
    let never = world.saver().plan_restore(&world.path("never"), None, None, None);
    assert!(matches!(never, Err(Error::NoVersion(_))));
}

#[test]
fn what_a_person_deletes_comes_back_from_the_last_scan_and_later_edits() {
    let world = World::new("mkdir -p dir/deep; echo a >dir/a; echo b >dir/deep/b");
    world.shell("s", "sleep 0.02");
    world.edit("s", "dir/a", "echo edited >dir/a");
    let before = tree(&world.path("dir"));
    world.person("rm -r dir");
    restore(&world, "dir", None);
    assert_eq!(tree(&world.path("dir")), before);
}

#[test]
fn a_folder_goes_back_to_a_snapshot_and_loses_only_what_was_absent() {
    let world = World::new(
        "echo target/ >.gitignore; mkdir -p dir/target; echo a >dir/a; touch dir/target/x",
    );
    let snapshot = world.saver().snapshot(&world.path(""), "snapshot", None).unwrap();
    assert_eq!(snapshot.files, 3);
    let before = tree(&world.path("dir"));
    world.person("echo changed >dir/a; mkdir dir/new; touch dir/new/file outside; : >.gitignore");

    let copy = world.path("../copy");
    world.apply(
        &world.saver().plan_restore(&world.path("dir"), snapshot.id, Some(&copy), None).unwrap(),
    );
    assert_eq!([world.read("../copy/dir/a"), world.read("dir/a")], ["a\n", "changed\n"]);
    restore(&world, "dir", snapshot.id);
    assert_eq!(tree(&world.path("dir")), before);
    assert!(world.path("outside").exists());
}

#[test]
fn an_agent_restores_nothing_over_a_persons_work() {
    let world = World::new("true");
    let id = world.edit("s", "README.md", "echo agent >>README.md");
    let plan = |session| {
        world.saver().plan_restore(&world.path("README.md"), Some(id), None, Some(session))
    };
    assert!(matches!(plan("other"), Err(Error::NotYours(_))));
    assert_eq!(plan("s").unwrap().conflicts, []);
    world.person("echo person >>README.md");
    assert_eq!(plan("s").unwrap().conflicts[0].why, Why::NotYours);
}
