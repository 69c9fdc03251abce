//! Saving by hand.

use std::path::Path;

use crate::inventory::InventoryLog;
use crate::{CallId, Command, Error, Event, Omitted, Saver, Scope};

/// What a snapshot holds.
#[derive(Debug)]
pub struct Snapshot {
    /// For `restore --at`. `None` if there is no worktree.
    pub id: Option<CallId>,
    pub files: usize,
    /// With absolute paths.
    pub left_out: Vec<Omitted>,
}

impl Saver {
    /// Saves the worktree at `root`, and the repositories nested in it, as a shell call would.
    pub fn snapshot(
        &self,
        root: &Path,
        summary: &str,
        agent: Option<&str>,
    ) -> Result<Snapshot, Error> {
        let scope = Scope { worktrees: vec![root.to_owned()], ..Scope::default() };
        let mut snapshot = Snapshot { id: None, files: 0, left_out: Vec::new() };
        for watch in self.watch(None, &scope)? {
            let log = InventoryLog::new(&self.store, watch.workspace);
            let inventory = watch.checkpoint.and_then(|it| log.at(it)).unwrap_or_default();
            let items = inventory.listings().flat_map(|listing| listing.items());
            snapshot.files += items.filter(|item| item.seen().version.content().is_some()).count();
            let omissions = inventory.omissions(b"").into_iter().filter(|it| it.why.is_notable());
            snapshot
                .left_out
                .extend(omissions.map(|it| Omitted { path: watch.root.join(it.path), ..it }));

            let session = agent.map(String::from);
            let command = Command { summary: summary.into(), session, snapshot: watch.checkpoint };
            let id = self.state.journal_of(watch.workspace).append(Event::Command(command))?;
            snapshot.id.get_or_insert(id);
        }
        Ok(snapshot)
    }
}
