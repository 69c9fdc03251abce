//! The only code that touches git or writes into a checkout.
//!
//! [`Repository`] finds a repository without starting a process, [`Git`] starts the `git` program
//! for what only it can answer, and [`CheckedWrite`] is the way to change a file in a checkout.
//! [`Worktree`] tells in process what is tracked, ignored and uncommitted.

mod blame;
mod branches;
mod changes;
mod clean;
mod commits;
pub mod governed;
mod ignore;
mod index;
mod index_entries;
mod mirror;
mod notes;
mod objects;
mod own_config;
mod program;
mod put_back;
mod queries;
mod repository;
mod resolve;
pub mod scan;
mod settings;
mod staged;
mod status;
mod worktree;
mod write;

pub use blame::BlamedRun;
pub use branches::Branches;
pub use changes::Changes;
pub use clean::CleanFiles;
pub use commits::{ChangedFile, CommitInfo};
pub use gix_hash::{Kind as HashKind, ObjectId};
pub use index_entries::IndexEntry;
pub use mirror::Mirroring;
pub use notes::Notes;
pub use objects::{Objects, blob_id};
pub use program::{Git, GitError};
pub use put_back::{Destination, Replacement};
pub use repository::Repository;
pub use resolve::{resolve, resolve_parent};
pub use status::{State, StatusEntry, is_checkout_of};
pub use worktree::{ReadError, Worktree};
pub use write::{CheckedWrite, Refusal, WriteError, Written};
