//! Writes into a checkout, each checked first.
//!
//! A cloned repository chooses its own symlinks, so a path in it may lead anywhere.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Repository, resolve};

/// A target that has passed the checks. Check every target before writing the first.
#[derive(Clone, Debug)]
pub struct CheckedWrite {
    target: PathBuf,
    existing: Option<(Vec<u8>, Permissions)>,
}

/// What a write did, or would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Created,
    Updated,
    Unchanged,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("refused to write {}: {reason}", path.display())]
    Refused { path: PathBuf, reason: Refusal },
    #[error("could not write {}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it leads outside the repository, to {}; remove the link", .0.display())]
    Outside(PathBuf),
    #[error("it leads into the git directory, to {}; remove the link", .0.display())]
    GitDirectory(PathBuf),
    #[error("it is not a regular file; move it away")]
    NotAFile,
    #[error("{} is not a folder; move it away", .0.display())]
    NotAFolder(PathBuf),
    #[error("it is a hard link, which shares its content with another file; replace it by a copy")]
    HardLink,
    #[error("it is read-only; make it writable")]
    ReadOnly,
}

impl Repository {
    /// Checks that `path` (absolute, or from the root) resolves inside the worktree and not into
    /// a git directory, and is absent or a regular file with one name. Nothing is written.
    pub fn check_write(&self, path: &Path) -> Result<CheckedWrite, WriteError> {
        let path = self.root().join(path);
        let target = resolve(&path);
        let refuse = |reason| Err(WriteError::Refused { path: path.clone(), reason });
        if self.in_git_dir(&target) {
            return refuse(Refusal::GitDirectory(target));
        }
        if !target.starts_with(self.root()) {
            return refuse(Refusal::Outside(target));
        }
        if let Some(blocker) = target.ancestors().skip(1).find(|above| above.exists())
            && !blocker.is_dir()
        {
            return refuse(Refusal::NotAFolder(blocker.to_owned()));
        }
        let existing = match fs::symlink_metadata(&target) {
            Ok(found) if !found.is_file() => return refuse(Refusal::NotAFile),
            Ok(found) if found.nlink() > 1 => return refuse(Refusal::HardLink),
            Ok(found) => Some((fs::read(&target).map_err(failed(&path))?, found.permissions())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(failed(&path)(error)),
        };
        Ok(CheckedWrite { target, existing })
    }
}

impl CheckedWrite {
    /// The physical path that would be written.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The file's bytes when it was checked, or `None` if it was absent.
    pub fn existing(&self) -> Option<&[u8]> {
        self.existing.as_ref().map(|(bytes, _)| bytes.as_slice())
    }

    /// What [`Self::write`] would do. Changing a read-only file is refused.
    pub fn preview(&self, content: &[u8]) -> Result<Written, WriteError> {
        match &self.existing {
            None => Ok(Written::Created),
            Some((bytes, _)) if bytes == content => Ok(Written::Unchanged),
            Some((_, mode)) if mode.readonly() => {
                Err(WriteError::Refused { path: self.target.clone(), reason: Refusal::ReadOnly })
            }
            Some(_) => Ok(Written::Updated),
        }
    }

    /// Replaces the file in one step, keeping its mode and making the folders above it.
    pub fn write(&self, content: &[u8]) -> Result<Written, WriteError> {
        let written = self.preview(content)?;
        if written != Written::Unchanged {
            let mode = self.existing.as_ref().map(|(_, mode)| mode.clone());
            self.replace(content, mode).map_err(failed(&self.target))?;
        }
        Ok(written)
    }

    /// Removes the file, if it is there.
    pub fn remove(&self) -> Result<(), WriteError> {
        match self.existing {
            Some(_) => fs::remove_file(&self.target).map_err(failed(&self.target)),
            None => Ok(()),
        }
    }

    fn replace(&self, content: &[u8], mode: Option<Permissions>) -> io::Result<()> {
        let folder = self.target.parent().unwrap_or(&self.target);
        fs::create_dir_all(folder)?;
        let file =
            temporary_file(tempfile::Builder::new().prefix(".toprope-"), folder, content, mode)?;
        file.as_file().sync_data()?;
        file.persist(&self.target)?;
        Ok(())
    }
}

/// Without a `mode`, the umask decides as it does for any new file.
pub(crate) fn temporary_file(
    named: &mut tempfile::Builder,
    folder: &Path,
    content: &[u8],
    mode: Option<Permissions>,
) -> io::Result<tempfile::NamedTempFile> {
    let mut file = named
        .permissions(mode.clone().unwrap_or(Permissions::from_mode(0o666)))
        .tempfile_in(folder)?;
    file.write_all(content)?;
    if let Some(mode) = mode {
        file.as_file().set_permissions(mode)?;
    }
    Ok(file)
}

pub(crate) fn failed(path: &Path) -> impl Fn(io::Error) -> WriteError {
    move |source| WriteError::Io { path: path.to_owned(), source }
}
