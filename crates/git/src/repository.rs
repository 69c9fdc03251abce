//! Finds the repository that a path belongs to, in process.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::resolve;

/// One worktree and its git directory, or a bare repository. All its paths are physical.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repository {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl Repository {
    /// The innermost repository that holds the absolute `path`, which need not exist.
    ///
    /// Symlinks are followed. A path inside `.git` gives the repository around it; see
    /// [`Self::in_git_dir`].
    pub fn discover(path: &Path) -> Option<Self> {
        Self::discover_resolved(&resolve(path))
    }

    /// Like [`Self::discover`], for a result of [`resolve`] or [`crate::resolve_parent`].
    pub fn discover_resolved(path: &Path) -> Option<Self> {
        // A symlink at the end belongs to the repository that it lies in.
        let start = if path.is_symlink() { path.parent()? } else { path };
        start.ancestors().find_map(|directory| Self::at(directory).or_else(|| bare(directory)))
    }

    /// The repository whose worktree starts exactly at the physical path `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let kind = fs::symlink_metadata(&dot_git).ok()?.file_type();
        let git_dir = if kind.is_dir() {
            dot_git
        } else if kind.is_symlink() && dot_git.is_dir() {
            resolve(&dot_git)
        } else {
            pointer(&dot_git, b"gitdir:", root)?
        };
        fs::symlink_metadata(git_dir.join("HEAD")).ok()?;
        let common_dir =
            pointer(&git_dir.join("commondir"), b"", &git_dir).unwrap_or_else(|| git_dir.clone());
        Some(Self { root: root.to_owned(), git_dir, common_dir })
    }

    /// An ordinary repository at `root`, whether or not it is there: one that a call has removed.
    pub fn assumed_at(root: &Path) -> Self {
        Self { root: root.to_owned(), git_dir: root.join(".git"), common_dir: root.join(".git") }
    }

    pub(crate) fn bare_at(directory: &Path) -> Self {
        let directory = directory.to_owned();
        Self { root: directory.clone(), git_dir: directory.clone(), common_dir: directory }
    }

    /// The top of the worktree; for a bare repository, its git directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Holds this worktree's `HEAD` and index.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Holds the objects, refs, configuration and hooks that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn is_bare(&self) -> bool {
        self.root == self.git_dir
    }

    /// Whether `git worktree add` made this worktree.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether the physical `path` is, or lies in, the git directory or the `.git` that names it.
    pub fn in_git_dir(&self, path: &Path) -> bool {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.iter().any(is_dot_git) => true,
            // A worktree may itself lie inside a bare repository.
            Ok(_) if !self.is_bare() && self.root.starts_with(&self.common_dir) => false,
            _ => path.starts_with(&self.git_dir) || path.starts_with(&self.common_dir),
        }
    }

    /// The physical `path` from the root, if it lies in the worktree and not in the git directory.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.root).ok().filter(|_| !self.in_git_dir(path))
    }
}

/// Ignores case, as some file systems do.
fn is_dot_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

fn bare(directory: &Path) -> Option<Repository> {
    let is_bare = !directory.iter().any(is_dot_git)
        && directory.join("HEAD").is_file()
        && directory.join("objects").is_dir()
        && directory.join("refs").is_dir();
    is_bare.then(|| Repository::bare_at(directory))
}

/// Reads a file that holds the path of a directory.
fn pointer(file: &Path, prefix: &[u8], base: &Path) -> Option<PathBuf> {
    const LONGEST: u64 = 8192;
    fs::metadata(file).ok().filter(|found| found.is_file() && found.len() <= LONGEST)?;
    let text = fs::read(file).ok()?;
    Some(resolve(&base.join(OsStr::from_bytes(text.strip_prefix(prefix)?.trim()))))
}
