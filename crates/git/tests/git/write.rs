use std::fs;
use std::os::unix::fs::MetadataExt;

use toprope_git::Written;
use toprope_testing::Scratch;

use crate::open;

#[test]
fn refuses_targets_that_lead_elsewhere() {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.sh(
        "app",
        "mv .git store && echo 'gitdir: store' >.git
         ln -s .. up && ln -s ../absent dangling && ln -s store/config config && ln -s loop loop
         ln README.md hard && mkfifo pipe && mkdir folder",
    );
    let app = open(&scratch, "app");
    for (path, reason) in [
        ("up/.bashrc", "outside the repository"),
        ("dangling", "outside the repository"),
        ("new/../../file", "outside the repository"),
        ("config", "into the git directory"),
        (".git", "into the git directory"),
        ("hard", "hard link"),
        ("pipe", "not a regular file"),
        ("folder", "not a regular file"),
        ("loop", "not a regular file"),
        ("README.md/below", "not a folder"),
    ] {
        let message = app.check_write(path.as_ref()).unwrap_err().to_string();
        assert!(message.contains(path) && message.contains(reason), "{message}");
    }
}

#[test]
fn keeps_the_mode_and_leaves_unchanged_bytes_alone() {
    let scratch = Scratch::new();
    let root = scratch.repository("app");
    let app = open(&scratch, "app");
    let write = |content: &[u8]| app.check_write("a/b".as_ref()).unwrap().write(content);
    let stat = || fs::metadata(root.join("a/b")).unwrap();

    assert_eq!(write(b"one").unwrap(), Written::Created);
    scratch.sh("app", "chmod 666 a/b");
    assert_eq!(write(b"two").unwrap(), Written::Updated);
    assert_eq!((scratch.read("app/a/b").as_str(), stat().mode() & 0o777), ("two", 0o666));

    scratch.sh("app", "chmod 444 a/b");
    let inode = stat().ino();
    assert_eq!(write(b"two").unwrap(), Written::Unchanged);
    assert!(write(b"three").unwrap_err().to_string().contains("read-only"));
    assert_eq!(stat().ino(), inode);
}
