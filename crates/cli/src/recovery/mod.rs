//! What `log`, `diff`, `undo`, `restore` and `snapshot` share.

pub mod listing;
pub mod patch;
pub mod plan;

use std::path::{Path, PathBuf};

use toprope_git::resolve_parent;

use crate::commands::Context;
use crate::ui::visible;

impl Context {
    /// The physical form of a path that the user typed.
    pub fn physical(&self, path: &Path) -> PathBuf {
        resolve_parent(&self.cwd.join(path))
    }

    /// An absolute path as short as it can be from here, safe for a terminal.
    pub fn shown(&self, path: &Path) -> String {
        let below = path.strip_prefix(&self.cwd).unwrap_or(path);
        let below = if below.as_os_str().is_empty() { Path::new(".") } else { below };
        visible(&below.to_string_lossy())
    }
}

/// Enough of a session's id to type after `--session`.
pub fn short_session(session: &str) -> String {
    // Ids that start with a time differ only after their first dash.
    visible(&session.chars().take(13).collect::<String>())
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
