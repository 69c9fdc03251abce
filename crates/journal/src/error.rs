//! What can go wrong with the state directory.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not use {}; check its permissions and the free space", path.display())]
    Io { path: PathBuf, source: io::Error },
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
