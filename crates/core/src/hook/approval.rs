//! An `ask` where the agent's own prompt would reach nobody: the call becomes a request.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use toprope_gate::{Judgement, Lost, Verdict};
use toprope_journal::requests::{Question, Request};
use toprope_journal::{CallEntry, CallId, Error, Journal};

use super::before::{Case, record};
use super::{Hook, Outcome, describe};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Up to this many bytes of what would be lost are compared by content, and the rest by size and time.
const HASHED_BYTES: u64 = 64 << 20;
/// A request lists this many of the things that would be lost. Its digest covers them all.
const MOST_LISTED: usize = 200;

impl Hook<'_> {
    pub(super) fn ask_person(
        &self,
        case: &Case,
        journal: &Journal,
    ) -> Result<(CallId, Outcome), Error> {
        let wait = case.policy.approval_wait().unwrap_or_default();
        (self.allow_time)(wait);
        let deadline = Instant::now() + wait;
        let mut question = self.question(case, journal);
        loop {
            // The lock is held until the outcome is journalled, so that a twin finds one or the other.
            let requests = self.state().requests()?;
            if self.has_running_twin(journal, &case.entry) {
                return Ok((
                    record(journal, CallEntry { verdict: Verdict::Allow, ..case.entry.clone() })?,
                    Outcome::Proceed,
                ));
            }
            let request = requests.ask(&question)?;
            case.reviewed.note(&self.state(), &question.session, Some(&request.id), None)?;
            if request.answer.is_some() || Instant::now() >= deadline {
                return settle(case, journal, &request, !wait.is_zero());
            }
            drop(requests);
            self.await_answer(&request, deadline)?;
            // The answer is void if what would be lost has changed meanwhile.
            question =
                self.question(&self.judge(case.calls, case.policy, None, case.repository), journal);
        }
    }

    fn await_answer(&self, request: &Request, deadline: Instant) -> Result<(), Error> {
        let is_open = |other: &Request| other.id == request.id && other.answer.is_none();
        while Instant::now() < deadline && self.state().requests()?.all()?.iter().any(is_open) {
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn question(&self, case: &Case, journal: &Journal) -> Question {
        let redact = |text: &str| case.policy.redact(text).into_owned();
        let lost = case.judgement.lost();
        let mut listed: Vec<String> =
            lost.iter().take(MOST_LISTED).map(|lost| redact(&lost.to_string())).collect();
        listed.extend(
            (lost.len() > MOST_LISTED).then(|| format!("and {} more", lost.len() - MOST_LISTED)),
        );
        Question {
            agent: case.entry.agent.clone(),
            session: case.entry.session.clone(),
            workspace: journal.workspace().0,
            tool: case.entry.tool.clone(),
            command: redact(
                &case.calls.iter().map(describe::in_full).collect::<Vec<_>>().join("\n"),
            ),
            cwd: case.entry.cwd.to_string_lossy().into_owned(),
            rule: case.entry.rule.clone().unwrap_or_default(),
            reason: case.entry.reason.clone().unwrap_or_default(),
            lost: listed,
            call_digest: super::digest(case.calls),
            stakes_digest: stakes_digest(&case.judgement),
        }
    }
}

fn settle(
    case: &Case,
    journal: &Journal,
    request: &Request,
    has_waited: bool,
) -> Result<(CallId, Outcome), Error> {
    let Request { id, question, answer, .. } = request;
    let (verdict, reason) = match answer {
        Some(answer) if answer.approved => {
            (Verdict::Allow, format!("{} approved request {id}.", answer.by))
        }
        Some(answer) => {
            let why = answer
                .reason
                .as_ref()
                .map_or(String::new(), |reason| format!(" Their reason: {reason}"));
            (
                Verdict::Deny,
                format!(
                    "A person declined request {id}, so do not try this again or by other means.{why}"
                ),
            )
        }
        None => {
            let opening =
                if has_waited { "Nobody answered in time." } else { "A person must decide." };
            let instruction = "Tell the person, who sees it in `toprope pending`. Once they have answered, make exactly the same call again.";
            (
                Verdict::Ask,
                format!("{} {opening} This is request {id}. {instruction}", question.reason),
            )
        }
    };
    let outcome = if verdict.stops() {
        Outcome::Refuse(format!("Toprope stopped this call. {reason}"))
    } else {
        Outcome::Proceed
    };
    Ok((
        record(journal, CallEntry { verdict, reason: Some(reason), ..case.entry.clone() })?,
        outcome,
    ))
}

/// Changes when the call meets other rules, or when what it would destroy is no longer the same.
fn stakes_digest(judgement: &Judgement) -> String {
    let mut hasher = blake3::Hasher::new();
    for hit in judgement.hits().iter().filter(|hit| hit.verdict.stops()) {
        // A provider may word the same objection differently each time.
        let is_provided = crate::providers::is_provided(hit);
        hasher.update(
            format!("{}\0{}\0", hit.rule, if is_provided { "" } else { &hit.what }).as_bytes(),
        );
    }
    let mut budget = HASHED_BYTES;
    for lost in judgement.lost() {
        hasher.update(format!("{lost}\0").as_bytes());
        let Lost::File { path, .. } = lost else { continue };
        let Ok(stat) = path.symlink_metadata() else { continue };
        match budget.checked_sub(stat.len()).filter(|_| stat.is_file()) {
            Some(left) => {
                budget = left;
                hasher.update(blake3::hash(&fs::read(path).unwrap_or_default()).as_bytes())
            }
            None => hasher.update(
                format!("{} {} {}", stat.len(), stat.mtime(), stat.mtime_nsec()).as_bytes(),
            ),
        };
    }
    hasher.finalize().to_hex()[..32].to_owned()
}
