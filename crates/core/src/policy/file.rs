//! Reads a policy file without blocking, whatever stands at its path.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use toprope_gate::policy::Layer;

use super::LoadError;

const LARGEST: u64 = 1 << 20;

/// A policy file's text, read once, so that what is shown, pinned and applied is the same.
#[derive(Debug)]
pub struct PolicyFile {
    pub path: PathBuf,
    pub text: String,
    pub(super) digest: blake3::Hash,
}

impl PolicyFile {
    /// `None` if nothing is there. A link that leads nowhere is an error: its rules are missing.
    pub fn read(path: PathBuf) -> Result<Option<Self>, LoadError> {
        Self::read_checking_links(path, |_| Ok(()))
    }

    /// An error quotes the file, so a repository must not be able to link its policy to a secret.
    pub(super) fn read_from_repository(path: PathBuf) -> Result<Option<Self>, LoadError> {
        Self::read_checking_links(path, |target| {
            let is_toml = target.extension().is_some_and(|extension| extension == "toml");
            if is_toml && !toprope_secrets::is_credential_store(target) {
                return Ok(());
            }
            Err(io::Error::other(format!("it links to {}, which is no policy", target.display())))
        })
    }

    fn read_checking_links(
        path: PathBuf,
        check_target: fn(&Path) -> io::Result<()>,
    ) -> Result<Option<Self>, LoadError> {
        let text = match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => fs::canonicalize(&path)
                .map_err(|error| io::Error::other(format!("it is a broken link ({error})")))
                .and_then(|target| check_target(&target).and_then(|()| read_text(&target))),
            Ok(_) => read_text(&path),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(error) => Err(error),
        };
        match text {
            Ok(text) => Ok(Some(Self { path, digest: blake3::hash(text.as_bytes()), text })),
            Err(cause) => Err(LoadError::Unreadable { path, cause }),
        }
    }

    pub(super) fn parse(&self) -> Result<Layer, LoadError> {
        Layer::parse(&self.text, &self.path).map_err(LoadError::Invalid)
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read_regular(path, LARGEST)?)
        .map_err(|_| io::Error::other("it is not saved as UTF-8"))
}

/// The bytes of a regular file of at most `largest` bytes. Opening a FIFO does not wait.
pub(super) fn read_regular(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if found.len() > largest {
        return Err(io::Error::other(format!("it is larger than {} MiB", largest >> 20)));
    }
    let mut bytes = vec![0; found.len() as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
