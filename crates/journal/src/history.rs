//! Finds the changes of a call or a session in the journals.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use toprope_git::Repository;

use crate::saving::overlap::without;
use crate::{
    CallId, Changes, Entry, Error, Event, Evidence, Journal, Origin, Saver, StateDir, Version,
    Workspace,
};

/// A session is active for this long after its last change, unless it has ended.
const ACTIVE: SignedDuration = SignedDuration::from_hours(1);

/// How many changes are looked through for other active sessions.
const RECENT_CHANGES: usize = 500;

/// Changes, with where and when they were made.
#[derive(Clone, Debug)]
pub struct Step {
    pub workspace: Workspace,
    pub root: PathBuf,
    pub time: Timestamp,
    pub changes: Changes,
}

/// A session's last call that changed something and is not undone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastCall {
    pub id: CallId,
    pub session: String,
}

/// The calls that stand undone, learnt from a journal read newest first.
#[derive(Default)]
pub(crate) struct UndoneCalls(HashMap<CallId, CallId>);

impl UndoneCalls {
    pub fn learn(&mut self, event: &Event) {
        // An undo that was itself undone no longer counts.
        if let Event::Undone(undone) = event
            && self.by(undone.by).is_none()
        {
            self.0.extend(undone.calls.iter().map(|call| (*call, undone.by)));
        }
    }

    pub fn by(&self, call: CallId) -> Option<CallId> {
        self.0.get(&call).copied()
    }
}

/// What the journal tells of a call that has not reported its end.
pub(crate) struct Hindsight {
    pub was_asked: bool,
    /// Its session has made no call since.
    pub is_last: bool,
}

impl StateDir {
    pub(crate) fn call_in_hindsight(&self, id: CallId) -> Option<Hindsight> {
        let journal = self.journal_of(id.workspace);
        let Event::Call(call) = journal.find(id).ok()??.event else { return None };
        let mut later = journal.since(id, &[&Journal::needle("session", &call.session)]).flatten();
        let last =
            later.find(|it| matches!(&it.event, Event::Call(it) if it.session == call.session));
        Some(Hindsight { was_asked: call.verdict.stops(), is_last: last?.id == id })
    }
}

impl Saver {
    /// The workspace that holds a physical path, with its root, even if it has lost its `.git`.
    /// The journal is `None` in a repository that Toprope has not seen.
    pub fn workspace_at(&self, path: &Path) -> (PathBuf, Option<Journal>) {
        let repository = Repository::discover_resolved(path);
        let root = repository.as_ref().map_or("/".as_ref(), Repository::root);
        let journal = self.state.existing_journal(root);
        let last_change =
            |journal: &Journal| Some(journal.mentioning(&[Event::CHANGES]).next()?.ok()?.time);
        let former = path.ancestors().take_while(|above| *above != root).find_map(|above| {
            let former = self.state.existing_journal(above)?;
            let is_current = repository.is_none()
                || last_change(&former) > journal.as_ref().and_then(last_change);
            is_current.then(|| (above.to_owned(), Some(former)))
        });
        former.unwrap_or((root.to_owned(), journal))
    }

    /// The entry of a call or command.
    pub fn entry(&self, id: CallId) -> Result<Entry, Error> {
        let entry = self.state.journal_of(id.workspace).find(id)?;
        let is_action = |entry: &Entry| matches!(entry.event, Event::Call(_) | Event::Command(_));
        entry.filter(is_action).ok_or(Error::UnknownCall(id))
    }

    /// What a call or command changed in every workspace, newest first.
    pub fn steps_of_call(&self, id: CallId) -> Result<Vec<Step>, Error> {
        let mut steps = self.steps_in(id.workspace, id)?;
        let reached: BTreeSet<_> = steps.iter().flat_map(|it| it.changes.reached.clone()).collect();
        for workspace in reached {
            steps.extend(self.steps_in(workspace, id)?);
        }
        self.without_claims(steps)
    }

    /// The session whose id starts with `prefix`, and its changes that stand, newest first.
    ///
    /// A call that never reported its end counts only if it was the session's last: any other was
    /// most likely declined, and what changed after it is somebody else's.
    pub fn steps_of_session(&self, prefix: &str) -> Result<(String, Vec<Step>), Error> {
        let needle = Journal::needle("session", prefix);
        let (mut steps, mut sessions) = (Vec::new(), BTreeSet::new());
        for running in self.running_calls().iter().filter(|it| it.session.starts_with(prefix)) {
            if self.may_have_died(running.id) {
                self.catch_up(running.id)?;
            }
        }
        for workspace in self.state.workspaces()? {
            let mut undone = UndoneCalls::default();
            let journal = self.state.journal_of(workspace);
            for entry in journal.changes_mentioning(&needle) {
                let entry = entry?;
                undone.learn(&entry.event);
                let Event::Changes(changes) = entry.event else { continue };
                sessions.extend(changes.session.clone());
                if self.stands(&changes, &undone) {
                    steps.push(self.step(workspace, entry.time, changes)?);
                }
            }
        }
        let mut matching: Vec<_> = sessions.into_iter().collect();
        if matching.iter().any(|session| session == prefix) {
            matching = vec![prefix.to_owned()];
        }
        let session = match <[String; 1]>::try_from(matching) {
            Ok([session]) => session,
            Err(none) if none.is_empty() => return Err(Error::UnknownSession(prefix.into())),
            Err(several) => return Err(Error::SeveralSessions(several)),
        };
        steps.retain(|step| step.changes.session.as_ref() == Some(&session));
        Ok((session, self.without_claims(steps)?))
    }

    /// The last call of each active session in the workspace at `directory`, newest first. The
    /// newest of all is there whether or not its session is active.
    pub fn last_calls(&self, directory: &Path, only: Option<&str>) -> Result<Vec<LastCall>, Error> {
        let (root, Some(journal)) = self.workspace_at(directory) else { return Ok(Vec::new()) };
        let workspace = journal.workspace();
        // An agent that asks is in the middle of a call, which is not one that died.
        let running = self.running_calls().into_iter().map(|call| call.id);
        if let Some(newest) = running.filter(|id| id.workspace == workspace && only.is_none()).max()
            && self.may_have_died(newest)
            && journal
                .since(newest, &[Event::CHANGES])
                .flatten()
                .all(|later| matches!(later.event, Event::Changes(later) if later.call == newest))
        {
            self.catch_up(newest)?;
        }

        let (mut found, mut ended) = (Vec::<LastCall>::new(), HashSet::new());
        let (mut undone, now) = (UndoneCalls::default(), Timestamp::now());
        let mut budget = RECENT_CHANGES;
        for entry in journal.mentioning(&[Event::CHANGES, Event::UNDONE, Event::SESSION_END]) {
            let entry = entry?;
            if !found.is_empty() {
                budget -= 1;
                if only.is_some() || budget == 0 || now.duration_since(entry.time) > ACTIVE {
                    break;
                }
            }
            undone.learn(&entry.event);
            let changes = match entry.event {
                Event::Changes(changes) => changes,
                Event::SessionEnd(end) => {
                    ended.insert(end.session);
                    continue;
                }
                _ => continue,
            };
            let Some(session) = changes.session.clone() else { continue };
            // All that is outside any repository shares one journal.
            let is_near = workspace != Workspace::OUTSIDE
                || changes.call.workspace == workspace
                || changes.files.iter().any(|file| root.join(&file.path).starts_with(directory));
            if only.is_none_or(|only| only == session)
                && found.iter().all(|last| last.session != session)
                && (found.is_empty() || !ended.contains(&session))
                && is_near
                && is_worth_undoing(&changes)
                && self.stands(&changes, &undone)
            {
                found.push(LastCall { id: changes.call, session });
            }
        }
        Ok(found)
    }

    pub(crate) fn is_undone(&self, id: CallId) -> bool {
        let mut undone = UndoneCalls::default();
        let entries = self.state.journal_of(id.workspace).since(id, &[Event::UNDONE]);
        entries.flatten().for_each(|entry| undone.learn(&entry.event));
        undone.by(id).is_some()
    }

    fn stands(&self, changes: &Changes, undone: &UndoneCalls) -> bool {
        undone.by(changes.call).is_none()
            && match changes.origin {
                Origin::Call => true,
                Origin::UnfinishedCall => self.may_have_died(changes.call),
                Origin::Command => false,
            }
    }

    /// Whether a call was let through, and its session made no other call after it.
    fn may_have_died(&self, id: CallId) -> bool {
        self.state.call_in_hindsight(id).is_some_and(|call| !call.was_asked && call.is_last)
    }

    fn steps_in(&self, workspace: Workspace, id: CallId) -> Result<Vec<Step>, Error> {
        let needle = Journal::needle("call", &id.to_string()) + "\"";
        let mut steps = Vec::new();
        for entry in self.state.journal_of(workspace).since(id, &[&needle]) {
            let entry = entry?;
            if let Event::Changes(changes) = entry.event {
                steps.push(self.step(workspace, entry.time, changes)?);
            }
        }
        Ok(steps)
    }

    fn step(&self, workspace: Workspace, time: Timestamp, changes: Changes) -> Result<Step, Error> {
        Ok(Step { workspace, root: self.state.root_of(workspace)?, time, changes })
    }

    /// Orders steps newest first, without what the calls that claimed their files went on to record.
    fn without_claims(&self, mut steps: Vec<Step>) -> Result<Vec<Step>, Error> {
        steps.sort_by_key(|step| std::cmp::Reverse(step.time));
        for step in &mut steps {
            let rivals: BTreeSet<_> =
                step.changes.files.iter().filter_map(|it| it.claimed_by).collect();
            for rival in rivals {
                let theirs = self.steps_in(step.workspace, rival)?;
                let theirs = theirs.iter().rev().filter(|it| it.changes.origin == Origin::Call);
                let theirs: Vec<_> = theirs.flat_map(|it| &it.changes.files).collect();
                let files = std::mem::take(&mut step.changes.files).into_iter().flat_map(|file| {
                    let on_it = theirs.iter().copied().filter(|it| it.path == file.path);
                    let on_it: Vec<_> = on_it.filter(|_| file.claimed_by == Some(rival)).collect();
                    without(file, &on_it)
                });
                step.changes.files = files.collect();
            }
        }
        Ok(steps)
    }
}

/// A test run that only touched a large database must not hide the edit before it.
fn is_worth_undoing(changes: &Changes) -> bool {
    changes.goes_beyond_files()
        || changes.files.iter().any(|file| {
            file.evidence == Evidence::Verified
                || file.after == Version::Absent
                || file.before.content().is_some()
                || (file.before.omission().is_none() && file.after.omission().is_none())
        })
}
