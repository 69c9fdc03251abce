//! Brings an inventory up to date, and saves the files that changed.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::SystemTime;

use bstr::BString;
use bytes::Bytes;
use toprope_git::CleanFiles;
use toprope_git::scan::{Folder, Kind, Stat, as_path, is_absent, join, split};

use super::log::Updates;
use super::survey::{Suspicion, survey};
use super::{GitState, Inventory, InventoryLog, Listing, Seen, Summary};
use crate::error::At;
use crate::limits::Budget;
use crate::site::{Site, version_of};
use crate::{ContentId, Error, Omission, Version, Workspace};

impl Site<'_> {
    /// Scans the worktree and saves what is new in it. Returns the inventory as it was and as it is.
    pub fn scan(
        &self,
        workspace: Workspace,
        budget: &mut Budget,
    ) -> Result<(Inventory, Inventory), Error> {
        let log = InventoryLog::new(&self.saver.store, workspace);
        let _lock = log.lock()?;
        let (previous, is_intact) = log.latest();
        let looked = SystemTime::now();

        let rules = format!("{} {:?}", env!("CARGO_PKG_VERSION"), self.policy);
        let (rules, epoch) = (crc32fast::hash(rules.as_bytes()), self.saver.store.epoch()?);
        let trusts_store = previous.summary.epoch == epoch;
        let known = previous.summary.git.as_ref().filter(|_| trusts_store);
        let git = GitState::read(self, known, looked)?;
        let index_of = |git: Option<&GitState>| git.map(|git| git.index_fingerprint);
        let index_changed = index_of(git.as_ref()) != index_of(known);
        let summary = Summary { epoch, rules, git, ..previous.summary.clone() };

        let updates = match Folder::open(&self.root) {
            Ok(root) => {
                let mut suspects = if trusts_store && rules == previous.summary.rules {
                    survey(&previous, &root, index_changed)
                } else {
                    previous.folders.keys().map(|path| (path.clone(), Suspicion::TOTAL)).collect()
                };
                if previous.folders.is_empty() {
                    suspects.push((Bytes::new(), Suspicion::TOTAL));
                }
                let refresh = Refresh {
                    site: self,
                    root,
                    looked,
                    previous: &previous,
                    trusts_store,
                    clean: None,
                    asks_index: index_changed,
                    queue: suspects.into(),
                    drafts: BTreeMap::new(),
                    unread: Vec::new(),
                    names: None,
                };
                refresh.run(budget)?
            }
            Err(error) if is_absent(&error) || self.root.is_symlink() => {
                previous.folders.keys().map(|path| (path.clone(), None)).collect()
            }
            Err(error) => return Err(error).at(&self.root),
        };
        if is_intact && updates.is_empty() && summary == previous.summary {
            return Ok((previous.clone(), previous));
        }
        let current = log.advance(previous.clone(), is_intact, summary, updates)?;
        Ok((previous, current))
    }
}

struct Refresh<'a> {
    site: &'a Site<'a>,
    root: Folder,
    looked: SystemTime,
    previous: &'a Inventory,
    trusts_store: bool,
    clean: Option<CleanFiles<'a>>,
    /// Git has written files, or is seen for the first time, so its index will spare many reads.
    asks_index: bool,
    queue: VecDeque<(Bytes, Suspicion)>,
    /// `None` for a folder that is gone.
    drafts: BTreeMap<Bytes, Option<Draft>>,
    unread: Vec<Unread>,
    /// How many names the inventory has, once that has mattered.
    names: Option<usize>,
}

/// A folder's names, with whether each is a folder.
type Names = Vec<(BString, bool)>;

struct Draft {
    own: Seen,
    items: Vec<(BString, Seen)>,
}

/// A file to read once all are known, so that the budget goes to those that matter most.
struct Unread {
    path: BString,
    position: usize,
    stat: Stat,
}

impl<'a> Refresh<'a> {
    fn run(mut self, budget: &mut Budget) -> Result<Updates, Error> {
        while let Some((path, suspicion)) = self.queue.pop_front() {
            if !self.drafts.contains_key(&path) {
                self.visit(path, &suspicion);
            }
        }
        self.read_files(budget)?;
        let listing = |draft: Draft| Listing::new(draft.own, &draft.items);
        let listings = self.drafts.into_iter().map(|(path, draft)| (path, draft.map(listing)));
        Ok(listings.filter(|(path, new)| self.previous.folders.get(path) != new.as_ref()).collect())
    }

    fn visit(&mut self, path: Bytes, suspicion: &Suspicion) {
        let old = self.previous.folders.get(&path);
        let Some((folder, own, names)) = self.open(&path, old, suspicion) else { return };
        let mut old_items = old.into_iter().flat_map(Listing::items).enumerate().peekable();
        let mut items = Vec::with_capacity(names.len());
        for (name, is_folder) in names {
            while old_items.next_if(|(_, item)| item.name < &name[..]).is_some() {}
            let old = old_items.next_if(|(_, item)| item.name == name);
            let is_unsuspected = |(position, item): &&(usize, super::listing::Item)| {
                let suspects = suspicion.items.as_ref();
                !item.is_folder() && suspects.is_some_and(|it| it.binary_search(position).is_err())
            };
            let seen = if is_folder {
                self.subfolder(join(&path, &name))
            } else if let Some((_, item)) = old.as_ref().filter(is_unsuspected) {
                item.seen()
            } else {
                let old = old.map(|(_, item)| item.seen());
                self.file(&folder, join(&path, &name), old, items.len())
            };
            items.push((name, seen));
        }
        for item in old.into_iter().flat_map(Listing::items).filter(|item| item.is_folder()) {
            let now = items.binary_search_by(|(name, _)| name[..].cmp(item.name));
            if !now.is_ok_and(|position| items[position].1.version.is_folder()) {
                self.forget(&join(&path, item.name));
            }
        }
        self.names = self.names.map(|names| names + items.len());
        self.drafts.insert(path, Some(Draft { own, items }));
    }

    /// `None` if the folder is gone or left out.
    fn open(
        &mut self,
        path: &Bytes,
        old: Option<&Listing>,
        suspicion: &Suspicion,
    ) -> Option<(Folder, Seen, Names)> {
        let opened = self.root.below(path);
        if let (Some(old), false, Ok(_)) = (old, suspicion.relist, &opened) {
            let names = old.items().map(|item| (item.name.into(), item.is_folder())).collect();
            return Some((opened.ok()?, old.own(), names));
        }
        // The stat comes first, so that a change during the listing shows next time.
        let listed = opened.and_then(|folder| Ok((folder.own_stat()?, folder.list()?, folder)));
        let own = match listed {
            Ok((stat, names, folder)) => {
                let fingerprint = stat.settled_fingerprint(self.looked);
                let was_listed = old.is_some_and(|old| old.own().version.is_folder());
                match self.omission(as_path(path), &names, was_listed) {
                    Some(why) => Some(Seen { version: Version::Unsaved(why), fingerprint }),
                    None => {
                        let own =
                            Seen { version: Version::Folder { mode: stat.mode }, fingerprint };
                        let names = names.into_iter().filter(|(name, _)| name != ".git");
                        let names = names.map(|(name, kind)| (name, kind == Kind::Folder));
                        return Some((folder, own, names.collect()));
                    }
                }
            }
            Err(error) if is_absent(&error) => None,
            Err(_) => Some(Seen::unsaved(Omission::Unreadable)),
        };
        self.forget(path);
        self.drafts.insert(path.clone(), own.map(|own| Draft { own, items: Vec::new() }));
        None
    }

    fn omission(
        &mut self,
        path: &Path,
        names: &[(BString, Kind)],
        was_listed: bool,
    ) -> Option<Omission> {
        let limits = &self.site.saver.limits;
        if path.as_os_str().is_empty() {
            return None;
        }
        if let Some(why) = self.site.bars_folder(path, names) {
            return Some(why);
        }
        let most = limits.ignored_folder_names;
        let is_large = if was_listed {
            names.len() > most && self.site.is_ignored(path, true)
        } else if self.site.is_ignored(path, true) {
            self.count_below(path, most) > most
        } else {
            let known = || self.previous.listings().map(|it| it.items().count()).sum();
            let total = *self.names.get_or_insert_with(known) + names.len();
            let tracked = || self.site.worktree.as_ref().map_or(0, |it| it.tracked_count());
            total > limits.untracked_names
                && total > limits.untracked_names + tracked()
                && !self.site.is_tracked(path)
        };
        is_large.then_some(Omission::LargeFolder)
    }

    /// Counts the names below a folder that a scan would follow, and stops soon after `most`.
    fn count_below(&self, top: &Path, most: usize) -> usize {
        let (mut count, mut pending) = (0, vec![top.to_owned()]);
        while let Some(path) = pending.pop().filter(|_| count <= most) {
            let folder = self.root.below(toprope_git::scan::as_bytes(&path));
            let names = folder.and_then(|folder| folder.list()).unwrap_or_default();
            if self.site.bars_folder(&path, &names).is_none() {
                count += names.len();
                let folders = names.iter().filter(|(_, kind)| *kind == Kind::Folder);
                pending.extend(folders.map(|(name, _)| path.join(as_path(name))));
            }
        }
        count
    }

    fn subfolder(&mut self, path: BString) -> Seen {
        if !self.previous.folders.contains_key(&path[..]) {
            self.queue.push_back((Vec::from(path).into(), Suspicion::TOTAL));
        }
        Seen { version: Version::Folder { mode: 0 }, fingerprint: 0 }
    }

    fn forget(&mut self, top: &[u8]) {
        self.drafts.extend(self.previous.folders_within(top).map(|(path, _)| (path.clone(), None)));
    }

    fn file(&mut self, folder: &Folder, path: BString, old: Option<Seen>, position: usize) -> Seen {
        let stat = match folder.stat(split(&path).1) {
            Ok(stat) if stat.kind == Kind::Folder => return self.subfolder(path),
            Ok(stat) => stat,
            Err(error) if is_absent(&error) => return Seen::ABSENT,
            Err(_) => return Seen::unsaved(Omission::Unreadable),
        };
        let fingerprint = stat.settled_fingerprint(self.looked);
        let unsaved = |why| Seen { version: Version::Unsaved(why), fingerprint };
        let (site, relative) = (self.site, as_path(&path));
        let refusal = site.refuses(relative, &stat);
        if let Some(why) = refusal.filter(|why| *why != Omission::TooLarge) {
            return unsaved(why);
        }
        if site.is_build_output(relative, false) {
            return unsaved(Omission::BuildOutput);
        }
        let is_kept = |old: &Seen| {
            self.trusts_store
                && old.fingerprint == stat.fingerprint()
                && old.version.content().is_some()
        };
        if let Some(old) = old.filter(is_kept) {
            return old;
        }
        if (self.asks_index || refusal.is_some())
            && let Some(id) = self.clean_files().and_then(|clean| clean.blob_of(&path, &stat))
        {
            return Seen { version: version_of(&stat, ContentId(id)), fingerprint };
        }
        let is_large = stat.size > site.saver.limits.ignored_file_bytes;
        if refusal.is_some() || (is_large && site.is_ignored(relative, false)) {
            return unsaved(Omission::TooLarge);
        }
        self.unread.push(Unread { path, position, stat });
        // Unsettled, so that the next scan tries again if this one does not get to it.
        Seen { version: Version::Unsaved(Omission::OverBudget), fingerprint: fingerprint & !1 }
    }

    fn clean_files(&mut self) -> Option<&mut CleanFiles<'a>> {
        if self.clean.is_none() && self.site.is_repository {
            self.clean = self.site.worktree.as_ref()?.clean_files().ok();
        }
        self.clean.as_mut()
    }

    fn read_files(&mut self, budget: &mut Budget) -> Result<(), Error> {
        let (site, mut unread) = (self.site, std::mem::take(&mut self.unread));
        let bytes: u64 = unread.iter().map(|file| file.stat.size).sum();
        if unread.len() > budget.files || bytes > budget.bytes {
            // A person's edits and notes come before what a tool has poured into one folder.
            let crowd = |file: &Unread| {
                let draft = self.drafts.get(split(&file.path).0).and_then(Option::as_ref);
                draft.map_or(0, |draft| draft.items.len().max(64).ilog2())
            };
            unread.sort_by_cached_key(|file| {
                let path = as_path(&file.path);
                let depth = path.iter().count();
                let is_small = file.stat.size <= site.saver.limits.ignored_file_bytes;
                (
                    !is_small,
                    !site.is_tracked(path),
                    site.is_ignored(path, false),
                    crowd(file),
                    depth,
                )
            });
        }
        let is_full = !unread.is_empty() && site.saver.store.is_full();
        for Unread { path, position, stat } in unread {
            let is_shut_out = is_full && !site.is_tracked(as_path(&path));
            if is_shut_out || !budget.take(stat.size) {
                continue;
            }
            let (version, bytes) = site.read(&self.root, as_path(&path), &stat);
            match version.content() {
                // Only reading is spent on a file that git has, as after a copy of the checkout.
                Some(id) if self.clean.as_ref().is_some_and(|it| it.holds(&path, id.0)) => {
                    budget.files += 1;
                }
                Some(id) => site.saver.store.keep(id, &bytes)?,
                None => {}
            }
            if let Some(Some(draft)) = self.drafts.get_mut(split(&path).0) {
                let fingerprint = stat.settled_fingerprint(self.looked);
                draft.items[position].1 = Seen { version, fingerprint };
            }
        }
        Ok(())
    }
}
