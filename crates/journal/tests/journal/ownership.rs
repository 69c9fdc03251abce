//! Whose work a change is.

use toprope_journal::{Omission, Scope};

use crate::world::World;

fn owns(world: &World, session: &str, path: &str) -> bool {
    world.saver().custody(session).is_own(&world.path(path))
}

#[test]
fn a_session_owns_what_it_named_and_what_appeared_during_its_call_alone() {
    let world = World::new("echo a >tracked; git add -A; git commit -qm Add");
    world.edit("s", "README.md", "echo more >>README.md");
    world.edit("s", "README.md", "echo again >>README.md; git add README.md");
    world.shell("s", "mkdir out; echo new >out/file; echo observed >>tracked");
    world.edit("s", "../loose", "echo outside >../loose");
    for path in ["README.md", "out/file", "out", "../loose"] {
        assert!(owns(&world, "s", path) && !owns(&world, "other", path), "{path}");
    }
    assert!(!owns(&world, "s", "tracked") && !owns(&world, "s", ""));
    world.person("touch out/mine");
    assert!(!owns(&world, "s", "out"));
}

#[test]
fn a_persons_edit_before_or_after_makes_a_file_not_its_own() {
    let append = "echo agent >>README.md";
    for (before, after) in [
        ("echo person >>README.md", "true"),
        ("true", "echo person >>README.md"),
        ("echo person >>README.md; git add README.md; git show HEAD:README.md >README.md", "true"),
    ] {
        let world = World::new(before);
        world.edit("s", "README.md", append);
        world.person(after);
        world.edit("s", "README.md", append);
        assert!(!owns(&world, "s", "README.md"), "{before} {after}");
        world.person("git commit -qam All");
        world.edit("s", "README.md", append);
        assert!(owns(&world, "s", "README.md"));
    }
}

#[test]
fn an_edit_to_a_crlf_checkout_is_its_own() {
    let world = World::new("git config core.autocrlf true; rm README.md; git checkout -q .");
    world.edit("s", "README.md", r"printf 'more\r\n' >>README.md; git add README.md");
    assert!(owns(&world, "s", "README.md"));
}

#[test]
fn moving_something_does_not_make_it_its_own() {
    let world = World::new("echo a >notes; echo b >../far; git init -q ../theirs; sleep 0.05");
    world.edit("s", "draft", "echo own >draft");
    world.shell("s", "mv notes renamed; mv ../far near; mv ../theirs taken; mv draft final");
    let owned = ["renamed", "near", "taken", "final"].map(|path| owns(&world, "s", path));
    assert_eq!(owned, [false, false, false, true]);
}

#[test]
fn a_repository_that_it_made_is_its_own() {
    let world = World::new("mkdir old; echo person >old/notes");
    world.shell("s", "git clone -q . copy; git init -q old");
    let scope = Scope { written: vec![world.path("../trial")], ..world.shell_scope() };
    world.call("s", scope, "git init -q ../trial");
    let owned = ["copy", "copy/.git", "../trial", "old"].map(|path| owns(&world, "s", path));
    assert_eq!(owned, [true, true, true, false]);
}

#[test]
fn another_sessions_edit_during_a_call_is_not_the_calls() {
    for ends_first in [true, false] {
        let world = World::new("seq 9 >shared");
        let long = world.begin("a", world.shell_scope());
        world.person("sed -i 1s/.*/a/ shared");
        let edit = world.begin("b", world.edit_scope("shared"));
        world.person("sed -i 9s/.*/b/ shared");
        let [first, second] = if ends_first { [&edit, &long] } else { [&long, &edit] };
        world.end(first.clone());
        world.end(second.clone());
        assert_eq!(world.changed(edit.id), ["shared Verified"]);
        world.undo(long.id);
        assert_eq!(world.read("shared"), "1\n2\n3\n4\n5\n6\n7\n8\nb\n");
    }
}

#[test]
fn overlapping_scripts_make_a_change_ambiguous() {
    let world = World::new("true");
    let [a, b] = ["a", "b"].map(|session| world.begin(session, world.shell_scope()));
    world.person("echo whose >both");
    let a = world.end(a);
    world.person("echo later >after");
    assert_eq!(world.changed(a), ["both Ambiguous"]);
    assert_eq!(world.changed(world.end(b)), ["after Observed", "both Ambiguous"]);
    assert!(!owns(&world, "a", "both") && !owns(&world, "b", "both") && owns(&world, "b", "after"));
}

#[test]
fn an_undo_that_an_agent_runs_is_not_a_change_of_the_call_around_it() {
    let world = World::new("true");
    let first = world.shell("s", "echo more >>README.md; git commit -qam More");
    let around = world.begin("s", world.shell_scope());
    world.undo(first);
    world.end(around);
    assert_eq!(world.last_calls(), []);
}

#[test]
fn tells_what_cannot_be_saved() {
    let mut world = World::new("mkdir a b; seq 999 >a/large; touch b/.env 1 2 3 4");
    (world.limits.file_bytes, world.limits.call_files) = (100, 3);
    let saver = world.saver();
    let alone = |path| saver.custody("s").cannot_save(&world.path(path));
    let expected = [Some(Omission::TooLarge), Some(Omission::CredentialStore), None, None];
    assert_eq!(["a", "b", "1", "absent"].map(alone), expected);
    let custody = saver.custody("s");
    let together = ["1", "1", "2", "3", "4"].map(|path| custody.cannot_save(&world.path(path)));
    assert_eq!(together, [None, None, None, None, Some(Omission::OverBudget)]);
}
