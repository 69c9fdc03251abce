//! What the record's commands share. Every text from a note or a commit passes through `visible`.

pub mod ledger;
pub mod markdown;
pub mod switch;

use std::io::{self, Write};

use toprope_core::record::{
    CommitRecord, Contribution, DecisionNote, FindingNote, Record, Standing,
};
use toprope_git::Repository;

use crate::commands::Context;
use crate::error::CommandError;
use crate::recovery::count;
use crate::ui::style::{QUIET, STRONG, WARNING};
use crate::ui::{Ui, visible};

pub const NOT_FETCHED: &str = "This clone has no notes yet. `toprope notes fetch` gets them.";

impl Context {
    pub fn record(&self) -> Result<Record<'_>, CommandError> {
        Ok(Record::new(&self.environment, &self.recorded_repository()?))
    }

    pub fn recorded_repository(&self) -> Result<Repository, CommandError> {
        Repository::discover(&self.cwd).ok_or_else(|| {
            CommandError::new(
                "the record belongs to a git repository, and this folder is not in one",
            )
        })
    }
}

/// The agent and its model.
pub fn who(part: &Contribution) -> String {
    format!("{} ({})", part.agent, part.model.as_deref().unwrap_or("model unknown"))
}

pub fn finding(finding: &FindingNote) -> String {
    format!("{} {}{}", finding.verdict, finding.rule, about(&finding.path))
}

pub fn decision(decision: &DecisionNote) -> String {
    let answer = if decision.approved { "approved" } else { "declined" };
    let detail: String = decision.detail.iter().map(|text| format!(": {text}")).collect();
    let DecisionNote { by, rule, time, path, .. } = decision;
    format!("{by} {answer} {rule}{} at {time:.0}{detail}", about(path))
}

fn about(path: &Option<String>) -> String {
    path.iter().map(|path| format!(" in {path}")).collect()
}

/// `in_full` adds each file's lines, the tools and the tokens.
pub fn write_commit(ui: &mut Ui, commit: &CommitRecord, in_full: bool) -> io::Result<()> {
    writeln!(ui, "{STRONG}{}{STRONG:#} {}", &commit.commit[..8], visible(&commit.subject))?;
    match commit.record {
        Standing::Missing => {
            writeln!(ui, "  {WARNING}names an agent, and has no note here{WARNING:#}")?
        }
        Standing::None if in_full => writeln!(ui, "  No agent is recorded for this commit.")?,
        _ => {}
    }
    commit.sessions.iter().try_for_each(|part| write_part(ui, part, in_full))
}

pub fn write_part(ui: &mut Ui, part: &Contribution, in_full: bool) -> io::Result<()> {
    let mut facts = vec![format!(
        "{} in {}",
        count(part.line_count() as usize, "line"),
        count(part.files.len(), "file")
    )];
    facts.extend(part.committed.then(|| "made the commit".into()));
    facts.extend(part.recovered.map(|how| format!("recovered by {}", how.as_str())));
    let session = visible(&format!("session {} {}", part.session, part.workspace));
    writeln!(ui, "  {} {QUIET}{session}{QUIET:#}: {}", visible(&who(part)), facts.join(", "))?;
    let mut rows: Vec<(&str, String)> = Vec::new();
    if in_full {
        for file in &part.files {
            let known = [("verified", &file.verified), ("observed", &file.observed)].into_iter();
            let known = known.filter(|(_, lines)| !lines.is_empty());
            let mut lines: Vec<_> = known.map(|(how, lines)| format!("{lines} {how}")).collect();
            lines.extend((file.removed > 0).then(|| format!("{} removed", file.removed)));
            rows.push(("file", format!("{}  {}", file.path, lines.join("; "))));
        }
        let tools: Vec<_> =
            part.tools.iter().map(|(tool, uses)| format!("{tool} {uses}")).collect();
        rows.extend((!tools.is_empty()).then(|| ("tools", tools.join(", "))));
        let tokens = part
            .tokens
            .map(|it| format!("{} in ({} cached), {} out", it.input, it.cached, it.output));
        rows.extend(tokens.map(|text| ("tokens", text + ", in the session so far")));
        for detail in part.detail.iter() {
            rows.extend(detail.plan.clone().map(|plan| ("plan", plan)));
            rows.extend(
                detail.calls.iter().map(|it| ("call", format!("{} {}", it.tool, it.argument))),
            );
            rows.extend(detail.elsewhere.iter().map(|root| ("also in", root.clone())));
        }
    }
    rows.extend(part.findings.iter().map(|it| ("finding", finding(it))));
    rows.extend(part.decisions.iter().map(|it| ("decision", decision(it))));
    rows.iter().try_for_each(|(label, text)| {
        writeln!(ui, "    {QUIET}{label:8}{QUIET:#} {}", visible(text.trim_end()))
    })
}
