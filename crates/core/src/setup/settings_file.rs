//! A settings file on its way from what it holds to what it should.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use toprope_git::{CheckedWrite, Refusal, Repository, WriteError, resolve};

use super::{ChangeKind, SetupError};

const LARGEST_SETTINGS: u64 = 4 << 20;

pub(crate) struct SettingsFile {
    place: Place,
    original: Option<Vec<u8>>,
    /// `None` if the file is to be absent.
    pub content: Option<Vec<u8>>,
}

enum Place {
    Repository(CheckedWrite),
    /// A physical path. The user's own links, into a dotfiles folder say, are followed and kept.
    User(PathBuf),
}

impl SettingsFile {
    pub fn open(path: &Path, repository: Option<&Repository>) -> Result<Self, SetupError> {
        let place = match repository {
            Some(repository) => Place::Repository(repository.check_write(path)?),
            None => Place::User(resolve(path)),
        };
        let original = read_settings(path)?;
        Ok(Self { place, content: original.clone(), original })
    }

    pub fn target(&self) -> &Path {
        match &self.place {
            Place::Repository(checked) => checked.target(),
            Place::User(target) => target,
        }
    }

    pub fn set(&mut self, content: Option<Vec<u8>>) -> Result<ChangeKind, WriteError> {
        if content == self.content {
            return Ok(ChangeKind::Unchanged);
        }
        if self.target().metadata().is_ok_and(|file| file.permissions().readonly()) {
            return Err(WriteError::Refused {
                path: self.target().into(),
                reason: Refusal::ReadOnly,
            });
        }
        self.content = content;
        Ok(match (&self.original, &self.content) {
            (_, None) => ChangeKind::Removed,
            (None, _) => ChangeKind::Created,
            _ => ChangeKind::Updated,
        })
    }

    pub fn write(&self) -> Result<(), WriteError> {
        let failed = |source| WriteError::Io { path: self.target().into(), source };
        match (&self.place, &self.content) {
            _ if self.content == self.original => Ok(()),
            (Place::Repository(checked), Some(content)) => checked.write(content).map(drop),
            (Place::Repository(checked), None) => checked.remove(),
            (Place::User(target), Some(content)) => replace(target, content).map_err(failed),
            (Place::User(target), None) => fs::remove_file(target).map_err(failed),
        }
    }
}

/// A settings file's bytes, or `None` if it is absent.
pub(crate) fn read_settings(path: &Path) -> Result<Option<Vec<u8>>, SetupError> {
    let read = || {
        let file = path.metadata()?;
        if !file.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        } else if file.len() > LARGEST_SETTINGS {
            return Err(io::Error::other(format!(
                "it is larger than {} MB",
                LARGEST_SETTINGS >> 20
            )));
        }
        fs::read(path)
    };
    match read() {
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(SetupError::Unreadable { path: path.into(), cause }),
    }
}

/// Replaces a file in one step, since a running agent may read it at any moment.
pub(super) fn replace(target: &Path, content: &[u8]) -> io::Result<()> {
    let existing = target.metadata().ok();
    // Only a write in place reaches a hard link's other name.
    if existing.as_ref().is_some_and(|file| file.nlink() > 1) {
        return fs::write(target, content);
    }
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix(".toprope-").tempfile_in(folder)?;
    file.write_all(content)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file().sync_data()?;
    file.persist(target)?;
    Ok(())
}
