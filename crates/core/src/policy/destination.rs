//! A policy file that is about to be written.

use std::path::{Path, PathBuf};

use toprope_git::{Repository, WriteError};

use super::{LoadError, PolicyFile, REPOSITORY_POLICY, user_policy_path};
use crate::Environment;
use crate::setup::{SettingsFile, SetupError};

/// A place for a policy that has passed the checks on writes.
pub struct Destination {
    pub path: PathBuf,
    /// `None` for the user's own policy.
    pub worktree_root: Option<PathBuf>,
    /// What the file holds now.
    pub existing: Option<String>,
    file: SettingsFile,
}

#[derive(Debug, thiserror::Error)]
pub enum DestinationError {
    #[error(transparent)]
    Refused(#[from] SetupError),
    #[error(transparent)]
    Unreadable(#[from] LoadError),
}

impl Destination {
    /// The policy of the repository around `cwd`; the user's own if `user` is set or there is none.
    pub fn choose(
        environment: &Environment,
        cwd: &Path,
        user: bool,
    ) -> Result<Self, DestinationError> {
        let repository = Repository::discover(cwd).filter(|it| !user && !it.is_bare());
        let worktree_root = repository.as_ref().map(|it| it.root().to_owned());
        let (path, read): (_, fn(_) -> _) = match &worktree_root {
            Some(root) => (root.join(REPOSITORY_POLICY), PolicyFile::read_from_repository),
            None => (user_policy_path(environment), PolicyFile::read),
        };
        let file = SettingsFile::open(&path, repository.as_ref())?;
        let existing = read(path.clone())?.map(|it| it.text);
        Ok(Self { path, worktree_root, existing, file })
    }

    /// A dry run is refused where the write would be. Unchanged bytes are not written again.
    pub fn write(&mut self, text: &str, dry_run: bool) -> Result<(), WriteError> {
        self.file.set(Some(text.into()))?;
        if dry_run { Ok(()) } else { self.file.write() }
    }
}
