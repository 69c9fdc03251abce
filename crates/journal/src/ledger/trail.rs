//! What has happened to each file, in order. Files share 256 logs by the hash of their paths.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Witness;
use crate::error::At;
use crate::lines::LinesBackwards;
use crate::state_dir::open_log;
use crate::{CallId, Changes, ContentId, Error, Evidence, FileChange, Origin, Version};

/// Lines that were written longer ago than this, and never committed, are no longer known.
const LONGEST_TRAIL: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Footstep {
    pub path: String,
    /// The journal's entry.
    pub id: CallId,
    pub mark: Mark,
}

/// No content id stands for no file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mark {
    Changed(Change),
    Stated { call: CallId, after: ContentId, lines: Vec<Range<usize>>, is_whole: bool },
    Committed { blob: Option<ContentId>, is_partial: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Change {
    pub call: CallId,
    pub session: Option<String>,
    pub before: Option<ContentId>,
    pub after: Option<ContentId>,
    /// The call brought back or brought in content, so a new line need not be its own.
    pub replays: bool,
    /// The path that held `before`, if the call moved the file.
    pub from: Option<String>,
}

#[derive(Default)]
pub(super) struct Trails(BTreeMap<String, Vec<u8>>);

fn log_name(path: &str) -> String {
    format!("files/{:02x}.jsonl", crc32fast::hash(path.as_bytes()) as u8)
}

impl Trails {
    pub fn add(&mut self, id: CallId, path: &str, mark: Mark) {
        // It starts with a line break, which ends any half line that a killed writer has left.
        let log = self.0.entry(log_name(path)).or_insert_with(|| b"\n".into());
        serde_json::to_writer(&mut *log, &Footstep { path: path.into(), id, mark }).ok();
        log.push(b'\n');
    }

    /// A change that is left out counts, like a person's, as nobody's.
    pub fn add_changes(&mut self, id: CallId, changes: &Changes, replays: bool) {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let gone = changes.files.iter().filter(|file| file.after == Version::Absent);
        let gone: BTreeMap<ContentId, &FileChange> =
            gone.filter_map(|file| Some((file.before.content()?, file))).collect();
        for file in &changes.files {
            let is_unsure = file.evidence == Evidence::Ambiguous || file.claimed_by.is_some();
            let (mut before, after) = (file.before.content(), file.after.content());
            if is_unsure || file.before.omission().or(file.after.omission()).is_some() {
                continue;
            }
            let namesake = || gone.values().find(|it| it.path.file_name() == file.path.file_name());
            let only = || gone.values().next().filter(|_| gone.len() == 1);
            let source = after
                .filter(|_| before.is_none())
                .and_then(|after| gone.get(&after).or_else(namesake).or_else(only));
            before = source.map_or(before, |source| source.before.content());
            if before.is_some() || after.is_some() {
                let change = Change {
                    call: changes.call,
                    session: changes.session.clone().filter(|_| changes.origin == Origin::Call),
                    before,
                    after,
                    replays: replays || (file.moved_in && source.is_none()),
                    from: source.map(|source| text(&source.path)),
                };
                self.add(id, &text(&file.path), Mark::Changed(change));
            }
        }
    }

    pub fn add_witness(&mut self, id: CallId, witness: &Witness) {
        let &Witness { call, is_whole, .. } = witness;
        for file in &witness.files {
            let mark =
                Mark::Stated { call, after: file.after, lines: file.lines.clone(), is_whole };
            self.add(id, &file.path, mark);
        }
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        self.0.iter().try_for_each(|(name, lines)| {
            let path = folder.join(name);
            open_log(&path)?.write_all(lines).at(&path)
        })
    }
}

/// What has happened to `path` before `until` and since a commit last took all of it, oldest first.
pub(super) fn read(
    folder: &Path,
    path: &str,
    until: Option<CallId>,
) -> Result<Vec<Footstep>, Error> {
    let log: PathBuf = folder.join(log_name(path));
    let Ok(file) = File::open(&log) else { return Ok(Vec::new()) };
    let needle = crate::Journal::needle("path", path) + "\"";
    let length = file.metadata().at(&log)?.len();
    let mut lines = LinesBackwards::new(file, 0..length, &[&needle]);
    let mut trail: Vec<Footstep> = Vec::new();
    while let Some(line) = lines.next().at(&log)?.filter(|_| trail.len() < LONGEST_TRAIL) {
        let Ok(step) = serde_json::from_slice::<Footstep>(line) else { continue };
        // A ledger that was killed adds the same steps again.
        let is_repeat = trail.last().is_some_and(|later| later.id < step.id);
        if is_repeat || until.is_some_and(|until| step.id >= until) {
            continue;
        }
        if matches!(step.mark, Mark::Committed { is_partial: false, .. }) {
            break;
        }
        trail.push(step);
    }
    trail.reverse();
    Ok(trail)
}
