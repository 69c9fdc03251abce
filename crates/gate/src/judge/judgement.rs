//! The gate's answer, and how it is put to an agent or a person.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use crate::Verdict;
use crate::effect::{Effect, abridged};

/// How many further stops a reason names after the one that decides.
const MAX_FURTHER_STOPS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// The rules that the call meets, strictest first.
    hits: Vec<Hit>,
    pub effects: Vec<Effect>,
    /// Where programs start that may change files which the effects do not name.
    directories: Vec<PathBuf>,
    /// The positions, among the policy's providers, of those that match the call.
    pub providers: Vec<usize>,
    pub git: super::GitActs,
}

/// One rule that a call meets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub rule: Cow<'static, str>,
    pub verdict: Verdict,
    /// Completes "The call would …".
    pub what: String,
    /// The file that the hit is about, where it is about one.
    pub path: Option<PathBuf>,
    pub lost: Vec<Lost>,
    /// A way to the same goal that the gate lets through.
    pub instead: Option<String>,
}

/// Something that exists nowhere else.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lost {
    /// `why` says what makes the file the only copy, such as "untracked".
    File { path: PathBuf, why: &'static str },
    /// An id and a subject.
    Commit(String),
}

/// What must be saved before the call runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Where programs start that may change anything. None, if the call provably does not.
    pub directories: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
    /// Deleted or moved away, with all that is below them.
    pub removed: Vec<PathBuf>,
}

impl Judgement {
    pub(super) fn new(
        hits: Vec<Hit>,
        effects: Vec<Effect>,
        directories: Vec<PathBuf>,
        providers: Vec<usize>,
    ) -> Self {
        let mut judgement = Self { effects, directories, providers, ..Self::default() };
        judgement.tighten(hits);
        judgement
    }

    /// Adds hits. The verdict can only get stricter.
    pub fn tighten(&mut self, hits: impl IntoIterator<Item = Hit>) {
        self.hits.extend(hits);
        self.hits.sort_by_key(|hit| Reverse(hit.verdict));
        self.hits.dedup();
    }

    /// Takes in the judgement of another call that the same use of a tool makes.
    pub fn absorb(&mut self, other: Self) {
        self.effects.extend(other.effects);
        self.directories.extend(other.directories);
        self.git = self.git.or(other.git);
        self.tighten(other.hits);
    }

    pub fn hits(&self) -> &[Hit] {
        &self.hits
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::strictest(&self.hits)
    }

    /// The id of the rule that decides.
    pub fn rule(&self) -> Option<&str> {
        self.hits.first().map(|hit| &*hit.rule)
    }

    /// Everything that the stopping rules found would be lost.
    pub fn lost(&self) -> Vec<&Lost> {
        let mut lost: Vec<&Lost> =
            self.hits.iter().filter(|hit| hit.verdict.stops()).flat_map(|hit| &hit.lost).collect();
        lost.sort();
        lost.dedup();
        lost
    }

    /// What the call would do, what would be lost, and for a stop, a safe way to the same goal.
    pub fn reason(&self) -> Option<String> {
        let (first, others) = self.hits.split_first()?;
        let mut reason = format!("The call would {} (rule: {}).", first.what, first.rule);
        for other in others.iter().filter(|hit| hit.verdict.stops()).take(MAX_FURTHER_STOPS) {
            reason += &format!(" It would also {} (rule: {}).", other.what, other.rule);
        }
        let lost = self.lost();
        if !lost.is_empty() {
            reason += &format!(" This exists nowhere else: {}.", abridged(lost.iter()));
        }
        if let Some(instead) = first.instead.as_ref().filter(|_| first.verdict.stops()) {
            reason += &format!(" {instead}");
        }
        Some(reason)
    }

    pub fn footprint(&self) -> Footprint {
        let (mut written, mut removed) = (Vec::new(), Vec::new());
        for effect in &self.effects {
            match effect {
                Effect::Write { path, .. }
                    if !path.starts_with("/dev") && !path.starts_with("/proc") =>
                {
                    written.push(path.clone())
                }
                Effect::Displace { path } => removed.push(path.clone()),
                Effect::Delete { paths, .. } => removed.extend_from_slice(paths),
                _ => {}
            }
        }
        Footprint { directories: self.directories.clone(), written, removed }
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, why } => write!(f, "{} ({why})", path.display()),
            Self::Commit(commit) => write!(f, "commit {commit}"),
        }
    }
}
