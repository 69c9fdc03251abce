//! The repositories that are measured in. They are built once, and reset for each case.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::lab::{Lab, build_once};
use crate::meter::Contender;
use crate::table::Target;

/// The committed file that cases change.
pub const EDITED: &str = "README.md";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Small = 20,
    Medium = 2_000,
    Large = 100_000,
}

/// A clean worktree. Peers leave things in theirs, so each `user` has its own.
pub fn checkout(lab: &Lab, size: Size, user: &str) -> Result<PathBuf> {
    let root = lab.root.join(format!("repositories/{user}-{}", size as usize));
    build_once(&root, || build(lab, &root, size as usize))?;
    lab.git(&root, &["checkout", "--quiet", "HEAD", "--", EDITED])?;
    lab.git(&root, &["clean", "--quiet", "--force"])?;
    // Git reads a file again and again for as long as it is no older than the index.
    std::thread::sleep(Duration::from_millis(1100));
    lab.git(&root, &["update-index", "-q", "--refresh"])?;
    Ok(root)
}

/// Distinct files of about 1 KB, twenty to a folder, with packed objects as in a clone.
fn build(lab: &Lab, root: &Path, files: usize) -> Result<()> {
    for number in 2..files {
        let folder = root.join(format!("src/part{}/module{}", number / 1000, number / 20));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{number}.js")), source(number, 20))?;
    }
    fs::write(root.join(EDITED), "first line\n")?;
    fs::write(root.join(".gitignore"), "node_modules/\ndist/\n*.log\n")?;
    lab.git(root, &["init", "--quiet", "--initial-branch=main"])?;
    // With this threshold git writes the objects straight into one pack.
    lab.git(root, &["-c", "core.bigFileThreshold=1", "add", "--all"])?;
    lab.git(root, &["commit", "--quiet", "--message=Start"])?;
    lab.git(root, &["gc", "--quiet"]).map(drop)
}

/// Code with about 50 bytes to a line.
pub fn source(seed: usize, lines: usize) -> String {
    (0..lines)
        .map(|line| format!("export const value{line} = compute({{ seed: {seed} }});\n"))
        .collect()
}

/// Changes the edited file, and returns what it held.
pub fn edit(repository: &Path, mark: &str) -> Result<String> {
    let before = fs::read_to_string(repository.join(EDITED))?;
    fs::write(repository.join(EDITED), format!("{mark}\n"))?;
    Ok(before)
}

/// The cost of starting any process.
pub fn bin_true<'a>(lab: &'a Lab, repository: &'a Path) -> Contender<'a> {
    Box::new(move |meter| {
        let command = lab.command("/bin/true", repository, &[]);
        meter.run("`/bin/true`", Target::NONE, command, "")?.expect_pass()
    })
}

/// The cost of looking at a worktree in which [`edit`] has been at work.
pub fn git_status<'a>(lab: &'a Lab, repository: &'a Path) -> Result<Contender<'a>> {
    edit(repository, "changed")?;
    // With a search of PATH the standard library would fork, which is slower than its usual way.
    let git = Path::new(lab.git(repository, &["--exec-path"])?.trim()).join("git");
    Ok(Box::new(move |meter| {
        let command = lab.command(&git, repository, &["status", "--porcelain"]);
        meter.run("`git status --porcelain`", Target::NONE, command, "")?.expect(EDITED)
    }))
}
