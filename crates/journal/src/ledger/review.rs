//! Findings that wait for their commit, and what a person said of them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toprope_gate::Verdict;

use super::Progress;
use crate::{CallEntry, CallId, Decision, Entry, Event, Hit};

const MOST_FINDINGS: usize = 1000;
const MOST_REVIEWS: usize = 100;

/// An `observe` or `review` hit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub session: String,
    pub time: Timestamp,
    pub rule: String,
    pub verdict: Verdict,
    /// From the worktree's root.
    pub path: Option<String>,
}

/// Files were put to a person before a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub session: String,
    /// The request in the queue, or else the call that the agent's own prompt asked about.
    pub request: Option<String>,
    pub call: Option<CallId>,
    pub files: Vec<Reviewed>,
    /// The ledger fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answered>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewed {
    pub path: String,
    /// Stands for exactly the content that was asked about.
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answered {
    pub request: String,
    pub rule: String,
    pub approved: bool,
    pub by: String,
    pub time: Timestamp,
    pub summary: Option<String>,
    pub reason: Option<String>,
    /// The call has come again and got this answer.
    pub is_used: bool,
}

impl Review {
    /// The rule under which a commit is put to a person.
    pub const RULE: &str = "review";
}

impl Answered {
    pub(super) fn new(time: Timestamp, decision: &Decision) -> Self {
        let Decision { request, approved, by, summary, rule, reason, .. } = decision.clone();
        let rule = rule.unwrap_or_default();
        Self { request, rule, approved, by, time, summary, reason, is_used: false }
    }
}

impl Finding {
    /// A path outside the worktree is left out: it is this machine's own business.
    pub(super) fn all_of(time: Timestamp, call: &CallEntry) -> impl Iterator<Item = Self> {
        call.hits.iter().cloned().map(move |Hit { rule, verdict, path }| {
            let path = path.filter(|path| !path.starts_with('/'));
            Self { session: call.session.clone(), time, rule, verdict, path }
        })
    }

    /// Whether it is about `path`, or about a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        self.path.as_ref().is_some_and(|own| std::path::Path::new(path).starts_with(own))
    }
}

impl Progress {
    pub(super) fn take(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Call(call) if call.verdict != Verdict::Deny => {
                for new in Finding::all_of(entry.time, call).filter(|it| it.path.is_some()) {
                    self.findings.retain(|old| {
                        (&old.path, &old.rule, &old.session) != (&new.path, &new.rule, &new.session)
                    });
                    self.findings.push(new);
                }
                self.findings.drain(..self.findings.len().saturating_sub(MOST_FINDINGS));
            }
            Event::Review(review) => {
                if review.request.is_none() || self.review_of(review.request.as_ref()).is_none() {
                    self.reviews.push(review.clone());
                }
                self.reviews.drain(..self.reviews.len().saturating_sub(MOST_REVIEWS));
            }
            Event::Decision(decision) => {
                if let Some(review) = self.review_of(Some(&decision.request)) {
                    review.answer = Some(Answered::new(entry.time, decision));
                }
            }
            Event::Committed(committed) => {
                for file in committed.files.iter().filter(|file| !file.is_partial) {
                    self.findings.retain(|finding| !finding.covers(&file.path));
                    self.reviews
                        .iter_mut()
                        .for_each(|it| it.files.retain(|it| it.path != file.path));
                }
                self.reviews.retain(|review| !review.files.is_empty());
            }
            _ => {}
        }
    }

    fn review_of(&mut self, request: Option<&String>) -> Option<&mut Review> {
        self.reviews.iter_mut().find(|review| review.request.as_ref() == request)
    }
}
