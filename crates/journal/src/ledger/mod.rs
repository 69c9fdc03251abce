//! An index over one journal, by session and by file, so that a commit costs the same however long
//! the journal is. All that it takes from the journal can be rebuilt by removing its folder.

mod owners;
mod review;
mod session;
mod trail;
mod witness;

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub use owners::{FileVersions, Owner, Ownership};
pub use review::{Answered, Finding, Review, Reviewed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use session::{SessionRow, ShortCall};
use toprope_gate::Verdict;
use trail::{Mark, Trails};
pub use witness::{Statement, Witness};

use crate::state_dir::{list, lock};
use crate::{
    CallEntry, CallId, Changes, Entry, Error, Event, Journal, StateDir, Store, Version, write_json,
};

const VERSION: u32 = 1;

/// A commit took these files, so their lines are no longer waiting for one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committed {
    pub commit: String,
    /// The commits that it replaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
    pub sessions: Vec<String>,
    pub files: Vec<CommittedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommittedFile {
    pub path: String,
    pub blob: Option<crate::ContentId>,
    /// Lines that an agent wrote were left for a later commit.
    pub is_partial: bool,
}

/// The index, up to date and locked until it is dropped.
pub struct Ledger {
    state: StateDir,
    store: Store,
    journal: Journal,
    folder: PathBuf,
    progress: Progress,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    v: u32,
    /// How much of the journal has been taken in.
    length: u64,
    findings: Vec<Finding>,
    reviews: Vec<Review>,
    /// The latest files that calls have made and no commit has taken, with their last content.
    #[serde(default)]
    new_files: Vec<(String, crate::ContentId)>,
}

/// What a stretch of the journal adds, held back so that each file is written once.
#[derive(Default)]
struct Batch {
    sessions: BTreeMap<String, SessionRow>,
    calls: HashMap<CallId, bool>,
    trails: Trails,
}

impl StateDir {
    pub fn ledger(&self, journal: &Journal) -> Result<Ledger, Error> {
        let folder = self.folder_of(journal.workspace()).join("ledger");
        let lock = lock(&folder.join("lock"))?;
        let progress = read::<Progress>(&folder.join("progress.json"));
        let mut ledger = Ledger {
            state: self.clone(),
            store: Store::new(self),
            journal: journal.clone(),
            progress: progress.filter(|it| it.v == VERSION).unwrap_or_default(),
            folder,
            _lock: lock,
        };
        ledger.catch_up()?;
        Ok(ledger)
    }
}

impl Ledger {
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn session(&self, session: &str) -> Option<SessionRow> {
        read(&self.session_path(session))
    }

    /// Every session, the one that was last active first.
    pub fn sessions(&self) -> Result<Vec<SessionRow>, Error> {
        let files = list(&self.folder.join("sessions"))?.into_iter();
        let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut rows: Vec<SessionRow> = files.filter_map(|path| read(&path)).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.last));
        Ok(rows)
    }

    /// The findings about files of this worktree that wait for their commit.
    pub fn findings(&self) -> &[Finding] {
        &self.progress.findings
    }

    /// The latest reviews that were put to a person, oldest first.
    pub fn reviews(&self) -> &[Review] {
        &self.progress.reviews
    }

    /// The name and last known text of each new file that has gone from its place uncommitted. A
    /// person may have renamed it.
    pub fn vanished_files(&self, root: &Path) -> Vec<(&str, Vec<u8>)> {
        let gone = self.progress.new_files.iter().filter(|(path, _)| !root.join(path).exists());
        gone.filter_map(|(path, id)| Some((&**path, self.store.load(*id)?))).collect()
    }

    fn session_path(&self, session: &str) -> PathBuf {
        self.folder.join(format!("sessions/{}.json", CallEntry::digest(&[session.as_bytes()])))
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        const STRETCH: u64 = 4 << 20;
        let length = self.journal.settled_length()?;
        if length == self.progress.length {
            return Ok(());
        }
        let mut batch = Batch::default();
        let mut from = if length < self.progress.length { 0 } else { self.progress.length };
        while from < length {
            let to = self.journal.line_start_after(from + STRETCH)?.min(length);
            let entries = self.journal.search(&["{"], from..to, |_| true);
            for entry in entries.collect::<Result<Vec<_>, _>>()?.iter().rev() {
                self.take(entry, &mut batch);
            }
            from = to;
        }
        batch.trails.write(&self.folder)?;
        for (session, row) in &batch.sessions {
            write_json(&self.session_path(session), row)?;
        }
        (self.progress.v, self.progress.length) = (VERSION, length);
        write_json(&self.folder.join("progress.json"), &self.progress)
    }

    fn take(&mut self, entry: &Entry, batch: &mut Batch) {
        let sessions = match &entry.event {
            Event::Committed(committed) => committed.sessions.iter().map(String::as_str).collect(),
            event => Vec::from_iter(event.session()),
        };
        for session in sessions {
            let known = || self.session(session).unwrap_or_else(|| SessionRow::new(session, entry));
            batch.sessions.entry(session.into()).or_insert_with(known).take(entry);
        }
        self.progress.take(entry);
        self.progress.follow_new_files(&entry.event);
        match &entry.event {
            Event::Call(call) if call.verdict != Verdict::Deny => {
                batch.calls.insert(entry.id, call.git.replays);
            }
            Event::Changes(changes) => self.take_changes(entry.id, changes, batch),
            Event::Witness(witness) => batch.trails.add_witness(entry.id, witness),
            Event::Committed(committed) => {
                for CommittedFile { path, blob, is_partial } in &committed.files {
                    let mark = Mark::Committed { blob: *blob, is_partial: *is_partial };
                    batch.trails.add(entry.id, path, mark);
                }
            }
            _ => {}
        }
    }

    fn take_changes(&self, id: CallId, changes: &Changes, batch: &mut Batch) {
        let mut replays = batch.calls.get(&changes.call).copied();
        let home = self.state.journal_of(changes.call.workspace);
        if replays.is_none()
            && let Ok(Some(Entry { event: Event::Call(call), .. })) = home.find(changes.call)
        {
            replays = Some(call.git.replays);
            // A call from another worktree is journalled there.
            if let Some(row) =
                batch.sessions.get_mut(&call.session).filter(|it| it.agent.is_empty())
            {
                (row.agent, row.model) = (call.agent, call.model);
            }
        }
        batch.trails.add_changes(id, changes, replays.unwrap_or(true));
    }
}

impl Progress {
    fn follow_new_files(&mut self, event: &Event) {
        const MOST: usize = 50;
        match event {
            Event::Changes(changes) => {
                for file in changes.files.iter().rev().take(MOST).rev() {
                    let path = file.path.to_string_lossy();
                    let was_new = self.new_files.extract_if(.., |it| it.0 == path).count() > 0;
                    let content =
                        file.after.content().filter(|_| was_new || file.before == Version::Absent);
                    self.new_files.extend(content.map(|id| (path.into_owned(), id)));
                }
                self.new_files.drain(..self.new_files.len().saturating_sub(MOST));
            }
            Event::Committed(committed) => {
                self.new_files
                    .retain(|(path, _)| committed.files.iter().all(|it| it.path != *path));
            }
            _ => {}
        }
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
