//! Chooses the objects that a push needs, so that they can be copied out of the workspace's reach.
//!
//! Only the trees on changed paths are opened, so the cost follows the change and not the
//! repository. Commits and trees are checked against their ids as they are read.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use gix_object::tree::EntryRef;
use gix_object::{CommitRef, TreeRef};

use super::Error;
use crate::scan::as_path;
use crate::{ObjectId, Objects, ReadError};

/// A few trees that hold each other many times over could otherwise keep a push busy for good.
const DEEPEST: usize = 256;
const MOST_PATHS: usize = 2_000_000;

pub(super) struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub subject: String,
    time: i64,
}

impl Commit {
    pub fn read(objects: &Objects, id: ObjectId) -> Result<Self, ReadError> {
        let bytes = objects.verified(id)?;
        let commit =
            CommitRef::from_bytes(&bytes, id.kind()).map_err(|_| ReadError::MissingObject(id))?;
        Ok(Self {
            tree: commit.tree(),
            parents: commit.parents().collect(),
            subject: commit.message_summary().to_string(),
            time: commit.committer().map_or(0, |committer| committer.seconds()),
        })
    }
}

pub(super) struct Seal<'a> {
    objects: &'a Objects,
    pub ids: HashSet<ObjectId>,
    /// The blobs that the commits add, each with one of its paths.
    pub added: HashMap<ObjectId, PathBuf>,
    /// Every path that a commit changes.
    pub files: BTreeSet<PathBuf>,
    /// The commits whose parents are all among `ids`.
    whole: HashSet<ObjectId>,
    commits: HashSet<ObjectId>,
    /// How many paths the present commit changes.
    changed: usize,
}

impl<'a> Seal<'a> {
    pub fn new(objects: &'a Objects) -> Self {
        let (ids, added, files, whole, commits) = Default::default();
        Self { objects, ids, added, files, whole, commits, changed: 0 }
    }

    /// Takes in an outgoing commit, with what it changes and what that was before.
    pub fn outgoing(&mut self, id: ObjectId) -> Result<Commit, Error> {
        let commit = self.with_parents(id)?;
        let tree_of = |parent: &ObjectId| Ok(Commit::read(self.objects, *parent)?.tree);
        let before = commit.parents.iter().map(tree_of).collect::<Result<Vec<_>, ReadError>>()?;
        self.changed = 0;
        self.compare(Path::new(""), Some(commit.tree), &before)?;
        Ok(commit)
    }

    /// Takes in a line of commits from one of the remote's `tips` to each of `bases`, by which
    /// git knows that the remote has those. Returns the tips that were used.
    pub fn connect(
        &mut self,
        tips: &[ObjectId],
        bases: &BTreeSet<ObjectId>,
    ) -> Result<Vec<ObjectId>, Error> {
        let mut child_of: HashMap<_, _> = tips.iter().map(|tip| (*tip, None)).collect();
        let mut sought: HashSet<_> =
            bases.iter().filter(|it| !child_of.contains_key(*it)).collect();
        let dated =
            |id: ObjectId| Commit::read(self.objects, id).ok().map(|it| (it.time, id, it.parents));
        let starts = tips.iter().filter(|_| !sought.is_empty());
        let mut newest: BinaryHeap<_> = starts.filter_map(|tip| dated(*tip)).collect();
        while !sought.is_empty() {
            let Some((_, child, parents)) = newest.pop() else {
                return Err(Error::Unfit(
                    "the history here is damaged; `git fsck` tells more".into(),
                ));
            };
            for parent in parents {
                if let Entry::Vacant(place) = child_of.entry(parent) {
                    place.insert(Some(child));
                    sought.remove(&parent);
                    newest.extend(dated(parent));
                }
            }
        }
        let mut used = BTreeSet::new();
        for &base in bases {
            self.take_commit(base);
            let mut commit = base;
            while let Some(&Some(child)) = child_of.get(&commit) {
                self.with_parents(child)?;
                commit = child;
            }
            used.insert(commit);
        }
        Ok(used.into_iter().collect())
    }

    /// The commits at which the sealed history ends.
    pub fn ends(&self) -> impl Iterator<Item = &ObjectId> {
        self.commits.difference(&self.whole)
    }

    fn with_parents(&mut self, id: ObjectId) -> Result<Commit, Error> {
        let commit = Commit::read(self.objects, id)?;
        if commit.parents.iter().any(|parent| self.objects.size(*parent).is_none()) {
            return Err(Error::Unfit(format!(
                "the history here ends at {id}, which the remote does not have; \
                 run `git fetch --unshallow`"
            )));
        }
        commit.parents.iter().chain([&id]).for_each(|commit| self.take_commit(*commit));
        self.whole.insert(id);
        Ok(commit)
    }

    fn take_commit(&mut self, id: ObjectId) {
        self.ids.insert(id);
        self.commits.insert(id);
    }

    /// `tree` is `None` where the folder is gone.
    fn compare(
        &mut self,
        folder: &Path,
        tree: Option<ObjectId>,
        before: &[ObjectId],
    ) -> Result<(), Error> {
        if folder.iter().count() > DEEPEST || self.changed > MOST_PATHS {
            return Err(Error::Unfit(format!(
                "a commit changes more than {MOST_PATHS} paths, or nests more than {DEEPEST} folders"
            )));
        }
        let ids: Vec<ObjectId> = tree.iter().chain(before).copied().collect();
        let read = |id: &ObjectId| {
            if id.is_empty_tree() { Ok(Vec::new()) } else { self.objects.verified(*id) }
        };
        let contents = ids.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        self.ids.extend(&ids);
        // For each name, its entry in the new tree and those in the old ones.
        let mut names: HashMap<_, (Option<EntryRef>, Vec<EntryRef>)> = HashMap::new();
        for (position, (id, bytes)) in ids.iter().zip(&contents).enumerate() {
            let parsed =
                TreeRef::from_bytes(bytes, id.kind()).map_err(|_| ReadError::MissingObject(*id))?;
            for entry in parsed.entries {
                let (new, old) = names.entry(entry.filename).or_default();
                if position == 0 && tree.is_some() { *new = Some(entry) } else { old.push(entry) }
            }
        }
        for (name, (new, old)) in names {
            let path = folder.join(as_path(name));
            let is_kept = new.is_some_and(|new| old.contains(&new));
            // Of a merge, the other side's trees are needed to tell what git may leave out.
            let others: Vec<_> = old.iter().filter(|old| Some(**old) != new).collect();
            if is_kept && others.is_empty() {
                continue;
            }
            self.changed += 1;
            let subtree = new.filter(|it| it.mode.is_tree()).map(|it| it.oid.to_owned());
            let subtrees: Vec<_> =
                old.iter().filter(|it| it.mode.is_tree()).map(|it| it.oid.to_owned()).collect();
            if subtree.is_some() || !subtrees.is_empty() {
                self.compare(&path, subtree, &subtrees)?;
            }
            let blobs =
                old.iter().filter(|it| it.mode.is_blob_or_symlink()).map(|it| it.oid.to_owned());
            // A partial clone may lack what a file was before.
            self.ids.extend(blobs.filter(|id| self.objects.size(*id).is_some()));
            if is_kept {
                continue;
            }
            if let Some(blob) = new.filter(|it| it.mode.is_blob_or_symlink()) {
                self.ids.insert(blob.oid.to_owned());
                self.added.insert(blob.oid.to_owned(), path.clone());
            }
            if new.iter().chain(&old).any(|it| !it.mode.is_tree()) {
                self.files.insert(path);
            }
        }
        Ok(())
    }
}
