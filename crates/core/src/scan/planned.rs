//! Scans the commit that a call would make, before any of its steps has run.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use toprope_gate::commit::{Commit, FileState, Source, Takes, Written};
use toprope_git::scan::as_bytes;
use toprope_git::{ObjectId, State, Worktree};

use super::change::{Change, Run, Version};
use super::paths::files_below;
use super::{Finding, Kind, Report, ScanError, Scanner, content};

impl Scanner<'_> {
    pub(crate) fn planned(
        &self,
        worktree: &Worktree,
        commit: &Commit,
    ) -> Result<Report, ScanError> {
        let assumed = with_written_ignore_files(worktree, commit);
        let worktree = assumed.as_ref().unwrap_or(worktree);
        let (git, repository) = (worktree.git(), worktree.repository());
        let mut run = Run::new(self, worktree);
        run.message(commit.message.as_bytes());

        let (mut parents, mut staged) = (Vec::new(), Change::default());
        if repository.git_dir().exists() {
            // A revision that is not there yet is made by this call, and is scanned where it is.
            let named = |revision: &str| git.objects_named(repository, revision);
            for id in commit.message_of.iter().flat_map(|it| named(it).unwrap_or_default()) {
                run.message(&worktree.objects()?.message(id)?);
            }
            let commits = commit.parents.as_deref().and_then(|it| named(&peeled(it)).ok());
            parents = run.trees(&commits.map_or_else(|| worktree.next_parents(), Ok)?)?;
            staged = worktree.staged_changes(parents.first().copied())?.into();
        }
        let change = Plan { commit, parents: &parents, run: &mut run }.change(staged)?;
        run.change(&change, &parents, self.progress)?;
        Ok(run.finish())
    }
}

/// A revision that gives commits even where it names a tag.
fn peeled(revision: &str) -> String {
    if revision.ends_with("^@") { revision.into() } else { format!("{revision}^{{commit}}") }
}

/// The worktree with the ignore files as the call leaves them, if it writes any.
fn with_written_ignore_files(worktree: &Worktree, commit: &Commit) -> Option<Worktree> {
    let is_ignore_file =
        |it: &&Written| it.path.ends_with(".gitignore") || it.path.ends_with("info/exclude");
    let read = |file: &Written| {
        let sources = file.sources.iter().filter(|source| source.is_file());
        let before = sources.flat_map(|source| content::read_file(source).unwrap_or_default());
        (file.path.clone(), before.chain(file.text.bytes()).collect())
    };
    let files: Vec<_> = commit.written.iter().filter(is_ignore_file).map(read).collect();
    (!files.is_empty())
        .then(|| Worktree::new(worktree.git(), worktree.repository()).with_ignore_files(files))
}

struct Plan<'p, 'a> {
    commit: &'p Commit,
    parents: &'p [ObjectId],
    run: &'p mut Run<'a>,
}

impl Plan<'_, '_> {
    fn change(&mut self, staged: Change) -> Result<Change, ScanError> {
        let (commit, root) = (self.commit, self.commit.repository.root.as_path());
        if commit.staging.is_empty() {
            return Ok(staged);
        }
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let is_staged: HashSet<PathBuf> =
            staged.written.iter().map(|(path, _)| path.clone()).collect();
        let mut change = Change { written: Vec::new(), removed: staged.removed };
        let mut on_disk = self.uncommitted_files(&mut change.removed)?;
        for (path, version) in staged.written {
            match self.source(&path, true)? {
                Source::Parent => {}
                Source::Index => change.written.push((path, version)),
                Source::Worktree => on_disk.push(path),
            }
        }

        let removed: HashSet<&Path> = commit.removed.iter().map(PathBuf::as_path).collect();
        let mut versions = BTreeMap::new();
        for path in on_disk {
            let file = root.join(&path);
            // Git records where a symlink leads, not what is there.
            if !file.ancestors().any(|it| removed.contains(it)) && !file.is_symlink() {
                versions.insert(path, (Version::Planned(vec![file], String::new()), false));
            }
        }
        for Written { path, text, sources, is_sensitive } in commit.written.iter().rev() {
            match &sources[..] {
                [folder] if folder.is_dir() => {
                    versions.extend(files_below(folder, |_, _| true).iter().map(|below| {
                        (
                            relative(&path.join(below)),
                            (Version::Planned(vec![folder.join(below)], String::new()), false),
                        )
                    }))
                }
                _ => {
                    _ = versions.insert(
                        relative(path),
                        (Version::Planned(sources.clone(), text.clone()), *is_sensitive),
                    )
                }
            }
        }
        for (path, (version, is_sensitive)) in versions {
            if path.starts_with(".git")
                || self.source(&path, is_staged.contains(&path))? != Source::Worktree
            {
                continue;
            }
            if is_sensitive {
                self.run.add(
                    Some(&path),
                    Finding::new(Kind::Secret, "copied-secret", &[as_bytes(&path)]),
                );
            }
            change.written.push((path, version));
        }
        change.removed.extend(commit.removed.iter().map(|path| relative(path)));
        Ok(change)
    }

    /// The files that differ from the index where the call stages any.
    fn uncommitted_files(&self, missing: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>, ScanError> {
        let (commit, root) = (self.commit, self.commit.repository.root.as_path());
        let prefixes = commit.staged_prefixes();
        let prefixes: Vec<&Path> =
            prefixes.iter().filter_map(|it| it.strip_prefix(root).ok()).collect();
        if prefixes.is_empty() || !root.is_dir() {
            return Ok(Vec::new());
        }
        let forcing = commit.staging.iter().filter(|step| step.takes == Takes::All);
        let forced: Vec<&Path> = forcing.flat_map(|step| step.pathspec.prefixes(root)).collect();
        let mut files = Vec::new();
        for entry in self.run.worktree.unstaged(&prefixes)? {
            let absolute = root.join(&entry.path);
            match entry.state {
                State::Missing => missing.push(entry.path),
                State::Ignored if entry.is_folder => {
                    let is_forced = |below: &Path, _| {
                        let path = absolute.join(below);
                        forced
                            .iter()
                            .any(|prefix| path.starts_with(prefix) || prefix.starts_with(&path))
                    };
                    if is_forced(Path::new(""), true) {
                        files.extend(
                            files_below(&absolute, is_forced).iter().map(|it| entry.path.join(it)),
                        );
                    }
                }
                _ if entry.is_folder => {}
                _ => files.push(entry.path),
            }
        }
        Ok(files)
    }

    fn source(&self, path: &Path, is_staged: bool) -> Result<Source, ScanError> {
        let worktree = self.run.worktree;
        // A clone or worktree that is not there yet may track anything.
        let in_index = worktree.is_tracked(path)? || !worktree.repository().root().exists();
        let unstages = self.commit.staging.iter().any(|step| step.takes == Takes::Nothing);
        let in_parent = match is_staged && unstages {
            true => !self.run.files_at(self.parents, path)?.is_empty(),
            false => in_index,
        };
        let state = FileState {
            in_index,
            in_parent,
            is_ignored: worktree.matches_ignore_rule(path, false),
        };
        Ok(self.commit.source(&self.commit.repository.root.join(path), state))
    }
}
