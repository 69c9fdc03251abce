//! The log: calls and commands, each with what it changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use toprope_gate::Verdict;

use crate::history::UndoneCalls;
use crate::{CallId, Changes, Entry, Error, Event, Journal, LeftOut, Saver};

/// Which entries to show.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogFilter<'a> {
    /// The start of a session's id.
    pub session: Option<&'a str>,
    pub verdict: Option<Verdict>,
    /// Only what changed something at or below this path from the root.
    pub path: Option<&'a Path>,
    /// Also the phases that a governed action only passes through.
    pub every_phase: bool,
}

/// A call, command, pause or decision.
#[derive(Clone, Debug)]
pub struct LogItem {
    pub entry: Entry,
    /// The root of the workspace whose log this is.
    pub root: PathBuf,
    /// What it changed in that workspace, oldest first.
    pub changes: Vec<Changes>,
    pub left_out: Vec<LeftOut>,
    pub undone_by: Option<CallId>,
}

impl Saver {
    /// The newest `limit` items of a workspace, calls from elsewhere that changed it included.
    pub fn log(
        &self,
        journal: &Journal,
        filter: LogFilter,
        limit: usize,
    ) -> Result<Vec<LogItem>, Error> {
        let root = self.state.root_of(journal.workspace())?;
        let (mut items, mut positions) = (Vec::new(), HashMap::new());
        let mut oldest = None;
        for entry in candidates(journal, filter) {
            if items.len() == limit {
                break;
            }
            let entry = entry?;
            let mut found_at = entry.id;
            let entry = match &entry.event {
                Event::Changes(changes) => {
                    let is_foreign = changes.call.workspace != journal.workspace();
                    let touches = |path| changes.files.iter().any(|it| it.path.starts_with(path));
                    if !filter.path.map_or(is_foreign, touches) {
                        continue;
                    }
                    found_at = if is_foreign { found_at } else { changes.call };
                    let Ok(call) = self.entry(changes.call) else { continue };
                    call
                }
                Event::Command(command) if command.snapshot.is_some() => entry,
                _ if filter.path.is_some() => continue,
                Event::Action(action) if !filter.every_phase && action.phase.is_passing() => {
                    continue;
                }
                Event::Call(_) | Event::Command(_) | Event::Decision(_) => entry,
                Event::Pause(_) | Event::Resume(_) | Event::Action(_) => entry,
                _ => continue,
            };
            if filter.admits(&entry.event) && !positions.contains_key(&entry.id) {
                oldest = Some(oldest.map_or(found_at, |oldest: CallId| oldest.min(found_at)));
                positions.insert(entry.id, items.len());
                let (changes, left_out) = (Vec::new(), Vec::new());
                items.push(LogItem {
                    entry,
                    root: root.clone(),
                    changes,
                    left_out,
                    undone_by: None,
                });
            }
        }

        let Some(oldest) = oldest else { return Ok(items) };
        let wanted: HashSet<_> = positions.keys().copied().collect();
        let mut undone = UndoneCalls::default();
        for entry in journal.about_calls(wanted, oldest) {
            let entry = entry?;
            undone.learn(&entry.event);
            match entry.event {
                Event::Changes(mut changes) => {
                    changes.files.retain(|it| filter.covers(&it.path));
                    items[positions[&changes.call]].changes.insert(0, changes);
                }
                Event::LeftOut(mut left_out) => {
                    left_out.paths.retain(|it| filter.covers(&it.path));
                    left_out.more *= usize::from(filter.path.is_none());
                    items[positions[&left_out.call]].left_out.push(left_out)
                }
                _ => {}
            }
        }
        items.iter_mut().for_each(|item| item.undone_by = undone.by(item.entry.id));
        Ok(items)
    }
}

/// Narrows the search by the rarest thing that is asked for.
fn candidates(journal: &Journal, filter: LogFilter) -> impl Iterator<Item = Result<Entry, Error>> {
    let needles = match filter {
        LogFilter { path: Some(path), .. } => {
            vec![Journal::path_needle(path), Event::COMMAND.into()]
        }
        LogFilter { verdict: Some(verdict), .. } => {
            vec![Journal::needle("verdict", verdict.as_str())]
        }
        LogFilter { session: Some(session), .. } => vec![Journal::needle("session", session)],
        _ => vec!["{".into()],
    };
    let session = filter.session.map(|session| Journal::needle("session", session));
    let has_session = move |line: &[u8]| {
        session.as_ref().is_none_or(|it| memchr::memmem::find(line, it.as_bytes()).is_some())
    };
    journal.search(
        &needles.iter().map(String::as_str).collect::<Vec<_>>(),
        0..u64::MAX,
        has_session,
    )
}

impl LogFilter<'_> {
    fn covers(&self, path: &Path) -> bool {
        self.path.is_none_or(|top| path.starts_with(top))
    }

    fn admits(&self, event: &Event) -> bool {
        let verdict = match event {
            Event::Call(call) => Some(call.verdict),
            Event::Action(action) => action.verdict,
            _ => None,
        };
        self.session.is_none_or(|prefix| event.session().is_some_and(|it| it.starts_with(prefix)))
            && (self.verdict.is_none() || self.verdict == verdict)
    }
}
