//! `toprope show`

use std::io::Write;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::record::{NOT_FETCHED, write_commit};
use crate::ui::Ui;

/// Show a commit's record: which sessions wrote which lines, and who approved what
#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "HEAD", value_name = "REV")]
    revision: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let record = context.record()?;
    let report = record.report(&[record.resolve(&args.revision)?])?;
    if args.json {
        return ui.json(&report.commits[0]).map(|()| Outcome::Fine);
    }
    write_commit(ui, &report.commits[0], true)?;
    if !report.has_notes && report.summary.missing > 0 {
        writeln!(ui, "{NOT_FETCHED}")?;
    }
    Ok(Outcome::Fine)
}
