//! One worktree's append-only file of entries.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use memchr::memmem::Finder;
use toprope_git::scan::is_absent;

use crate::error::At;
use crate::lines::LinesBackwards;
use crate::state_dir::lock;
use crate::{CallEntry, CallId, Entry, Error, Event, Workspace};

const VERSION: u32 = 1;

/// How far back a call's twin is looked for: room for what fifty other hooks write meanwhile.
const RECENT_BYTES: u64 = 32 << 10;

/// No line is shorter, so dividing a line's offset by this gives it a serial of its own.
const SHORTEST_LINE: u64 = 32;

/// A handle on a journal. Making one reads nothing.
#[derive(Clone, Debug)]
pub struct Journal {
    workspace: Workspace,
    path: PathBuf,
}

/// A call as the journal holds it.
#[derive(Clone, Debug)]
pub struct Journalled {
    pub id: CallId,
    pub call: CallEntry,
    /// It had arrived before, and `call` is that first entry.
    pub is_repeat: bool,
}

impl Journal {
    pub(crate) fn new(workspace: Workspace, path: PathBuf) -> Self {
        Self { workspace, path }
    }

    pub fn workspace(&self) -> Workspace {
        self.workspace
    }

    /// Appends an entry under the journal's lock, in one write.
    pub fn append(&self, event: Event) -> Result<CallId, Error> {
        let file = lock(&self.path)?;
        self.write(&file, &self.tail(&file, 1)?, event)
    }

    /// Appends a call, unless it has arrived within `window`, got this verdict and not ended.
    /// Of two hooks that race with the same call, one appends and the other is told of it.
    pub fn append_call(
        &self,
        call: CallEntry,
        window: SignedDuration,
    ) -> Result<Journalled, Error> {
        let file = lock(&self.path)?;
        let tail = self.tail(&file, RECENT_BYTES)?;
        let first = tail.find_call(&call, window);
        if let Some(first) = first.filter(|first| first.call.verdict == call.verdict) {
            return Ok(first);
        }
        let id = self.write(&file, &tail, Event::Call(call.clone()))?;
        Ok(Journalled { id, call, is_repeat: false })
    }

    /// An earlier arrival of `call`, if it was appended within `window` and has not ended. Takes no
    /// lock, and reads only the end of the journal.
    pub fn recent_call(&self, call: &CallEntry, window: SignedDuration) -> Option<Journalled> {
        let file = File::open(&self.path).ok()?;
        self.tail(&file, RECENT_BYTES).ok()?.find_call(call, window)
    }

    /// Every entry, newest first. Torn lines, and kinds from a later release, are passed over.
    pub fn newest_first(&self) -> impl Iterator<Item = Result<Entry, Error>> + use<> {
        self.mentioning(&["{"])
    }

    /// The entries whose JSON holds one of the `needles`, newest first. Only those are parsed.
    /// [`Self::needle`] makes one; the caller still checks what it gets.
    pub fn mentioning(
        &self,
        needles: &[&str],
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<> {
        self.search(needles, 0..u64::MAX, |_| true)
    }

    /// What the JSON of an entry holds if a string `field` of it starts with `prefix`.
    pub fn needle(field: &str, prefix: &str) -> String {
        let quoted = serde_json::Value::from(prefix).to_string();
        format!("\"{field}\":{}", &quoted[..quoted.len() - 1])
    }

    /// The same for a path from the root, and those below it.
    pub(crate) fn path_needle(path: &Path) -> String {
        let text = path.to_str().filter(|text| !text.is_empty());
        text.map_or(Event::CHANGES.into(), |text| Self::needle("path", text))
    }

    pub fn find(&self, id: CallId) -> Result<Option<Entry>, Error> {
        let needle = Self::needle("id", &id.to_string()) + "\"";
        let near = self.offset_of(id)..self.offset_of(id).saturating_add(RECENT_BYTES);
        let searches = [near, 0..u64::MAX].into_iter();
        let mut entries = searches.flat_map(|range| self.search(&[&needle], range, |_| true));
        entries.find(|entry| !entry.as_ref().is_ok_and(|entry| entry.id != id)).transpose()
    }

    /// Like [`Self::mentioning`], but it may stop at the entry `id`.
    pub(crate) fn since(
        &self,
        id: CallId,
        needles: &[&str],
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<> {
        self.search(needles, self.offset_of(id)..u64::MAX, |_| true)
    }

    /// The changes that hold `needle`, and all finished undos.
    pub(crate) fn changes_mentioning(
        &self,
        needle: &str,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<> {
        let kinds = [Event::CHANGES, Event::UNDONE].map(Finder::new);
        let is_wanted = move |line: &[u8]| kinds.iter().any(|kind| kind.find(line).is_some());
        self.search(&[needle, Event::UNDONE], 0..u64::MAX, is_wanted)
    }

    /// From the entry `oldest` on: what these calls changed and left out, and all finished undos.
    pub(crate) fn about_calls(
        &self,
        calls: HashSet<CallId>,
        oldest: CallId,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<> {
        const CALL: &str = r#","call":""#;
        let field = Finder::new(CALL);
        let is_wanted = move |line: &[u8]| {
            let Some(at) = field.find(line) else { return true };
            let id = line[at + CALL.len()..].split(|&byte| byte == b'"').next();
            id.and_then(|id| str::from_utf8(id).ok()?.parse().ok())
                .is_some_and(|id| calls.contains(&id))
        };
        self.search(&[CALL, Event::UNDONE], self.offset_of(oldest)..u64::MAX, is_wanted)
    }

    pub(crate) fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |stat| stat.len())
    }

    /// The length at a moment when no line is half written.
    pub(crate) fn settled_length(&self) -> Result<u64, Error> {
        Ok(lock(&self.path)?.metadata().at(&self.path)?.len())
    }

    /// Where the first line after `offset` starts, which may be beyond the end.
    pub(crate) fn line_start_after(&self, offset: u64) -> Result<u64, Error> {
        let mut file = BufReader::new(File::open(&self.path).at(&self.path)?);
        file.seek(SeekFrom::Start(offset)).at(&self.path)?;
        Ok(offset + file.skip_until(b'\n').at(&self.path)? as u64)
    }

    /// An offset shortly before an entry; the start, for an entry of another journal.
    fn offset_of(&self, id: CallId) -> u64 {
        if id.workspace == self.workspace { id.serial.saturating_mul(SHORTEST_LINE) } else { 0 }
    }

    /// Parses, last first, the lines in a range of bytes that hold a needle and pass `is_wanted`.
    pub(crate) fn search<F: Fn(&[u8]) -> bool>(
        &self,
        needles: &[&str],
        range: Range<u64>,
        is_wanted: F,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<F> {
        let opened = File::open(&self.path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (mut lines, failure) = match opened {
            Ok((length, file)) => {
                (Some(LinesBackwards::new(file, range.start..range.end.min(length), needles)), None)
            }
            Err(error) if is_absent(&error) => (None, None),
            Err(error) => (None, Some(Err(error).at(&self.path))),
        };
        let path = self.path.clone();
        failure.into_iter().chain(std::iter::from_fn(move || {
            loop {
                let line = lines.as_mut()?.next().at(&path).transpose()?;
                match line.map(|line| is_wanted(line).then(|| parse(line))?) {
                    Ok(None) => {}
                    result => return result.transpose(),
                }
            }
        }))
    }

    fn tail(&self, file: &File, most: u64) -> Result<Tail, Error> {
        let length = file.metadata().at(&self.path)?.len();
        let mut bytes = vec![0; length.min(most) as usize];
        file.read_exact_at(&mut bytes, length.saturating_sub(most)).at(&self.path)?;
        Ok(Tail { length, bytes })
    }

    fn write(&self, mut file: &File, tail: &Tail, mut event: Event) -> Result<CallId, Error> {
        event.shorten();
        let id = CallId { workspace: self.workspace, serial: tail.length / SHORTEST_LINE };
        let entry = Entry { v: VERSION, id, time: Timestamp::now(), event };
        let mut line = Vec::with_capacity(1024);
        // A writer was killed, or the disk was full: its half line must not swallow this one.
        line.extend(tail.bytes.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        serde_json::to_writer(&mut line, &entry).at(&self.path)?;
        line.push(b'\n');
        file.write_all(&line).at(&self.path)?;
        Ok(id)
    }
}

struct Tail {
    length: u64,
    bytes: Vec<u8>,
}

impl Tail {
    fn find_call(&self, wanted: &CallEntry, window: SignedDuration) -> Option<Journalled> {
        let needle = Journal::needle("key", &wanted.key) + "\"";
        let mut entries = memchr::memmem::rfind_iter(&self.bytes, &needle).filter_map(|hit| {
            let start = memchr::memrchr(b'\n', &self.bytes[..hit]).map_or(0, |end| end + 1);
            let end = hit + memchr::memchr(b'\n', &self.bytes[hit..])?;
            parse(&self.bytes[start..end])
        });
        let Entry { id, time, event, .. } =
            entries.find(|entry| entry.event.session() == Some(&wanted.session))?;
        let Event::Call(call) = event else { return None };
        let is_recent = Timestamp::now().duration_since(time).abs() <= window;
        // An id that comes again with another command is not taken at its word.
        let is_same = call.cwd == wanted.cwd
            && call
                .summary
                .strip_suffix('…')
                .map_or(wanted.summary == call.summary, |start| wanted.summary.starts_with(start));
        (is_recent && is_same).then_some(Journalled { id, call, is_repeat: true })
    }
}

fn parse(line: &[u8]) -> Option<Entry> {
    /// An entry without its event.
    #[derive(serde::Deserialize)]
    struct Head {
        v: u32,
        id: CallId,
        time: Timestamp,
    }
    // Changes can run to megabytes, and serde holds a tagged value in memory several times over.
    let entry = if memchr::memmem::find(line, Event::CHANGES.as_bytes()).is_some() {
        let Head { v, id, time } = serde_json::from_slice(line).ok()?;
        Entry { v, id, time, event: Event::Changes(serde_json::from_slice(line).ok()?) }
    } else {
        serde_json::from_slice(line).ok()?
    };
    Some(entry).filter(|entry| entry.v <= VERSION)
}
