//! What a commit would take, before the call that makes it has run.

use std::fs;
use std::path::{Path, PathBuf};

use toprope_gate::commit::{Commit, FileState, Source, Takes};
use toprope_git::{ChangedFile, State, blob_id};

use super::{Committer, Contribution, Record, Result};

/// A larger file is known by its size and time.
const LARGEST_READ: u64 = 64 << 20;

pub(super) struct Prospect {
    pub change: ChangedFile,
    /// What is on the disk, if the commit takes that.
    pub unstaged: Option<Vec<u8>>,
}

impl Record<'_> {
    /// The record that a commit of these files would get.
    pub(super) fn foresee(
        &self,
        files: &[Prospect],
        committer: &Committer,
    ) -> Result<Vec<Contribution>> {
        let mut draft = self.draft(files.iter().map(|it| it.change.clone()).collect(), &[])?;
        draft.unstaged =
            files.iter().filter_map(|it| it.change.new.zip(it.unstaged.clone())).collect();
        self.attribute(&mut draft, &self.ledger()?, &[], Some(committer))
    }

    /// The files at or below `prefixes` that the commit would change. A file that the call itself is
    /// about to write gets an id that stands for that write.
    pub(super) fn prospects(&self, commit: &Commit, prefixes: &[&Path]) -> Result<Vec<Prospect>> {
        let (worktree, root) = (&self.worktree, self.repository().root());
        let mut paths: Vec<PathBuf> = Vec::new();
        for entry in worktree.status(prefixes)?.into_iter().filter(|entry| !entry.is_folder) {
            let is_forced = commit.staging.iter().any(|step| step.takes == Takes::All);
            paths.extend((entry.state != State::Ignored || is_forced).then_some(entry.path));
        }
        let coming = commit.written.iter().map(|it| &it.path).chain(&commit.removed);
        let coming = coming.filter_map(|path| path.strip_prefix(root).ok());
        paths.extend(
            coming.filter(|it| prefixes.iter().any(|at| it.starts_with(at))).map(PathBuf::from),
        );
        paths.sort();
        paths.dedup();

        let mut prospects = Vec::new();
        for path in paths {
            let absolute = root.join(&path);
            let staged = worktree.staged_blobs(&path)?.first().copied();
            let old = worktree.committed_blob(&path)?;
            let is_ignored = worktree.matches_ignore_rule(&path, false);
            let state =
                FileState { in_index: staged.is_some(), in_parent: old.is_some(), is_ignored };
            let is_removed = commit.removed.iter().any(|removed| absolute.starts_with(removed));
            let (new, unstaged) = match commit.source(&absolute, state) {
                Source::Parent | Source::Worktree if is_removed => (None, None),
                Source::Parent => continue,
                Source::Index => (staged, None),
                Source::Worktree => {
                    let written = commit.written.iter().filter(|it| it.path == absolute);
                    let content = written.fold(on_disk(&absolute), |before, write| {
                        let sources = write.sources.iter().filter(|it| **it != absolute);
                        let copied = sources.filter_map(|source| on_disk(source)).flatten();
                        let kept = before.filter(|_| write.sources.contains(&absolute));
                        Some(
                            kept.into_iter()
                                .flatten()
                                .chain(copied)
                                .chain(write.text.bytes())
                                .collect(),
                        )
                    });
                    (content.as_ref().and_then(|it| blob_id(worktree.hash_kind(), it)), content)
                }
            };
            if old != new {
                let path = path.as_os_str().as_encoded_bytes().into();
                prospects.push(Prospect { change: ChangedFile { path, old, new }, unstaged });
            }
        }
        Ok(prospects)
    }
}

pub(super) fn on_disk(path: &Path) -> Option<Vec<u8>> {
    let stat = path.symlink_metadata().ok()?;
    if stat.is_symlink() {
        Some(fs::read_link(path).ok()?.into_os_string().into_encoded_bytes())
    } else if stat.len() > LARGEST_READ {
        Some(format!("\0{} {:?}", stat.len(), stat.modified().ok()).into())
    } else {
        stat.is_file().then(|| fs::read(path).ok())?
    }
}
