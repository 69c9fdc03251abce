//! One session's row in the ledger.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toprope_gate::Verdict;

use super::{Answered, Finding};
use crate::{CallEntry, CallId, Entry, Event, Evidence, Workspace};

/// How many calls, findings and decisions wait for a session's next commit.
const MOST_WAITING: usize = 50;
const MOST_FILES: usize = 2000;
const ARGUMENT_BYTES: usize = 120;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionRow {
    pub session: String,
    pub agent: String,
    pub model: Option<String>,
    pub first: Timestamp,
    pub last: Timestamp,
    pub has_ended: bool,
    pub calls: u64,
    /// Calls that were denied or put to a person.
    pub stops: u64,
    pub files: BTreeSet<String>,
    pub commits: Vec<String>,
    /// The other workspaces that it changed.
    pub elsewhere: BTreeSet<Workspace>,
    pub since_commit: SinceCommit,
    /// Entries up to this one are counted, even if the ledger was killed before it noted that.
    counted: Option<CallId>,
}

/// What goes with the session's next commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SinceCommit {
    pub tools: BTreeMap<String, u64>,
    pub calls: Vec<ShortCall>,
    /// Those that are about no file of the worktree.
    pub findings: Vec<Finding>,
    pub decisions: Vec<Answered>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortCall {
    pub tool: String,
    /// Redacted, and then shortened.
    pub argument: String,
}

impl SessionRow {
    pub(super) fn new(session: &str, first: &Entry) -> Self {
        Self {
            session: session.into(),
            agent: String::new(),
            model: None,
            first: first.time,
            last: first.time,
            has_ended: false,
            calls: 0,
            stops: 0,
            files: BTreeSet::new(),
            commits: Vec::new(),
            elsewhere: BTreeSet::new(),
            since_commit: SinceCommit::default(),
            counted: None,
        }
    }

    pub(super) fn take(&mut self, entry: &Entry) {
        if self.counted >= Some(entry.id) {
            return;
        }
        self.counted = Some(entry.id);
        match &entry.event {
            Event::Call(call) => self.take_call(entry, call),
            Event::SessionStart(session) | Event::SessionEnd(session) => {
                self.see(entry, &session.agent, &session.model);
                self.has_ended = matches!(entry.event, Event::SessionEnd(_));
            }
            Event::Changes(changes) => {
                let own = changes.files.iter().filter(|it| it.evidence != Evidence::Ambiguous);
                let own = own.filter(|it| !it.before.is_folder() && !it.after.is_folder());
                let room = MOST_FILES.saturating_sub(self.files.len());
                self.files.extend(own.take(room).map(|it| it.path.to_string_lossy().into_owned()));
                self.elsewhere.extend(&changes.reached);
            }
            Event::Decision(decision) if decision.rule.as_deref() != Some(super::Review::RULE) => {
                push(&mut self.since_commit.decisions, Answered::new(entry.time, decision));
            }
            // A push is about commits that are already made, so it must not wait for the next.
            Event::Ended(_) => {
                let is_push = |rule: &str| rule.contains("push");
                let waiting = &mut self.since_commit;
                waiting.findings.retain(|finding| !is_push(&finding.rule));
                waiting.decisions.retain(|it| !(it.is_used && is_push(&it.rule)));
            }
            Event::Committed(committed) => {
                self.commits
                    .retain(|it| *it != committed.commit && !committed.replaces.contains(it));
                self.commits.push(committed.commit.clone());
                self.since_commit = SinceCommit::default();
            }
            _ => {}
        }
    }

    fn see(&mut self, entry: &Entry, agent: &str, model: &Option<String>) {
        (self.agent, self.last, self.has_ended) = (agent.into(), entry.time, false);
        self.model = model.clone().or(self.model.take());
    }

    fn take_call(&mut self, entry: &Entry, call: &CallEntry) {
        self.see(entry, &call.agent, &call.model);
        self.calls += 1;
        self.stops += u64::from(call.verdict.stops());
        let waiting = &mut self.since_commit;
        let answers =
            |it: &&mut Answered| call.reason.as_ref().is_some_and(|why| why.contains(&it.request));
        waiting.decisions.iter_mut().filter(answers).for_each(|it| it.is_used = true);
        if call.verdict == Verdict::Deny {
            return;
        }
        *waiting.tools.entry(call.tool.clone()).or_default() += 1;
        let argument = call.summary[..call.summary.floor_char_boundary(ARGUMENT_BYTES)].into();
        push(&mut waiting.calls, ShortCall { tool: call.tool.clone(), argument });
        let findings = Finding::all_of(entry.time, call).filter(|it| it.path.is_none());
        for finding in findings.filter(|_| !call.verdict.stops()) {
            waiting.findings.retain(|known| known.rule != finding.rule);
            push(&mut waiting.findings, finding);
        }
    }
}

fn push<T>(list: &mut Vec<T>, item: T) {
    if list.len() >= MOST_WAITING {
        list.remove(0);
    }
    list.push(item);
}
