//! Remembers which bytes of a repository's policy a person has trusted.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toprope_gate::policy::Trust;
use toprope_git::Repository;
use toprope_journal::StateDir;

use super::PolicyFile;
use super::file::read_regular;
use crate::Environment;

const FOLDER: &str = "trust";
const VERSION: u32 = 1;

/// One repository's pin, which its linked worktrees share. The same bytes in another clone are not
/// trusted, since the programs that they name may be other programs there.
pub struct TrustStore {
    state: StateDir,
    repository: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Pin {
    version: u32,
    /// For a person who looks at the file.
    repository: String,
    blake3: String,
}

impl TrustStore {
    pub fn new(environment: &Environment, worktree_root: &Path) -> Self {
        let repository = Repository::at(worktree_root);
        Self {
            state: StateDir::new(environment.state_dir()),
            repository: repository
                .as_ref()
                .map_or(worktree_root, Repository::common_dir)
                .to_owned(),
        }
    }

    /// A pin that cannot be read trusts nothing.
    pub fn trust_in(&self, file: &PolicyFile) -> Trust {
        let bytes = read_regular(&self.path(), 1 << 20).unwrap_or_default();
        match serde_json::from_slice(&bytes) {
            Ok(Pin { version: VERSION, blake3, .. }) if blake3 == *file.digest.to_hex() => {
                Trust::Trusted
            }
            _ => Trust::Untrusted,
        }
    }

    /// Trusts exactly these bytes, in place of any that were trusted before.
    pub fn pin(&self, file: &PolicyFile) -> io::Result<()> {
        let pin = Pin {
            version: VERSION,
            repository: self.repository.to_string_lossy().into_owned(),
            blake3: file.digest.to_hex().to_string(),
        };
        let folder = self.state.make_folder(FOLDER).map_err(io::Error::other)?;
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(temporary, "{}", serde_json::to_string(&pin)?)?;
        temporary.as_file().sync_data()?;
        temporary.persist(self.path())?;
        Ok(())
    }

    pub fn has_pin(&self) -> bool {
        self.path().exists()
    }

    pub fn revoke(&self) -> io::Result<()> {
        match std::fs::remove_file(self.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }

    fn path(&self) -> PathBuf {
        let name = blake3::hash(self.repository.as_os_str().as_encoded_bytes());
        self.state.path().join(FOLDER).join(format!("{}.json", &name.to_hex()[..32]))
    }
}
