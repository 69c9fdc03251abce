//! Works out the record of one commit, made or about to be.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use toprope_git::{ChangedFile, CommitInfo, ObjectId, Objects};
use toprope_journal::ledger::{Answered, Committed, CommittedFile, FileVersions, Ledger, Owner};
use toprope_journal::reflow::{align, fingerprint, is_trivial};
use toprope_journal::text::{is_binary, lines};
use toprope_journal::{ContentId, Event, Evidence};

use super::inherit::Source;
use super::note::{self, Contribution, DecisionNote, Detail, FileNote, FindingNote};
use super::{Committer, NOTES_REF, Record, Result, transcripts};

/// The lines of a larger file are unknown.
const LARGEST_FILE: u64 = 16 << 20;
const MOST_FINGERPRINTS: usize = 10_000;
/// With more pairs of an added and a deleted file than this, only exact renames are found.
const MOST_COMPARED: usize = 400;

/// What a commit changes, and whose each part is.
pub(super) struct Draft<'a> {
    objects: &'a Objects,
    root: &'a Path,
    /// Contents that git does not have yet.
    pub unstaged: HashMap<ObjectId, Vec<u8>>,
    /// The trees of a merge's other parents.
    merged: Vec<ObjectId>,
    pub files: Vec<DraftFile>,
    pub parts: BTreeMap<String, Contribution>,
    /// The files of which the journal knew something.
    pub taken: Vec<CommittedFile>,
}

pub(super) struct DraftFile {
    pub path: String,
    pub change: ChangedFile,
    /// The position of the deleted file that it was renamed from.
    former: OnceCell<Option<usize>>,
    /// By line of the new text.
    pub owners: BTreeMap<usize, Owner>,
    /// The sessions that worked on it other than by adding lines, with how many they removed.
    pub others: BTreeMap<Rc<str>, usize>,
}

impl Record<'_> {
    pub(super) fn draft(
        &self,
        changes: Vec<ChangedFile>,
        merged: &[ObjectId],
    ) -> Result<Draft<'_>> {
        let file = |change: ChangedFile| DraftFile {
            path: change.path.to_string(),
            change,
            former: OnceCell::new(),
            owners: BTreeMap::new(),
            others: BTreeMap::new(),
        };
        Ok(Draft {
            objects: self.worktree.objects()?,
            root: self.repository().root(),
            unstaged: HashMap::new(),
            merged: merged.iter().map(|&it| Ok(self.commit(it)?.tree)).collect::<Result<_>>()?,
            files: changes.into_iter().map(file).collect(),
            parts: BTreeMap::new(),
            taken: Vec::new(),
        })
    }

    pub(super) fn draft_of(&self, commit: &CommitInfo) -> Result<Draft<'_>> {
        let changes = self.changes_of(commit)?;
        self.draft(changes, commit.parents.get(1..).unwrap_or_default())
    }

    pub(super) fn changes_of(&self, commit: &CommitInfo) -> Result<Vec<ChangedFile>> {
        let base = self.first_tree(&commit.parents)?;
        Ok(self.worktree.objects()?.changed_files(base, Some(commit.tree))?)
    }

    pub(super) fn first_tree(&self, parents: &[ObjectId]) -> Result<Option<ObjectId>> {
        parents.first().map(|&parent| Ok(self.commit(parent)?.tree)).transpose()
    }

    /// Fills in a draft from the notes of the `sources` and then from the journal.
    pub(super) fn attribute(
        &self,
        draft: &mut Draft,
        ledger: &Ledger,
        sources: &[Source],
        committer: Option<&Committer>,
    ) -> Result<Vec<Contribution>> {
        self.inherit(draft, sources)?;
        let mut sessions = draft.consult(ledger)?;
        sessions.extend(committer.map(|it| Rc::from(&*it.session)));
        for session in &sessions {
            let committer = committer.filter(|it| *it.session == **session);
            draft.add_part(self.describe(session, committer, draft, ledger));
        }
        draft.contributions()
    }

    /// Writes the note of a commit that has just been made, and marks its lines as committed.
    pub(super) fn annotate(
        &self,
        commit: &CommitInfo,
        sources: &[Source],
        committer: Option<&Committer>,
    ) -> Result<()> {
        let (mut draft, ledger) = (self.draft_of(commit)?, self.ledger()?);
        let parts = self.attribute(&mut draft, &ledger, sources, committer)?;
        self.save_notes(&[(commit.id, &parts)])?;
        if !parts.is_empty() || !draft.taken.is_empty() {
            let replaced = sources.iter().filter(|source| source.is_whole);
            ledger.journal().append(Event::Committed(Committed {
                commit: commit.id.to_string(),
                replaces: replaced.map(|source| source.commit.clone()).collect(),
                sessions: parts.into_iter().map(|part| part.session).collect(),
                files: draft.taken,
            }))?;
        }
        Ok(())
    }

    pub(super) fn save_notes(&self, new: &[(ObjectId, &[Contribution])]) -> Result<()> {
        let new = || new.iter().filter(|(_, parts)| !parts.is_empty());
        if new().next().is_none() {
            return Ok(());
        }
        self.worktree.write_notes(NOTES_REF, &self.identity(), |notes| {
            new().map(|&(commit, parts)| Ok((commit, note::with(notes, commit, parts)?))).collect()
        })
    }

    /// All of a session's part but its lines.
    fn describe(
        &self,
        session: &str,
        committer: Option<&Committer>,
        draft: &Draft,
        ledger: &Ledger,
    ) -> Contribution {
        let policy = self.policy();
        let reading = transcripts::read(self.environment, session, &policy);
        let mut part = Contribution::new(session);
        part.workspace = ledger.journal().workspace().to_string();
        part.committed = committer.is_some();
        part.agent = committer.map(|it| it.agent.clone()).unwrap_or_default();
        part.model = committer.and_then(|it| it.model.clone());
        part.tokens = reading.tokens();
        let decision = |answer: &Answered, path: Option<&str>| {
            let texts = answer.summary.iter().chain(&answer.reason).map(String::as_str);
            DecisionNote {
                rule: answer.rule.clone(),
                approved: answer.approved,
                by: answer.by.clone(),
                time: answer.time,
                path: path.map(String::from),
                detail: policy.records_detail().then(|| texts.collect::<Vec<_>>().join(": ")),
            }
        };

        for file in &draft.files {
            let is_theirs = committer.is_some() || file.sessions().any(|it| it == session);
            let found = ledger.findings().iter();
            let found =
                found.filter(|it| is_theirs && it.session == session && it.covers(&file.path));
            part.findings.extend(found.map(|finding| FindingNote {
                rule: finding.rule.clone(),
                verdict: finding.verdict.to_string(),
                path: Some(file.path.clone()),
            }));
            let answer = self.review_answer(ledger, session, &file.change, committer);
            part.decisions.extend(answer.map(|answer| decision(&answer, Some(&file.path))));
        }
        if let Some(row) = ledger.session(session) {
            let waiting = row.since_commit;
            part.agent = Some(row.agent).filter(|agent| !agent.is_empty()).unwrap_or(part.agent);
            part.model = part.model.or(row.model);
            part.tools = waiting.tools;
            part.findings.extend(waiting.findings.into_iter().map(|finding| FindingNote {
                rule: finding.rule,
                verdict: finding.verdict.to_string(),
                path: None,
            }));
            let used = waiting.decisions.iter().filter(|answer| answer.is_used);
            part.decisions.extend(used.map(|answer| decision(answer, None)));
            part.detail = policy.records_detail().then(|| Detail {
                calls: waiting.calls,
                plan: reading.plan,
                elsewhere: transcripts::roots(&self.state(), &row.elsewhere),
            });
        }
        part.model = part.model.or(reading.model);
        part
    }
}

impl DraftFile {
    fn sessions(&self) -> impl Iterator<Item = &str> {
        self.owners.values().map(|owner| &owner.session).chain(self.others.keys()).map(|it| &**it)
    }
}

/// Whether at least half the lines of the longer text are in the other.
pub(super) fn is_similar(a: &[u8], b: &[u8]) -> bool {
    let [a, b] = [a, b].map(|text| {
        let telling = lines(text).into_iter().filter(|line| !is_trivial(line));
        telling.map(fingerprint).collect::<HashSet<_>>()
    });
    !a.is_empty() && 2 * a.intersection(&b).count() >= a.len().max(b.len())
}

impl Draft<'_> {
    fn blob(&self, id: ObjectId) -> Option<Vec<u8>> {
        let stored = || self.objects.size(id).filter(|&size| size <= LARGEST_FILE).and(Some(id));
        self.unstaged.get(&id).cloned().or_else(|| self.objects.blob(stored()?))
    }

    /// Empty for what has no lines.
    pub fn text(&self, id: Option<ObjectId>) -> Vec<u8> {
        id.and_then(|id| self.blob(id)).filter(|text| !is_binary(text)).unwrap_or_default()
    }

    fn former<'s>(&'s self, file: &DraftFile) -> Option<&'s DraftFile> {
        let find = || {
            let deleted =
                || self.files.iter().enumerate().filter(|(_, it)| it.change.new.is_none());
            let exact = deleted().find(|(_, it)| it.change.old == file.change.new);
            let similar = || {
                let added = self.files.iter().filter(|it| it.change.old.is_none()).count();
                let pairs =
                    Some(added * deleted().count()).filter(|it| (1..=MOST_COMPARED).contains(it));
                let new = pairs.map(|_| self.text(file.change.new))?;
                deleted().find(|(_, it)| is_similar(&self.text(it.change.old), &new))
            };
            Some(exact.or_else(similar)?.0)
        };
        let is_added = file.change.old.is_none();
        Some(&self.files[is_added.then(|| *file.former.get_or_init(find)).flatten()?])
    }

    fn old_text(&self, file: &DraftFile) -> Vec<u8> {
        self.text(self.former(file).unwrap_or(file).change.old)
    }

    /// The lines of `new` that no parent has.
    pub fn added(&self, file: &DraftFile, new: &[u8]) -> Result<Vec<usize>> {
        let mut added: Vec<usize> = align(&self.old_text(file), new).changed().collect();
        for &tree in &self.merged {
            let theirs = self.text(self.objects.blob_at(tree, &file.change.path)?);
            let changed: HashSet<usize> = align(&theirs, new).changed().collect();
            added.retain(|line| changed.contains(line));
        }
        Ok(added)
    }

    pub fn add_part(&mut self, part: Contribution) {
        match self.parts.get_mut(&part.session) {
            Some(earlier) => earlier.absorb(part),
            None => _ = self.parts.insert(part.session.clone(), part),
        }
    }

    /// Takes in what the journal knows, and returns the sessions that it credits.
    pub fn consult(&mut self, ledger: &Ledger) -> Result<HashSet<Rc<str>>> {
        let known = self.files.iter().map(|file| Ok(ledger.knows(&file.path)?));
        let known = known.collect::<Result<Vec<bool>>>()?;
        let may_be_renamed =
            self.files.iter().zip(&known).any(|(it, &known)| known && it.change.new.is_none());
        let adds_unknown =
            self.files.iter().zip(&known).any(|(it, &known)| !known && it.change.old.is_none());
        let may_compare = adds_unknown && self.files.len() <= MOST_COMPARED;
        let vanished = if may_compare { ledger.vanished_files(self.root) } else { Vec::new() };
        let mut credited = HashSet::new();
        for (at, is_known) in known.into_iter().enumerate() {
            let file = &self.files[at];
            let may_be_moved =
                file.change.old.is_none() && (may_be_renamed || !vanished.is_empty());
            if !is_known && !may_be_moved {
                continue;
            }
            let new = self.text(file.change.new);
            let moved = vanished
                .iter()
                .find(|(_, text)| may_be_moved && !is_known && is_similar(text, &new));
            let versions = FileVersions {
                path: &file.path,
                former_path: self.former(file).map(|former| &*former.path).or(moved.map(|it| it.0)),
                old: &self.old_text(file),
                new: &new,
                id: file.change.new.map(ContentId),
            };
            let mut ownership = ledger.owners(versions, &|id| self.blob(id.0))?;
            if !is_known && !ownership.is_known {
                continue;
            }
            let (path, blob) = (file.path.clone(), versions.id);
            let is_partial = ownership.is_partial;
            self.taken.extend(moved.map(|it| CommittedFile {
                path: it.0.into(),
                blob,
                is_partial,
            }));
            self.taken.push(CommittedFile { path, blob, is_partial });
            if self.merged.is_empty() && new.is_empty() {
                ownership.removed.extend(
                    ownership
                        .last_writer
                        .map(|it| (it, 0))
                        .filter(|_| ownership.removed.is_empty()),
                );
            }
            let added = self.added(file, &new)?.into_iter();
            let owned = added.filter_map(|line| Some((line, ownership.lines.get(line)?.clone()?)));
            let owned = telling(owned.collect(), &new);
            credited.extend(owned.values().map(|owner| owner.session.clone()));
            credited.extend(ownership.removed.keys().cloned());
            self.files[at].owners.extend(owned);
            self.files[at].others.extend(ownership.removed);
        }
        Ok(credited)
    }

    /// The parts, each with its lines.
    pub fn contributions(&self) -> Result<Vec<Contribution>> {
        let mut parts = self.parts.clone();
        parts.values_mut().for_each(|part| part.files.clear());
        for file in self.files.iter().filter(|file| file.sessions().next().is_some()) {
            let new = self.text(file.change.new);
            let new = lines(&new);
            let blob = file.change.new.map(|id| id.to_string());
            let blank = FileNote { path: file.path.clone(), blob, ..FileNote::default() };
            let mut notes = BTreeMap::<&str, FileNote>::new();
            for (&line, owner) in &file.owners {
                let note = notes.entry(&owner.session).or_insert_with(|| blank.clone());
                match owner.evidence {
                    Evidence::Verified => note.verified.push(line),
                    _ => note.observed.push(line),
                }
                if file.owners.len() <= MOST_FINGERPRINTS {
                    note.fingerprints += &format!("{:08x}", fingerprint(new[line]));
                }
            }
            for (session, &removed) in &file.others {
                notes.entry(session).or_insert_with(|| blank.clone()).removed = removed;
            }
            for (session, note) in notes {
                parts.get_mut(session).into_iter().for_each(|part| part.files.push(note.clone()));
            }
        }
        Ok(parts.into_values().collect())
    }
}

/// Leaves out a session that has nothing but braces and blank lines, which match by chance.
pub(super) fn telling(mut owners: BTreeMap<usize, Owner>, text: &[u8]) -> BTreeMap<usize, Owner> {
    let text = lines(text);
    let telling = owners.iter().filter(|(line, _)| !is_trivial(text[**line]));
    let sessions: HashSet<Rc<str>> = telling.map(|(_, owner)| owner.session.clone()).collect();
    owners.retain(|_, owner| sessions.contains(&owner.session));
    owners
}
