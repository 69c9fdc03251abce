//! Finds the record again for commits that were rewritten where no hook ran, as by a forge's squash.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use toprope_git::{CommitInfo, ObjectId};

use super::draft::Draft;
use super::inherit::Found;
use super::note::{self, Contribution, Recovery};
use super::{NOTES_REF, Record, Result};

/// Fewer equal lines than this may be chance.
const FEWEST_LINES: u64 = 3;

/// Clocks differ, so a commit may seem this much older than work that it holds.
const CLOCK_SLACK: i64 = 3600;

#[derive(Clone, Debug, Serialize)]
pub struct Recovered {
    pub commit: String,
    pub subject: String,
    pub sessions: Vec<Contribution>,
}

impl Record<'_> {
    /// Gives those of `commits`, newest first, that have no note the lines of notes whose own
    /// commits are not in their history.
    pub fn reconcile(&self, commits: &[ObjectId], dry_run: bool) -> Result<Vec<Recovered>> {
        let notes = self.worktree.notes(NOTES_REF)?;
        let Some(tip) = commits.first() else { return Ok(Vec::new()) };
        let history: HashSet<_> = self.list(&[], &[&tip.to_string()])?.into_iter().collect();
        let mut strays = Vec::new();
        for commit in notes.commits()?.into_iter().filter(|it| !history.contains(it)) {
            strays.extend(note::read(&notes, commit)?);
        }
        strays.sort_by_key(|part| part.time);
        let mut by_path = HashMap::<&str, Vec<usize>>::new();
        for (at, part) in strays.iter().enumerate() {
            part.files.iter().for_each(|file| by_path.entry(&file.path).or_default().push(at));
        }

        let (mut recovered, mut used) = (Vec::new(), HashSet::new());
        // Oldest first: work lands once, and later commits only touch the same lines.
        for &id in commits.iter().rev() {
            if notes.get(id)?.is_some() {
                continue;
            }
            let commit = self.commit(id)?;
            let mut draft = self.draft_of(&commit)?;
            let touched = draft.files.iter().filter_map(|file| by_path.get(&*file.path));
            let candidates: std::collections::BTreeSet<usize> =
                touched.flatten().copied().collect();
            for at in &candidates - &used.iter().copied().collect() {
                let (part, found) = (&strays[at], draft.find(&strays[at])?);
                if let Some(how) = evidence(&commit, &draft, part, &found) {
                    draft.adopt(part.clone(), found, how);
                    used.insert(at);
                }
            }
            if !draft.parts.is_empty() {
                recovered.push((commit, draft.contributions()?));
            }
        }
        if !dry_run {
            let new = recovered.iter().map(|(commit, parts)| (commit.id, &parts[..]));
            self.save_notes(&new.collect::<Vec<_>>())?;
        }
        let describe = |(commit, sessions): (CommitInfo, _)| Recovered {
            commit: commit.id.to_string(),
            subject: commit.subject().into(),
            sessions,
        };
        Ok(recovered.into_iter().rev().map(describe).collect())
    }
}

/// Why the lines that were `found` are taken to be the session's, if they are.
fn evidence(
    commit: &CommitInfo,
    draft: &Draft,
    part: &Contribution,
    found: &Found,
) -> Option<Recovery> {
    let lines: u64 = found.files.iter().map(|(_, owners, _)| owners.len() as u64).sum();
    let has_same_blob = found.files.iter().any(|(at, owners, _)| {
        let blob = draft.files[*at].change.new.map(|id| id.to_string());
        !owners.is_empty() && part.files.iter().any(|file| file.blob == blob)
    });
    if found.files.is_empty() || commit.time + CLOCK_SLACK < part.time.as_second() {
        None
    } else if commit.message.lines().any(|line| line.ends_with(&format!(": {}", part.session))) {
        Some(Recovery::Trailer)
    } else if has_same_blob {
        Some(Recovery::Blob)
    } else {
        (lines >= FEWEST_LINES && 2 * lines >= part.line_count()).then_some(Recovery::Fingerprint)
    }
}
