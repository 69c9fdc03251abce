//! The record of a governed commit, which runs no git hook.

use std::path::PathBuf;

use toprope_gate::Hit;
use toprope_git::{ChangedFile, ObjectId, blob_id};

use super::prospect::{Prospect, on_disk};
use super::review::Asked;
use super::{Committer, Contribution, Record, Result, trailers};

/// A governed commit that is about to be made.
pub(crate) struct GovernedCommit<'a> {
    record: Record<'a>,
    files: Vec<Prospect>,
    committer: Committer,
}

impl<'a> GovernedCommit<'a> {
    /// It takes `paths` from the index if they `are_staged`, and otherwise from the disk.
    pub fn new(
        record: Record<'a>,
        committer: Committer,
        paths: &[PathBuf],
        are_staged: bool,
    ) -> Result<Self> {
        let worktree = &record.worktree;
        let prospect = |path: &PathBuf| {
            let unstaged =
                (!are_staged).then(|| on_disk(&record.repository().root().join(path))).flatten();
            let new = match are_staged {
                true => worktree.staged_blobs(path)?.first().copied(),
                false => {
                    unstaged.as_ref().and_then(|content| blob_id(worktree.hash_kind(), content))
                }
            };
            let (old, path) =
                (worktree.committed_blob(path)?, path.as_os_str().as_encoded_bytes().into());
            Ok(Prospect { change: ChangedFile { path, old, new }, unstaged })
        };
        let files = paths.iter().map(prospect).collect::<Result<_>>()?;
        Ok(Self { record, files, committer })
    }

    /// The objection to files that wait for a review or were declined, and what it asks about.
    pub fn review(&self) -> Result<Option<(Hit, Asked)>> {
        let changes = |paths: &[&std::path::Path]| {
            let is_found = |it: &&Prospect| {
                paths
                    .iter()
                    .any(|path| toprope_git::scan::as_path(&it.change.path).starts_with(path))
            };
            Ok(self.files.iter().filter(is_found).map(|it| it.change.clone()).collect())
        };
        let review = self.record.review(&Default::default(), changes)?;
        Ok(review.map(|(hit, files)| (hit, Asked(vec![(self.record.repository().clone(), files)]))))
    }

    /// By the policy's template, with `co_author` for the committer. Where the record is off they
    /// name only the committer, its model and the workspace.
    pub fn trailers(&self, co_author: &str) -> Result<Vec<String>> {
        let (record, committer) = (&self.record, &self.committer);
        let parts = if Record::is_on(record.repository()) {
            record.settle_calls(&committer.session)?;
            record.foresee(&self.files, committer)?
        } else {
            let workspace =
                record.state().journal(Some(record.repository().root()))?.workspace().to_string();
            let (agent, model) = (committer.agent.clone(), committer.model.clone());
            vec![Contribution { agent, model, workspace, ..Contribution::default() }]
        };
        let usual = trailers::co_author(&committer.agent);
        let trailers = trailers::of(&parts, &record.policy()).into_iter();
        Ok(trailers.map(|trailer| trailer.replace(&usual, co_author)).collect())
    }

    /// Writes the note, where the record is on. A failure is kept for `status`.
    pub fn finish(&self, commit: ObjectId) {
        let record = &self.record;
        let annotate = || record.annotate(&record.commit(commit)?, &[], Some(&self.committer));
        if Record::is_on(record.repository())
            && let Err(error) = annotate()
        {
            record.keep_failure(&error);
        }
    }
}
