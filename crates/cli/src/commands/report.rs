//! `toprope report`

use std::io::Write;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::record::{NOT_FETCHED, markdown, write_commit};
use crate::recovery::count;
use crate::ui::Ui;

/// Report who wrote a range of commits, and who approved what
#[derive(clap::Args)]
pub struct Args {
    /// Such as main..HEAD
    range: String,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with_all = ["format", "json"])]
    markdown: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit with 1 if a commit names an agent and has no note
    #[arg(long)]
    require_record: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let record = context.record()?;
    let report = record.report(&record.commits_in(&args.range)?)?;
    let totals = &report.summary;
    let missing = Some(totals.missing).filter(|&missing| missing > 0);
    let summary = format!(
        "{}, {} with a record{}: {} by {}.",
        count(totals.commits, "commit"),
        totals.recorded,
        missing.map_or(String::new(), |missing| format!(" and {missing} with its record missing")),
        count(totals.agent_lines as usize, "line"),
        count(totals.sessions, "agent session"),
    );
    if args.json || args.format == Format::Json {
        ui.json(&report)?;
    } else if args.markdown || args.format == Format::Markdown {
        markdown::write(ui, &report, &summary)?;
    } else {
        report.commits.iter().try_for_each(|commit| write_commit(ui, commit, false))?;
        writeln!(ui, "{summary}")?;
        if missing.is_some() {
            let hint = "`toprope notes fetch` gets newer notes, and `toprope notes reconcile` follows a squash.";
            writeln!(ui, "{}", if report.has_notes { hint } else { NOT_FETCHED })?;
        }
    }
    Ok(if args.require_record && missing.is_some() { Outcome::Finding } else { Outcome::Fine })
}
