//! A note: one line of JSON for each session that had a part in a commit.
//!
//! A note may have been fetched from anyone. A line that does not parse is passed over, and no
//! number in one decides how much is allocated.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toprope_agents::transcript::Tokens;
use toprope_git::{Notes, ObjectId};
use toprope_journal::Evidence;
use toprope_journal::ledger::ShortCall;

use super::Result;

const VERSION: u32 = 1;

/// One session's part in one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contribution {
    pub v: u32,
    pub session: String,
    pub agent: String,
    pub model: Option<String>,
    pub workspace: String,
    /// When the work was first committed.
    pub time: Timestamp,
    /// The session made the commit itself.
    pub committed: bool,
    pub files: Vec<FileNote>,
    /// How often it used each tool since its previous commit.
    pub tools: BTreeMap<String, u64>,
    /// The session's total so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<FindingNote>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<DecisionNote>,
    /// Set if it was first recorded for another commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovered: Option<Recovery>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileNote {
    pub path: String,
    /// `None` for a file that was deleted.
    pub blob: Option<String>,
    #[serde(skip_serializing_if = "Lines::is_empty")]
    pub verified: Lines,
    #[serde(skip_serializing_if = "Lines::is_empty")]
    pub observed: Lines,
    pub removed: usize,
    /// Eight hex digits for each of those lines, in order, to find them once the blob has gone.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fingerprints: String,
}

/// Pairs of a first and a last line, counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines(pub Vec<(u32, u32)>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingNote {
    pub rule: String,
    pub verdict: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DecisionNote {
    pub rule: String,
    pub approved: bool,
    pub by: String,
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The command and the person's reason, which are free text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// How a contribution was found again, from the surest way to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recovery {
    /// Git named the commit that this one replaces or copies.
    Rewrite,
    /// The commit's message names the session.
    Trailer,
    /// The commit leaves a file exactly as the session's commit did.
    Blob,
    /// The commit adds most of the same lines.
    Fingerprint,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    pub calls: Vec<ShortCall>,
    pub plan: Option<String>,
    /// The other worktrees in which the session's edits landed.
    pub elsewhere: Vec<String>,
}

impl Recovery {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rewrite => "rewrite",
            Self::Trailer => "trailer",
            Self::Blob => "blob",
            Self::Fingerprint => "fingerprint",
            Self::Other => "other",
        }
    }
}

impl Lines {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|&(first, last)| (u64::from(last) + 1).saturating_sub(first.into())).sum()
    }

    /// Adds the line at an index, which is beyond all that it has.
    pub(super) fn push(&mut self, index: usize) {
        let line = index as u32 + 1;
        match self.0.last_mut() {
            Some((_, last)) if *last + 1 == line => *last = line,
            _ => self.0.push((line, line)),
        }
    }

    fn contains(&self, index: usize) -> bool {
        let range = self.0.get(self.0.partition_point(|&(_, last)| last as usize <= index));
        range.is_some_and(|&(first, last)| (first as usize..=last as usize).contains(&(index + 1)))
    }
}

/// As in `1-4,9`.
impl std::fmt::Display for Lines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let range = |&(first, last): &(u32, u32)| match first == last {
            true => first.to_string(),
            false => format!("{first}-{last}"),
        };
        f.write_str(&self.0.iter().map(range).collect::<Vec<_>>().join(","))
    }
}

impl FileNote {
    /// How it is known that the line at an index is the session's, if it is.
    pub fn evidence_at(&self, index: usize) -> Option<Evidence> {
        let verified = self.verified.contains(index).then_some(Evidence::Verified);
        verified.or(self.observed.contains(index).then_some(Evidence::Observed))
    }

    pub fn line_count(&self) -> u64 {
        self.verified.count() + self.observed.count()
    }
}

impl Contribution {
    pub(super) fn new(session: &str) -> Self {
        Self { v: VERSION, session: session.into(), time: Timestamp::now(), ..Self::default() }
    }

    pub fn line_count(&self) -> u64 {
        self.files.iter().map(FileNote::line_count).sum()
    }

    /// Takes in all but the lines of a later part of the same session.
    pub(super) fn absorb(&mut self, later: Self) {
        self.model = later.model.or(self.model.take());
        self.tokens = later.tokens.or(self.tokens);
        self.detail = later.detail.or(self.detail.take());
        self.committed |= later.committed;
        self.recovered = self.recovered.max(later.recovered);
        for (tool, count) in later.tools {
            let total = self.tools.entry(tool).or_default();
            *total = total.saturating_add(count);
        }
        add_new(&mut self.findings, later.findings);
        add_new(&mut self.decisions, later.decisions);
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
    const MOST: usize = 2000;
    for item in more {
        if list.len() < MOST && !list.contains(&item) {
            list.push(item);
        }
    }
}

/// A commit's contributions. Of two lines for one session, the one that knows more counts.
pub(super) fn read(notes: &Notes, commit: ObjectId) -> Result<Vec<Contribution>> {
    let text = notes.get(commit)?.unwrap_or_default();
    let mut parts: Vec<_> = text.split(|&byte| byte == b'\n').filter_map(parse).collect();
    parts.sort_by_cached_key(|it| (it.session.clone(), std::cmp::Reverse(it.line_count())));
    parts.dedup_by(|a, b| a.session == b.session);
    Ok(parts)
}

fn parse(line: &[u8]) -> Option<Contribution> {
    let part: Contribution = serde_json::from_slice(line).ok()?;
    (part.v == VERSION && !part.session.is_empty()).then_some(part)
}

/// The commit's note with these parts in place of those of the same sessions.
pub(super) fn with(notes: &Notes, commit: ObjectId, parts: &[Contribution]) -> Result<Vec<u8>> {
    let text = notes.get(commit)?.unwrap_or_default();
    let is_replaced = |old: Contribution| parts.iter().any(|new| new.session == old.session);
    let kept = text.split(|&byte| byte == b'\n');
    let kept = kept.filter(|line| !line.is_empty() && !parse(line).is_some_and(is_replaced));
    let mut lines: Vec<Vec<u8>> = kept.map(Vec::from).collect();
    lines.extend(parts.iter().filter_map(|part| serde_json::to_vec(part).ok()));
    lines.sort();
    Ok([lines.join(&b'\n'), b"\n".into()].concat())
}
