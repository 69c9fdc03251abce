//! Reads a file's lines from its end, so that recent ones cost the same however long it is.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

const FIRST_READ: usize = 16 << 10;
const LARGEST_READ: usize = 256 << 10;

/// The lines that hold one of some needles, last first. The rest are never looked at one by one.
pub(crate) struct LinesBackwards {
    file: File,
    unread: Range<u64>,
    needles: Vec<Finder<'static>>,
    buffer: Vec<u8>,
    /// The matching lines in `buffer` that are still to come.
    matches: Vec<Range<usize>>,
}

impl LinesBackwards {
    /// A line that an end of `unread` cuts comes out in part.
    pub fn new(file: File, unread: Range<u64>, needles: &[&str]) -> Self {
        let needles = needles.iter().map(|needle| Finder::new(needle).into_owned()).collect();
        Self { file, unread, needles, buffer: Vec::new(), matches: Vec::new() }
    }

    pub fn next(&mut self) -> io::Result<Option<&[u8]>> {
        while self.matches.is_empty() && !self.unread.is_empty() {
            let first_line = self.read().inspect_err(|_| self.unread = 0..0)?;
            self.search(first_line);
        }
        Ok(self.matches.pop().map(|line| &self.buffer[line]))
    }

    /// Fills the buffer with at least one whole line, and returns where the first one starts.
    fn read(&mut self) -> io::Result<usize> {
        let mut size = (self.buffer.len() * 4).clamp(FIRST_READ, LARGEST_READ) as u64;
        loop {
            let start = self.unread.end.saturating_sub(size).max(self.unread.start);
            self.buffer.resize((self.unread.end - start) as usize, 0);
            self.file.read_exact_at(&mut self.buffer, start)?;
            let first_line = if start == self.unread.start {
                Some(0)
            } else {
                memchr(b'\n', &self.buffer[..self.buffer.len() - 1]).map(|end| end + 1)
            };
            if let Some(first_line) = first_line {
                self.unread.end = start + first_line as u64;
                return Ok(first_line);
            }
            size *= 4;
        }
    }

    fn search(&mut self, first_line: usize) {
        let text = &self.buffer;
        for needle in &self.needles {
            let mut from = first_line;
            while let Some(hit) = needle.find(&text[from..]).map(|at| from + at) {
                let start = memrchr(b'\n', &text[..hit]).map_or(0, |end| end + 1);
                from = memchr(b'\n', &text[hit..]).map_or(text.len(), |end| hit + end + 1);
                self.matches.push(start..from);
            }
        }
        self.matches.sort_by_key(|line| line.start);
        self.matches.dedup();
    }
}
