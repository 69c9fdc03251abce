//! Git's objects, read in process.

use std::path::Path;

use bstr::BString;
use gix_object::{Find, FindHeader, Kind};

use crate::{HashKind, ObjectId, ReadError};

/// An object directory.
pub struct Objects(gix_odb::Handle);

/// One name in a tree.
pub(crate) struct TreeEntry {
    pub name: BString,
    pub mode: u32,
    pub id: ObjectId,
}

pub(crate) const TREE_MODE: u32 = 0o40000;

/// The id that git gives a file with exactly these bytes. `None` for a crafted SHA-1 collision.
pub fn blob_id(hash: HashKind, bytes: &[u8]) -> Option<ObjectId> {
    gix_object::compute_hash(hash, Kind::Blob, bytes).ok()
}

impl Objects {
    pub fn open(directory: &Path, hash: HashKind) -> Result<Self, ReadError> {
        // Left unset, it is the process's directory, which the call may have deleted.
        let options =
            gix_odb::store::init::Options { current_dir: Some("/".into()), ..Default::default() };
        let handle = gix_odb::at_opts(directory, hash, None, options);
        handle.map(Self).map_err(ReadError::at(directory))
    }

    /// A blob's bytes, if it is there and they are the ones that `id` names.
    pub fn blob(&self, id: ObjectId) -> Option<Vec<u8>> {
        let mut buffer = Vec::new();
        let bytes = self.0.try_find(&id, &mut buffer).ok()??.data;
        (blob_id(id.kind(), bytes) == Some(id)).then(|| bytes.to_vec())
    }

    /// An object's size, if it is there.
    pub fn size(&self, id: ObjectId) -> Option<u64> {
        Some(self.0.try_header(&id).ok()??.size)
    }

    pub(crate) fn tree_of_commit(&self, id: ObjectId) -> Result<ObjectId, ReadError> {
        let mut buffer = Vec::new();
        let commit = self.0.try_find(&id, &mut buffer).ok().flatten();
        let tree = commit.and_then(|commit| commit.try_into_commit_iter()?.tree_id().ok());
        tree.ok_or(ReadError::MissingObject(id))
    }

    pub(crate) fn tree(&self, id: ObjectId) -> Result<Vec<TreeEntry>, ReadError> {
        if id.is_empty_tree() {
            return Ok(Vec::new());
        }
        let mut buffer = Vec::new();
        let tree = self.0.try_find(&id, &mut buffer).ok().flatten();
        let entries = tree.and_then(|tree| tree.try_into_tree_iter()?.entries().ok());
        let entries = entries.ok_or(ReadError::MissingObject(id))?;
        let own = |entry: gix_object::tree::EntryRef| TreeEntry {
            name: entry.filename.into(),
            mode: entry.mode.kind() as u32,
            id: entry.oid.into(),
        };
        Ok(entries.into_iter().map(own).collect())
    }
}
