//! The journal and its views: saved contents, undo and requests.
//!
//! A [`StateDir`] holds one [`Journal`] for each worktree. `docs/formats.md` describes the files.

pub mod action;
mod change;
mod entry;
mod error;
mod history;
mod inventory;
mod journal;
pub mod ledger;
mod limits;
mod lines;
mod log;
mod raw_path;
pub mod reflow;
pub mod requests;
mod saving;
mod site;
mod state_dir;
mod store;
pub mod text;
mod undo;
mod upkeep;

pub use change::{
    Changes, ContentId, Evidence, FileChange, LostRepository, Omission, Omitted, Origin, RefChange,
    Staged, StagedChange, Version,
};
pub use entry::Ended;
pub use entry::{
    CallEntry, CallId, Command, Decision, Entry, Event, Hit, LeftOut, Pause, Resume, Session,
    Undone,
};
pub use error::Error;
pub use history::{LastCall, Step};
pub use journal::{Journal, Journalled};
pub use limits::Limits;
pub use log::{LogFilter, LogItem};
pub use saving::{Custody, Ending, Recorded, RunningCall, Saver, Scope};
pub use state_dir::write_json;
pub use state_dir::{StateDir, Workspace};
pub use store::Store;
pub use undo::{Obstacle, Plan, Snapshot, Why, WorktreePlan};
