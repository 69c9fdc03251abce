//! The mechanics of governed git. Who may do what is decided above this crate.
//!
//! Everything here distrusts the workspace. Files are staged, and objects sent, from a private
//! repository, so that the workspace's configuration is never read where it could run a program or
//! redirect a transfer.

mod checkout;
mod clone;
mod hazards;
mod lfs;
mod outgoing;
mod private;
mod remote;
mod runner;
mod seal;
mod staging;
mod status;
mod url;

use std::io;
use std::path::{Path, PathBuf};

pub use checkout::{BranchName, Checkout};
pub use clone::CloneTarget;
pub use outgoing::{Outgoing, OutgoingCommit};
pub use remote::{Credential, Remote};
pub use runner::{Printed, Runner};
pub use staging::{Identity, Selection, Signing, Staged};
pub use url::{BadUrl, Url};

use crate::ReadError;

/// Why git could not do what was asked. No message holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not start git; check that it is installed and on PATH")]
    Start(#[source] io::Error),
    #[error("`git {command}` failed: {message}")]
    Failed { command: String, code: Option<i32>, message: String },
    #[error("`git {command}` was stopped after {seconds} seconds; `git.timeout` sets the limit")]
    TimedOut { command: String, seconds: u64 },
    #[error("`git {0}` printed more than Toprope reads")]
    TooMuchOutput(String),
    /// The repository is not in a state in which this can be done safely.
    #[error("{0}")]
    Unfit(String),
    #[error("could not use {}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl Error {
    fn at<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> Self {
        move |source| Self::File { path: path.to_owned(), source: source.into() }
    }
}
