//! What can go wrong in keeping the journal, saving and undoing.

use std::io;
use std::path::{Path, PathBuf};

use toprope_git::{GitError, ReadError, WriteError};

use crate::CallId;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not use {}; check its permissions and the free space", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("no call has the id {0}; `toprope log --all` shows the ids")]
    UnknownCall(CallId),
    #[error("no session whose id starts with `{0}` has changed anything; `toprope log` shows them")]
    UnknownSession(String),
    #[error("several sessions match; give more of the id: {}", .0.join(", "))]
    SeveralSessions(Vec<String>),
    #[error(
        "{0} is not this session's, and an agent may take back only its own calls; ask a person"
    )]
    NotYours(CallId),
    #[error("no other version of {} is saved; `toprope log PATH` shows what is known", .0.display())]
    NoVersion(PathBuf),
    #[error("{} lies in a git directory; choose another place", .0.display())]
    InGitDirectory(PathBuf),
    #[error("{} has changed since the preview, so nothing was done; run it again", .0.display())]
    ChangedMeanwhile(PathBuf),
    #[error("{} changed while files were being put back; run it again to finish", .0.display())]
    Interrupted(PathBuf),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

pub(crate) trait At<T> {
    /// Names the file that an error is about.
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source: source.into() })
    }
}
