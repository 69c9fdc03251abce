//! Plans an undo: reverses each change, newest first, against what is there now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toprope_git::scan::{Folder, Stat, as_path};
use toprope_git::{Branches, blob_id};

use super::draft::Draft;
use super::{Obstacle, Plan, Why};
use crate::{
    Changes, ContentId, Error, Evidence, FileChange, RefChange, Saver, StagedChange, Step, Version,
    text,
};

impl Saver {
    /// Plans to take back `steps`, which are newest first. `except` holds absolute paths and names
    /// of branches to leave alone. `agent` is the session that asks, if a person does not.
    pub fn plan_undo(
        &self,
        steps: &[Step],
        except: &[PathBuf],
        agent: Option<&str>,
    ) -> Result<Plan, Error> {
        let foreign = |step: &&Step| agent.is_some() && step.changes.session.as_deref() != agent;
        if let Some(step) = steps.iter().find(foreign) {
            return Err(Error::NotYours(step.changes.call));
        }
        let calls: BTreeSet<_> = steps.iter().map(|step| step.changes.call).collect();
        let roots: BTreeSet<_> = steps.iter().map(|step| step.root.clone()).collect();
        let mut plan = Plan { calls: calls.into_iter().collect(), ..Plan::default() };
        for root in &roots {
            let changes: Vec<_> =
                steps.iter().filter(|it| it.root == *root).map(|it| &it.changes).collect();
            let draft = Draft::new(self.site(root));
            let mut reversal =
                Reversal { draft, plan: &mut plan, except, is_agent: agent.is_some() };
            reversal.files(&changes)?;
            reversal.git(&changes)?;
            reversal.draft.finish(reversal.plan);
        }
        plan.journals = roots.into_iter().collect();
        plan.misses.dedup();
        Ok(plan)
    }
}

struct Reversal<'a> {
    draft: Draft<'a>,
    plan: &'a mut Plan,
    except: &'a [PathBuf],
    is_agent: bool,
}

impl Reversal<'_> {
    fn is_excepted(&self, path: &Path) -> bool {
        self.except.iter().any(|except| self.draft.site.absolute(path).starts_with(except))
    }

    fn files(&mut self, changes: &[&Changes]) -> Result<(), Error> {
        let mut stuck = BTreeSet::new();
        for change in changes.iter().flat_map(|changes| changes.files.iter().rev()) {
            let path = &change.path;
            if self.is_excepted(path) || stuck.contains(path) {
                continue;
            }
            let present = self.draft.file(path)?.after;
            let miss = match (change.before, change.after) {
                _ if self.is_agent && change.evidence == Evidence::Ambiguous => Some(Why::NotYours),
                (Version::Unsaved(why), _) => Some(Why::NotSaved(why)),
                (before, _) if present == before => continue,
                (Version::Absent, Version::Unsaved(why)) => Some(Why::Irreplaceable(why)),
                _ => None,
            };
            if let Some(why) = miss {
                self.plan.misses.push(self.draft.obstacle(path, why));
                continue;
            }
            match self.reverse(change, present) {
                Ok(wanted) => {
                    let file = self.draft.file(path)?;
                    (file.after, file.evidence) = (wanted, file.evidence.max(change.evidence));
                }
                Err(why) => {
                    self.plan.conflicts.push(self.draft.obstacle(path, why));
                    self.draft.files.remove(path);
                    stuck.insert(path);
                }
            }
        }
        Ok(())
    }

    /// What a path becomes if it is `present` and `change` is taken back.
    fn reverse(&mut self, change: &FileChange, present: Version) -> Result<Version, Why> {
        use Version::{Absent, File, Folder, Unsaved};
        match (change.before, change.after, present) {
            (_, _, Unsaved(why)) => Err(Why::Irreplaceable(why)),
            (before, after, _) if present == after => Ok(before),
            (before, Unsaved(_), Absent) => Ok(before),
            (Folder { .. }, _, Folder { .. } | Absent) => Ok(present),
            (before, Folder { .. }, Folder { .. }) => Ok(before),
            (
                File { id: old, mode: old_mode },
                File { id: new, mode: new_mode },
                File { id, mode },
            ) => {
                let mode = if mode == new_mode { old_mode } else { mode };
                Ok(File { id: self.merge(&change.path, [old, new, id])?, mode })
            }
            (before, after, _)
                if after.content().is_some() && after.content() == present.content() =>
            {
                Ok(before)
            }
            (_, _, Absent) => Err(Why::DeletedSince),
            _ => Err(Why::ChangedSince),
        }
    }

    fn merge(
        &mut self,
        path: &Path,
        [old, new, present]: [ContentId; 3],
    ) -> Result<ContentId, Why> {
        if present == new || present == old {
            return Ok(old);
        } else if old == new {
            return Ok(present);
        }
        let site = &self.draft.site;
        let from_disk = || {
            let stat = Stat::of(&site.absolute(path)).ok()?;
            let (version, bytes) = site.read(&Folder::open(&site.root).ok()?, path, &stat);
            (version.content() == Some(present)).then_some(bytes)
        };
        let load = |id| self.plan.merged.get(&id).cloned().or_else(|| site.saver.store.load(id));
        let ours = load(present).or_else(from_disk).ok_or(Why::ChangedSince)?;
        let (base, theirs) = load(new).zip(load(old)).ok_or(Why::ContentLost)?;
        let why = if text::is_binary(&ours) { Why::ChangedSince } else { Why::SameLines };
        let merged = text::merge(&base, [&ours, &theirs]).ok_or(why)?;
        let id = ContentId(blob_id(present.0.kind(), &merged).ok_or(Why::ChangedSince)?);
        self.plan.merged.insert(id, merged);
        Ok(id)
    }

    fn git(&mut self, changes: &[&Changes]) -> Result<(), Error> {
        let lost = changes.iter().find_map(|changes| changes.lost_repository.as_ref());
        if lost.is_none() && changes.iter().all(|it| it.refs.is_empty() && it.staged.is_empty()) {
            return Ok(());
        }
        let site = &self.draft.site;
        let (mut branches, mut index) = (Branches::default(), BTreeMap::<_, Vec<_>>::new());
        match (site.worktree.as_ref().filter(|_| site.is_repository), lost) {
            (Some(worktree), _) => {
                branches = site.saver.git.branches(worktree.repository())?;
                if changes.iter().any(|changes| !changes.staged.is_empty()) {
                    worktree.each_staged(|path, entry| {
                        index.entry(as_path(path).to_owned()).or_default().push(entry.into());
                    })?;
                }
            }
            (None, _) if self.is_excepted(".git".as_ref()) => return Ok(()),
            (None, Some(lost)) if lost.git_dir.join("HEAD").exists() => {
                self.draft.rest.repository = Some(lost.clone());
                return Ok(());
            }
            (None, Some(lost)) if lost.git_dir == lost.common_dir => {
                self.draft.rest.repository = Some(lost.clone());
            }
            (None, _) => {
                self.plan.misses.push(self.draft.obstacle(".git".as_ref(), Why::NoRepository));
                return Ok(());
            }
        }
        self.refs(changes, &branches);

        let mut staged = BTreeMap::new();
        for change in changes.iter().flat_map(|changes| &changes.staged) {
            let path = &change.path;
            if self.is_excepted(path) {
                continue;
            }
            let planned = staged.entry(path).or_insert_with(|| {
                let present = index.remove(path).unwrap_or_default();
                StagedChange { path: path.clone(), before: present.clone(), after: present }
            });
            if planned.after == change.after {
                planned.after = change.before.clone();
            } else if planned.after != change.before {
                self.plan.misses.push(self.draft.obstacle(path, Why::StagedSince));
            }
        }
        self.draft.rest.staged = staged.into_values().collect();
        Ok(())
    }

    fn refs(&mut self, changes: &[&Changes], branches: &Branches) {
        let mut refs = BTreeMap::new();
        for change in changes.iter().flat_map(|changes| &changes.refs) {
            let name = &change.name;
            let names = [name, name.trim_start_matches("refs/heads/")];
            if self.except.iter().any(|except| names.iter().any(|name| except == Path::new(name))) {
                continue;
            }
            let planned = refs.entry(name).or_insert_with(|| {
                let present = branches.tips.get(name).cloned();
                RefChange { before: present.clone(), after: present, ..change.clone() }
            });
            let obstacle = |why| Obstacle { subject: name.into(), why };
            if planned.after == change.before {
            } else if self.is_agent && change.evidence == Evidence::Ambiguous {
                self.plan.misses.push(obstacle(Why::NotYours));
            } else if branches.elsewhere.contains(name) {
                self.plan.conflicts.push(obstacle(Why::CheckedOut));
            } else if planned.after == change.after {
                planned.after = change.before.clone();
            } else {
                self.plan.conflicts.push(obstacle(Why::MovedSince));
            }
        }
        // Deleting the branch that stays checked out would leave the worktree without a commit.
        let head = refs.values().find(|it| it.name == "HEAD").map(|head| head.after.clone());
        let head = head.unwrap_or_else(|| branches.tips.get("HEAD").cloned());
        let is_first_commit = |name| branches.tips.keys().all(|it| it == name || it == "HEAD");
        for planned in refs.values().filter(|it| it.before.is_some() && it.after.is_none()) {
            if head.as_ref() == Some(&planned.name) && !is_first_commit(&planned.name) {
                let subject = planned.name.clone().into();
                self.plan.conflicts.push(Obstacle { subject, why: Why::CheckedOut });
            }
        }
        self.draft.rest.refs = refs.into_values().collect();
    }
}
