//! One ref of notes, each a set of lines. Objects are read and written in process, and only
//! moving the ref starts git.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::time::SystemTime;

use bstr::ByteSlice;
use gix_object::{Kind, Write};

use crate::objects::{TREE_MODE, TreeEntry};
use crate::{ObjectId, Objects, ReadError, Worktree};

const FILE_MODE: u32 = 0o100644;

/// A larger note is passed over: it may have come from anyone.
const LARGEST_NOTE: u64 = 8 << 20;

/// The notes as they stood at one moment.
pub struct Notes<'a> {
    objects: &'a Objects,
    /// The commit that the ref names.
    pub tip: Option<ObjectId>,
    root: Vec<TreeEntry>,
}

impl Notes<'_> {
    pub fn get(&self, commit: ObjectId) -> Result<Option<Vec<u8>>, ReadError> {
        Ok(self.find(&self.root, commit.to_string().as_bytes())?.and_then(|blob| self.read(blob)))
    }

    /// Every commit that has a note, whether or not the commit itself is here.
    pub fn commits(&self) -> Result<Vec<ObjectId>, ReadError> {
        let files = self.objects.changed_files(None, self.tree()?)?;
        Ok(files.iter().filter_map(|file| annotated_by(&file.path)).collect())
    }

    fn tree(&self) -> Result<Option<ObjectId>, ReadError> {
        self.tip.map(|tip| self.objects.tree_of_commit(tip)).transpose()
    }

    fn read(&self, blob: ObjectId) -> Option<Vec<u8>> {
        self.objects.blob(blob).filter(|_| self.objects.size(blob) <= Some(LARGEST_NOTE))
    }

    /// Git spreads notes over as many levels of folders as it sees fit.
    fn find(&self, entries: &[TreeEntry], name: &[u8]) -> Result<Option<ObjectId>, ReadError> {
        if let Some(note) = entries.iter().find(|entry| entry.name == name) {
            return Ok(note.blob());
        }
        let folder = entries.iter().find(|it| name.len() > 2 && it.name == name[..2]);
        match folder.and_then(TreeEntry::folder) {
            Some(folder) => self.find(&self.objects.tree(folder)?, &name[2..]),
            None => Ok(None),
        }
    }
}

fn annotated_by(path: &[u8]) -> Option<ObjectId> {
    ObjectId::from_hex(&path.replace("/", "")).ok()
}

impl Worktree {
    /// The notes in the ref with this full name.
    pub fn notes(&self, name: &str) -> Result<Notes<'_>, ReadError> {
        let (objects, tip) = (self.objects()?, self.ref_target(name)?);
        let tree = tip.map(|tip| objects.tree_of_commit(tip)).transpose()?;
        Ok(Notes { objects, tip, root: objects.entries(tree)? })
    }

    /// Sets the notes that `edit` returns. It sees the ref under a lock that all worktrees share,
    /// without which racing writers lose each other's notes. `who` is `Name <email>`.
    pub fn write_notes<E: From<ReadError>>(
        &self,
        name: &str,
        who: &str,
        edit: impl FnOnce(&Notes) -> Result<BTreeMap<ObjectId, Vec<u8>>, E>,
    ) -> Result<(), E> {
        let _lock = self.lock_notes()?;
        let notes = self.notes(name)?;
        let edits = edit(&notes)?;
        if !edits.is_empty() {
            let commit = self.commit_notes(&notes, edits, None, who)?;
            self.move_notes(name, notes.tip, commit)?;
        }
        Ok(())
    }

    /// Takes the notes of the ref `other` into the ref `name`, as a union of their lines. Returns
    /// how many notes are new or have changed.
    pub fn merge_notes(&self, name: &str, other: &str, who: &str) -> Result<usize, ReadError> {
        let _lock = self.lock_notes()?;
        let (ours, theirs) = (self.notes(name)?, self.notes(other)?);
        let Some(their_tip) = theirs.tip else { return Ok(0) };
        let descends = |tip: ObjectId, from: ObjectId| {
            let args = ["merge-base", "--is-ancestor", &from.to_string(), &tip.to_string()];
            self.git.query_optional(self.repository(), &args).map(|answer| answer.is_some())
        };
        if ours.tip.map(|tip| descends(tip, their_tip)).transpose()? == Some(true) {
            return Ok(0);
        }
        let (mut edits, mut takes_away) = (BTreeMap::new(), false);
        for file in ours.objects.changed_files(ours.tree()?, theirs.tree()?)? {
            let Some(commit) = annotated_by(&file.path) else { continue };
            let [own, new] = [&ours, &theirs].map(|notes| notes.get(commit));
            let (own, new) = (own?.unwrap_or_default(), new?.unwrap_or_default());
            let [own, new] = [&own, &new].map(|note| note.lines().collect::<BTreeSet<_>>());
            takes_away |= !own.is_subset(&new);
            if !new.is_subset(&own) {
                let lines = own.union(&new).flat_map(|line| [*line, b"\n"]);
                edits.insert(commit, lines.flatten().copied().collect());
            }
        }
        let count = edits.len();
        let is_behind = ours.tip.map_or(Ok(true), |tip| descends(their_tip, tip))?;
        let merged = match is_behind && !takes_away {
            true => their_tip,
            false => self.commit_notes(&ours, edits, Some(their_tip), who)?,
        };
        self.move_notes(name, ours.tip, merged).map(|()| count)
    }

    fn lock_notes(&self) -> Result<File, ReadError> {
        // Locking a folder that is there anyway leaves no file behind.
        let path = self.repository().common_dir().join("objects");
        let folder = File::open(&path).map_err(ReadError::at(&path))?;
        folder.lock().map_err(ReadError::at(&path))?;
        Ok(folder)
    }

    fn commit_notes(
        &self,
        notes: &Notes,
        edits: BTreeMap<ObjectId, Vec<u8>>,
        merged: Option<ObjectId>,
        who: &str,
    ) -> Result<ObjectId, ReadError> {
        let mut blobs = Vec::new();
        for (commit, text) in edits {
            blobs.push((commit.to_string(), self.write_object(Kind::Blob, &text)?));
        }
        let blobs: Vec<_> = blobs.iter().map(|(name, blob)| (name.as_bytes(), *blob)).collect();
        let tree = self.write_tree(notes.tree()?, &blobs, true)?;
        let parents: String =
            notes.tip.iter().chain(&merged).map(|parent| format!("parent {parent}\n")).collect();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let signature = format!("{who} {now} +0000");
        let text = format!(
            "tree {tree}\n{parents}author {signature}\ncommitter {signature}\n\nUpdate the record\n"
        );
        self.write_object(Kind::Commit, text.as_bytes())
    }

    /// A note stays where it is. A new one goes into the folder for its first two digits.
    fn write_tree(
        &self,
        tree: Option<ObjectId>,
        notes: &[(&[u8], ObjectId)],
        is_root: bool,
    ) -> Result<ObjectId, ReadError> {
        let entries = self.objects()?.entries(tree)?.into_iter();
        let mut entries: BTreeMap<_, _> = entries.map(|it| (it.name.to_vec(), it)).collect();
        let mut below = BTreeMap::<&[u8], Vec<_>>::new();
        for &(name, id) in notes {
            let descends = name.len() > 2 && (is_root || entries.contains_key(&name[..2]));
            if descends && !entries.contains_key(name) {
                below.entry(&name[..2]).or_default().push((&name[2..], id));
            } else {
                entries.insert(name.into(), TreeEntry { name: name.into(), mode: FILE_MODE, id });
            }
        }
        for (name, notes) in below {
            let id =
                self.write_tree(entries.get(name).and_then(TreeEntry::folder), &notes, false)?;
            entries.insert(name.into(), TreeEntry { name: name.into(), mode: TREE_MODE, id });
        }
        let mut entries: Vec<_> = entries.into_values().collect();
        entries.sort_by_cached_key(|it| [&it.name[..], it.folder().map_or(b"", |_| b"/")].concat());
        let encode = |it: &TreeEntry| {
            [format!("{:o} ", it.mode).as_bytes(), &it.name, b"\0", it.id.as_bytes()].concat()
        };
        self.write_object(Kind::Tree, &entries.iter().flat_map(encode).collect::<Vec<_>>())
    }

    fn write_object(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId, ReadError> {
        let written = self.objects()?.0.write_buf(kind, bytes);
        written.map_err(|error| ReadError::Unwritable(error.to_string()))
    }

    fn move_notes(
        &self,
        name: &str,
        from: Option<ObjectId>,
        to: ObjectId,
    ) -> Result<(), ReadError> {
        let from = from.map(|id| id.to_string()).unwrap_or_default();
        self.git.run(self.repository(), &["update-ref", name, &to.to_string(), &from], b"")?;
        Ok(())
    }

    /// The object that the ref with this full name holds.
    pub fn ref_target(&self, name: &str) -> Result<Option<ObjectId>, ReadError> {
        if !self.repository().common_dir().join("reftable").exists() {
            return Ok(self.plain_ref(name.as_bytes()));
        }
        let args = ["rev-parse", "--quiet", "--verify", name];
        let id = self.git.query_optional(self.repository(), &args)?;
        Ok(id.and_then(|id| ObjectId::from_hex(id.trim()).ok()))
    }
}
