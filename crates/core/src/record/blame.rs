//! Git's blame, with the session that wrote each line.

use std::collections::HashMap;
use std::path::Path;

use bstr::ByteSlice;
use serde::Serialize;
use toprope_git::scan::as_path;
use toprope_git::{BlamedRun, ChangedFile, Notes, ObjectId, blob_id};
use toprope_journal::Evidence;
use toprope_journal::reflow::{align, is_trivial};
use toprope_journal::text::lines;

use super::note::{self, Recovery};
use super::prospect::on_disk;
use super::{NOTES_REF, Record, RecordError, Result};

/// How many commits that only rewrapped or moved a line are looked through.
const MOST_REFLOWS: usize = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub struct BlamedLine {
    /// Counted from 1.
    pub line: usize,
    /// `None` where no agent is known to have written the line.
    pub session: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub evidence: Option<Evidence>,
    pub recovered: Option<Recovery>,
    /// `None` for a line that is not committed.
    pub commit: Option<String>,
    pub author: Option<String>,
    pub text: String,
}

impl Record<'_> {
    /// The lines of a file as it is in `revision`, or else on the disk. `path` is from the root.
    pub fn blame(&self, path: &Path, revision: Option<ObjectId>) -> Result<Vec<BlamedLine>> {
        let (objects, notes) = (self.worktree.objects()?, self.worktree.notes(NOTES_REF)?);
        let commit = revision.map_or_else(|| self.worktree.head_commit(), |it| Ok(Some(it)))?;
        let name = path.as_os_str().as_encoded_bytes();
        let blob = commit.map(|it| self.blob_in(it, name)).transpose()?.flatten();
        let committed = blob.and_then(|blob| objects.blob(blob));
        let present = revision.is_none().then(|| on_disk(&self.repository().root().join(path)));
        let text =
            present.flatten().or(committed.clone()).ok_or(RecordError::NoSuchFile(path.into()))?;
        let mut blamed = match commit.filter(|_| blob.is_some()) {
            Some(commit) => self.blame_committed(&notes, commit, path, MOST_REFLOWS)?,
            None => Vec::new(),
        };
        if committed.as_ref() != Some(&text) {
            let origins = align(&committed.unwrap_or_default(), &text).origins.into_iter();
            blamed = origins
                .map(|from| from.map(|from| common(&blamed, from)).unwrap_or_default())
                .collect();
            self.blame_uncommitted(name, blob, &text, &mut blamed)?;
        }
        for (at, (line, text)) in blamed.iter_mut().zip(lines(&text)).enumerate() {
            line.line = at + 1;
            line.text = String::from_utf8_lossy(text).trim_end_matches(['\n', '\r']).into();
        }
        Ok(blamed)
    }

    fn blob_in(&self, commit: ObjectId, path: &[u8]) -> Result<Option<ObjectId>> {
        Ok(self.worktree.objects()?.blob_at(self.commit(commit)?.tree, path)?)
    }

    fn blame_committed(
        &self,
        notes: &Notes,
        commit: ObjectId,
        path: &Path,
        reflows: usize,
    ) -> Result<Vec<BlamedLine>> {
        let runs = self.git.blame(self.repository(), commit, path)?;
        let length = runs.iter().map(|run| run.start + run.length).max().unwrap_or(0);
        let mut blamed = vec![BlamedLine::default(); length];
        let mut by_origin = HashMap::<_, Vec<&BlamedRun>>::new();
        for run in &runs {
            by_origin.entry((run.commit, &run.path)).or_default().push(run);
        }
        for ((commit, path), runs) in by_origin {
            let Some(commit) = commit else { continue };
            let (info, parts) = (self.commit(commit)?, note::read(notes, commit)?);
            let claims = parts.iter().flat_map(|part| part.files.iter().map(move |it| (part, it)));
            let path_text = path.to_string();
            let claims: Vec<_> = claims.filter(|(_, file)| file.path == path_text).collect();
            let places = || {
                runs.iter().flat_map(|run| (run.origin..).zip(run.start..run.start + run.length))
            };
            for (origin, at) in places() {
                let line = &mut blamed[at];
                (line.commit, line.author) = (Some(commit.to_string()), Some(info.author.clone()));
                if let Some((part, how)) =
                    claims.iter().find_map(|it| Some((it.0, it.1.evidence_at(origin)?)))
                {
                    (line.session, line.agent) =
                        (Some(part.session.clone()), Some(part.agent.clone()));
                    (line.model, line.evidence, line.recovered) =
                        (part.model.clone(), Some(how), part.recovered);
                }
            }
            let unclaimed: Vec<_> =
                places().filter(|&(_, at)| blamed[at].session.is_none()).collect();
            if reflows > 0 && notes.tip.is_some() && !unclaimed.is_empty() {
                for (at, line) in self.before_reflow(notes, runs[0], &unclaimed, reflows - 1)? {
                    blamed[at] = line;
                }
            }
        }
        Ok(blamed)
    }

    /// The earlier owners of lines that a run's commit only rewrapped or moved. `places` has each
    /// line's position in that commit, and the one to report it by.
    fn before_reflow(
        &self,
        notes: &Notes,
        run: &BlamedRun,
        places: &[(usize, usize)],
        reflows: usize,
    ) -> Result<Vec<(usize, BlamedLine)>> {
        let (Some(commit), Some((parent, former))) = (run.commit, &run.previous) else {
            return Ok(Vec::new());
        };
        let text = |commit, path: &[u8]| -> Result<Vec<u8>> {
            let objects = self.worktree.objects()?;
            Ok(self
                .blob_in(commit, path)?
                .and_then(|it| objects.unchecked_blob(it))
                .unwrap_or_default())
        };
        let (old, new) = (text(*parent, former)?, text(commit, &run.path)?);
        if only_inserts_lines(&old, &new) {
            return Ok(Vec::new());
        }
        let origins = align(&old, &new).origins;
        let reflowed =
            places.iter().filter_map(|&(line, at)| Some((at, origins.get(line)?.clone()?)));
        let (reflowed, old): (Vec<_>, _) = (reflowed.collect(), lines(&old));
        if reflowed.iter().all(|(_, from)| old[from.clone()].iter().all(|it| is_trivial(it))) {
            return Ok(Vec::new());
        }
        let earlier = self.blame_committed(notes, *parent, as_path(former), reflows)?;
        let owners = reflowed.into_iter().map(|(at, from)| (at, common(&earlier, from)));
        Ok(owners.filter(|(_, line)| line.session.is_some()).collect())
    }

    fn blame_uncommitted(
        &self,
        path: &[u8],
        old: Option<ObjectId>,
        text: &[u8],
        blamed: &mut [BlamedLine],
    ) -> Result<()> {
        if self.state().existing_journal(self.repository().root()).is_none() {
            return Ok(());
        }
        let new = blob_id(self.worktree.hash_kind(), text);
        let mut draft = self.draft(vec![ChangedFile { path: path.into(), old, new }], &[])?;
        draft.unstaged.extend(new.map(|id| (id, text.into())));
        let ledger = self.ledger()?;
        let rows = draft.consult(&ledger)?.into_iter().map(|it| (it.clone(), ledger.session(&it)));
        let rows: HashMap<_, _> = rows.collect();
        for (&at, owner) in &draft.files[0].owners {
            let row = rows[&owner.session].as_ref();
            blamed[at] = BlamedLine {
                session: Some(owner.session.to_string()),
                agent: row.map(|row| row.agent.clone()),
                model: row.and_then(|row| row.model.clone()),
                evidence: Some(owner.evidence),
                ..BlamedLine::default()
            };
        }
        Ok(())
    }
}

/// Whether every old line is still there, in order, so that none was rewrapped or moved.
fn only_inserts_lines(old: &[u8], new: &[u8]) -> bool {
    let mut new = new.lines();
    old.lines().all(|line| new.any(|other| other == line))
}

/// For a line that joins these: the first, if they are all one session's or all nobody's.
fn common(lines: &[BlamedLine], range: std::ops::Range<usize>) -> BlamedLine {
    let parts = lines.get(range).and_then(<[_]>::split_first);
    let agreed = parts.filter(|(first, rest)| rest.iter().all(|it| it.session == first.session));
    agreed.map(|(first, _)| first.clone()).unwrap_or_default()
}
