//! Finds the work in a set of paths: content that exists nowhere else.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{Judge, Lost, places};
use crate::facts::{FileKind, Repository, State};
use crate::wildcard;

/// Names that are made by tools wherever they stand, ignored or not.
const ALWAYS_REGENERATED: &str =
    "__pycache__ *.pyc node_modules .DS_Store .pytest_cache .mypy_cache";

/// How many files of a folder outside git's view are looked at. The verdict needs only one that is work.
const MAX_WALKED: usize = 20_000;

#[derive(Default)]
pub struct Losses {
    /// Whole repositories.
    pub repositories: Vec<PathBuf>,
    /// Work that is not this session's.
    pub others: Vec<Lost>,
    /// The session's own work that undo could not bring back.
    pub unsaved: Vec<Lost>,
    /// The session's own work that is saved.
    pub own: Vec<Lost>,
    /// Why the rest could not be looked at.
    pub unseen: Option<String>,
    walked: usize,
}

/// Looks for work, apart from the paths for which `is_spared` holds.
pub struct Search<'s, 'a> {
    pub judge: &'s Judge<'a>,
    pub is_spared: &'s dyn Fn(&Path) -> bool,
    pub losses: Losses,
}

impl Judge<'_> {
    /// What would be lost with the trees at `paths`.
    pub(super) fn losses(&self, paths: &[&Path], spared: &[PathBuf]) -> Losses {
        let is_spared = |path: &Path| spared.iter().any(|spared| path.starts_with(spared));
        let mut search = Search { judge: self, is_spared: &is_spared, losses: Losses::default() };
        let mut by_repository: HashMap<Repository, BTreeSet<&Path>> = HashMap::new();
        let worktrees = self
            .session_repository()
            .map(|session| self.facts.worktrees(&session))
            .unwrap_or_default();
        for path in paths {
            if self.is_scratch(path) {
                worktrees
                    .iter()
                    .filter(|root| root.starts_with(path))
                    .for_each(|root| search.nested(root));
                continue;
            }
            match self
                .facts
                .repository(path)
                .filter(|_| self.facts.kind(path) != Some(FileKind::Symlink))
            {
                Some(repository) if repository.root == *path => search.nested(path),
                Some(repository) => _ = by_repository.entry(repository).or_default().insert(path),
                None => search.walk(path, "in no repository", false),
            }
        }
        for (repository, paths) in by_repository {
            search.in_worktree(&repository, &paths);
        }
        search.losses.others.sort();
        search.losses
    }
}

impl Search<'_, '_> {
    fn in_worktree(&mut self, repository: &Repository, targets: &BTreeSet<&Path>) {
        // Deleting build output is common, and needs no look at the rest of the worktree.
        let targets: BTreeSet<&Path> = targets
            .iter()
            .copied()
            .filter(|path| !self.is_build_output(repository, path))
            .collect();
        if targets.is_empty() {
            return;
        }
        let entries = match self
            .judge
            .facts
            .uncommitted(repository, &targets.iter().copied().collect::<Vec<_>>())
        {
            Ok(entries) => entries,
            Err(why) => return self.losses.unseen = Some(why),
        };
        for entry in entries {
            if entry.path.ancestors().any(|ancestor| targets.contains(ancestor)) {
                self.entry(repository, &entry.path, entry.state);
            } else {
                let inside = targets
                    .range(entry.path.as_path()..)
                    .take_while(|target| target.starts_with(&entry.path));
                inside.for_each(|target| self.entry(repository, target, entry.state));
            }
        }
    }

    /// Counts one path that differs from `HEAD`.
    pub fn entry(&mut self, repository: &Repository, path: &Path, state: State) {
        match state {
            State::Modified => self.work(path, "modified"),
            State::Staged => self.work(path, "staged"),
            State::Conflicted => self.work(path, "conflicted"),
            _ if self.is_build_output(repository, path) => {}
            State::Untracked => self.walk(path, "untracked", false),
            State::Ignored => self.walk(path, "ignored", true),
            State::Nested => self.nested(path),
        }
    }

    fn is_build_output(&self, repository: &Repository, path: &Path) -> bool {
        let (facts, policy) = (self.judge.facts, self.judge.policy);
        path.ancestors().take_while(|ancestor| *ancestor != repository.root).any(|ancestor| {
            let name = places::name_of(ancestor);
            let is_made_by_tool =
                wildcard::listed(ALWAYS_REGENERATED, &name) || self.is_tagged_cache(ancestor);
            is_made_by_tool && !facts.is_tracked(repository, path)
                || policy.is_build_output(&name)
                    && facts.is_ignored(repository, ancestor)
                    && !facts.is_tracked(repository, path)
        })
    }

    fn is_tagged_cache(&self, folder: &Path) -> bool {
        self.judge.facts.kind(&folder.join("CACHEDIR.TAG")).is_some()
    }

    /// Counts a repository, a submodule or a linked worktree.
    fn nested(&mut self, root: &Path) {
        let Some(repository) = self.judge.facts.repository(root).filter(|found| found.root == root)
        else {
            return self.walk_entries(root, "untracked", false);
        };
        if self.judge.is_scratch(root) || (self.is_spared)(root) {
        } else if repository.common_dir.starts_with(root) {
            self.losses.repositories.push(root.to_owned());
        } else {
            self.in_worktree(&repository, &BTreeSet::from([root]));
        }
    }

    /// Counts every file at or below `path`, of which git holds none.
    fn walk(&mut self, path: &Path, why: &'static str, is_ignored: bool) {
        let Some(kind) = self.judge.facts.kind(path) else { return };
        let is_in_cache = self.judge.facts.repository(path).is_none()
            && path.ancestors().any(|folder| {
                wildcard::listed(ALWAYS_REGENERATED, &places::name_of(folder))
                    || self.is_tagged_cache(folder)
            });
        if !is_in_cache {
            self.visit(path, kind, why, is_ignored);
        }
    }

    fn visit(&mut self, path: &Path, kind: FileKind, why: &'static str, is_ignored: bool) {
        let name = places::name_of(path);
        if wildcard::listed(ALWAYS_REGENERATED, &name)
            || is_ignored && self.judge.policy.is_build_output(&name)
        {
            return;
        }
        match kind {
            FileKind::File => self.work(path, why),
            FileKind::Directory if self.is_tagged_cache(path) => {}
            FileKind::Directory if self.is_repository(path) => self.nested(path),
            FileKind::Directory => self.walk_entries(path, why, is_ignored),
            FileKind::Symlink | FileKind::Special => {}
        }
    }

    fn is_repository(&self, folder: &Path) -> bool {
        let has = |name| self.judge.facts.kind(&folder.join(name)).is_some();
        has(".git") || has("HEAD") && has("objects")
    }

    fn walk_entries(&mut self, folder: &Path, why: &'static str, is_ignored: bool) {
        for (name, kind) in self.judge.facts.list(folder) {
            self.losses.walked += 1;
            if self.losses.walked > MAX_WALKED {
                let is_settled = !self.losses.others.is_empty();
                return self.losses.unseen =
                    (!is_settled).then(|| "it holds too many files to look at".into());
            }
            self.visit(&folder.join(name), kind, why, is_ignored);
        }
    }

    fn work(&mut self, path: &Path, why: &'static str) {
        if (self.is_spared)(path) {
            return;
        }
        let facts = self.judge.facts;
        let list = match facts.is_own(path) {
            false => &mut self.losses.others,
            true if facts.can_save(path) => &mut self.losses.own,
            true => &mut self.losses.unsaved,
        };
        list.push(Lost::File { path: path.to_owned(), why });
    }
}
