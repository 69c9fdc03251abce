//! Commits and the files that they change, read in process.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use gix_object::Find;

use crate::objects::{TREE_MODE, TreeEntry};
use crate::scan::join;
use crate::{ObjectId, Objects, ReadError, Worktree};

const SUBMODULE_MODE: u32 = 0o160000;

/// Git refuses deeper trees too.
const DEEPEST: usize = 2048;

#[derive(Clone, Debug)]
pub struct CommitInfo {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub author: String,
    pub committer_email: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    pub message: String,
}

/// A file's blob on either side of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: BString,
    pub old: Option<ObjectId>,
    pub new: Option<ObjectId>,
}

impl CommitInfo {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl TreeEntry {
    pub(crate) fn folder(&self) -> Option<ObjectId> {
        (self.mode == TREE_MODE).then_some(self.id)
    }

    pub(crate) fn blob(&self) -> Option<ObjectId> {
        (self.mode != TREE_MODE && self.mode != SUBMODULE_MODE).then_some(self.id)
    }
}

impl Objects {
    pub fn commit_info(&self, id: ObjectId) -> Result<CommitInfo, ReadError> {
        let mut buffer = Vec::new();
        let mut read = || {
            let commit = self.0.try_find(&id, &mut buffer).ok()??.decode().ok()?.into_commit()?;
            let committer = commit.committer().ok();
            Some(CommitInfo {
                id,
                tree: commit.tree(),
                parents: commit.parents().collect(),
                author: commit.author().map(|author| author.name.to_string()).unwrap_or_default(),
                committer_email: committer.map(|it| it.email.to_string()).unwrap_or_default(),
                time: committer.map_or(0, |it| it.seconds()),
                message: commit.message.to_string(),
            })
        };
        read().ok_or(ReadError::MissingObject(id))
    }

    /// Like [`Self::blob`], without hashing it again. For what is only shown.
    pub fn unchecked_blob(&self, id: ObjectId) -> Option<Vec<u8>> {
        let mut buffer = Vec::new();
        Some(self.0.try_find(&id, &mut buffer).ok()??.data.to_vec())
    }

    /// The blob at `path` in a tree.
    pub fn blob_at(&self, tree: ObjectId, path: &[u8]) -> Result<Option<ObjectId>, ReadError> {
        let mut found = TreeEntry { name: BString::default(), mode: TREE_MODE, id: tree };
        for name in path.split_str("/") {
            let entries = self.entries(found.folder())?;
            let Some(entry) = entries.into_iter().find(|it| it.name == name) else {
                return Ok(None);
            };
            found = entry;
        }
        Ok(found.blob())
    }

    /// The files whose content differs between two trees. `None` is the empty tree.
    pub fn changed_files(
        &self,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
    ) -> Result<Vec<ChangedFile>, ReadError> {
        let (mut changed, mut folders) = (Vec::new(), vec![(BString::default(), [old, new], 0)]);
        while let Some((folder, trees, depth)) = folders.pop() {
            let mut names = BTreeMap::<BString, [Option<TreeEntry>; 2]>::new();
            for (side, tree) in trees.into_iter().enumerate() {
                for entry in self.entries(tree)? {
                    let sides = names.entry(entry.name.clone()).or_default();
                    sides[side] = Some(entry);
                }
            }
            for (name, sides) in names {
                let trees = sides.each_ref().map(|entry| entry.as_ref()?.folder());
                if trees[0] != trees[1] && depth < DEEPEST {
                    folders.push((join(&folder, &name), trees, depth + 1));
                }
                let [old, new] = sides.map(|entry| entry?.blob());
                if old != new {
                    changed.push(ChangedFile { path: join(&folder, &name), old, new });
                }
            }
        }
        changed.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changed)
    }

    pub(crate) fn entries(&self, tree: Option<ObjectId>) -> Result<Vec<TreeEntry>, ReadError> {
        tree.map_or(Ok(Vec::new()), |tree| self.tree(tree))
    }
}

impl Worktree {
    /// The files whose staged content differs from that in the tree `base`.
    pub fn staged_against(&self, base: Option<ObjectId>) -> Result<Vec<ChangedFile>, ReadError> {
        let (index, objects) = (self.index()?, self.objects()?);
        let mut changed = Vec::new();
        for path in crate::staged::staged_over(self, base, &[b""])? {
            let old = base.map(|tree| objects.blob_at(tree, &path)).transpose()?.flatten();
            let staged = index.at(&path).first().filter(|it| it.mode.bits() != SUBMODULE_MODE);
            let new = staged.map(|entry| entry.id);
            changed.extend((old != new).then_some(ChangedFile { path, old, new }));
        }
        changed.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changed)
    }
}
