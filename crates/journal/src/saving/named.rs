//! Saves the paths that a call names, one by one, without an inventory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toprope_git::scan::{Folder, Kind, Stat, as_path, is_absent};

use crate::error::At;
use crate::inventory::Seen;
use crate::limits::Budget;
use crate::site::Site;
use crate::{Error, Omission, Version};

/// What is done with the bytes of each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Save,
    /// Only its id is wanted.
    Identify,
}

/// Paths and what is at each. A folder's names are all there if it was captured whole.
#[derive(Debug, Default)]
pub(crate) struct Captured(pub BTreeMap<PathBuf, Seen>);

pub(crate) struct Capture<'a> {
    site: &'a Site<'a>,
    budget: &'a mut Budget,
    reading: Reading,
    looked: SystemTime,
    top: Folder,
    pub found: Captured,
}

impl<'a> Capture<'a> {
    pub fn new(site: &'a Site, budget: &'a mut Budget, reading: Reading) -> Result<Self, Error> {
        let top = Folder::open("/".as_ref()).at("/".as_ref())?;
        Ok(Self {
            site,
            budget,
            reading,
            looked: SystemTime::now(),
            top,
            found: Captured::default(),
        })
    }

    /// Captures one path, and nothing below it.
    pub fn one(&mut self, path: &Path) -> Result<Version, Error> {
        let absolute = self.site.absolute(path);
        let seen = match Stat::of(&absolute) {
            Ok(stat) => Seen {
                version: self.version(path, &absolute, &stat)?,
                fingerprint: stat.settled_fingerprint(self.looked),
            },
            Err(error) if is_absent(&error) => Seen::ABSENT,
            Err(_) => Seen::unsaved(Omission::Unreadable),
        };
        self.found.0.insert(path.to_owned(), seen);
        Ok(seen.version)
    }

    /// Captures a path and everything below it, the upper folders first.
    pub fn whole(&mut self, top: &Path) -> Result<(), Error> {
        let mut queue = std::collections::VecDeque::from([top.to_owned()]);
        while let Some(path) = queue.pop_front() {
            if !self.one(&path)?.is_folder() {
                continue;
            }
            match self.site.names_to_save(&path, self.budget) {
                Ok(names) => queue.extend(names),
                Err(why) => _ = self.found.0.insert(path, Seen::unsaved(why)),
            }
        }
        Ok(())
    }

    fn version(&mut self, path: &Path, absolute: &Path, stat: &Stat) -> Result<Version, Error> {
        if stat.kind == Kind::Folder {
            return Ok(Version::Folder { mode: stat.mode });
        }
        let refusal = self.site.refuses(path, stat);
        let over_budget = || (!self.budget.take(stat.size)).then_some(Omission::OverBudget);
        if let Some(why) = refusal.or_else(over_budget) {
            return Ok(Version::Unsaved(why));
        }
        let (version, bytes) = self.site.read(&self.top, absolute, stat);
        if let Some(id) = version.content().filter(|_| self.reading == Reading::Save) {
            self.site.saver.store.keep(id, &bytes)?;
        }
        Ok(version)
    }
}

impl Site<'_> {
    /// The paths in a folder that is saved whole, or why it is left out.
    pub fn names_to_save(
        &self,
        path: &Path,
        budget: &mut Budget,
    ) -> Result<Vec<PathBuf>, Omission> {
        if !budget.take(0) {
            return Err(Omission::OverBudget);
        }
        let names = Folder::open(&self.absolute(path)).and_then(|folder| folder.list());
        let names = names.map_err(|_| Omission::Unreadable)?;
        if let Some(why) = self.bars_folder(path, &names).filter(|_| !path.as_os_str().is_empty()) {
            return Err(why);
        }
        let names = names.iter().filter(|(name, _)| name != ".git");
        Ok(names.map(|(name, _)| path.join(as_path(name))).collect())
    }
}

impl Captured {
    /// What was at `path`, which lies within something that was captured whole.
    pub fn seen(&self, path: &Path) -> Seen {
        match path.ancestors().find_map(|above| Some((above, *self.0.get(above)?))) {
            Some((found, seen)) if found == path => seen,
            // A file that could not be saved has nothing below it either, but may pass for a folder.
            Some((_, seen)) => seen.version.omission().map_or(Seen::ABSENT, Seen::unsaved),
            None => Seen::unsaved(Omission::Unreadable),
        }
    }
}
