//! A worktree's inventory: every name in it, with its `stat` fingerprint and its saved content.
//!
//! A scan compares the disk with the inventory, so it reads no unchanged file and lists no
//! unchanged folder. What differs is appended to a log, and so every earlier state is just a length
//! of that log: a [`Checkpoint`].

mod git_state;
mod listing;
mod log;
mod refresh;
mod saved_index;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use bytes::Bytes;
pub(crate) use git_state::{GitState, mirror_objects, put_back_companions};
pub(crate) use listing::{Listing, Seen};
pub(crate) use log::{Checkpoint, InventoryLog, Summary, replay};
use toprope_git::scan::{as_path, is_within, join, split};

use crate::{Omission, Omitted, Version};

/// A worktree as one scan found it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    folders: BTreeMap<Bytes, Listing>,
    pub summary: Summary,
    pub checkpoint: Checkpoint,
}

impl Inventory {
    /// What was at `path`. Below a folder that was left out, that folder's omission.
    pub fn seen(&self, path: &[u8]) -> Seen {
        if let Some(listing) = self.folders.get(path) {
            return listing.own();
        }
        let (folder, name) = split(path);
        match self.folders.get(folder).and_then(|listing| listing.item(name)) {
            // It went away between the listing of its parent and its own.
            Some(item) if item.is_folder() => Seen::unsaved(Omission::Unreadable),
            Some(item) => item.seen(),
            None if path.is_empty() => Seen::ABSENT,
            None => self.unlisted(folder),
        }
    }

    /// What is at a name that `folder` does not list.
    fn unlisted(&self, folder: &[u8]) -> Seen {
        match self.folders.get(folder) {
            Some(listing) => listing.own().version.omission().map_or(Seen::ABSENT, Seen::unsaved),
            None if folder.is_empty() => Seen::ABSENT,
            None => match self.folders.get(split(folder).0).map(|it| it.item(split(folder).1)) {
                Some(Some(item)) if item.is_folder() => Seen::unsaved(Omission::Unreadable),
                Some(Some(_)) => Seen::ABSENT,
                _ => self.unlisted(split(folder).0),
            },
        }
    }

    fn folders_within<'a>(
        &'a self,
        top: &'a [u8],
    ) -> impl Iterator<Item = (&'a Bytes, &'a Listing)> {
        let from = (std::ops::Bound::Included(top), std::ops::Bound::Unbounded);
        let near = self.folders.range::<[u8], _>(from).take_while(move |it| it.0.starts_with(top));
        near.filter(move |(path, _)| is_within(path, top))
    }

    /// Everything at or below `top`.
    pub fn within(&self, top: &[u8]) -> BTreeMap<PathBuf, Seen> {
        let mut found = BTreeMap::from([(as_path(top).to_owned(), self.seen(top))]);
        for (folder, listing) in self.folders_within(top) {
            found.insert(as_path(folder).into(), listing.own());
            for item in listing.items().filter(|item| !item.is_folder()) {
                found.insert(as_path(&join(folder, item.name)).into(), item.seen());
            }
        }
        found
    }

    /// What was left out at or below `top`.
    pub fn omissions(&self, top: &[u8]) -> Vec<Omitted> {
        if !self.folders.contains_key(top) {
            let why = self.seen(top).version.omission();
            return why.map(|why| Omitted { path: as_path(top).into(), why }).into_iter().collect();
        }
        let mut found = Vec::new();
        for (folder, listing) in self.folders_within(top) {
            let own = listing.own().version.omission();
            found.extend(own.map(|why| Omitted { path: as_path(folder).into(), why }));
            found.extend(listing.items().filter_map(|item| {
                let why = item.omission()?;
                Some(Omitted { path: as_path(&join(folder, item.name)).into(), why })
            }));
        }
        found
    }

    /// The roots of the repositories inside this worktree.
    pub fn nested(&self) -> impl Iterator<Item = PathBuf> {
        let is_nested = |it: &Listing| it.own().version == Version::Unsaved(Omission::Repository);
        self.folders.iter().filter(move |it| is_nested(it.1)).map(|it| as_path(it.0).to_owned())
    }

    /// Each path whose entry is not the same in `later`, with both entries.
    pub fn differences(&self, later: &Self) -> Vec<(PathBuf, Seen, Seen)> {
        let mut found = BTreeMap::new();
        if self.checkpoint == later.checkpoint {
            return Vec::new();
        }
        let sides = [self, later];
        let differs = |folder: &&Bytes| self.folders.get(*folder) != later.folders.get(*folder);
        let folders = sides.into_iter().flat_map(|side| side.folders.keys()).filter(differs);
        for folder in folders.collect::<BTreeSet<_>>() {
            let items = sides.map(|side| {
                let items = side.folders.get(folder).into_iter().flat_map(Listing::items);
                items.map(|item| (item.name, item.seen())).collect::<BTreeMap<_, _>>()
            });
            let unlisted = sides.map(|side| side.unlisted(folder));
            for &name in items.iter().flat_map(BTreeMap::keys) {
                let seen =
                    [0, 1].map(|side| items[side].get(name).map_or(unlisted[side], |it| *it));
                if seen[0] != seen[1] && !seen.iter().any(|it| it.version.is_folder()) {
                    found.insert(join(folder, name), seen);
                }
            }
            found.insert(folder[..].into(), sides.map(|side| side.seen(folder)));
        }
        found.into_iter().map(|(path, [was, is])| (as_path(&path).into(), was, is)).collect()
    }
}
