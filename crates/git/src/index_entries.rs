//! Lists and changes what is staged.

use std::path::Path;

use bstr::ByteSlice;
use gix_index::entry::Flags;

use crate::objects::{TREE_MODE, TreeEntry};
use crate::scan::{as_bytes, as_path, join};
use crate::{Git, GitError, ObjectId, ReadError, Repository, Worktree};

/// What the index holds for a path, or for one side of its conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub id: ObjectId,
    pub mode: u32,
    /// Zero, or the side of a conflict.
    pub stage: u8,
    /// A sparse checkout leaves the file out.
    pub is_sparse: bool,
}

impl Worktree {
    /// Visits every staged path, in byte order. One that is only intended to be added is left out.
    pub fn each_staged(&self, mut visit: impl FnMut(&[u8], IndexEntry)) -> Result<(), ReadError> {
        let index = self.index()?;
        for entry in index.below(b"") {
            if let Some(folder) = index.path(entry).strip_suffix(b"/") {
                self.expand(folder, entry.id, &mut visit)?;
            } else if !entry.flags.contains(Flags::INTENT_TO_ADD) {
                let (id, mode, stage) = (entry.id, entry.mode.bits(), entry.stage_raw() as u8);
                let is_sparse = entry.flags.contains(Flags::SKIP_WORKTREE);
                visit(index.path(entry), IndexEntry { id, mode, stage, is_sparse });
            }
        }
        Ok(())
    }

    /// Finds the paths at which a blob is staged.
    pub fn paths_of_blobs<'a>(&'a self) -> impl Fn(ObjectId) -> Vec<&'a Path> {
        let prefix = |id: &ObjectId| id.as_slice().first_chunk().map(|it| u32::from_be_bytes(*it));
        let index = self.index().ok();
        let sorted = std::cell::LazyCell::new(move || {
            let entries = index.map_or(&[][..], |index| index.below(b"")).iter();
            let mut sorted: Vec<_> = entries.map(|entry| (prefix(&entry.id), entry)).collect();
            sorted.sort_unstable_by_key(|(prefix, _)| *prefix);
            sorted
        });
        move |id| {
            let near = sorted[sorted.partition_point(|it| it.0 < prefix(&id))..].iter();
            let found = near.take_while(|it| it.0 == prefix(&id)).filter(|it| it.1.id == id);
            found.filter_map(|(_, entry)| Some(as_path(index?.path(entry)))).collect()
        }
    }

    /// The blobs staged for `path`: one, or one for each side of a conflict.
    pub fn staged_blobs(&self, path: &Path) -> Result<Vec<ObjectId>, ReadError> {
        let entries = self.index()?.at(as_bytes(path)).iter();
        Ok(entries.filter(|it| !it.flags.contains(Flags::INTENT_TO_ADD)).map(|it| it.id).collect())
    }

    /// The object at `path` in `HEAD`.
    pub fn committed_blob(&self, path: &Path) -> Result<Option<ObjectId>, ReadError> {
        let Some(commit) = self.head_commit()? else { return Ok(None) };
        let objects = self.objects()?;
        Ok(objects.entry_at(objects.tree_of_commit(commit)?, as_bytes(path))?.map(|(_, id)| id))
    }

    fn expand(
        &self,
        folder: &[u8],
        tree: ObjectId,
        visit: &mut impl FnMut(&[u8], IndexEntry),
    ) -> Result<(), ReadError> {
        for TreeEntry { name, mode, id } in self.objects()?.tree(tree)? {
            let path = join(folder, &name);
            if mode == TREE_MODE {
                self.expand(&path, id, visit)?;
            } else {
                visit(&path, IndexEntry { id, mode, stage: 0, is_sparse: true });
            }
        }
        Ok(())
    }
}

impl Git {
    /// Adds the raw bytes of the file at `path` to the repository's objects.
    pub fn write_blob(&self, repository: &Repository, path: &Path) -> Result<(), GitError> {
        let args = ["hash-object", "-w", "--no-filters", "--"].map(Path::new);
        self.run(repository, &[&args[..], &[path]].concat(), b"").map(drop)
    }

    /// Replaces what is staged for each path, and leaves the rest of the index alone.
    pub fn stage(
        &self,
        repository: &Repository,
        paths: &[(&Path, Vec<IndexEntry>)],
    ) -> Result<(), GitError> {
        let null = repository.hash_kind().null();
        let (mut removed, mut added, mut sparse) = (Vec::new(), Vec::new(), Vec::new());
        for (path, entries) in paths {
            let path = [as_bytes(path), b"\0"].concat();
            removed.extend([format!("0 {null}\t").as_bytes(), &path].concat());
            for IndexEntry { id, mode, stage, is_sparse } in entries {
                added.extend([format!("{mode:o} {id} {stage}\t").as_bytes(), &path].concat());
                sparse.extend(path.iter().filter(|_| *is_sparse));
            }
        }
        // Writing the index makes git read recently changed files, through their filters.
        let keys = ["config", "-z", "--name-only", "--get-regexp", r"^filter\."];
        let keys = self.query_optional(repository, &keys)?.unwrap_or_default();
        let blanked: Vec<_> = keys.split_str("\0").filter(|key| !key.is_empty()).collect();
        let update = |args: &[&str], input: &[u8]| {
            let args = [&["update-index", "-z"], args].concat();
            self.run_without(&blanked, repository, &args, input).map(drop)
        };
        update(&["--index-info"], &[removed, added].concat())?;
        if sparse.is_empty() { Ok(()) } else { update(&["--skip-worktree", "--stdin"], &sparse) }
    }
}
