//! Taking changes back. A [`Plan`] is made first, which changes nothing, and then applied.

mod apply;
mod draft;
mod restore;
mod reverse;
mod snapshot;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;

pub use snapshot::Snapshot;

use crate::{CallId, ContentId, FileChange, LostRepository, Omission, RefChange, StagedChange};

/// What an undo or restore would do.
#[derive(Debug, Default)]
pub struct Plan {
    pub worktrees: Vec<WorktreePlan>,
    /// With any of these, the plan cannot be applied.
    pub conflicts: Vec<Obstacle>,
    /// What the plan leaves as it is, although it was asked to take it back.
    pub misses: Vec<Obstacle>,
    /// The calls that it undoes.
    pub calls: Vec<CallId>,
    /// The roots whose journals are told so.
    journals: Vec<PathBuf>,
    /// The results of merging, which are not saved yet.
    merged: HashMap<ContentId, Vec<u8>>,
}

/// In each change, `before` is the present state, and the evidence is that of what is reversed.
#[derive(Debug, Default)]
pub struct WorktreePlan {
    pub root: PathBuf,
    pub files: Vec<FileChange>,
    pub staged: Vec<StagedChange>,
    pub refs: Vec<RefChange>,
    /// The worktree gets a `.git` again.
    pub repository: Option<LostRepository>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// An absolute path, or the name of a ref.
    pub subject: PathBuf,
    pub why: Why,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    SameLines,
    ChangedSince,
    DeletedSince,
    MovedSince,
    CheckedOut,
    StagedSince,
    /// Its earlier state was not saved.
    NotSaved(Omission),
    /// Its present state cannot be saved, so replacing it could not be undone.
    Irreplaceable(Omission),
    ContentLost,
    NoRepository,
    /// An agent asked, and the change may be somebody else's.
    NotYours,
    Refused(String),
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.worktrees.is_empty()
    }

    /// Whether a file's new content is a merge with later edits.
    pub fn is_merge(&self, file: &FileChange) -> bool {
        file.after.content().is_some_and(|id| self.merged.contains_key(&id))
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SameLines => write!(f, "the same lines were changed since"),
            Self::ChangedSince => write!(f, "it was changed since"),
            Self::DeletedSince => write!(f, "it was deleted since"),
            Self::MovedSince => write!(f, "it has moved on since"),
            Self::CheckedOut => write!(f, "a worktree has it checked out"),
            Self::StagedSince => write!(f, "something else was staged for it since"),
            Self::NotSaved(why) => write!(f, "it was not saved ({why})"),
            Self::Irreplaceable(why) => write!(f, "what is there now cannot be saved ({why})"),
            Self::ContentLost => write!(f, "its saved content was pruned or is damaged"),
            Self::NoRepository => write!(f, "its git directory is gone; only files come back"),
            Self::NotYours => write!(f, "it may hold someone else's work"),
            Self::Refused(reason) => f.write_str(reason),
        }
    }
}
