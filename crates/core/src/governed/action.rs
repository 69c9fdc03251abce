//! The life of an action: proposed, arbitrated, perhaps held for a person, and executed.

use std::path::Path;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use toprope_gate::{Call, Effect, Hit, Judgement, Policy, Verdict};
use toprope_git::Repository;
use toprope_git::governed::Checkout;
use toprope_journal::action::{Phase, Transition};
use toprope_journal::requests::{Question, Request};
use toprope_journal::{CallEntry, CallId, Event, Journal};

use super::{BlastRadius, Contract, Error, Governed, Level, Reversibility, Rules};
use crate::Gate;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTENT: usize = 1000;

/// An operation, and the least that its contract says.
#[derive(Clone, Copy)]
pub(super) struct Tool(&'static str, Level, BlastRadius, Reversibility);

impl Tool {
    pub const STATUS: Self =
        Self("status", Level::L0, BlastRadius::Itself, Reversibility::Reversible);
    pub const BRANCH: Self =
        Self("branch", Level::L3, BlastRadius::Project, Reversibility::Reversible);
    pub const COMMIT: Self =
        Self("commit", Level::L3, BlastRadius::Project, Reversibility::Compensable);
    pub const CLONE: Self =
        Self("clone", Level::L3, BlastRadius::Project, Reversibility::Reversible);
    pub const PUSH: Self =
        Self("push", Level::L4, BlastRadius::External, Reversibility::Irreversible);
    pub const RUN: Self = Self("run", Level::L3, BlastRadius::Project, Reversibility::Compensable);

    pub fn schema(self) -> String {
        format!("git.{}@1", self.0)
    }

    fn floor(self) -> Contract {
        Contract { level: self.1, blast_radius: self.2, reversibility: self.3 }
    }
}

/// The result of an action.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Done<T> {
    /// The name and version of this output, such as `git.push@1`.
    pub schema: String,
    /// The action's id in the journal. A read-only server journals nothing.
    pub action: Option<String>,
    pub contract: Contract,
    pub summary: String,
    /// The keys of the workspace's git configuration that would run a program or redirect a
    /// transfer. They had no effect.
    pub ignored_settings: Vec<String>,
    #[serde(flatten)]
    pub output: T,
}

/// What an operation would do.
#[derive(Debug, Serialize)]
pub struct Rehearsal {
    /// `ask` if it would be held for a person.
    pub verdict: Verdict,
    pub contract: Contract,
    pub plan: Vec<String>,
}

/// What exactly is to be done, for the gate and for a person.
#[derive(Default)]
pub(super) struct Plan {
    /// The operation as git's arguments, which a user's rules can match.
    pub args: Vec<String>,
    pub effects: Vec<Effect>,
    /// What a person is shown.
    pub lines: Vec<String>,
    /// What an approval is bound to, besides `args` and the repository.
    pub stakes: String,
    pub has_standing_approval: bool,
    /// The objection to files that wait for a review, and those files.
    pub review: Option<(Hit, crate::record::review::Asked)>,
}

pub(super) struct Action<'a> {
    governed: &'a Governed,
    root: &'a Path,
    pub rules: &'a Rules,
    journal: Option<Journal>,
    /// The phase that was entered last.
    entry: Transition,
    ignored_settings: Vec<String>,
}

impl Governed {
    /// Proposes an action, lets `body` carry it out, and journals how that ended. `body` returns
    /// the output and a summary.
    pub(super) fn act<T>(
        &self,
        (tool, subject): (Tool, &str),
        repository: Option<&Repository>,
        body: impl FnOnce(&mut Action) -> Result<(T, String), Error>,
    ) -> Result<Done<T>, Error> {
        let rules = &self.rules(repository)?;
        let redact = |text: &str| rules.policy.redact(text.trim()).into_owned();
        let summary = redact(&format!("git {} {subject}", tool.0));
        let entry = Transition {
            action: None,
            phase: Phase::Proposed,
            agent: self.actor.agent.clone(),
            session: self.actor.session.clone(),
            tool: format!("git.{}", tool.0),
            intent: redact(self.intent.as_ref().unwrap_or(&summary))
                .chars()
                .take(LONGEST_INTENT)
                .collect(),
            summary,
            contract: self.claim.at_least(tool.floor()),
            verdict: None,
            detail: None,
        };
        let root = repository.map(Repository::root);
        let journal = (!self.is_rehearsal).then(|| self.state().journal(root)).transpose()?;
        let (root, ignored_settings) = (root.unwrap_or(&self.cwd), Vec::new());
        let mut action = Action { governed: self, root, rules, journal, entry, ignored_settings };
        action.entry.action = action.enter(Phase::Proposed, None, None)?;
        match body(&mut action) {
            Ok((output, summary)) => {
                action.enter(Phase::Completed, None, Some(&summary))?;
                let Action { entry, ignored_settings, .. } = action;
                let (action, contract) = (entry.action.map(|id| id.to_string()), entry.contract);
                let (schema, summary) = (tool.schema(), redact(&summary));
                Ok(Done { schema, action, contract, summary, ignored_settings, output })
            }
            Err(error @ Error::Held { .. }) => Err(error),
            Err(error) => {
                let has_started = action.entry.phase == Phase::Executing;
                let phase = if has_started { Phase::Failed } else { Phase::Rejected };
                let verdict = (error.is_refusal() && !has_started).then_some(Verdict::Deny);
                let reason = redact(&error.message());
                if verdict.is_some() {
                    let command = &action.entry.summary;
                    tracing::warn!(target: "toprope.vcs.exec", command, reason, "refused a command");
                }
                action.enter(phase, verdict, Some(&reason))?;
                Err(error)
            }
        }
    }
}

impl Action<'_> {
    /// Opens the workspace, and notes the settings of it that are to be reported.
    pub fn open(&mut self, repository: &Repository) -> Result<Checkout, Error> {
        let checkout = Checkout::open(&self.rules.runner, repository)?;
        self.ignored_settings = self.rules.ignored_settings(&checkout);
        Ok(checkout)
    }

    /// Returns once the gate, and if need be a person, has approved `plan`.
    pub fn arbitrate(&mut self, mut plan: Plan) -> Result<(), Error> {
        let ignored = (!self.ignored_settings.is_empty())
            .then(|| format!("ignoring the workspace's {}", self.ignored_settings.join(", ")));
        self.enter(Phase::Arbitrating, None, ignored.as_deref())?;
        plan.lines.extend(ignored);
        let policy = &self.rules.policy;
        plan.lines.iter_mut().for_each(|line| *line = policy.redact(line).into_owned());
        let judgement = self.judge(&plan, policy)?;
        let verdict = judgement.verdict();
        if self.governed.is_rehearsal {
            let contract = self.entry.contract;
            return Err(Error::Rehearsed(Rehearsal { verdict, contract, plan: plan.lines }));
        }
        let approval = match verdict {
            Verdict::Ask => Some(self.ask(&plan, &judgement)?),
            _ => plan.has_standing_approval.then(|| "by the operator's standing approval".into()),
        };
        let verdict = if verdict == Verdict::Ask { Verdict::Allow } else { verdict };
        self.enter(Phase::Approved, Some(verdict), approval.as_deref()).map(drop)
    }

    /// Stands in for arbitration where there is nothing to do.
    pub fn needs_nothing(&self, plan: Vec<String>) -> Result<(), Error> {
        let rehearsal = Rehearsal { verdict: Verdict::Allow, contract: self.entry.contract, plan };
        if self.governed.is_rehearsal { Err(Error::Rehearsed(rehearsal)) } else { Ok(()) }
    }

    /// Call it when the preconditions have been checked again.
    pub fn start(&mut self) -> Result<(), Error> {
        self.enter(Phase::Executing, None, None).map(drop)
    }

    /// The gate's judgement, tightened by the level. A denial is an error.
    fn judge(&self, plan: &Plan, policy: &Policy) -> Result<Judgement, Error> {
        let Governed { environment, actor, .. } = self.governed;
        let action = toprope_gate::Action::Governed {
            args: plan.args.clone(),
            effects: plan.effects.clone(),
        };
        let call = Call { tool: self.entry.tool.clone(), cwd: self.root.into(), action };
        let mut judgement =
            Gate::new(environment, policy, &actor.session, self.root).decide(&call)?;
        let by_level = match self.entry.contract.level {
            Level::L5 => Some(("level-5", Verdict::Deny, "do what its contract prohibits")),
            Level::L4 if !plan.has_standing_approval => Some((
                "level-4",
                Verdict::Ask,
                "act on the world outside, which a person must approve",
            )),
            _ => None,
        };
        judgement.tighten(by_level.map(|(rule, verdict, what)| Hit {
            rule: rule.into(),
            verdict,
            what: what.into(),
            path: None,
            lost: Vec::new(),
            instead: None,
        }));
        judgement.tighten(plan.review.as_ref().map(|(hit, _)| hit.clone()));
        if judgement.verdict() == Verdict::Deny {
            let (rule, reason) = self.objection(&judgement);
            return Err(Error::Denied { rule, reason });
        }
        Ok(judgement)
    }

    fn objection(&self, judgement: &Judgement) -> (String, String) {
        let reason = judgement.reason().unwrap_or_default();
        (
            judgement.rule().unwrap_or_default().into(),
            self.rules.policy.redact(&reason).into_owned(),
        )
    }

    /// Puts the plan to a person, and returns who approved it.
    fn ask(&mut self, plan: &Plan, judgement: &Judgement) -> Result<String, Error> {
        let (question, state) = (self.question(plan, judgement), self.governed.state());
        let wait = self.governed.wait.or(self.rules.policy.approval_wait()).unwrap_or_default();
        let started = Instant::now();
        let mut request = state.requests()?.ask(&question)?;
        let id = request.id.clone();
        if let Some((_, files)) = &plan.review {
            files.note(&state, &question.session, Some(&id), None)?;
        }
        self.enter(Phase::PendingApproval, Some(Verdict::Ask), Some(&format!("request {id}")))?;
        while request.answer.is_none() && started.elapsed() < wait {
            std::thread::sleep(POLL_INTERVAL);
            let requests = state.requests()?;
            if !requests.all()?.iter().any(|other| other.id == id) {
                let observed = "that it has expired, or a newer one has replaced it".into();
                return Err(Error::Precondition {
                    expected: format!("request {id} to wait"),
                    observed,
                });
            }
            request = requests.ask(&question)?;
        }
        let Request { answer: Some(answer), .. } = request else {
            return Err(Error::Held { request: id, reason: question.reason });
        };
        if !answer.approved {
            return Err(Error::Declined { request: id, reason: answer.reason });
        }
        if !wait.is_zero() {
            // The policy may have tightened meanwhile.
            self.judge(plan, &self.governed.rules(Repository::at(self.root).as_ref())?.policy)?;
        }
        Ok(format!("by {}, as request {id}", answer.by))
    }

    fn question(&self, plan: &Plan, judgement: &Judgement) -> Question {
        let (rule, reason) = self.objection(judgement);
        let stopping = judgement.hits().iter().filter(|hit| hit.verdict.stops());
        let stakes: Vec<&[u8]> =
            stopping.map(|hit| hit.rule.as_bytes()).chain([plan.stakes.as_bytes()]).collect();
        let call = plan
            .args
            .iter()
            .map(String::as_bytes)
            .chain([self.root.as_os_str().as_encoded_bytes()]);
        let intent =
            self.governed.intent.as_ref().map(|_| format!("intent: {}", self.entry.intent));
        // No line may pass for two.
        let lines = plan.lines.iter().chain(&intent).map(|line| line.replace('\n', "\\n"));
        Question {
            agent: self.entry.agent.clone(),
            session: self.entry.session.clone(),
            workspace: self.journal.as_ref().map_or(0, |journal| journal.workspace().0),
            tool: self.entry.tool.clone(),
            command: lines.collect::<Vec<_>>().join("\n"),
            cwd: self.root.to_string_lossy().into_owned(),
            rule,
            reason,
            lost: Vec::new(),
            call_digest: CallEntry::digest(&call.collect::<Vec<_>>()),
            stakes_digest: CallEntry::digest(&stakes),
        }
    }

    fn enter(
        &mut self,
        phase: Phase,
        verdict: Option<Verdict>,
        detail: Option<&str>,
    ) -> Result<Option<CallId>, Error> {
        let detail = detail.map(|text| self.rules.policy.redact(text).into_owned());
        self.entry = Transition { phase, verdict, detail, ..self.entry.clone() };
        let append = |journal: &Journal| journal.append(Event::Action(self.entry.clone()));
        Ok(self.journal.as_ref().map(append).transpose()?)
    }
}

/// Up to a limit, one indented line for each item, and then how many more there are.
pub(super) fn listed(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    const MOST: usize = 200;
    let more = (items.len() > MOST).then(|| format!("and {} more", items.len() - MOST));
    items.take(MOST).chain(more).map(|item| format!("  {item}")).collect()
}
