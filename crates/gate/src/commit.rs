//! What a `git commit` would record, as far as the call shows it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Pathspec;
use crate::facts::Repository;

/// A commit, told from the state of the repository before the call. All paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Commit {
    /// It is not on the disk yet if the same call makes it.
    pub repository: Repository,
    /// With `…` for what is known only when the command runs. It has not been redacted.
    #[serde(skip)]
    pub message: String,
    /// The revision whose message it takes over.
    #[serde(skip)]
    pub message_of: Option<String>,
    /// The revisions that it builds on, where an amend or a reset makes them other than `HEAD`.
    #[serde(skip)]
    pub parents: Option<String>,
    /// What happens to the index first, in order. `-a` and named paths are the last steps.
    #[serde(skip)]
    pub staging: Vec<Staging>,
    /// The paths to which it is limited, whatever else is staged.
    #[serde(skip)]
    pub only: Option<Pathspec>,
    /// What earlier steps of the call put in the worktree before it was last staged, latest first.
    #[serde(skip)]
    pub written: Vec<Written>,
    /// The files and folders that earlier steps delete or move away.
    #[serde(skip)]
    pub removed: Vec<PathBuf>,
}

/// One change to the index.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Staging {
    pub pathspec: Pathspec,
    pub takes: Takes,
}

/// Which of the files that a pathspec matches go from the worktree into the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Takes {
    /// None, and they leave the index.
    Away,
    /// None, and what was staged for them is taken back.
    Nothing,
    Tracked,
    Unignored,
    /// Ignored ones too.
    All,
}

/// A file that is written, or a file or folder that is moved into place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Written {
    pub path: PathBuf,
    /// With `…` for what is known only when the command runs.
    pub text: String,
    /// What is on the disk now and may be in it as well: the file itself after an append, or the
    /// source of a copy or move.
    pub sources: Vec<PathBuf>,
    /// Whether it takes in a secret variable or a credential store.
    pub is_sensitive: bool,
}

/// Where a commit gets one file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// From its parent, so that it adds nothing.
    Parent,
    /// From the index as it is before the call.
    Index,
    Worktree,
}

/// What git knows of a file before the call.
#[derive(Clone, Copy, Debug)]
pub struct FileState {
    pub in_index: bool,
    pub in_parent: bool,
    pub is_ignored: bool,
}

impl Commit {
    /// Where the content of the file at `path` comes from.
    pub fn source(&self, path: &Path, state: FileState) -> Source {
        if self.only.as_ref().is_some_and(|only| !only.matches(path)) {
            return Source::Parent;
        }
        let untracked = if state.is_ignored { Takes::All } else { Takes::Unignored };
        let (mut source, mut is_tracked) = (Source::Index, state.in_index);
        for step in self.staging.iter().filter(|step| step.pathspec.matches(path)) {
            (source, is_tracked) = match step.takes {
                Takes::Away => (Source::Parent, false),
                Takes::Nothing => (Source::Parent, state.in_parent),
                takes if is_tracked || takes >= untracked => (Source::Worktree, true),
                _ => continue,
            };
        }
        source
    }

    /// The files and folders from which it may take more than the index holds.
    pub fn staged_prefixes(&self) -> Vec<&Path> {
        let adding = self.staging.iter().filter(|step| step.takes > Takes::Nothing);
        adding.flat_map(|step| step.pathspec.prefixes(&self.repository.root)).collect()
    }
}
