//! Puts what would be committed or pushed through the scanner.

use toprope_gate::Policy;
use toprope_git::ObjectId;
use toprope_git::governed::{Outgoing, Staged};

use super::Error;
use crate::scan::{Finding, Report, Scanner};

pub(super) fn commit(
    policy: &Policy,
    staged: &Staged,
    parent: Option<ObjectId>,
    message: &str,
) -> Result<(), Error> {
    require_clean(Scanner::new(policy).tree(
        &staged.view(),
        staged.tree,
        parent.as_slice(),
        message,
    )?)
}

pub(super) fn push(policy: &Policy, outgoing: &Outgoing) -> Result<(), Error> {
    let excluded = outgoing.excluded.iter().map(|id| format!("^{id}"));
    let range: Vec<String> = excluded.chain([outgoing.tip.to_string()]).collect();
    let range: Vec<&str> = range.iter().map(String::as_str).collect();
    require_clean(Scanner::new(policy).range(&outgoing.view(), &range)?)
}

fn require_clean(report: Report) -> Result<(), Error> {
    if report.is_clean() { Ok(()) } else { Err(Error::Secret(report.findings)) }
}

pub(super) fn describe(findings: &[Finding]) -> String {
    let lines = super::action::listed(findings.iter().map(Finding::to_string)).join("\n");
    format!(
        "this would carry a secret, or content that cannot be scanned:\n{lines}\n\
         Take it out, of earlier commits too. If it is harmless, a person adds its fingerprint to \
         `scan.allow` in the policy."
    )
}
