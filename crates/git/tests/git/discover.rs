use toprope_git::{Repository, resolve_parent};
use toprope_testing::Scratch;

use crate::open;

#[test]
fn finds_what_git_finds() {
    let scratch = Scratch::new();
    scratch.repository("lib");
    scratch.repository("app");
    scratch.sh(
        "app",
        "mkdir -p src/deep stray/.git && ln -s app/src ../link
         git worktree add -q ../linked
         git -c protocol.file.allow=always submodule -q add ../lib vendor/lib
         git init -q --separate-git-dir ../apart.git ../apart",
    );
    for path in ["app", "app/src/deep", "app/stray", "link", "linked", "app/vendor/lib", "apart"] {
        let found = open(&scratch, &format!("{path}/not/yet/made"));
        let ours = [found.root(), found.git_dir(), found.common_dir()];
        let theirs = scratch.sh(
            path,
            "git rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir",
        );
        assert_eq!(ours.map(|path| format!("{}\n", path.display())).concat(), theirs);
    }
    assert_eq!(Repository::discover(&scratch.path("elsewhere/file")), None);
}

#[test]
fn tells_git_directories_from_worktrees() {
    let scratch = Scratch::new();
    let root = scratch.repository("app");
    scratch.sh(".", "git clone -q --bare app bare.git && git -C bare.git worktree add -q inner");
    let hook = root.join(".git/hooks/pre-commit");
    let app = Repository::discover(&hook).unwrap();
    assert_eq!((app.root(), app.in_git_dir(&hook)), (&*root, true));
    assert!(!app.in_git_dir(&root.join(".gitignore")));

    let bare = open(&scratch, "bare.git/refs/heads");
    assert!(bare.is_bare() && bare.in_git_dir(&scratch.path("bare.git/config")));
    let inner = open(&scratch, "bare.git/inner");
    assert!(inner.is_linked() && !inner.in_git_dir(&scratch.path("bare.git/inner/README.md")));
}

#[test]
fn a_link_itself_belongs_to_the_repository_that_it_lies_in() {
    let scratch = Scratch::new();
    let (app, lib) = (scratch.repository("app"), scratch.repository("lib"));
    scratch.sh("app", "ln -s ../lib link");
    let link = app.join("link");
    assert_eq!(Repository::discover(&link).unwrap().root(), lib);
    assert_eq!(Repository::discover_resolved(&resolve_parent(&link)).unwrap().root(), app);
}
