//! The journal and its views: saved contents, undo and requests.
//!
//! A [`StateDir`] holds one [`Journal`] for each worktree. `docs/formats.md` describes the files.

mod entry;
mod error;
mod journal;
mod lines;
mod raw_path;
mod state_dir;

pub use entry::{CallEntry, CallId, Decision, Entry, Event, Hit, Pause, Resume, Session};
pub use error::Error;
pub use journal::{Journal, Journalled};
pub use state_dir::{StateDir, Workspace};
