//! What a call's before-event leaves for its after-event, which is another process.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{RunningCall, Scope};
use crate::inventory::{Checkpoint, Seen};
use crate::state_dir::list;
use crate::{CallEntry, Error, StateDir, Workspace, raw_path};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    v: u32,
    pub call: RunningCall,
    pub scope: Scope,
    pub watches: Vec<Watch>,
}

/// How one workspace stood before the call.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Watch {
    pub workspace: Workspace,
    #[serde(with = "raw_path")]
    pub root: PathBuf,
    pub began: SystemTime,
    pub journal_length: u64,
    /// Set if the worktree was scanned.
    pub checkpoint: Option<Checkpoint>,
    pub targets: Vec<Target>,
    /// What was saved by name, because no scan covered it.
    pub named: Vec<Named>,
    pub seen: Vec<SeenAt>,
}

/// A path that the gate saw the call write or delete.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub is_removed: bool,
    /// Nothing was there, so whatever comes to be below it is the call's.
    pub is_new: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Named {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub whole: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SeenAt(#[serde(with = "raw_path")] pub PathBuf, pub Seen);

impl OpenCall {
    pub fn new(call: RunningCall, scope: Scope, watches: Vec<Watch>) -> Self {
        Self { v: VERSION, call, scope, watches }
    }

    pub fn path(state: &StateDir, session: &str, key: &str) -> PathBuf {
        state.path().join("open").join(CallEntry::digest(&[session.as_bytes(), key.as_bytes()]))
    }

    pub fn write(&self, state: &StateDir) -> Result<(), Error> {
        crate::write_json(&Self::path(state, &self.call.session, &self.call.key), self)
    }

    /// Reads a record and locks it, so that only one of two hooks closes it.
    pub fn claim(path: &Path) -> Option<(Self, File)> {
        let mut file = File::open(path).ok()?;
        file.lock().ok()?;
        let stat = file.metadata().ok().filter(|stat| stat.nlink() > 0)?;
        let mut json = Vec::with_capacity(stat.len() as usize + 1);
        file.read_to_end(&mut json).ok()?;
        Some((Self::parse(&json)?, file))
    }

    /// The calls that began within `age` and have not ended.
    pub fn all(state: &StateDir, age: Duration) -> Vec<Self> {
        let is_recent = |path: &PathBuf| {
            let began = fs::metadata(path).and_then(|stat| stat.modified());
            began.is_ok_and(|began| began.elapsed().unwrap_or_default() <= age)
        };
        let paths = list(&state.path().join("open")).unwrap_or_default().into_iter();
        let paths = paths.filter(|path| path.extension().is_none()).filter(is_recent);
        paths.filter_map(|path| Self::parse(&fs::read(path).ok()?)).collect()
    }

    fn parse(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok().filter(|open: &Self| open.v <= VERSION)
    }

    pub fn watch(&self, workspace: Workspace) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.workspace == workspace)
    }
}

impl Target {
    /// Whether naming this target accounts for a change at `path`.
    pub fn explains(&self, path: &Path, is_deletion: bool) -> bool {
        let below = self.is_new || (self.is_removed && is_deletion);
        path == self.path
            || (below && path.starts_with(&self.path))
            || (self.is_new && self.path.starts_with(path) && !is_deletion)
    }
}
