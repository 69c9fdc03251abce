//! Finds the secrets that files hold, and those that a commit or a push would add.
//!
//! Blobs are read, never patches, so no attribute or setting of git's can hide anything.
//!
//! ```no_run
//! # fn commit(policy: &toprope_gate::Policy, worktree: &toprope_git::Worktree)
//! # -> Result<(), toprope_core::scan::ScanError> {
//! let report = toprope_core::scan::Scanner::new(policy).staged(worktree)?;
//! for finding in &report.findings {
//!     println!("{finding}");
//! }
//! # Ok(()) }
//! ```

mod archives;
mod change;
mod content;
mod history;
mod paths;
mod planned;
mod report;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use report::{Finding, Kind, Report};
use toprope_gate::Policy;
use toprope_git::{GitError, ObjectId, ReadError, Worktree};

use self::change::Run;

/// Why nothing could be scanned. A single file that cannot be is a [`Finding`] instead.
#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error("cannot scan {}", path.display())]
    Path { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Git(#[from] GitError),
}

/// Scans by the built-in rules and a policy's own, and passes over what that policy allows.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    policy: &'a Policy,
    progress: &'a (dyn Fn(usize, usize) + Sync),
    limits: Option<Limits>,
}

/// Where a scan that something waits for gives up.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub commits: usize,
    pub bytes: u64,
    /// The last resort, on a machine too slow for the other two.
    pub deadline: Instant,
}

impl Limits {
    /// Limits that leave a hook time to answer, counted from now.
    pub fn of_hook() -> Self {
        Self { commits: 20_000, bytes: 1 << 30, deadline: Instant::now() + Duration::from_secs(30) }
    }
}

impl<'a> Scanner<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        Self { policy, progress: &|_, _| {}, limits: None }
    }

    /// `progress` is told how many files or commits are done, and of how many.
    pub fn with_progress(self, progress: &'a (dyn Fn(usize, usize) + Sync)) -> Self {
        Self { progress, ..self }
    }

    /// What lies past the limits is reported as [`Kind::Unscanned`].
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// What the index adds to `HEAD`, and to whatever is being merged.
    pub fn staged(&self, worktree: &Worktree) -> Result<Report, ScanError> {
        let mut run = Run::new(self, worktree);
        let parents = run.trees(&worktree.next_parents()?)?;
        let changes = worktree.staged_changes(parents.first().copied())?;
        run.change(&changes.into(), &parents, self.progress)?;
        Ok(run.finish())
    }

    /// What a commit of `tree` with `message` would add to the `parents` commits. The tree and its
    /// blobs must be among the repository's objects.
    pub fn tree(
        &self,
        worktree: &Worktree,
        tree: ObjectId,
        parents: &[ObjectId],
        message: &str,
    ) -> Result<Report, ScanError> {
        let mut run = Run::new(self, worktree);
        run.message(message.as_bytes());
        run.tree(tree, parents)?;
        Ok(run.finish())
    }
}
