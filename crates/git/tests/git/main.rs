//! Tests against repositories that real git made.

#![allow(clippy::unwrap_used, reason = "this is test code")]

mod discover;
mod program;
mod status;
mod write;

use toprope_git::{Git, Repository};
use toprope_testing::Scratch;

fn git(scratch: &Scratch) -> Git {
    Git::new(scratch.variables().iter().map(|(name, value)| (&**name, &**value)))
}

fn open(scratch: &Scratch, path: &str) -> Repository {
    Repository::discover(&scratch.path(path)).unwrap()
}
