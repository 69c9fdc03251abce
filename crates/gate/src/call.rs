//! One use of one tool, whichever agent made it.

use std::path::PathBuf;

use serde::Serialize;

use crate::Effect;

/// A tool call, free of any agent's wire format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Call {
    /// The tool's name as the agent gave it.
    pub tool: String,
    /// The absolute directory that relative paths and shell commands start from.
    pub cwd: PathBuf,
    pub action: Action,
}

/// What a tool is asked to do. Paths may be relative to [`Call::cwd`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    /// Run a command line in bash.
    Shell { command: String },
    /// Show or search the contents of files.
    Read { paths: Vec<PathBuf> },
    /// Replace a file's whole content, or create it.
    Write { path: PathBuf, content: String },
    /// Change part of a file.
    Edit { path: PathBuf },
    /// Remove a file or folder.
    Delete { path: PathBuf },
    /// Apply a `*** Begin Patch` document, which may name several files.
    Patch { text: String },
    /// Download a page.
    Fetch { url: String },
    /// Call an MCP tool. `server` is empty where the agent does not tell it apart.
    Mcp { server: String, name: String, input: serde_json::Value },
    /// An operation of governed git, which knows its own effects. A user's rules see `args` as
    /// those of `git`.
    Governed { args: Vec<String>, effects: Vec<Effect> },
    /// A tool known to change nothing and to show no file's content: a to-do list, a listing.
    Inert,
    /// A tool that Toprope does not know. It is recorded and passes.
    Unknown,
}
