//! The after-event: records what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::named::Captured;
use super::open_call::{SeenAt, Watch};
use super::{Capture, Ending, OpenCall, Reading, Recorded, RunningCall, Saver, overlap};
use crate::error::At;
use crate::inventory::{InventoryLog, Seen};
use crate::limits::Budget;
use crate::site::Site;
use crate::{CallId, Changes, Error, Event, Evidence, FileChange, Omission, Origin, Version};

/// What was at each path, and what is.
type Differences = BTreeMap<PathBuf, (Seen, Seen)>;

impl Saver {
    /// Records what a call changed, whether or not it failed. For a call that saved nothing, this
    /// is one failed `open`.
    pub fn after_call(&self, session: &str, key: &str, ending: Ending) -> Result<Recorded, Error> {
        let record = OpenCall::path(&self.state, session, key);
        let Some((open, _lock)) = OpenCall::claim(&record) else { return Ok(Vec::new()) };
        self.close(&open, ending)
    }

    /// Closes the calls of a session that has ended.
    pub fn after_session(&self, session: &str) -> Result<(), Error> {
        let calls = self.running_calls().into_iter().filter(|call| call.session == session);
        calls
            .into_iter()
            .try_for_each(|call| self.after_call(session, &call.key, Ending::Unreported).map(drop))
    }

    /// The calls that saved something and have not reported their end.
    pub fn running_calls(&self) -> Vec<RunningCall> {
        OpenCall::all(&self.state, Duration::MAX).into_iter().map(|open| open.call).collect()
    }

    /// Records what has changed since the call `id` began, if it has not ended, and watches on.
    pub fn catch_up(&self, id: CallId) -> Result<(), Error> {
        // Whoever has undone it took it to be over: what changes later is not its doing.
        let is_open = |call: &RunningCall| call.id == id && !self.is_undone(id);
        for call in self.running_calls().into_iter().filter(is_open) {
            self.record_and_watch_on(&call, Ending::Unreported)?;
        }
        Ok(())
    }

    /// The same for a call that is known to be running, so that the changes count as its own.
    pub fn record_so_far(&self, call: &RunningCall) -> Result<Recorded, Error> {
        self.record_and_watch_on(call, Ending::Done)
    }

    fn record_and_watch_on(&self, call: &RunningCall, ending: Ending) -> Result<Recorded, Error> {
        let record = OpenCall::path(&self.state, &call.session, &call.key);
        let Some((open, _lock)) = OpenCall::claim(&record) else { return Ok(Vec::new()) };
        let recorded = self.record(&open, ending)?;
        if !recorded.is_empty() {
            let watches = self.watch(Some(call.id), &open.scope)?;
            OpenCall::new(open.call, open.scope, watches).write(&self.state)?;
        }
        Ok(recorded)
    }

    /// The caller has claimed the call's record.
    pub(super) fn close(&self, open: &OpenCall, ending: Ending) -> Result<Recorded, Error> {
        let recorded = self.record(open, ending)?;
        let record = OpenCall::path(&self.state, &open.call.session, &open.call.key);
        fs::remove_file(&record).at(&record).map(|()| recorded)
    }

    fn record(&self, open: &OpenCall, ending: Ending) -> Result<Recorded, Error> {
        let (call, mut budget) = (&open.call, Budget::new(&self.limits));
        let origin =
            if ending == Ending::Unreported { Origin::UnfinishedCall } else { Origin::Call };
        let blank = Changes::new(call.id, Some(&call.session), origin);
        let mut own = blank.clone();
        let mut recorded = Recorded::new();
        for watch in &open.watches {
            let mut changes = blank.clone();
            self.site(&watch.root).compare(watch, ending, &mut budget, &mut changes)?;
            overlap::settle(&self.state, watch, &mut changes)?;
            if watch.workspace == call.id.workspace {
                own = changes;
            } else if !changes.is_empty() {
                recorded.push((watch.workspace, changes));
            }
        }
        own.reached = recorded.iter().map(|(workspace, _)| *workspace).collect();
        recorded.extend((!own.is_empty()).then_some((call.id.workspace, own)));
        for (workspace, changes) in &recorded {
            self.state.journal_of(*workspace).append(Event::Changes(changes.clone()))?;
        }
        Ok(recorded)
    }
}

impl Site<'_> {
    fn compare(
        &self,
        watch: &Watch,
        ending: Ending,
        budget: &mut Budget,
        changes: &mut Changes,
    ) -> Result<(), Error> {
        let mut differences = self.compare_scans(watch, budget, changes)?;
        if !watch.named.is_empty() {
            let is_named = |path: &Path| watch.named.iter().any(|it| path.starts_with(&it.path));
            differences.retain(|path, _| !is_named(path));
            differences.extend(self.compare_named(watch)?);
        }
        for (path, (was, is)) in differences.into_iter().filter(|(_, (was, is))| changed(was, is)) {
            let is_deletion = is.version == Version::Absent;
            let is_named = watch.targets.iter().any(|target| target.explains(&path, is_deletion));
            let evidence = match ending {
                // Only a scan shows what else happened, and a file tool did none of that.
                _ if !is_named && watch.checkpoint.is_none() && was.version == Version::Absent => {
                    continue;
                }
                Ending::Unreported => Evidence::Ambiguous,
                // An edit tool fails when a person has changed the file under it.
                Ending::Failed if watch.checkpoint.is_none() => Evidence::Observed,
                _ if is_named => Evidence::Verified,
                _ => Evidence::Observed,
            };
            let moved_in = was.version == Version::Absent && self.predates(&path, watch.began);
            let change = FileChange::new(path, was.version, is.version, evidence);
            changes.files.push(FileChange { moved_in, ..change });
        }
        Ok(())
    }

    /// By its time of birth, where the file system keeps one.
    fn predates(&self, path: &Path, time: SystemTime) -> bool {
        // Files are stamped by a clock that lags by up to a tick.
        const TICK: Duration = Duration::from_millis(12);
        let born = fs::symlink_metadata(self.absolute(path)).and_then(|stat| stat.created());
        born.is_ok_and(|born| born > SystemTime::UNIX_EPOCH && born + TICK < time)
    }

    fn compare_scans(
        &self,
        watch: &Watch,
        budget: &mut Budget,
        changes: &mut Changes,
    ) -> Result<Differences, Error> {
        let mut differences = BTreeMap::new();
        let Some(checkpoint) = watch.checkpoint else { return Ok(differences) };
        let (previous, after) = self.scan(watch.workspace, budget)?;
        let log = InventoryLog::new(&self.saver.store, watch.workspace);
        let before = Some(previous).filter(|it| it.checkpoint == checkpoint);
        // If the earlier state is lost, nothing is known to have been absent, so nothing is recorded.
        let Some(before) = before.or_else(|| log.at(checkpoint)) else { return Ok(differences) };
        changes.checkpoint = Some(checkpoint);
        if let Some(git) = &before.summary.git {
            git.compare(after.summary.git.as_ref(), &self.saver.store, changes);
        }
        let found = before.differences(&after);
        let is_hidden = |was: &Seen, is: &Seen| {
            was.version.omission().is_none()
                && was.version != Version::Absent
                && is.version.omission().is_some()
        };
        let mut capture = None;
        if found.iter().any(|(_, was, is)| is_hidden(was, is)) {
            capture = Some(Capture::new(self, budget, Reading::Save)?);
        }
        for (path, was, mut is) in found {
            // The scan no longer follows it, as in a folder that has become a repository.
            if let Some(capture) = capture.as_mut().filter(|_| is_hidden(&was, &is)) {
                capture.one(&path)?;
                is = capture.found.seen(&path);
            }
            differences.insert(path, (was, is));
        }
        Ok(differences)
    }

    fn compare_named(&self, watch: &Watch) -> Result<Differences, Error> {
        let before = watch.seen.iter().map(|SeenAt(path, seen)| (path.clone(), *seen));
        let before = Captured(before.collect());
        let after = self.capture(&watch.named, &mut Budget::new(&self.saver.limits))?;
        let paths: BTreeSet<_> = before.0.keys().chain(after.0.keys()).collect();
        Ok(paths.into_iter().map(|it| (it.clone(), (before.seen(it), after.seen(it)))).collect())
    }
}

fn changed(was: &Seen, is: &Seen) -> bool {
    let is_ignorable = |it: &Seen| {
        matches!(it.version, Version::Unsaved(Omission::BuildOutput | Omission::Special))
    };
    // Below a folder that was left out nothing is known, not even that something was there.
    let is_unknown = |it: &Seen| it.version.omission().is_some() && it.fingerprint == 0;
    match (was.version, is.version) {
        (Version::Absent, _) if is_ignorable(is) => false,
        (Version::Absent, after) => after != Version::Absent,
        _ if is_ignorable(was) || is_unknown(was) => false,
        // Its own workspace tells what became of it.
        (Version::Unsaved(Omission::Repository), _) => false,
        (_, Version::Absent) => true,
        _ if is_unknown(is) => false,
        (Version::Unsaved(_), _) | (_, Version::Unsaved(_)) => {
            was.fingerprint | 1 != is.fingerprint | 1
        }
        (before, after) => before != after,
    }
}
