//! Carries out a plan. It saves first and journals first, so it can be undone, or run again after
//! a crash.

use std::fs;
use std::path::Path;

use toprope_git::{Destination, HashKind, Mirroring, Replacement, Repository, Worktree};

use super::{Plan, WorktreePlan};
use crate::error::At;
use crate::inventory::{mirror_objects, put_back_companions};
use crate::saving::Reading;
use crate::site::Site;
use crate::{
    CallId, Changes, Command, Error, Event, Evidence, FileChange, Journal, Origin, Saver, Undone,
    Version,
};

impl Saver {
    /// Applies a plan without conflicts, and returns the id by which that can be undone in turn.
    /// `summary` is the command for the log, and `agent` the session that ran it, if one did.
    pub fn apply(&self, plan: &Plan, summary: &str, agent: Option<&str>) -> Result<CallId, Error> {
        if let Some(conflict) = plan.conflicts.first() {
            return Err(Error::ChangedMeanwhile(conflict.subject.clone()));
        }
        let sites: Vec<_> = plan.worktrees.iter().map(|it| (self.site(&it.root), it)).collect();
        for (site, worktree) in &sites {
            site.save_present(worktree)?;
        }
        plan.merged.iter().try_for_each(|(id, bytes)| self.store.keep(*id, bytes))?;

        let roots = plan.worktrees.iter().map(|it| &it.root).chain(&plan.journals);
        // The outermost worktree, unless all is outside any.
        let home = roots.min_by_key(|root| (root.parent().is_none(), root.as_os_str().len()));
        let home = self.journal_at(home.map_or("/".as_ref(), |root| root))?;
        let command =
            Command { summary: summary.into(), session: agent.map(Into::into), snapshot: None };
        let id = home.append(Event::Command(command))?;
        self.journal_plan(plan, Changes::new(id, agent, Origin::Command), &home)?;

        for (site, worktree) in &sites {
            site.put_back_git(worktree)?;
            site.put_back_files(&worktree.files)?;
        }
        for root in &plan.journals {
            let undone = Undone { by: id, calls: plan.calls.clone() };
            self.journal_at(root)?.append(Event::Undone(undone))?;
        }
        Ok(id)
    }

    fn journal_plan(&self, plan: &Plan, blank: Changes, home: &Journal) -> Result<(), Error> {
        let (mut own, mut reached) = (blank.clone(), Vec::new());
        for WorktreePlan { root, files, staged, refs, .. } in &plan.worktrees {
            let (files, staged, refs) = (files.clone(), staged.clone(), refs.clone());
            let mut changes = Changes { files, staged, refs, ..blank.clone() };
            changes.files.iter_mut().for_each(|file| file.evidence = Evidence::Verified);
            changes.refs.iter_mut().for_each(|moved| moved.evidence = Evidence::Verified);
            let journal = self.journal_at(root)?;
            if journal.workspace() == home.workspace() {
                own = changes;
            } else {
                journal.append(Event::Changes(changes))?;
                reached.push(journal.workspace());
            }
        }
        home.append(Event::Changes(Changes { reached, ..own })).map(drop)
    }

    pub(crate) fn journal_at(&self, root: &Path) -> Result<Journal, Error> {
        self.state.journal(root.parent().map(|_| root))
    }
}

impl Site<'_> {
    fn save_present(&self, plan: &WorktreePlan) -> Result<(), Error> {
        for file in &plan.files {
            if self.present(&file.path, Reading::Save)? != file.before {
                return Err(Error::ChangedMeanwhile(self.absolute(&file.path)));
            }
        }
        if !(plan.refs.is_empty() && plan.staged.is_empty()) {
            mirror_objects(self, 0, usize::MAX, self.saver.limits.total_bytes / 2)?;
        }
        Ok(())
    }

    fn put_back_files(&self, files: &[FileChange]) -> Result<(), Error> {
        let destination = Destination::new(&self.root);
        let put = |file: &FileChange, replacement: Replacement| {
            // Somebody may have saved it while the others were written.
            let is_first_write = !matches!(replacement, Replacement::Folder { .. });
            if is_first_write
                && !file.before.is_folder()
                && self.present(&file.path, Reading::Save)? != file.before
            {
                return Err(Error::Interrupted(self.absolute(&file.path)));
            }
            Ok(destination.put(&file.path, replacement)?)
        };
        let open_folder = |file: &FileChange| match file.after {
            Version::Folder { mode } => put(file, Replacement::Folder { mode: mode | 0o700 }),
            _ => Ok(()),
        };
        files.iter().filter(|file| file.before.is_folder()).try_for_each(open_folder)?;
        for file in files.iter().rev().filter(|file| file.after == Version::Absent) {
            put(file, Replacement::Nothing)?;
        }
        for file in files {
            let Some(id) = file.after.content() else {
                open_folder(file)?;
                continue;
            };
            let lost = || Error::Interrupted(self.absolute(&file.path));
            let content = &self.saver.store.load(id).ok_or_else(lost)?;
            match file.after {
                Version::File { mode, .. } => put(file, Replacement::File { content, mode })?,
                _ => put(file, Replacement::Symlink { target: content })?,
            }
        }
        files.iter().rev().try_for_each(|file| match file.after {
            Version::Folder { mode } if mode & 0o700 != 0o700 => {
                put(file, Replacement::Folder { mode })
            }
            _ => Ok(()),
        })
    }

    fn put_back_git(&self, plan: &WorktreePlan) -> Result<(), Error> {
        let (git, store) = (&self.saver.git, &self.saver.store);
        let wanted = || plan.staged.iter().flat_map(|staged| &staged.after);
        let tips = plan.refs.iter().filter_map(|moved| moved.after.as_deref());
        let tips: Vec<_> = tips.filter(|tip| !tip.starts_with("refs/")).collect();
        if let Some(lost) = &plan.repository {
            fs::create_dir_all(&self.root).at(&self.root)?;
            if lost.git_dir.join("HEAD").exists() {
                return Ok(Destination::new(&self.root).link_git_dir(&lost.git_dir)?);
            }
            let is_sha256 = wanted().any(|staged| staged.id.0.kind() == HashKind::Sha256)
                || tips.iter().any(|tip| tip.len() == HashKind::Sha256.len_in_hex());
            let made =
                git.init(&self.root, if is_sha256 { HashKind::Sha256 } else { HashKind::Sha1 })?;
            put_back_companions(&store.mirror_of(&lost.common_dir), made.git_dir())?;
        } else if plan.refs.is_empty() && plan.staged.is_empty() {
            return Ok(());
        }
        let gone = || Error::ChangedMeanwhile(self.root.join(".git"));
        let repository = Repository::at(&self.root).ok_or_else(gone)?;
        let worktree = Worktree::new(git, &repository);
        let objects = worktree.objects()?;
        const SUBMODULE: u32 = 0o160000;
        let is_missing =
            |it: &crate::Staged| it.mode != SUBMODULE && objects.size(it.id.0).is_none();

        if wanted().any(is_missing) || !git.has_commits(&repository, &tips) {
            let former = plan.repository.as_ref().map(|lost| &*lost.common_dir);
            let mirror = store.mirror_of(former.unwrap_or(repository.common_dir()));
            let own = repository.common_dir().join("objects");
            Mirroring::of_everything().run(&mirror, &own, |_| false).at(&own)?;
        }
        let moves =
            plan.refs.iter().map(|it| (&*it.name, it.before.as_deref(), it.after.as_deref()));
        git.move_branches(&repository, &moves.collect::<Vec<_>>())?;

        let mut entries = Vec::new();
        for staged in &plan.staged {
            // A tracked credential store is never mirrored, but may still be on disk.
            if staged.after.iter().any(is_missing) && self.absolute(&staged.path).is_file() {
                git.write_blob(&repository, &staged.path)?;
            }
            if !staged.after.iter().any(is_missing) {
                entries.push((&*staged.path, staged.after.iter().map(|&it| it.into()).collect()));
            }
        }
        if entries.is_empty() { Ok(()) } else { Ok(git.stage(&repository, &entries)?) }
    }
}
