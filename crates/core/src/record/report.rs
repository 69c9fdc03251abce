//! The record of a commit or a range, and what `status` says of it.

use std::collections::BTreeSet;
use std::fs;

use serde::Serialize;
use toprope_git::ObjectId;

use super::note::{self, Contribution};
use super::{HooksFolder, NOTES_REF, Record, Result, trailers};
use crate::status::Check;

#[derive(Clone, Debug, Serialize)]
pub struct CommitRecord {
    pub commit: String,
    pub subject: String,
    pub author: String,
    pub record: Standing,
    pub sessions: Vec<Contribution>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Recorded,
    /// Its message names an agent, and there is no note here.
    Missing,
    /// Nothing says that an agent had a part.
    None,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Whether this clone has any notes at all. A fresh one has none until they are fetched.
    pub has_notes: bool,
    pub summary: Summary,
    pub commits: Vec<CommitRecord>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub commits: usize,
    pub recorded: usize,
    pub missing: usize,
    pub sessions: usize,
    pub agent_lines: u64,
}

impl Record<'_> {
    pub fn report(&self, ids: &[ObjectId]) -> Result<Report> {
        let (notes, policy) = (self.worktree.notes(NOTES_REF)?, self.policy());
        let mut commits = Vec::new();
        for &id in ids {
            let (commit, sessions) = (self.commit(id)?, note::read(&notes, id)?);
            let record = match sessions.is_empty() {
                false => Standing::Recorded,
                true if trailers::names_an_agent(&commit.message, &policy) => Standing::Missing,
                true => Standing::None,
            };
            let subject = commit.subject().into();
            commits.push(CommitRecord {
                commit: id.to_string(),
                subject,
                author: commit.author,
                record,
                sessions,
            });
        }
        let parts = || commits.iter().flat_map(|commit| &commit.sessions);
        let count = |standing| commits.iter().filter(|commit| commit.record == standing).count();
        let summary = Summary {
            commits: commits.len(),
            recorded: count(Standing::Recorded),
            missing: count(Standing::Missing),
            sessions: parts().map(|part| &part.session).collect::<BTreeSet<_>>().len(),
            agent_lines: parts().map(Contribution::line_count).fold(0, u64::saturating_add),
        };
        Ok(Report { has_notes: notes.tip.is_some(), summary, commits })
    }

    /// Nothing, where the record is off.
    pub(crate) fn checks(&self) -> Vec<Check> {
        const SUBJECT: &str = "record";
        const AGAIN: &str = "run `toprope install --record` again";
        let folder = HooksFolder::of(self.repository());
        let Some(installation) = folder.installation() else { return Vec::new() };
        let mut checks = Vec::new();
        if !self.hooks_are_in_force().unwrap_or(false) {
            let detail = "git does not run the record's hooks: the repository has moved, or a later setting of core.hooksPath wins";
            checks.push(Check::failed(SUBJECT, detail, AGAIN));
        } else if !installation.program.is_file() {
            checks.push(Check::failed(
                SUBJECT,
                format!("{} is missing", installation.program.display()),
                AGAIN,
            ));
        }
        if let Ok(cause) = fs::read_to_string(folder.failure("record")) {
            checks.push(Check::warning(
                SUBJECT,
                format!("a commit could not be recorded: {cause}"),
                format!("remove the cause, then {AGAIN}"),
            ));
        }
        if let Ok(cause) = fs::read_to_string(folder.failure("push")) {
            checks.push(Check::failed(
                SUBJECT,
                format!("the notes could not be pushed: {cause}"),
                "run `toprope notes push`",
            ));
        }
        match self.unrecorded(&installation).as_deref() {
            Ok([]) => {}
            Ok(commits) => {
                let ids: Vec<_> =
                    commits.iter().take(10).map(|it| it.to_hex_with_len(8).to_string()).collect();
                let detail =
                    format!("commits that name an agent have no record: {}", ids.join(", "));
                let fix = "run `toprope notes fetch` and `toprope notes reconcile`; if they stay, git's hooks did not run for them";
                checks.push(Check::failed(SUBJECT, detail, fix));
            }
            Err(error) => {
                checks.push(Check::failed(SUBJECT, crate::explain(error), "`git fsck` tells more"))
            }
        }
        if checks.is_empty() {
            checks.push(Check::ok(
                SUBJECT,
                "git runs the hooks, and no agent's commit lacks its note",
            ));
        }
        checks
    }

    /// This user's commits since the installation that name an agent and have no note.
    fn unrecorded(&self, installation: &super::Installation) -> Result<Vec<ObjectId>> {
        if self.worktree.head_commit()?.is_none() {
            return Ok(Vec::new());
        }
        let since = format!("--max-age={}", installation.time.as_second());
        let earlier: Vec<_> = installation.tips.iter().map(|tip| format!("^{tip}")).collect();
        let revisions: Vec<&str> = earlier.iter().map(String::as_str).chain(["HEAD"]).collect();
        let ids = self.list(&[&since, "--ignore-missing"], &revisions)?;
        let identity = self.identity();
        let is_own = |id| {
            self.commit(id).is_ok_and(|it| identity.ends_with(&format!("<{}>", it.committer_email)))
        };
        let records = self.report(&ids)?.commits.into_iter().zip(ids);
        Ok(records
            .filter(|(it, id)| it.record == Standing::Missing && is_own(*id))
            .map(|it| it.1)
            .collect())
    }
}
