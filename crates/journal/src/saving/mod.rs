//! Saves what a call could change before it runs, and records what it did change afterwards.

mod after;
mod before;
mod custody;
mod named;
mod open_call;
pub(crate) mod overlap;

use std::path::{Path, PathBuf};

pub use custody::Custody;
pub(crate) use named::{Capture, Reading};
pub(crate) use open_call::OpenCall;
use serde::{Deserialize, Serialize};
use toprope_gate::Policy;
use toprope_git::Git;

use crate::{CallId, Limits, StateDir, Store, raw_path};

type PolicyOf = dyn Fn(Option<&Path>) -> Policy;

/// What a call changed in each workspace, as it was journalled.
pub type Recorded = Vec<(crate::Workspace, crate::Changes)>;

/// The way in to saving and undoing. Making one touches nothing.
pub struct Saver {
    pub(crate) state: StateDir,
    pub(crate) store: Store,
    pub(crate) git: Git,
    pub(crate) limits: Limits,
    pub(crate) policy_of: Box<PolicyOf>,
}

/// What a call may change. All paths are absolute; the default is a call that only reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// Anything in the worktrees that hold these paths may change, and so may their index and
    /// branches. For a shell, MCP or unknown tool: its directory, and any other repository that it
    /// is seen to work in. A path outside any repository adds nothing.
    #[serde(with = "raw_path::list")]
    pub worktrees: Vec<PathBuf>,
    /// Paths that it creates or writes, anywhere. A symlink is followed; a folder that exists is
    /// not entered.
    #[serde(with = "raw_path::list")]
    pub written: Vec<PathBuf>,
    /// Paths that it deletes, moves away or replaces, anywhere, with all that is below them.
    #[serde(with = "raw_path::list")]
    pub removed: Vec<PathBuf>,
}

/// A journalled call that is about to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunningCall {
    pub id: CallId,
    pub agent: String,
    pub session: String,
    /// As in [`crate::CallEntry::key`]: the after-event finds the call by session and key.
    pub key: String,
}

/// How a call came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Failed,
    /// No after-event came: it was declined, interrupted or killed.
    Unreported,
}

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.worktrees.is_empty() && self.written.is_empty() && self.removed.is_empty()
    }
}

impl Saver {
    /// `policy_of` gives the policy of a worktree's root, or of what is outside any.
    pub fn new(
        state: StateDir,
        git: Git,
        limits: Limits,
        policy_of: impl Fn(Option<&Path>) -> Policy + 'static,
    ) -> Self {
        Self { store: Store::new(&state), state, git, limits, policy_of: Box::new(policy_of) }
    }

    pub fn state(&self) -> &StateDir {
        &self.state
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Call it after saving. If it says so, [`Self::upkeep`] should be run, away from the hook.
    pub fn is_upkeep_due(&self) -> bool {
        self.store.settle_growth(&self.limits)
    }
}
