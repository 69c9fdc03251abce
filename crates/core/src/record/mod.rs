//! The record: trailers and a note on each commit with an agent's work, and the views of them.
//!
//! All of it is worked out from the journal, through its [`Ledger`]. `docs/record.md` is the manual.

mod blame;
mod committer;
mod draft;
pub mod export;
mod git_hook;
pub(crate) mod governed;
pub(crate) mod hookless;
mod hooks_folder;
mod inherit;
mod message;
mod note;
mod prospect;
mod reconcile;
mod report;
pub(crate) mod review;
mod trailers;
pub(crate) mod transcripts;
mod transport;

use std::io;
use std::path::{Path, PathBuf};

pub use blame::BlamedLine;
pub use committer::Committer;
pub use git_hook::{GitHook, Refused};
pub use hooks_folder::{HooksFolder, Installation};
pub use note::{Contribution, DecisionNote, Detail, FileNote, FindingNote, Lines, Recovery};
pub use reconcile::Recovered;
pub use report::{CommitRecord, Report, Standing, Summary};
use toprope_gate::Policy;
use toprope_git::{CommitInfo, Git, GitError, ObjectId, ReadError, Repository, Worktree};
use toprope_journal::StateDir;
use toprope_journal::ledger::Ledger;
pub use transcripts::{LedgerRow, sessions};

use crate::{Environment, load_policy};

pub const NOTES_REF: &str = "refs/notes/toprope";

/// The record of one repository, as seen from one of its worktrees. Making one reads nothing.
pub struct Record<'a> {
    environment: &'a Environment,
    git: Git,
    worktree: Worktree,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("`{0}` is not a commit or a range of commits here")]
    UnknownRevision(String),
    #[error("{} is not a file in this worktree", .0.display())]
    NoSuchFile(PathBuf),
    #[error("this repository has no remote named `{0}`; `git remote` lists those that it has")]
    UnknownRemote(String),
    #[error("no remote was named for notes; name one, as in `toprope notes fetch origin`")]
    NoRemote,
    #[error("could not use {}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Journal(#[from] toprope_journal::Error),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Git(#[from] GitError),
}

type Result<T, E = RecordError> = std::result::Result<T, E>;

fn at(path: &Path) -> impl Fn(io::Error) -> RecordError {
    move |source| RecordError::File { path: path.into(), source }
}

impl<'a> Record<'a> {
    pub fn new(environment: &'a Environment, repository: &Repository) -> Self {
        let git = Git::new(environment.variables());
        Self { environment, worktree: Worktree::new(&git, repository), git }
    }

    /// Whether `install --record` has been run here. It costs one system call.
    pub fn is_on(repository: &Repository) -> bool {
        HooksFolder::of(repository).is_installed()
    }

    fn repository(&self) -> &Repository {
        self.worktree.repository()
    }

    fn state(&self) -> StateDir {
        StateDir::new(self.environment.state_dir())
    }

    fn ledger(&self) -> Result<Ledger> {
        let state = self.state();
        Ok(state.ledger(&state.journal(Some(self.repository().root()))?)?)
    }

    /// While the repository's policy does not load, the user's own still applies.
    pub fn policy(&self) -> Policy {
        let load = |root| load_policy(self.environment, root);
        load(Some(self.repository().root())).or_else(|_| load(None)).unwrap_or_default()
    }

    fn commit(&self, id: ObjectId) -> Result<CommitInfo> {
        Ok(self.worktree.objects()?.commit_info(id)?)
    }

    /// The commit that a revision such as `HEAD~2` names.
    pub fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let commits = self.list(&["--no-walk"], &[&format!("{revision}^{{commit}}")]).ok();
        match commits.as_deref() {
            Some(&[commit]) => Ok(commit),
            _ => Err(RecordError::UnknownRevision(revision.into())),
        }
    }

    /// The commits in a range such as `main..HEAD`, newest first.
    pub fn commits_in(&self, range: &str) -> Result<Vec<ObjectId>> {
        match self.list(&[], &[range]) {
            Err(RecordError::Git(GitError::Failed { .. })) => {
                Err(RecordError::UnknownRevision(range.into()))
            }
            result => result,
        }
    }

    fn list(&self, options: &[&str], revisions: &[&str]) -> Result<Vec<ObjectId>> {
        let args = [&["rev-list"], options, &["--end-of-options"], revisions, &["--"]].concat();
        Ok(ids_in(&String::from_utf8_lossy(&self.git.query(self.repository(), &args)?)))
    }

    /// Where `HEAD` has been and why, newest first.
    fn reflog(&self, most: usize) -> Vec<(ObjectId, String)> {
        let args = ["reflog", "show", "--format=%H %gs", "-n", &most.to_string(), "HEAD", "--"];
        let output = self.git.query(self.repository(), &args).unwrap_or_default();
        let entry = |line: &str| {
            let (id, why) = line.split_once(' ')?;
            Some((id.parse().ok()?, why.to_owned()))
        };
        String::from_utf8_lossy(&output).lines().filter_map(entry).collect()
    }

    /// Leaves word for `status` of a failure that nobody may have seen, and returns its text.
    fn keep_failure(&self, error: &RecordError) -> String {
        let text = crate::explain(error);
        std::fs::write(HooksFolder::of(self.repository()).failure("record"), &text).ok();
        text
    }

    /// Who commits notes: the user, since a server may check.
    fn identity(&self) -> String {
        let (name, email) = self.worktree.identity();
        let part = |variable, configured: Option<&str>, unset| {
            let text = self.environment.variable(variable).or(configured).unwrap_or(unset);
            text.replace(['<', '>', '\n', '\0'], "")
        };
        let name = part("GIT_COMMITTER_NAME", name, "Toprope");
        format!("{name} <{}>", part("GIT_COMMITTER_EMAIL", email, "toprope@localhost"))
    }
}

fn ids_in(text: &str) -> Vec<ObjectId> {
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}
