//! The budgets for saving. `docs/undo.md` states them.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest file that is saved, unless git holds it.
    pub file_bytes: u64,
    /// The largest ignored file that is saved without being named.
    pub ignored_file_bytes: u64,
    /// The most names below an ignored folder that is saved without being named.
    pub ignored_folder_names: usize,
    /// The most names beyond the tracked ones that one worktree's scan follows.
    pub untracked_names: usize,
    /// How many files one hook may add to the store.
    pub call_files: usize,
    /// How many bytes one hook may read.
    pub call_bytes: u64,
    pub total_bytes: u64,
    pub age: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 64 << 20,
            ignored_file_bytes: 4 << 20,
            ignored_folder_names: 1000,
            untracked_names: 200_000,
            call_files: 10_000,
            call_bytes: 256 << 20,
            total_bytes: 2 << 30,
            age: Duration::from_secs(30 * 24 * 3600),
        }
    }
}

/// What is left of one hook's budget.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub files: usize,
    pub bytes: u64,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Self { files: limits.call_files, bytes: limits.call_bytes }
    }

    /// Takes one file of this size, if there is room for it.
    pub fn take(&mut self, size: u64) -> bool {
        let fits = self.files > 0 && size <= self.bytes;
        if fits {
            self.files -= 1;
            self.bytes -= size;
        }
        fits
    }
}
