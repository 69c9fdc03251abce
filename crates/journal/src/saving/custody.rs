//! The gate's two questions: whose work is this, and could it be brought back?

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use toprope_git::scan::{Kind, Stat, is_absent};
use toprope_git::{Repository, is_checkout_of, resolve_parent};

use super::{Capture, Reading, Saver};
use crate::limits::Budget;
use crate::site::{Site, locate};
use crate::{ContentId, Event, Evidence, FileChange, Journal, Omission, Origin, Version};

/// Answers about one session while one call is judged. It reads nothing until asked, and writes
/// nothing at all.
pub struct Custody<'a> {
    saver: &'a Saver,
    session: String,
    works: RefCell<HashMap<PathBuf, Rc<Work<'a>>>>,
    /// All that one call destroys must fit one call's budget.
    budget: RefCell<Budget>,
    counted: RefCell<HashSet<PathBuf>>,
}

/// What the session did in one workspace.
struct Work<'a> {
    site: Site<'a>,
    steps: std::cell::OnceCell<Steps>,
}

/// Each path's changes, newest first, with the number of the entry that holds each.
#[derive(Default)]
struct Steps {
    by_path: HashMap<PathBuf, Vec<(usize, FileChange)>>,
    /// Where each content was deleted, by entry: a file that appears with it was moved.
    deleted: HashMap<(usize, ContentId), PathBuf>,
}

impl Saver {
    pub fn custody(&self, session: &str) -> Custody<'_> {
        Custody {
            saver: self,
            session: session.to_owned(),
            works: RefCell::default(),
            budget: Budget::new(&self.limits).into(),
            counted: RefCell::default(),
        }
    }
}

impl<'a> Custody<'a> {
    /// Whether all uncommitted content at the absolute `path`, staged or not, is this session's own
    /// saved work. A person's edit before or after the session's makes a file not so.
    ///
    /// For the root of a repository, or its git directory: whether the session made it.
    pub fn is_own(&self, path: &Path) -> bool {
        let path = resolve_parent(path);
        if let Some(repository) = Repository::discover_resolved(&path) {
            if self.made_repository(repository.root()) {
                return true;
            }
            if path == repository.root() {
                return false;
            }
        }
        let Some((root, path)) = locate(&path) else { return false };
        let (work, mut budget) = (self.work(&root), Budget::new(&self.saver.limits));
        // Without one change of its own there, no file needs reading.
        if !self.steps(&work).by_path.keys().any(|changed| changed.starts_with(&path)) {
            return false;
        }
        let Ok(mut capture) = Capture::new(&work.site, &mut budget, Reading::Identify) else {
            return false;
        };
        capture.whole(&path).is_ok()
            && capture.found.0.iter().all(|(path, seen)| match seen.version {
                Version::Folder { .. } | Version::Unsaved(Omission::BuildOutput) => true,
                Version::Unsaved(Omission::Repository) => {
                    self.made_repository(&work.site.absolute(path))
                }
                Version::Unsaved(_) => work.site.is_build_output(path, false),
                version => self.is_own_file(&work, path, version),
            })
    }

    /// Why undo could not bring back what is at the absolute `path`, if a call names it. For a
    /// folder, the first reason found below it.
    pub fn cannot_save(&self, path: &Path) -> Option<Omission> {
        let mut pending = vec![resolve_parent(path)];
        while let Some(absolute) = pending.pop() {
            let stat = match Stat::of(&absolute) {
                Ok(stat) => stat,
                Err(error) if is_absent(&error) => continue,
                Err(_) => return Some(Omission::Unreadable),
            };
            let Some((root, path)) = locate(&absolute) else { return Some(Omission::Repository) };
            let site = &self.work(&root).site;
            let mut spare = Budget::new(&self.saver.limits);
            let is_new = self.counted.borrow_mut().insert(absolute);
            let mut shared = self.budget.borrow_mut();
            let budget = if is_new { &mut *shared } else { &mut spare };
            let why = if stat.kind == Kind::Folder {
                let names = site.names_to_save(&path, budget);
                names.map(|names| pending.extend(names.iter().map(|it| site.absolute(it)))).err()
            } else {
                let over_budget = || (!budget.take(stat.size)).then_some(Omission::OverBudget);
                site.refuses(&path, &stat).or_else(over_budget)
            };
            if let Some(why) = why.filter(|why| why.is_notable()) {
                self.counted.borrow_mut().remove(&site.absolute(&path));
                return Some(why);
            }
        }
        None
    }

    fn made_repository(&self, root: &Path) -> bool {
        let Some((outer, above)) = root.parent().and_then(locate) else { return false };
        let work = self.work(&outer);
        let steps =
            self.steps(&work).by_path.get(&above.join(root.file_name().unwrap_or_default()));
        // `mkdir` in one call and `git init` in the next leave only the folder's making.
        let made = |(_, step): &(usize, FileChange)| {
            step.before == Version::Absent && owns(step) && !step.moved_in
        };
        steps.is_some_and(|steps| steps.iter().any(made))
    }

    fn is_own_file(&self, work: &Work, path: &Path, version: Version) -> bool {
        let staged = work.site.worktree.as_ref().map_or(Ok(Vec::new()), |it| it.staged_blobs(path));
        let Some(lineage) = self.lineage(work, path, version.content(), 0) else { return false };
        let is_own = |blob| {
            lineage.iter().any(|id| self.is_checkout(*id, ContentId(blob)))
                || self.lineage(work, path, Some(ContentId(blob)), 0).is_some()
        };
        staged.is_ok_and(|blobs| blobs.into_iter().all(is_own))
    }

    /// The contents by which the session came from nothing, or from what is committed, to
    /// `content`. `None` if someone else had a hand in it. Entries before `from` are too new.
    fn lineage(
        &self,
        work: &Work,
        path: &Path,
        mut content: Option<ContentId>,
        from: usize,
    ) -> Option<Vec<ContentId>> {
        let committed = work.site.worktree.as_ref().map_or(Ok(None), |it| it.committed_blob(path));
        let (committed, steps) = (committed.ok()?.map(ContentId), self.steps(work));
        let own = steps.by_path.get(path).map_or(&[][..], Vec::as_slice);
        let mut own = own.iter().filter(|(entry, _)| *entry >= from);
        let mut lineage = Vec::new();
        while let Some(id) = content {
            lineage.push(id);
            if committed == Some(id) {
                break;
            }
            let step = own.find(|(_, step)| step.after.content() == content && owns(step));
            let Some((entry, step)) = step else {
                return committed.is_some_and(|blob| self.is_checkout(id, blob)).then_some(lineage);
            };
            match steps.deleted.get(&(*entry, id)) {
                Some(source) => _ = self.lineage(work, source, content, entry + 1)?,
                None if step.moved_in => return None,
                None => {}
            }
            if step.before.omission().is_some() {
                return None;
            }
            content = step.before.content();
        }
        Some(lineage)
    }

    fn is_checkout(&self, content: ContentId, blob: ContentId) -> bool {
        content == blob
            || self.saver.store.load(content).is_some_and(|it| is_checkout_of(&it, blob.0))
    }

    fn work(&self, root: &Path) -> Rc<Work<'a>> {
        let new = || Rc::new(Work { site: self.saver.site(root), steps: Default::default() });
        self.works.borrow_mut().entry(root.to_owned()).or_insert_with(new).clone()
    }

    fn steps<'w>(&self, work: &'w Work) -> &'w Steps {
        work.steps.get_or_init(|| {
            let mut steps = Steps::default();
            let Some(journal) = self.saver.state.existing_journal(&work.site.root) else {
                return steps;
            };
            let needle = Journal::needle("session", &self.session) + "\"";
            for (number, entry) in journal.changes_mentioning(&needle).flatten().enumerate() {
                let Event::Changes(changes) = entry.event else { continue };
                if changes.origin != Origin::Call {
                    continue;
                }
                for file in changes.files.into_iter().rev() {
                    if let (Some(id), Version::Absent) = (file.before.content(), file.after) {
                        steps.deleted.insert((number, id), file.path.clone());
                    }
                    steps.by_path.entry(file.path.clone()).or_default().push((number, file));
                }
            }
            steps
        })
    }
}

/// A session owns its verified changes, and new files that appeared during its call alone.
fn owns(change: &FileChange) -> bool {
    let appeared = change.evidence == Evidence::Observed && change.before == Version::Absent;
    change.evidence == Evidence::Verified || appeared
}
