//! What a tree, or the index, holds that its parents do not.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use gix_index::entry::Mode;

use crate::objects::{TREE_MODE, TreeEntry};
use crate::scan::join;
use crate::staged::staged_over;
use crate::{Git, GitError, ObjectId, Objects, ReadError, Repository, Worktree};

const SUBMODULE_MODE: u32 = Mode::COMMIT.bits();

/// Paths are from the root. Submodules are left out.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The files and symlinks that are new or changed, with their blobs.
    pub written: Vec<(BString, ObjectId)>,
    /// The files and folders that are gone.
    pub removed: Vec<BString>,
}

impl Objects {
    /// The files in which `tree` differs from every one of the `parents` trees.
    pub fn changes(&self, tree: ObjectId, parents: &[ObjectId]) -> Result<Changes, ReadError> {
        self.changes_below(BString::default(), tree, parents)
    }

    fn changes_below(
        &self,
        top: BString,
        tree: ObjectId,
        parents: &[ObjectId],
    ) -> Result<Changes, ReadError> {
        let mut changes = Changes::default();
        let mut folders = vec![(top, tree, parents.to_vec())];
        while let Some((folder, tree, parents)) = folders.pop() {
            let mut before: BTreeMap<BString, Vec<(u32, ObjectId)>> = BTreeMap::new();
            for parent in parents {
                for TreeEntry { name, mode, id } in self.tree(parent)? {
                    before.entry(name).or_default().push((mode, id));
                }
            }
            for TreeEntry { name, mode, id } in self.tree(tree)? {
                let before = before.remove(&name).unwrap_or_default();
                if mode == SUBMODULE_MODE || before.iter().any(|(_, old)| *old == id) {
                    continue;
                }
                if mode == TREE_MODE {
                    let trees = before.iter().filter(|(mode, _)| *mode == TREE_MODE);
                    folders.push((join(&folder, &name), id, trees.map(|(_, id)| *id).collect()));
                } else {
                    changes.written.push((join(&folder, &name), id));
                }
            }
            changes.removed.extend(before.keys().map(|name| join(&folder, name)));
        }
        changes.written.sort_unstable();
        Ok(changes)
    }

    /// The file at `path` in `tree`, or all files below it.
    pub fn files_at(
        &self,
        tree: ObjectId,
        path: &[u8],
    ) -> Result<Vec<(BString, ObjectId)>, ReadError> {
        Ok(match self.entry_at(tree, path)? {
            None | Some((SUBMODULE_MODE, _)) => Vec::new(),
            Some((TREE_MODE, id)) => self.changes_below(path.into(), id, &[])?.written,
            Some((_, id)) => vec![(path.into(), id)],
        })
    }

    /// The mode and id of what `tree` holds at `path`.
    pub(crate) fn entry_at(
        &self,
        tree: ObjectId,
        path: &[u8],
    ) -> Result<Option<(u32, ObjectId)>, ReadError> {
        let (mut mode, mut id) = (TREE_MODE, tree);
        for name in path.split_str("/") {
            let entries = if mode == TREE_MODE { self.tree(id)? } else { Vec::new() };
            let Some(entry) = entries.iter().find(|it| it.name == name) else { return Ok(None) };
            (mode, id) = (entry.mode, entry.id);
        }
        Ok(Some((mode, id)))
    }
}

impl Worktree {
    /// Where the index differs from `tree`. Each side of a conflict is listed.
    pub fn staged_changes(&self, tree: Option<ObjectId>) -> Result<Changes, ReadError> {
        let index = self.index()?;
        let mut changes = Changes::default();
        let mut seen = HashSet::new();
        for path in
            staged_over(self, tree, &[b""])?.into_iter().filter(|it| seen.insert(it.clone()))
        {
            let entries = index.at(&path);
            let files = entries.iter().filter(|entry| entry.mode != Mode::COMMIT);
            changes.written.extend(files.map(|entry| (path.clone(), entry.id)));
            changes.removed.extend(entries.is_empty().then_some(path));
        }
        changes.written.sort_unstable();
        Ok(changes)
    }

    /// The parents of the next commit: `HEAD`, and whatever is being merged into it.
    pub fn next_parents(&self) -> Result<Vec<ObjectId>, ReadError> {
        let merged = crate::settings::read_regular(&self.repository().git_dir().join("MERGE_HEAD"));
        let merged = merged.unwrap_or_default();
        let merged = merged.lines().filter_map(|line| ObjectId::from_hex(line.trim()).ok());
        Ok(self.head_commit()?.into_iter().chain(merged).collect())
    }
}

impl Repository {
    /// Where Git LFS keeps the content that `blob` points to, if it is such a pointer.
    pub fn lfs_object(&self, blob: &[u8]) -> Option<PathBuf> {
        let fields = blob.strip_prefix(b"version https://git-lfs.github.com/spec/")?;
        let id =
            fields.lines().find_map(|line| line.strip_prefix(b"oid sha256:"))?.to_str().ok()?;
        (id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
            .then(|| self.common_dir().join(format!("lfs/objects/{}/{}/{id}", &id[..2], &id[2..4])))
    }
}

/// The options that only select commits. Others could make git write a file.
fn selects(argument: &str) -> bool {
    let name = argument.split('=').next().unwrap_or(argument);
    let options = "--all --branches --tags --remotes --glob --not --ignore-missing --max-count";
    !name.starts_with('-') || options.split(' ').any(|option| option == name)
}

impl Git {
    /// The commits that `revisions` select for `git rev-list`, newest first, each followed by its
    /// parents.
    pub fn commits_with_parents(
        &self,
        repository: &Repository,
        revisions: &[&str],
    ) -> Result<Vec<Vec<ObjectId>>, GitError> {
        let (options, others): (Vec<&str>, Vec<&str>) =
            revisions.iter().partition(|it| selects(it));
        let args =
            [&["rev-list", "--parents"], &options[..], &["--end-of-options"], &others, &["--"]];
        Ok(self.query(repository, &args.concat())?.lines().map(ids).collect())
    }

    /// The objects that one revision names, such as both parents for `HEAD^@` of a merge.
    pub fn objects_named(
        &self,
        repository: &Repository,
        revision: &str,
    ) -> Result<Vec<ObjectId>, GitError> {
        if !selects(revision) {
            return Ok(Vec::new());
        }
        Ok(ids(&self.query(repository, &["rev-parse", revision, "--"])?))
    }
}

fn ids(text: &[u8]) -> Vec<ObjectId> {
    text.split(u8::is_ascii_whitespace).filter_map(|word| ObjectId::from_hex(word).ok()).collect()
}
