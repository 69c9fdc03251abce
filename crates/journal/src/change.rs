//! What a call changed, as the journal records it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toprope_git::{IndexEntry, ObjectId};

use crate::inventory::Checkpoint;
use crate::{CallId, Workspace, raw_path};

/// What one call, undo or restore changed in one workspace. A call may have several such entries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub call: CallId,
    /// `None` for a person's command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(default)]
    pub origin: Origin,
    /// In the order in which they happened: a path may come more than once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub staged: Vec<StagedChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<RefChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_repository: Option<LostRepository>,
    /// In the call's own journal: the other workspaces that it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached: Vec<Workspace>,
    /// The whole worktree before the call, if it was scanned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) checkpoint: Option<Checkpoint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Call,
    /// A call whose end was never reported: these are all the changes since it began.
    UnfinishedCall,
    /// One of Toprope's own commands.
    Command,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// From the workspace's root.
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub before: Version,
    pub after: Version,
    pub evidence: Evidence,
    /// It is new here but older than the call, so the call moved it and did not make it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved_in: bool,
    /// A call that named this path and was still running. What it turns out to have changed is not
    /// this call's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claimed_by: Option<CallId>,
}

/// How it is known that a change is a call's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The call named the path.
    Verified,
    /// It happened while the call ran, so a person may have made it.
    Observed,
    /// Another session's call ran at the same time, or this one never ended.
    Ambiguous,
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    /// Known not to be there.
    Absent,
    File {
        id: ContentId,
        mode: u16,
    },
    Symlink {
        id: ContentId,
    },
    Folder {
        mode: u16,
    },
    /// Something that was not captured, which is never the same as absent.
    Unsaved(Omission),
}

/// Why something was not saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    CredentialStore,
    Excluded,
    BuildOutput,
    TooLarge,
    LargeFolder,
    OverBudget,
    Special,
    Repository,
    #[serde(other)]
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Omitted {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub why: Omission,
}

/// The id that git would give a blob of exactly these bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ContentId(pub ObjectId);

/// What the index held for a path: nothing, one entry, or the sides of a conflict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StagedChange {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub before: Vec<Staged>,
    pub after: Vec<Staged>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub id: ContentId,
    pub mode: u32,
    #[serde(default)]
    pub stage: u8,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sparse: bool,
}

/// A branch's commit, or what `HEAD` names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefChange {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub evidence: Evidence,
}

/// The worktree lost its `.git`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostRepository {
    #[serde(with = "raw_path")]
    pub git_dir: PathBuf,
    #[serde(with = "raw_path")]
    pub common_dir: PathBuf,
}

impl Changes {
    pub(crate) fn new(call: CallId, session: Option<&str>, origin: Origin) -> Self {
        Self {
            call,
            session: session.map(String::from),
            origin,
            files: Vec::new(),
            staged: Vec::new(),
            refs: Vec::new(),
            lost_repository: None,
            reached: Vec::new(),
            checkpoint: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.goes_beyond_files()
    }

    pub(crate) fn goes_beyond_files(&self) -> bool {
        !(self.staged.is_empty() && self.refs.is_empty() && self.reached.is_empty())
            || self.lost_repository.is_some()
    }
}

impl FileChange {
    pub(crate) fn new(path: PathBuf, before: Version, after: Version, evidence: Evidence) -> Self {
        Self { path, before, after, evidence, moved_in: false, claimed_by: None }
    }
}

impl Version {
    pub fn content(self) -> Option<ContentId> {
        match self {
            Self::File { id, .. } | Self::Symlink { id } => Some(id),
            _ => None,
        }
    }

    pub fn omission(self) -> Option<Omission> {
        if let Self::Unsaved(why) = self { Some(why) } else { None }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

impl Omission {
    /// Whether a person would want to know: nothing else keeps it, and no tool makes it again.
    pub fn is_notable(self) -> bool {
        !matches!(self, Self::BuildOutput | Self::Special | Self::Repository)
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CredentialStore => "a credential store",
            Self::Excluded => "excluded from saving",
            Self::BuildOutput => "build output",
            Self::TooLarge => "too large",
            Self::LargeFolder => "a folder with too many files",
            Self::OverBudget => "over the budget for saving",
            Self::Special => "a pipe, socket or device",
            Self::Repository => "a repository of its own",
            Self::Unreadable => "unreadable",
        })
    }
}

impl From<ContentId> for String {
    fn from(id: ContentId) -> Self {
        id.0.to_string()
    }
}

impl TryFrom<String> for ContentId {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        ObjectId::from_hex(hex.as_bytes()).map(Self).map_err(|_| "not a content id")
    }
}

impl From<IndexEntry> for Staged {
    fn from(IndexEntry { id, mode, stage, is_sparse }: IndexEntry) -> Self {
        Self { id: ContentId(id), mode, stage, sparse: is_sparse }
    }
}

impl From<Staged> for IndexEntry {
    fn from(Staged { id, mode, stage, sparse }: Staged) -> Self {
        Self { id: id.0, mode, stage, is_sparse: sparse }
    }
}
