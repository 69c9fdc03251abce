//! Git's index: what is tracked, and which files git knows to be unchanged.

use std::path::PathBuf;

use bstr::{BStr, ByteSlice};
use gix_index::entry::{Flags, Mode, stat::Time};
use gix_index::{Entry, State};

use crate::scan::{Kind, SECOND, Stat};
use crate::{HashKind, ReadError};

pub(crate) struct Index {
    pub state: State,
    /// When it was written, taken before it was read.
    written: i128,
}

impl Index {
    pub fn read(path: PathBuf, hash: HashKind) -> Result<Self, ReadError> {
        let written = Stat::of(&path).map_or(0, |stat| stat.modified);
        if !path.is_file() {
            return Ok(Self { state: State::new(hash), written });
        }
        let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
        // Like git, skip the checksum: it would double the time.
        let file = gix_index::File::at_or_default(&path, hash, true, options);
        Ok(Self { state: file.map_err(ReadError::at(&path))?.into_parts().0, written })
    }

    pub fn path(&self, entry: &Entry) -> &BStr {
        entry.path(&self.state)
    }

    /// The entries of exactly this path: one, or one for each side of a conflict.
    pub fn at(&self, path: &[u8]) -> &[Entry] {
        self.run(path, |found| found == path)
    }

    /// The entries below a folder.
    pub fn below(&self, folder: &[u8]) -> &[Entry] {
        if folder.is_empty() {
            return self.state.entries();
        }
        let prefix = [folder, b"/"].concat();
        self.run(&prefix, |found| found.starts_with(&prefix))
    }

    fn run(&self, from: &[u8], belongs: impl Fn(&[u8]) -> bool) -> &[Entry] {
        let entries = self.state.entries();
        let rest = &entries[entries.partition_point(|entry| self.path(entry).as_bytes() < from)..];
        &rest[..rest.partition_point(|entry| belongs(self.path(entry)))]
    }

    /// Whether the file is certainly as it was when git last compared it with `entry`.
    pub fn vouches_for(&self, entry: &Entry, stat: &Stat) -> bool {
        let nanoseconds = |time: Time| i128::from(time.secs) * SECOND + i128::from(time.nsecs);
        let known = &entry.stat;
        nanoseconds(known.mtime) == stat.modified
            && nanoseconds(known.ctime) == stat.changed
            && (known.ino, known.size) == (stat.inode as u32, stat.size as u32)
            // A change in the tick in which git looked would not show.
            && stat.changed < self.written
            // Git zeroes the size of an entry that it has such doubts about.
            && (known.size != 0 || entry.id.is_empty_blob())
            && entry.stage_raw() == 0
            && !entry.flags.contains(Flags::INTENT_TO_ADD)
            && has_kind(entry, stat.kind)
    }
}

pub(crate) fn has_kind(entry: &Entry, kind: Kind) -> bool {
    match kind {
        Kind::File => matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE),
        Kind::Symlink => entry.mode == Mode::SYMLINK,
        Kind::Folder => entry.mode == Mode::COMMIT,
        Kind::Special => false,
    }
}
