//! What differs from the last commit, worked out in process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix_index::Entry;
use gix_index::entry::{Flags, Mode};

use crate::ignore::IgnoreRules;
use crate::index::{Index, has_kind};
use crate::scan::{
    Folder, Kind, Stat, as_bytes, as_path, in_parallel, is_absent, is_within, join, split,
};
use crate::staged::staged_paths;
use crate::{HashKind, ObjectId, ReadError, Repository, Worktree, blob_id};

/// A touched file that is larger counts as modified, unread.
const LARGEST_COMPARED: u64 = 64 << 20;

/// A path that is not simply as it was committed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusEntry {
    /// From the worktree's root.
    pub path: PathBuf,
    /// How the disk differs from the index.
    pub state: State,
    /// The index differs from `HEAD`: the path was added, changed or removed, or is in conflict.
    pub staged: bool,
    pub is_folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The disk agrees with the index, so the entry is there because it is staged.
    Unchanged,
    /// Content, kind or executable bit differ from the index.
    Modified,
    /// Tracked, and gone from the disk.
    Missing,
    /// Each untracked file is an entry. A folder is one only if it cannot be read.
    Untracked,
    /// A wholly ignored folder is one entry, whatever it holds, repositories included.
    Ignored,
    /// The root of a submodule, linked worktree or other repository, clean or not. Ask it next.
    Nested,
}

impl Worktree {
    /// The status of everything at or below the given paths, in path order. The empty path stands
    /// for the whole worktree. Paths must be physical: see [`crate::resolve_parent`].
    pub fn status(&self, prefixes: &[&Path]) -> Result<Vec<StatusEntry>, ReadError> {
        self.differences(prefixes, true)
    }

    /// Like [`Self::status`], but compares only the disk with the index, and so needs no objects.
    pub fn unstaged(&self, prefixes: &[&Path]) -> Result<Vec<StatusEntry>, ReadError> {
        self.differences(prefixes, false)
    }

    fn differences(
        &self,
        prefixes: &[&Path],
        with_staged: bool,
    ) -> Result<Vec<StatusEntry>, ReadError> {
        let prefixes: Vec<PathBuf> = prefixes.iter().map(|path| path.iter().collect()).collect();
        let prefixes: Vec<&[u8]> = prefixes.iter().map(|path| as_bytes(path)).collect();
        let root = self.repository().root();
        let scan = Scan {
            root_path: root,
            root: Folder::open(root).map_err(ReadError::at(root))?,
            index: self.index()?,
            ignore_rules: self.ignore_rules(),
            trusts_file_mode: self.settings().trusts_file_mode,
        };
        let mut entries = BTreeMap::new();
        for (path, state, is_folder) in prefixes.iter().flat_map(|prefix| scan.prefix(prefix)) {
            entries.insert(path, (state, false, is_folder));
        }
        for path in if with_staged { staged_paths(self, &prefixes)? } else { Vec::new() } {
            entries.entry(path).or_insert((State::Unchanged, true, false)).1 = true;
        }
        let entries = entries.into_iter().map(|(path, (state, staged, is_folder))| StatusEntry {
            path: as_path(&path).to_owned(),
            state,
            staged,
            is_folder,
        });
        Ok(entries.collect())
    }
}

type Found = Vec<(BString, State, bool)>;

struct Scan<'a> {
    root_path: &'a Path,
    root: Folder,
    index: &'a Index,
    ignore_rules: &'a IgnoreRules,
    trusts_file_mode: bool,
}

/// A folder that the index has entries below.
#[derive(Default)]
struct TrackedFolder<'a> {
    path: &'a [u8],
    files: Vec<&'a Entry>,
}

impl<'a> Scan<'a> {
    fn prefix(&self, prefix: &[u8]) -> Found {
        let mut found = Found::new();
        if !prefix.is_empty() {
            if let Some(entry) = self.index.at(prefix).first() {
                self.tracked(entry, &self.root, prefix, &mut found);
            } else if let Ok(stat) = self.root.stat(prefix) {
                self.untracked(prefix.into(), stat.kind, &mut found);
            }
            if self.index.below(prefix).is_empty() {
                return found;
            }
        }
        let folders = self.tracked_folders(prefix);
        let files = self.index.below(prefix).len();
        let results = in_parallel(&folders, files, |folder| self.tracked_folder(folder));
        // What was reached through a symlink that has replaced a folder is not in the worktree.
        let mut gone: Option<&[u8]> = None;
        for (folder, result) in folders.iter().zip(results) {
            let below_gone = gone.is_some_and(|gone| is_within(folder.path, gone));
            match result {
                Some(result) if !below_gone => found.extend(result),
                _ => {
                    gone = gone.filter(|_| below_gone).or(Some(folder.path));
                    folder.files.iter().for_each(|entry| self.missing(entry, &mut found));
                }
            }
        }
        found
    }

    /// Each folder comes straight before those below it.
    fn tracked_folders(&self, prefix: &[u8]) -> Vec<TrackedFolder<'a>> {
        let entries = self.index.below(prefix);
        let top = entries.first().map_or(&[][..], |entry| &self.index.path(entry)[..prefix.len()]);
        let mut folders = vec![TrackedFolder { path: top, files: Vec::new() }];
        let mut open = vec![0];
        for entry in entries {
            let (folder, name) = split(self.index.path(entry));
            while let Some(&at) = open.last() {
                let current = folders[at].path;
                if current == folder {
                    folders[at].files.extend((!name.is_empty()).then_some(entry));
                    break;
                } else if is_within(folder, current) {
                    let slash = folder[current.len() + 1..].find_byte(b'/');
                    let end = slash.map_or(folder.len(), |slash| current.len() + 1 + slash);
                    open.push(folders.len());
                    folders.push(TrackedFolder { path: &folder[..end], files: Vec::new() });
                } else {
                    open.pop();
                }
            }
        }
        folders
    }

    /// `None` if there is no such folder now.
    fn tracked_folder(&self, tracked: &TrackedFolder) -> Option<Found> {
        let listed = self.root.below(tracked.path).and_then(|folder| Ok((folder.list()?, folder)));
        let Ok((names, folder)) = listed else {
            let is_there = self.root.stat(tracked.path).ok()?.kind == Kind::Folder;
            return is_there.then(|| vec![(tracked.path.into(), State::Untracked, true)]);
        };
        let mut found = Found::new();
        let name_of = |entry| split(self.index.path(entry)).1;
        for entry in &tracked.files {
            self.tracked(entry, &folder, name_of(entry), &mut found);
        }
        let mut known = tracked.files.iter().map(|entry| name_of(entry)).peekable();
        for (name, kind) in names {
            while known.next_if(|known| *known < &name[..]).is_some() {}
            if name == ".git" {
                found.extend(self.nested(tracked.path));
            } else if known.peek() != Some(&&name[..]) {
                self.untracked(join(tracked.path, &name), kind, &mut found);
            }
        }
        Some(found)
    }

    fn tracked(&self, entry: &Entry, folder: &Folder, name: &[u8], found: &mut Found) {
        let path = self.index.path(entry);
        match folder.stat(name) {
            Err(error) if is_absent(&error) => self.missing(entry, found),
            Ok(stat) if stat.kind == Kind::Folder => {
                if entry.mode != Mode::COMMIT {
                    self.missing(entry, found);
                }
                self.untracked(path.into(), Kind::Folder, found);
            }
            Ok(stat) if self.is_unchanged(entry, &stat) => {}
            _ => found.push((path.into(), State::Modified, false)),
        }
    }

    fn missing(&self, entry: &Entry, found: &mut Found) {
        if !entry.flags.contains(Flags::SKIP_WORKTREE) {
            found.push((self.index.path(entry).into(), State::Missing, false));
        }
    }

    fn is_unchanged(&self, entry: &Entry, stat: &Stat) -> bool {
        let mode_differs = self.trusts_file_mode
            && stat.kind == Kind::File
            && (stat.mode & 0o100 != 0) != (entry.mode == Mode::FILE_EXECUTABLE);
        if mode_differs || !has_kind(entry, stat.kind) || entry.stage_raw() != 0 {
            return false;
        }
        if self.index.vouches_for(entry, stat) {
            return true;
        }
        let may_be_equal = (entry.stat.size == 0 || entry.stat.size == stat.size as u32)
            && !entry.flags.contains(Flags::INTENT_TO_ADD);
        let read = || self.root.read(self.index.path(entry), stat, LARGEST_COMPARED);
        may_be_equal && read().is_ok_and(|bytes| is_checkout_of(&bytes, entry.id))
    }

    fn untracked(&self, path: BString, kind: Kind, found: &mut Found) {
        let is_folder = kind == Kind::Folder;
        if kind == Kind::Special || (is_folder && !self.index.below(&path).is_empty()) {
            return;
        }
        let is_submodule = self.index.at(&path).iter().any(|entry| entry.mode == Mode::COMMIT);
        if !is_submodule && self.ignore_rules.matches(&path, is_folder) {
            return found.push((path, State::Ignored, is_folder));
        }
        if !is_folder {
            return found.push((path, State::Untracked, false));
        }
        let Ok(names) = self.root.below(&path).and_then(|folder| folder.list()) else {
            return found.push((path, State::Untracked, true));
        };
        if names.iter().any(|(name, _)| name == ".git")
            && let Some(nested) = self.nested(&path)
        {
            return found.push(nested);
        }
        for (name, kind) in names {
            self.untracked(join(&path, &name), kind, found);
        }
    }

    fn nested(&self, path: &[u8]) -> Option<(BString, State, bool)> {
        let is_nested =
            !path.is_empty() && Repository::at(&self.root_path.join(as_path(path))).is_some();
        is_nested.then(|| (path.into(), State::Nested, true))
    }
}

/// Whether git would store `bytes` as the blob `id`: as they are, with other line endings, or as a
/// Git LFS pointer. No filter is run to find out.
pub fn is_checkout_of(bytes: &[u8], id: ObjectId) -> bool {
    let is_blob = |bytes: &[u8]| blob_id(id.kind(), bytes) == Some(id);
    let lfs_pointer = || {
        let mut hasher = gix_hash::hasher(HashKind::Sha256);
        hasher.update(bytes);
        let (digest, size) = (hasher.try_finalize().ok()?, bytes.len());
        let version = "version https://git-lfs.github.com/spec/v1";
        Some(format!("{version}\noid sha256:{digest}\nsize {size}\n"))
    };
    is_blob(bytes)
        || (bytes.contains_str("\r\n") && is_blob(&bytes.replace("\r\n", "\n")))
        || lfs_pointer().is_some_and(|pointer| is_blob(pointer.as_bytes()))
}
