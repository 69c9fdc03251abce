//! One worktree's part of a plan, while it is worked out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toprope_git::scan::{Folder, Kind, Stat, as_path};
use toprope_git::{Destination, WriteError};

use super::{Obstacle, Plan, Why, WorktreePlan};
use crate::limits::Budget;
use crate::saving::{Capture, Reading};
use crate::site::Site;
use crate::{Error, Evidence, FileChange, Version};

pub(super) struct Draft<'a> {
    pub site: Site<'a>,
    /// For each path: what is there, and what is to be there.
    pub files: BTreeMap<PathBuf, FileChange>,
    pub rest: WorktreePlan,
}

impl Site<'_> {
    /// What is at a path now. Nothing is, below a folder that has become a link.
    pub(super) fn present(&self, path: &Path, reading: Reading) -> Result<Version, Error> {
        let is_link =
            |above| Stat::of(&self.absolute(above)).is_ok_and(|it| it.kind == Kind::Symlink);
        if path.ancestors().skip(1).any(is_link) {
            return Ok(Version::Absent);
        }
        Capture::new(self, &mut Budget::new(&self.saver.limits), reading)?.one(path)
    }
}

impl<'a> Draft<'a> {
    pub fn new(site: Site<'a>) -> Self {
        let rest = WorktreePlan { root: site.root.clone(), ..WorktreePlan::default() };
        Self { site, files: BTreeMap::new(), rest }
    }

    /// A path's entry, which starts out as no change.
    pub fn file(&mut self, path: &Path) -> Result<&mut FileChange, Error> {
        if !self.files.contains_key(path) {
            let present = self.site.present(path, Reading::Identify)?;
            let unchanged = FileChange::new(path.into(), present, present, Evidence::Verified);
            self.files.insert(path.into(), unchanged);
        }
        Ok(self.files.get_mut(path).expect("it was just inserted"))
    }

    pub fn obstacle(&self, path: &Path, why: Why) -> Obstacle {
        Obstacle { subject: self.site.absolute(path), why }
    }

    /// Checks that every write can be made, and adds them to `plan`.
    pub fn finish(mut self, plan: &mut Plan) {
        self.files.retain(|_, file| file.before != file.after);
        self.keep_folders_in_use(plan);
        let (destination, store) = (Destination::new(&self.site.root), &self.site.saver.store);
        for (path, file) in &self.files {
            let is_lost = |id| !plan.merged.contains_key(&id) && store.load(id).is_none();
            let replaces =
                |above: &Path| self.files.get(above).is_some_and(|it| it.after.is_folder());
            let why = match destination.check(path, replaces) {
                Err(WriteError::Refused { reason, .. }) => Why::Refused(reason.to_string()),
                _ if file.after.content().is_some_and(is_lost) => {
                    store.distrust();
                    Why::ContentLost
                }
                _ => match file.before.omission() {
                    Some(why) => Why::Irreplaceable(why),
                    None => continue,
                },
            };
            plan.conflicts.push(self.obstacle(path, why));
        }
        let mut worktree = WorktreePlan { files: self.files.into_values().collect(), ..self.rest };
        worktree.staged.retain(|staged| staged.before != staged.after);
        worktree.refs.retain(|moved| moved.before != moved.after);
        let is_empty = worktree.files.is_empty() && worktree.staged.is_empty();
        if !(is_empty && worktree.refs.is_empty() && worktree.repository.is_none()) {
            plan.worktrees.push(worktree);
        }
    }

    /// A folder goes only if all that is in it goes.
    fn keep_folders_in_use(&mut self, plan: &mut Plan) {
        let going = self.files.values().filter(|it| it.before.is_folder() && !it.after.is_folder());
        for path in going.map(|file| file.path.clone()).rev().collect::<Vec<_>>() {
            let names = Folder::open(&self.site.absolute(&path)).and_then(|folder| folder.list());
            let goes = |name: &[u8]| {
                self.files
                    .get(&path.join(as_path(name)))
                    .is_some_and(|it| it.after == Version::Absent)
            };
            if !names.is_ok_and(|names| names.iter().all(|(name, _)| goes(name)))
                && self.files.remove(&path).is_some_and(|file| file.after != Version::Absent)
            {
                plan.conflicts.push(self.obstacle(&path, Why::ChangedSince));
            }
        }
    }
}
