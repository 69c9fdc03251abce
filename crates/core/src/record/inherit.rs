//! Carries a commit's record over to the commit that replaces, copies or takes it in.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toprope_git::ObjectId;
use toprope_journal::Evidence;
use toprope_journal::ledger::Owner;
use toprope_journal::reflow::{align, differences, fingerprint, is_trivial, unchanged};
use toprope_journal::text::lines;

use super::draft::{Draft, is_similar, telling};
use super::note::{self, Contribution, FileNote, Recovery};
use super::{NOTES_REF, Record, Result};

/// In a larger commit, a file that has another name is not searched for.
const MOST_SEARCHED: usize = 100;

/// An earlier commit whose lines may be in a new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Source {
    pub commit: String,
    /// All of it was taken, so its sessions stay on the record even if none of their lines do.
    pub is_whole: bool,
}

/// Where a contribution's lines are in a draft.
pub(super) struct Found {
    /// By the file's position in the draft.
    pub files: Vec<(usize, BTreeMap<usize, Owner>, usize)>,
}

impl Source {
    pub fn whole(commit: ObjectId) -> Self {
        Self { commit: commit.to_string(), is_whole: true }
    }
}

impl Record<'_> {
    /// `sources` has the oldest first.
    pub(super) fn inherit(&self, draft: &mut Draft, sources: &[Source]) -> Result<()> {
        if sources.is_empty() {
            return Ok(());
        }
        let notes = self.worktree.notes(NOTES_REF)?;
        for source in sources {
            let Ok(commit) = source.commit.parse() else { continue };
            for part in note::read(&notes, commit)? {
                let found = draft.find(&part)?;
                if source.is_whole || !found.files.is_empty() {
                    draft.adopt(part, found, Recovery::Rewrite);
                }
            }
        }
        Ok(())
    }

    /// After a rebase. Each pair is an old commit and its new one; a squash has several old ones.
    pub(super) fn record_rewrites(&self, pairs: &[(ObjectId, ObjectId)]) -> Result<()> {
        let notes = self.worktree.notes(NOTES_REF)?;
        let mut written = Vec::new();
        for group in pairs.chunk_by(|a, b| a.1 == b.1) {
            let new = group[0].1;
            let old = group.iter().map(|pair| pair.0).filter(|&old| old != new);
            let old: Vec<_> = old.filter(|&old| matches!(notes.get(old), Ok(Some(_)))).collect();
            if !old.is_empty() {
                // It has a note of its own if it was changed on the way.
                let sources: Vec<_> = old.into_iter().chain([new]).map(Source::whole).collect();
                let mut draft = self.draft_of(&self.commit(new)?)?;
                self.inherit(&mut draft, &sources)?;
                written.push((new, draft.contributions()?));
            }
        }
        self.save_notes(&written.iter().map(|(id, parts)| (*id, &parts[..])).collect::<Vec<_>>())
    }
}

impl Draft<'_> {
    pub fn find(&self, part: &Contribution) -> Result<Found> {
        let (session, mut files) = (Rc::<str>::from(&*part.session), Vec::new());
        for claim in &part.files {
            let blob = claim.blob.as_ref().and_then(|blob| blob.parse().ok());
            let old = self.text(blob);
            let Some(at) = self.position_of(claim, &old) else { continue };
            let file = &self.files[at];
            let new = self.text(file.change.new);
            let added = self.added(file, &new)?;
            let evidence = match old.is_empty() {
                true => by_fingerprints(claim, &lines(&new), &added),
                false => {
                    let known = (0..lines(&old).len()).map(|line| claim.evidence_at(line));
                    align(&old, &new).carry(&known.collect::<Vec<_>>(), &new)
                }
            };
            let owner = |line: usize| {
                Some((line, Owner { session: session.clone(), evidence: evidence[line]? }))
            };
            let owners = telling(added.into_iter().filter_map(owner).collect(), &new);
            if !owners.is_empty() || (claim.line_count() == 0 && file.change.new == blob) {
                files.push((at, owners, claim.removed));
            }
        }
        Ok(Found { files })
    }

    fn position_of(&self, claim: &FileNote, text: &[u8]) -> Option<usize> {
        let same_name = self.files.iter().position(|file| {
            file.path == claim.path && file.change.new.is_some() == claim.blob.is_some()
        });
        let may_search = !text.is_empty() && self.files.len() <= MOST_SEARCHED;
        same_name.or_else(|| {
            self.files
                .iter()
                .position(|it| may_search && is_similar(text, &self.text(it.change.new)))
        })
    }

    pub fn adopt(&mut self, mut part: Contribution, found: Found, how: Recovery) {
        for (at, owners, removed) in found.files {
            let file = &mut self.files[at];
            if removed > 0 || owners.is_empty() {
                let total = file.others.entry(part.session.as_str().into()).or_default();
                *total = total.saturating_add(removed);
            }
            file.owners.extend(owners);
        }
        let paths: HashSet<&String> = self.files.iter().map(|file| &file.path).collect();
        part.findings.retain(|it| it.path.as_ref().is_none_or(|path| paths.contains(path)));
        part.decisions.retain(|it| it.path.as_ref().is_none_or(|path| paths.contains(path)));
        part.recovered = part.recovered.max(Some(how));
        self.add_part(part);
    }
}

/// For a claim whose blob has gone with its branch.
fn by_fingerprints(claim: &FileNote, new: &[&[u8]], added: &[usize]) -> Vec<Option<Evidence>> {
    let digits = claim.fingerprints.as_bytes().chunks(8);
    let prints = digits.map(|hex| u32::from_str_radix(str::from_utf8(hex).ok()?, 16).ok());
    let hunks = differences(prints, added.iter().map(|&line| Some(fingerprint(new[line]))));
    // The fingerprints do not tell which line was known in which way, so the weaker counts.
    let evidence = if claim.observed.is_empty() { Evidence::Verified } else { Evidence::Observed };
    let matched: Vec<usize> = unchanged(&hunks, added.len()).map(|(_, to)| added[to]).collect();
    let runs = matched.chunk_by(|a, b| a + 1 == *b);
    let mut owners = vec![None; new.len()];
    for &line in runs.filter(|run| run.iter().any(|&line| !is_trivial(new[line]))).flatten() {
        owners[line] = Some(evidence);
    }
    owners
}
