//! Plans to bring back one file or folder as it once was.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toprope_git::scan::as_bytes;

use super::draft::Draft;
use super::{Plan, Why};
use crate::inventory::{Inventory, InventoryLog};
use crate::limits::Budget;
use crate::saving::Reading;
use crate::site::{Site, locate};
use crate::{CallId, Changes, Entry, Error, Event, Journal, Saver, Version};

/// Paths from the root, and what each is to be.
type Versions = BTreeMap<PathBuf, Version>;

/// A file or folder, and the records that know of it.
struct Subject<'a> {
    site: Site<'a>,
    journal: Journal,
    top: &'a Path,
}

impl Saver {
    /// Plans to bring back the physical `path` as it was before the call or at the snapshot `at`;
    /// without one, in its last saved version that differs from the present. With `to`, a physical
    /// folder, the copy goes there. `agent` is the session that asks, if a person does not.
    pub fn plan_restore(
        &self,
        path: &Path,
        at: Option<CallId>,
        to: Option<&Path>,
        agent: Option<&str>,
    ) -> Result<Plan, Error> {
        let unknown = || Error::NoVersion(path.to_owned());
        let (root, journal) = self.workspace_at(path);
        let top = path.strip_prefix(&root).map_err(|_| unknown())?;
        let subject =
            Subject { site: self.site(&root), journal: journal.ok_or_else(unknown)?, top };
        let mut versions = match at.map(|id| self.entry(id)).transpose()? {
            Some(entry) if agent.is_some() && entry.event.session() != agent => {
                return Err(Error::NotYours(entry.id));
            }
            Some(entry) => subject.as_of(&entry)?,
            None => subject.latest(agent)?,
        };
        if versions.is_empty() {
            return Err(unknown());
        }

        let mut plan = Plan::default();
        let mut draft = Draft::new(subject.site);
        let unsaved = versions.extract_if(.., |_, version| version.omission().is_some());
        let notable = unsaved.filter_map(|(path, it)| Some((path, it.omission()?)));
        for (path, why) in notable.filter(|(path, why)| why.is_notable() || path == top) {
            plan.misses.push(draft.obstacle(&path, Why::NotSaved(why)));
        }
        if let Some(to) = to {
            let copy = to.join(path.file_name().unwrap_or_default());
            let (root, new_top) = locate(&copy).ok_or(Error::InGitDirectory(copy))?;
            draft = Draft::new(self.site(&root));
            let moved = |(path, version): (PathBuf, Version)| {
                let path = new_top.iter().chain(path.strip_prefix(top).ok()?).collect();
                (version != Version::Absent).then_some((path, version))
            };
            versions = versions.into_iter().filter_map(moved).collect();
        }
        let custody = agent.map(|session| self.custody(session));
        for (path, version) in versions {
            let absolute = draft.site.absolute(&path);
            let file = draft.file(&path)?;
            let replaces = file.before != version && file.before.content().is_some();
            if replaces && custody.as_ref().is_some_and(|custody| !custody.is_own(&absolute)) {
                plan.conflicts.push(draft.obstacle(&path, Why::NotYours));
            } else {
                file.after = version;
            }
        }
        draft.finish(&mut plan);
        Ok(plan)
    }
}

impl Subject<'_> {
    /// As things stood before a call, or at a snapshot.
    fn as_of(&self, entry: &Entry) -> Result<Versions, Error> {
        let mut checkpoint = match &entry.event {
            Event::Command(command) if entry.id.workspace == self.journal.workspace() => {
                command.snapshot
            }
            _ => None,
        };
        let (mut since, mut own) = (Versions::new(), Versions::new());
        for later in self.journal.since(entry.id, &[Event::CHANGES]) {
            let later = later?;
            let Event::Changes(changes) = later.event else { continue };
            if later.time < entry.time {
                break;
            }
            since.extend(self.before(&changes));
            if changes.call == entry.id {
                own.extend(self.before(&changes));
                checkpoint = changes.checkpoint;
            }
        }
        let Some(inventory) = checkpoint.and_then(|it| self.inventory_log().at(it)) else {
            // Without a scan, only what has changed since is known.
            let present = self.site.present(self.top, Reading::Identify)?;
            since.extend(
                (since.is_empty() && present.is_folder()).then(|| (self.top.into(), present)),
            );
            return Ok(since);
        };
        let mut versions = self.within(&inventory);
        if self.site.present(self.top, Reading::Identify)?.is_folder() {
            let budget = &mut Budget::new(&self.site.saver.limits);
            let (_, present) = self.site.scan(self.journal.workspace(), budget)?;
            for (path, version) in self.within(&present) {
                // Only what was certainly absent then, and is saved now, is removed.
                let was = || inventory.seen(as_bytes(&path)).version;
                if !versions.contains_key(&path)
                    && version.omission().is_none()
                    && was() == Version::Absent
                {
                    versions.insert(path, Version::Absent);
                }
            }
        }
        // What the call named was saved even where the scan left it out.
        let is_hole = |path: &PathBuf| versions.get(path).is_none_or(|it| it.omission().is_some());
        own.retain(|path, _| is_hole(path));
        versions.extend(own);
        Ok(versions)
    }

    /// For a folder that is there, the state before the last change in it. For anything else, the
    /// last saved state that is not the present one.
    fn latest(&self, agent: Option<&str>) -> Result<Versions, Error> {
        let present = self.site.present(self.top, Reading::Identify)?;
        let is_wanted = |versions: &Versions| match versions.get(self.top) {
            _ if present.is_folder() => versions.values().any(|it| it.content().is_some()),
            Some(&top) => top != present && (top.is_folder() || top.content().is_some()),
            None => false,
        };
        let log = self.inventory_log();
        let mut last_scan = log.written().filter(|_| agent.is_none());
        // Single files edited after the last record of the whole folder.
        let mut newer = Versions::new();
        let mut entries =
            self.journal.mentioning(&[&Journal::path_needle(self.top), Event::COMMAND]);
        loop {
            let entry = entries.next().transpose()?;
            let is_older = |scanned: &mut jiff::Timestamp| {
                entry.as_ref().is_none_or(|entry| entry.time < *scanned && !present.is_folder())
            };
            let mut states = Vec::new();
            states.extend(last_scan.take_if(is_older).map(|_| self.within(&log.latest().0)));
            let event = entry.as_ref().map(|entry| &entry.event);
            let mut after = Versions::new();
            match event.filter(|event| agent.is_none() || event.session() == agent) {
                Some(Event::Changes(changes)) => {
                    after.extend(self.changed(changes).map(|it| (it.path.clone(), it.after)));
                    states.extend((!present.is_folder()).then(|| after.clone()));
                    states.push(self.before(changes));
                }
                Some(Event::Command(command)) => {
                    states.extend(
                        command.snapshot.and_then(|it| log.at(it)).map(|it| self.within(&it)),
                    );
                }
                _ => {}
            }
            if let Some(mut found) = states.into_iter().find(is_wanted) {
                found.extend(newer);
                return Ok(found);
            } else if entry.is_none() {
                return Ok(Versions::new());
            } else if present == Version::Absent && !after.contains_key(self.top) {
                after.extend(newer);
                newer = after;
            }
        }
    }

    fn changed<'c>(
        &self,
        changes: &'c Changes,
    ) -> impl DoubleEndedIterator<Item = &'c crate::FileChange> {
        changes.files.iter().filter(|file| file.path.starts_with(self.top))
    }

    fn before(&self, changes: &Changes) -> Versions {
        self.changed(changes).rev().map(|file| (file.path.clone(), file.before)).collect()
    }

    fn within(&self, inventory: &Inventory) -> Versions {
        let seen = inventory.within(as_bytes(self.top)).into_iter();
        seen.map(|(path, seen)| (path, seen.version)).collect()
    }

    fn inventory_log(&self) -> InventoryLog<'_> {
        InventoryLog::new(&self.site.saver.store, self.journal.workspace())
    }
}
