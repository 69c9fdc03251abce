//! Git's objects, read in process.

use std::path::Path;

use bstr::{BString, ByteSlice};
use gix_object::{Find, FindHeader, Kind};

use crate::{HashKind, ObjectId, ReadError};

/// An object directory.
pub struct Objects(pub(crate) gix_odb::Handle);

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

    /// The bytes of an object of any kind, if they are the ones that `id` names.
    pub(crate) fn verified(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        let mut buffer = Vec::new();
        let object = self.0.try_find(&id, &mut buffer).ok().flatten();
        let object = object.filter(|object| object.verify_checksum(&id).is_ok());
        object.map(|object| object.data.to_vec()).ok_or(ReadError::MissingObject(id))
    }

    /// An object's size, if it is there.
    pub fn size(&self, id: ObjectId) -> Option<u64> {
        Some(self.0.try_header(&id).ok()??.size)
    }

    /// An object's bytes, taken on trust.
    pub fn content(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        let mut buffer = Vec::new();
        let found = self.0.try_find(&id, &mut buffer).ok().flatten();
        Ok(found.ok_or(ReadError::MissingObject(id))?.data.to_vec())
    }

    /// The message of a commit or tag.
    pub fn message(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        let content = self.content(id)?;
        Ok(content.split_once_str("\n\n").map(|(_, message)| message.to_vec()).unwrap_or_default())
    }

    pub fn is_tag(&self, id: ObjectId) -> bool {
        self.0.try_header(&id).ok().flatten().is_some_and(|header| header.kind == Kind::Tag)
    }

    pub fn tree_of_commit(&self, id: ObjectId) -> Result<ObjectId, ReadError> {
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
