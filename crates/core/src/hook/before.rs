//! The hook before a tool: the one place where a call is stopped or let through.

use jiff::SignedDuration;
use toprope_gate::{Call, Hit, Judgement, Policy, Rule, Verdict};
use toprope_git::Repository;
use toprope_journal::{CallEntry, CallId, Error, Journal};

use super::{Hook, Outcome, describe};
use crate::policy::LoadError;
use crate::record::review;
use crate::saving::{RunningCall, Saving, Scope};
use crate::{Gate, load_policy, providers};

/// Two hooks for one call run at once, or one straight after the other.
pub(super) const TWIN_WINDOW: SignedDuration = SignedDuration::from_secs(10);

/// The rule under which every call is refused while a policy does not load.
const BROKEN_POLICY: &str = "broken-policy";

/// One use of a tool, judged.
pub(super) struct Case<'c> {
    pub calls: &'c [Call],
    pub policy: &'c Policy,
    pub repository: Option<&'c Repository>,
    pub judgement: Judgement,
    /// The files that its commits put to a person.
    pub reviewed: review::Asked,
    /// As it is journalled, unless a person's answer or a pause changes it.
    pub entry: CallEntry,
}

impl Hook<'_> {
    pub(super) fn before(&self, calls: &[Call]) -> Outcome {
        let repository = self.repository();
        let repository = repository.as_ref();
        let (policy, broken) = match load_policy(self.environment, repository.map(Repository::root))
        {
            Ok(policy) => (policy, None),
            Err(error) => (Policy::default(), Some(error)),
        };
        let case = self.judge(calls, &policy, broken, repository);
        self.carry_out(&case).unwrap_or_else(|error| self.unrecorded(&case, &error))
    }

    pub(super) fn judge<'c>(
        &self,
        calls: &'c [Call],
        policy: &'c Policy,
        mut broken: Option<LoadError>,
        repository: Option<&'c Repository>,
    ) -> Case<'c> {
        let session_dir = self.session_dir(repository);
        let gate = Gate::new(self.environment, policy, &self.event.session, session_dir);
        let mut entry = describe::entry(self.event, calls, self.key(calls), policy);
        let mut judgement = Judgement::default();
        for call in calls {
            let mut one = gate.judge_everywhere(call).unwrap_or_else(|error| {
                broken = Some(error);
                gate.judge(call)
            });
            let has_providers = !policy.providers().is_empty() || policy.classifier().is_some();
            let is_cleared = || {
                self.journal(repository)
                    .is_ok_and(|journal| self.has_running_twin(&journal, &entry))
            };
            if has_providers && self.pause.is_none() && !is_cleared() {
                (self.allow_time)(providers::time_limit(policy));
                providers::consult(self.environment, policy, session_dir, call, &mut one);
            }
            judgement.absorb(one);
        }
        let reviewed = review::judge(self.environment, &mut judgement);
        judgement.tighten(broken.map(|error| Hit {
            rule: BROKEN_POLICY.into(),
            verdict: Verdict::Deny,
            what: format!(
                "run while {}\nOnly a person can repair it",
                error.to_string().trim_end()
            ),
            path: None,
            lost: Vec::new(),
            instead: None,
        }));
        describe::add_verdict(&mut entry, &judgement, policy, session_dir);
        Case { calls, policy, repository, judgement, reviewed, entry }
    }

    fn carry_out(&self, case: &Case) -> Result<Outcome, Error> {
        let journal = self.journal(case.repository)?;
        let reason = case.entry.reason.as_deref().unwrap_or_default();
        let (id, outcome) = match case.entry.verdict {
            Verdict::Ask | Verdict::Deny if self.is_paused_for(case) => {
                let reason = Some(format!("Not stopped, because the gate is paused. {reason}"));
                (
                    record(
                        &journal,
                        CallEntry { verdict: Verdict::Observe, reason, ..case.entry.clone() },
                    )?,
                    Outcome::Proceed,
                )
            }
            Verdict::Deny => (record(&journal, case.entry.clone())?, refusal(reason)),
            Verdict::Ask if self.event.can_prompt => (
                record(&journal, case.entry.clone())?,
                Outcome::Prompt(format!("Toprope: {reason}")),
            ),
            Verdict::Ask => self.ask_person(case, &journal)?,
            _ => (record(&journal, case.entry.clone())?, Outcome::Proceed),
        };
        if matches!(outcome, Outcome::Prompt(_)) {
            case.reviewed.note(&self.state(), &case.entry.session, None, Some(id))?;
        }
        if !matches!(outcome, Outcome::Refuse(_)) {
            let CallEntry { agent, session, key, .. } = case.entry.clone();
            Saving::new(self.environment)
                .before_call(RunningCall { id, agent, session, key }, self.scope(case))?;
        }
        Ok(self.with_trailers(case, outcome))
    }

    /// A pause does not let an agent change Toprope, or it could make the pause last.
    fn is_paused_for(&self, case: &Case) -> bool {
        self.pause.is_some()
            && !case
                .judgement
                .hits()
                .iter()
                .any(|hit| hit.rule == Rule::Tamper.id() && hit.verdict.stops())
    }

    fn scope(&self, case: &Case) -> Scope {
        let footprint = case.judgement.footprint();
        let mut worktrees = footprint.directories;
        // A program can reach the session's repository from wherever it starts.
        if !worktrees.is_empty() {
            worktrees.extend(case.repository.map(|repository| repository.root().to_owned()));
        }
        Scope { worktrees, written: footprint.written, removed: footprint.removed }
    }

    /// Without a journal nothing could be undone, so only what reads goes ahead unasked.
    fn unrecorded(&self, case: &Case, error: &Error) -> Outcome {
        let reason = case.entry.reason.as_deref().filter(|_| case.entry.verdict.stops());
        let only_reads = case.entry.verdict == Verdict::Allow && self.scope(case).is_empty();
        if only_reads || self.is_paused_for(case) {
            return Outcome::Proceed;
        }
        if case.entry.verdict == Verdict::Deny {
            return refusal(reason.unwrap_or_default());
        }
        let why = format!(
            "Toprope cannot record this call, so it could not be undone: {}.",
            crate::explain(error)
        );
        Outcome::Prompt(reason.map_or(why.clone(), |reason| format!("{why} {reason}")))
    }

    /// Whether another hook has just let this very call through, and it has not yet ended.
    pub(super) fn has_running_twin(&self, journal: &Journal, entry: &CallEntry) -> bool {
        // Without an id a retry looks like a twin, so a second hook must be known to exist.
        let has_project_hooks = || {
            let root = self.event.project.as_deref().unwrap_or(&self.event.cwd);
            toprope_agents::places::project_settings().any(|file| root.join(file).exists())
        };
        let twin =
            journal.recent_call(entry, TWIN_WINDOW).filter(|twin| !twin.call.verdict.stops());
        twin.is_some()
            && (self.event.call_id.is_some()
                || self.route != self.event.agent
                || has_project_hooks())
    }
}

pub(super) fn record(journal: &Journal, entry: CallEntry) -> Result<CallId, Error> {
    Ok(journal.append_call(entry, TWIN_WINDOW)?.id)
}

fn refusal(reason: &str) -> Outcome {
    Outcome::Refuse(format!("Toprope stopped this call. {reason}"))
}
