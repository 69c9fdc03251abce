//! Limits, and pruning.

use std::time::{Duration, SystemTime};

use toprope_journal::{Omission, Why};

use crate::world::World;

fn left_out(world: &World) -> Vec<String> {
    let snapshot = world.saver().snapshot(&world.path(""), "snapshot", None).unwrap();
    let name = |it: toprope_journal::Omitted| {
        format!("{} {:?}", it.path.file_name().unwrap().display(), it.why)
    };
    snapshot.left_out.into_iter().map(name).collect()
}

fn upkeep(world: &World, later: Duration) {
    world.saver().upkeep(SystemTime::now() + later).unwrap();
}

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn names_what_is_too_large_and_never_deletes_it() {
    let mut world = World::new(
        "printf 'data/\n*.db\n' >.gitignore; truncate -s 5G huge; truncate -s 5M large.db
         mkdir data; touch data/1 data/2 data/3",
    );
    world.limits.ignored_folder_names = 2;
    assert_eq!(left_out(&world), ["huge TooLarge", "large.db TooLarge", "data LargeFolder"]);
    let id = world.shell("s", "truncate -s 1G new; touch data/4 small");
    let misses: Vec<_> = world.plan(id).misses.into_iter().map(|miss| miss.why).collect();
    assert!(misses.contains(&Why::Irreplaceable(Omission::TooLarge)));
    world.undo(id);
    assert_eq!(
        world.person("ls . data | xargs"),
        ".: README.md data huge large.db new data: 1 2 3 4\n"
    );
}

#[test]
fn a_large_file_that_git_holds_is_covered() {
    let mut world = World::new("seq 999 >large; sleep 0.03; git add large; sleep 0.03");
    world.limits.file_bytes = 100;
    world.assert_undoes("rm large");
}

#[test]
fn a_flood_of_files_does_not_crowd_out_a_persons_work_and_later_calls_catch_up() {
    let mut world = World::new(
        "mkdir -p a z/z; for n in $(seq 150); do echo $n >a/$n; done; echo mine >z/z/notes; echo edit >>README.md",
    );
    world.limits.call_files = 40;
    let id = world.shell("s", "rm z/z/notes README.md");
    assert_eq!(world.changed(id), ["README.md Observed", "z/z/notes Observed"]);
    world.undo(id);
    assert!(!left_out(&world).is_empty());
    left_out(&world);
    assert_eq!(left_out(&world), [""; 0]);
}

#[test]
fn pruning_by_age_spares_what_is_still_on_disk() {
    let mut world = World::new("echo old >gone; echo kept >stays");
    let id = world.shell("s", "rm gone");
    upkeep(&world, HOUR);
    assert_eq!(world.conflicts(id), []);

    // The worktree is still in use when the call has aged.
    world.person("sleep 2.1");
    world.shell("s", "true");
    world.limits.age = HOUR + Duration::from_secs(1);
    upkeep(&world, HOUR);
    assert!(!world.has_saved("old\n") && world.has_saved("kept\n"));
    world.assert_undoes("rm stays README.md");

    upkeep(&world, HOUR * 3);
    assert!(!world.has_saved("kept\n"));
    world.assert_undoes("rm stays README.md");
}

#[test]
fn pruning_by_size_takes_the_oldest_first() {
    let mut world = World::new("head -c 300000 /dev/urandom >file");
    let rewrite = "head -c 300000 /dev/urandom >file";
    let old = world.edit("s", "file", rewrite);
    world.person("sleep 1.1");
    let new = world.edit("s", "file", rewrite);
    world.limits.total_bytes = 700_000;
    upkeep(&world, HOUR);
    world.undo(new);
    assert_eq!(world.conflicts(old), [Why::ContentLost]);
}

#[test]
fn upkeep_is_due_when_the_store_has_grown() {
    let mut world = World::new("head -c 300000 /dev/urandom >file");
    for (total_bytes, is_due) in [(1 << 30, false), (1 << 20, true)] {
        world.limits.total_bytes = total_bytes;
        world.person("echo more >>file");
        let saver = world.saver();
        saver.snapshot(&world.path(""), "snapshot", None).unwrap();
        assert_eq!(saver.is_upkeep_due(), is_due);
    }
}

#[test]
fn a_call_finds_its_earlier_state_after_the_inventory_was_rewritten() {
    let world =
        World::new("for n in $(seq 300); do echo $n >file-with-a-rather-long-name-$n; done");
    let before = world.state();
    let long = world.begin("s", world.shell_scope());
    for number in 1..9 {
        world.person(&format!("rm file-with-a-rather-long-name-{number}"));
        left_out(&world);
    }
    assert!(world.scratch.sh("state/store/inventories", "ls").lines().count() > 2);
    world.undo(world.end(long));
    assert_eq!(world.state(), before);
}
