//! What is uncommitted, allowing for what git converts on its way to the disk.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::{Checkout, Error, lfs};
use crate::scan::as_bytes;
use crate::{State, StatusEntry, Worktree, blob_id};

/// A larger file whose line endings may have been converted counts as modified, unread.
const LARGEST_TEXT: u64 = 16 << 20;

impl Checkout {
    /// The whole worktree's status. It writes nothing, and runs no filter.
    pub fn status(&self) -> Result<Vec<StatusEntry>, Error> {
        let worktree = self.worktree();
        let mut entries = worktree.status(&[Path::new("")])?;
        let modified: Vec<_> =
            entries.iter_mut().filter(|it| it.state == State::Modified).collect();
        if modified.is_empty() {
            return Ok(entries);
        }
        let paths: Vec<u8> =
            modified.iter().flat_map(|it| [as_bytes(&it.path), b"\0"].concat()).collect();
        let attributes =
            self.git().args(["check-attr", "-z", "--stdin", "text", "eol"]).input(paths).bytes()?;
        let fields: Vec<&[u8]> = attributes.split_str("\0").collect();
        for (entry, &[_, _, text, _, _, eol]) in modified.into_iter().zip(fields.as_chunks().0) {
            let is_text = match text {
                b"unspecified" => {
                    eol != b"unspecified" || worktree.settings().converts_line_endings
                }
                text => text != b"unset",
            };
            if is_converted_copy(&worktree, &entry.path, is_text) == Some(true) {
                entry.state = State::Unchanged;
            }
        }
        Ok(entries)
    }
}

/// Whether the file differs from its blob only as an LFS object does from its pointer, or by the
/// line endings of text.
fn is_converted_copy(worktree: &Worktree, path: &Path, is_text: bool) -> Option<bool> {
    let [entry] = worktree.index().ok()?.at(as_bytes(path)) else { return None };
    let (objects, file) = (worktree.objects().ok()?, worktree.repository().root().join(path));
    let size = file.symlink_metadata().ok().filter(|it| it.is_file())?.len();
    if worktree.settings().trusts_file_mode && entry.mode.bits() != lfs::mode(&file) {
        return None;
    }
    if objects.size(entry.id)? <= lfs::LONGEST_POINTER
        && let Some(stored) = worktree.repository().lfs_object(&objects.blob(entry.id)?)
    {
        return Some(lfs::is_copy_of(&file, &stored));
    }
    let text = (is_text && size <= LARGEST_TEXT).then(|| fs::read(&file))?.ok()?;
    Some(blob_id(entry.id.kind(), &text.replace("\r\n", "\n"))? == entry.id)
}
