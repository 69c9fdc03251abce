use std::path::Path;

use toprope_git::{State, Worktree};
use toprope_testing::Scratch;

use crate::{git, open};

fn worktree(scratch: &Scratch) -> Worktree {
    Worktree::new(&git(scratch), &open(scratch, "app"))
}

/// One line for each entry: `+` if it is staged, its state and its path.
fn status(scratch: &Scratch, prefix: &str) -> Vec<String> {
    let entries = worktree(scratch).status(&[Path::new(prefix)]).unwrap();
    let line = |entry: toprope_git::StatusEntry| {
        let staged = if entry.staged { "+" } else { "" };
        format!("{staged}{:?} {}", entry.state, entry.path.display())
    };
    entries.into_iter().map(line).collect()
}

fn status_by_git(scratch: &Scratch) -> Vec<String> {
    let script = "git --no-optional-locks status -z --no-renames -uall --ignored=matching";
    let output = scratch.sh("app", script);
    let mut entries: Vec<_> = output.split_terminator('\0').map(|line| line.split_at(3)).collect();
    entries.sort_by_key(|(_, path)| path.trim_end_matches('/'));
    let line = |(code, path): (&str, &str)| {
        let staged = if "MADTU".contains(&code[..1]) { "+" } else { "" };
        let state = match &code[1..2] {
            "?" if path.ends_with('/') => State::Nested,
            "?" => State::Untracked,
            "!" => State::Ignored,
            "D" => State::Missing,
            " " => State::Unchanged,
            _ => State::Modified,
        };
        format!("{staged}{state:?} {}", path.trim_end_matches('/'))
    };
    entries.into_iter().map(line).collect()
}

const COMMITTED: &str = "
    mkdir -p a/b/c a.b gone linked/deep dist far/away
    for file in a/one a/b/c/two a.b/x a-b gone/x linked/deep/x dist/kept far/away/x touched \
        mode staged removed now-folder; do echo $file >$file; done
    printf 'dist/\n*.log\n!keep.log\ncache/\n' >.gitignore && echo '/local' >a/.gitignore
    git add -A && git add -f dist/kept";

const CHANGED: &str = "
    echo A/ONE >a/one && touch touched && chmod +x mode && rm -r gone
    echo more >>staged && echo new >a/b/added && git add staged a/b/added && echo again >>staged
    git rm -qf removed && echo later >intended && git add -N intended
    mv linked ../moved && ln -s ../moved linked
    mkdir -p new/deep empty cache/x && git init -q new/inner && mkfifo new/pipe
    touch new/deep/file new/x.log keep.log a/local a/b/local cache/x/y dist/out mine.swp";

#[test]
fn agrees_with_git_in_every_kind_of_repository() {
    for (init, then) in [
        ("", "git commit -qm Start"),
        ("", "true"),
        ("", "git commit -qm Start && git gc -q && git update-index --index-version 4"),
        ("", "git commit -qm Start && git update-index --split-index"),
        ("", "git commit -qm Start && git checkout -q --detach && git read-tree HEAD"),
        ("--object-format=sha256", "git commit -qm Start"),
        ("--ref-format=reftable", "git commit -qm Start"),
        (
            "",
            "git commit -qm Start
             git sparse-checkout set --sparse-index a a.b gone linked dist",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("extra", "[core]\nexcludesFile = ~/ignored\n");
        scratch.write("ignored", "*.swp\n");
        scratch.sh(".", &format!("git config --global include.path extra; git init -q {init} app"));
        scratch.sh("app", &format!("{COMMITTED}\n{then}"));
        assert_eq!(status(&scratch, ""), status_by_git(&scratch), "{init} {then}");
        scratch.sh("app", CHANGED);
        let whole = status(&scratch, "");
        assert_eq!(whole, status_by_git(&scratch), "{init} {then}");

        for prefix in ["a", "a/b/", "a/one", "gone", "new", "cache", "removed", "dist", "absent"] {
            let within = |line: &&String| {
                Path::new(line.split_once(' ').unwrap().1).starts_with(Path::new(prefix))
            };
            let expected: Vec<_> = whole.iter().filter(within).cloned().collect();
            assert_eq!(status(&scratch, prefix), expected, "{init} {then} {prefix}");
        }
    }
}

#[test]
fn finds_edits_that_git_was_told_to_overlook() {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.sh(
        "app",
        "echo one >skipped && git add skipped && git commit -qm Add
         git update-index --assume-unchanged README.md && git update-index --skip-worktree skipped
         echo 'FIRST LINE' >README.md && echo two >skipped",
    );
    assert_eq!(status(&scratch, ""), ["Modified README.md", "Modified skipped"]);
}

#[test]
fn a_touched_crlf_checkout_is_clean() {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.sh("app", "git config core.autocrlf true; rm README.md; git checkout -q .; touch *");
    assert_eq!(scratch.read("app/README.md"), "first line\r\n");
    assert_eq!(status(&scratch, ""), [""; 0]);
}

#[test]
fn names_submodules_and_what_replaced_a_file() {
    let scratch = Scratch::new();
    scratch.repository("lib");
    scratch.repository("app");
    scratch.sh(
        "app",
        "git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Add
         rm README.md && mkdir README.md && touch README.md/inside",
    );
    let expected = ["Missing README.md", "Untracked README.md/inside", "Nested lib"];
    assert_eq!(status(&scratch, ""), expected);
}

#[test]
fn a_tracked_file_is_not_ignored() {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.write("app/.gitignore", "*.md\nout/\n");
    let worktree = worktree(&scratch);
    let ignored = |path: &str| worktree.is_ignored(path.as_ref(), false).unwrap();
    assert_eq!(["README.md", "new.md", "out/a/b", "out"].map(ignored), [false, true, true, false]);
    assert!(worktree.is_tracked("README.md".as_ref()).unwrap());
    assert!(!worktree.is_tracked("README".as_ref()).unwrap());
}
