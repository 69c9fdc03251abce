//! What the hook does for the record, besides journalling.

use std::borrow::Cow;

use toprope_agents::Kind;
use toprope_gate::{Action, Call};
use toprope_git::Repository;
use toprope_journal::ledger::Statement;
use toprope_journal::{Error, Recorded};

use super::before::Case;
use super::{Hook, Outcome};
use crate::load_policy;
use crate::record::{Committer, Record, hookless, transcripts};
use crate::saving::Saving;

impl Hook<'_> {
    /// At either end of a session: notes where its transcript is, and at last reads the rest of it.
    pub(super) fn follow_transcript(&self) {
        if matches!(self.event.kind, Kind::SessionStart | Kind::SessionEnd) {
            self.remember_transcript();
        }
        if self.event.kind == Kind::SessionEnd {
            let repository = self.repository();
            let policy = load_policy(self.environment, repository.as_ref().map(Repository::root));
            transcripts::read(self.environment, &self.event.session, &policy.unwrap_or_default());
        }
    }

    fn remember_transcript(&self) {
        if let Some(transcript) = self.event.transcript.as_ref().filter(|it| it.is_absolute()) {
            transcripts::remember(self.environment, &self.event.session, transcript);
        }
    }

    pub(super) fn with_trailers(&self, case: &Case, outcome: Outcome) -> Outcome {
        if !case.judgement.git.commits {
            return outcome;
        }
        self.remember_transcript();
        let is_needed = outcome == Outcome::Proceed && hookless::skips_hooks(&self.event.agent);
        let rewrite = || {
            hookless::with_trailers(
                self.environment,
                &self.committer(),
                case.calls,
                &case.judgement,
            )
        };
        is_needed.then(rewrite).flatten().map_or(outcome, Outcome::ProceedAs)
    }

    /// After a call, where the record is on.
    pub(super) fn feed_record(
        &self,
        saving: &Saving,
        calls: &[Call],
        recorded: &Recorded,
    ) -> Result<(), Error> {
        let skips_hooks = hookless::skips_hooks(&self.event.agent);
        let may_push = |call: &Call| matches!(&call.action, Action::Shell { command } if command.contains("push"));
        let follows_push = skips_hooks && calls.iter().any(may_push);
        let is_on = |workspace| {
            let root = self.state().root_of(workspace).ok();
            root.and_then(|root| Repository::at(&root)).is_some_and(|it| Record::is_on(&it))
        };
        if recorded.iter().any(|(workspace, _)| is_on(*workspace)) {
            self.remember_transcript();
            if let Some(statement) = self.statement(calls) {
                saving.saver().witness(recorded, &statement)?;
            }
            if skips_hooks {
                hookless::record_commits(self.environment, &self.committer(), recorded);
            }
        }
        if let Some(repository) = follows_push.then(|| self.repository()).flatten() {
            Record::new(self.environment, &repository).follow_push();
        }
        Ok(())
    }

    /// `None` if a call's input does not tell what it writes.
    fn statement<'s>(&'s self, calls: &'s [Call]) -> Option<Statement<'s>> {
        let replacements = self.event.replacements.iter().map(|it| (&*it.old, &*it.new)).collect();
        let mut statement = Statement { replacements, ..Statement::default() };
        for call in calls {
            match &call.action {
                Action::Shell { command } => statement.command = Some(command),
                Action::Write { content, .. } => statement.lines.extend(content.lines()),
                Action::Patch { text } => {
                    statement.lines.extend(text.lines().filter_map(|line| line.strip_prefix('+')));
                }
                Action::Edit { .. } if !statement.replacements.is_empty() => {}
                _ => return None,
            }
        }
        Some(statement)
    }

    fn committer(&self) -> Committer {
        Committer {
            agent: self.event.agent.clone(),
            session: self.event.session.clone(),
            model: None,
        }
    }
}

/// The action without the trailers that [`Outcome::ProceedAs`] has added.
pub(super) fn as_given(action: &Action) -> Cow<'_, Action> {
    match action {
        Action::Shell { command }
            if let Cow::Owned(command) = hookless::without_trailers(command) =>
        {
            Cow::Owned(Action::Shell { command })
        }
        _ => Cow::Borrowed(action),
    }
}
