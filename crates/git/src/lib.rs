//! The only code that touches git or writes into a checkout.
//!
//! [`Repository`] finds a repository without starting a process, [`Git`] starts the `git` program
//! for what only it can answer, and [`CheckedWrite`] is the way to change a file in a checkout.

mod program;
mod repository;
mod resolve;
mod write;

pub use program::{Git, GitError};
pub use repository::Repository;
pub use resolve::{resolve, resolve_parent};
pub use write::{CheckedWrite, Refusal, WriteError, Written};
