//! What each coding agent sends to a hook, what it understands in return, and where it keeps its
//! settings. Wire formats end here: the rest of Toprope sees an [`Event`] and gives an [`Answer`].
//!
//! ```
//! use toprope_agents::{Answer, Hook, Kind};
//!
//! let hook = Hook::new("gemini", "BeforeTool", &|_| None);
//! let event = hook.read(
//!     br#"{"session_id": "s", "cwd": "/project",
//!          "tool_name": "run_shell_command", "tool_input": {"command": "ls"}}"#,
//! )?;
//! assert!(matches!(event.kind, Kind::BeforeTool(_)));
//! assert_eq!(hook.reply(Some(&event), Answer::Deny("Not today.")).code, 2);
//! # Ok::<(), toprope_agents::EventError>(())
//! ```

pub mod adapter;
mod agent;
mod answer;
mod event;
mod fields;
mod hook;
pub mod places;
mod program;
mod replacement;
mod replay;
pub mod settings;
pub mod subprocess;
mod tool;
pub mod transcript;

use std::time::Duration;

pub use agent::{AGENTS, Agent};
pub use answer::{Answer, Reply};
pub use event::{Event, EventError, Kind};
pub use hook::Hook;
pub use program::find_program;
pub use replacement::Replacement;
pub use replay::Replay;

/// Looks up an environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The timeout that is installed for the hook before a tool. It leaves room to wait for a person.
/// Every agent runs the call once it has passed, so the hook must answer well before.
pub const HOOK_TIMEOUT: Duration = Duration::from_secs(3600);

/// The timeout that is installed for the hooks after a tool and at the start of a session.
pub const RECORDING_TIMEOUT: Duration = Duration::from_secs(120);

/// The timeout that is installed for the hook at the end of a session: the most that Codex gives.
pub const SESSION_END_TIMEOUT: Duration = Duration::from_secs(3);
