//! Random work by several sessions and a person: every state before a call must come back.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use toprope_journal::Scope;

use crate::world::{World, tree};

const NAMES: [&[u8]; 9] = [
    b"a",
    b"b",
    b"text.txt",
    b"with space",
    b"new\nline",
    b"-dash",
    b"\xff\xfe",
    b"x.local",
    "é".as_bytes(),
];

const GIT: [&str; 12] = [
    "git add -A",
    "git add -A; git commit -qm Work",
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git reset -q --soft HEAD~",
    "git clean -qfdx",
    "git switch -qc side || git switch -q main",
    "git branch -qD side",
    "git merge -q side",
    "git rm -rq --cached a",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git update-index --assume-unchanged README.md",
];

fn path(random: &mut Rng, root: &Path) -> PathBuf {
    let folder = ["", "", "a", "a/b", "dir"][random.usize(..5)];
    let name =
        if random.usize(..8) == 0 { b"README.md" } else { NAMES[random.usize(..NAMES.len())] };
    root.join(folder).join(OsStr::from_bytes(name))
}

fn content(random: &mut Rng) -> Vec<u8> {
    // Few sizes, so that many edits keep the size, within one tick of the clock.
    let digit = random.u8(b'0'..=b'9');
    match random.usize(..5) {
        0 => vec![digit, b'\r', b'\n', b'x', b'\n'],
        1 => vec![0, 0xff, digit, 0, b'\n'],
        2 => Vec::new(),
        _ => vec![b'l', b'i', b'n', digit, b'\n'],
    }
}

/// Does one random thing. Many fail, such as a write below a file, and that is part of the test.
fn act(world: &World, random: &mut Rng) {
    let root = world.path("");
    let existing: Vec<_> = tree(&root).into_keys().skip(1).map(|path| root.join(path)).collect();
    let new = path(random, &root);
    let old = random.choice(&existing).unwrap_or(&new);
    let folders = || fs::create_dir_all(new.parent().unwrap());
    _ = match random.usize(..12) {
        0..3 => folders().and_then(|()| fs::write(&new, content(random))),
        3..5 => fs::write(old, content(random)),
        5 => fs::remove_file(old).or_else(|_| fs::remove_dir_all(old)),
        6 => folders().and_then(|()| fs::rename(old, &new)),
        7 => fs::set_permissions(
            old,
            Permissions::from_mode([0o700, 0o755, 0o744][random.usize(..3)]),
        ),
        8 => folders().and_then(|()| symlink(["a", "dir", "nowhere"][random.usize(..3)], &new)),
        _ => {
            world.person(&format!(
                "{{ {}; }} >/dev/null 2>&1 || true",
                GIT[random.usize(..GIT.len())]
            ));
            Ok(())
        }
    };
}

#[test]
fn every_state_before_a_call_comes_back() {
    let seeds = std::env::var("TOPROPE_TEST_SEEDS").map_or(8, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let world = World::new(
            "echo '*.local' >.gitignore; echo '*.txt text' >.gitattributes; git add -A; git commit -qm Rules",
        );
        // The calls since the person last did anything, each with the state before it.
        let mut calls = Vec::new();
        for round in 0..30 {
            if random.usize(..5) == 0 {
                act(&world, random);
                calls.clear();
            }
            let (before, session) = (world.state(), ["a", "b", "c"][random.usize(..3)]);
            let call = if random.usize(..3) == 0 {
                let target = path(random, &world.path(""));
                let call = world
                    .begin(session, Scope { written: vec![target.clone()], ..Scope::default() });
                _ = fs::create_dir_all(target.parent().unwrap());
                _ = fs::write(target, content(random));
                call
            } else {
                let call = world.begin(session, world.shell_scope());
                (0..random.usize(1..5)).for_each(|_| act(&world, random));
                call
            };
            calls.push((world.end(call), before));

            let latest = world.state();
            let mut undos = Vec::new();
            for (id, before) in calls.iter().rev().take(random.usize(1..4)) {
                let plan = world.plan(*id);
                assert_eq!(
                    (&plan.conflicts, &plan.misses),
                    (&vec![], &vec![]),
                    "seed {seed}, round {round}"
                );
                undos.push(world.apply(&plan));
                assert_eq!(&world.state(), before, "seed {seed}, round {round}");
            }
            undos.into_iter().rev().for_each(|undo| _ = world.undo(undo));
            assert_eq!(world.state(), latest, "seed {seed}, round {round}: undoing the undo");
        }
    }
}
