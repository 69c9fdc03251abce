//! What the gate may ask about the machine. It asks only when an effect needs the answer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::commit::Commit;
use crate::effect::Outgoing;
use crate::{Policy, Rule};

/// The machine as it is before the call runs. All paths are absolute unless a method says not.
pub trait Facts {
    fn places(&self) -> &Places;
    fn variable(&self, name: &str) -> Option<&str>;
    fn variables(&self) -> Vec<(&str, &str)>;

    /// What is at `path`, without following a final symlink.
    fn kind(&self, path: &Path) -> Option<FileKind>;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// A directory's entries, sorted by name.
    fn list(&self, directory: &Path) -> Vec<(OsString, FileKind)>;
    /// The content of a regular file of modest size.
    fn content(&self, path: &Path) -> Option<Vec<u8>>;

    /// Whether the uncommitted content at `path`, or the repository there, is all this session's.
    fn is_own(&self, path: &Path) -> bool;
    /// Whether undo could bring this file back.
    fn can_save(&self, path: &Path) -> bool;

    /// The repository whose worktree or git directory holds `path`, which need not exist.
    fn repository(&self, path: &Path) -> Option<Repository>;
    /// The roots of all of a repository's linked worktrees.
    fn worktrees(&self, repository: &Repository) -> Vec<PathBuf>;
    /// What differs from `HEAD` at or below `prefixes`, or holds one of them. More may be listed.
    fn uncommitted(&self, repository: &Repository, prefixes: &[&Path]) -> Answer<Vec<Uncommitted>>;
    fn is_tracked(&self, repository: &Repository, path: &Path) -> bool;
    fn is_ignored(&self, repository: &Repository, path: &Path) -> bool;
    /// Settings in git's order, with section and name in lower case. Without a repository, the user's.
    fn git_config(&self, repository: Option<&Repository>) -> Vec<(String, String)>;
    /// The full name of the ref that `revision` stands for, following symbolic refs.
    fn ref_name(&self, repository: &Repository, revision: &str) -> Option<String>;
    fn is_commit(&self, repository: &Repository, revision: &str) -> bool;
    fn branches(&self, repository: &Repository) -> Vec<String>;
    /// Every path in a commit, relative to the root.
    fn files_in(&self, repository: &Repository, revision: &str) -> Vec<PathBuf>;
    /// The id and subject of each commit that only the refs in `dropped` hold, if `kept`
    /// revisions stay reachable.
    fn orphans(
        &self,
        repository: &Repository,
        dropped: &[String],
        kept: &[String],
    ) -> Answer<Vec<String>>;
    /// What a commit or push would add that must stay out of git, unless `policy` allows it.
    fn leaks(&self, carrier: Carrier, policy: &Policy) -> Answer<Vec<Leak>>;
}

/// What puts content into history, or sends it away.
#[derive(Clone, Copy, Debug)]
pub enum Carrier<'a> {
    Commit(&'a Commit),
    Push(&'a Outgoing),
}

/// A secret, a credential store, or content that could not be scanned.
#[derive(Clone, Debug)]
pub struct Leak {
    pub rule: Rule,
    /// Its place, kind and fingerprint.
    pub what: String,
}

/// A fact, or why it could not be had.
pub type Answer<T> = Result<T, String>;

/// The directories that mean something to the gate, with symlinks resolved.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub home: PathBuf,
    /// Where the session was started.
    pub session: PathBuf,
    /// The first is where `mktemp` makes its files.
    pub temporary: Vec<PathBuf>,
    pub cache: PathBuf,
    /// Toprope's policy, state and programs, and the user's agent settings that hold its hooks.
    pub guarded: Vec<PathBuf>,
    /// The same within any project, as the last components of a path.
    pub guarded_in_projects: Vec<PathBuf>,
    /// Where agents keep their own plans and memories; `*` stands for one component.
    pub agent_notes: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    /// A device, pipe or socket.
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(into = "PathBuf")]
pub struct Repository {
    /// The worktree's top directory; the git directory itself if the repository is bare.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The git directory that all of the repository's worktrees share.
    pub common_dir: PathBuf,
}

impl From<Repository> for PathBuf {
    fn from(repository: Repository) -> Self {
        repository.root
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncommitted {
    pub path: PathBuf,
    pub state: State,
}

/// How a path differs from `HEAD`. A path that is both staged and modified is listed twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The file differs from the index.
    Modified,
    /// The index holds content that `HEAD` does not.
    Staged,
    Conflicted,
    Untracked,
    /// A file, or a whole directory.
    Ignored,
    /// A repository, submodule or linked worktree inside this one.
    Nested,
}
