//! `toprope export`

use std::io::{self, Write};

use toprope_core::record::export;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::Ui;

/// Print the record in an open format, as one line of JSON for each commit that has one
#[derive(clap::Args)]
pub struct Args {
    /// Such as main..HEAD
    #[arg(default_value = "HEAD")]
    range: String,
    #[arg(long, value_enum, default_value = "agent-trace")]
    format: Format,
    /// Print one JSON list
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Agent Trace 0.1.0
    AgentTrace,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let record = context.record()?;
    let report = record.report(&record.commits_in(&args.range)?)?;
    let mut traces = match args.format {
        Format::AgentTrace => report.commits.iter().filter_map(export::agent_trace),
    };
    match args.json {
        true => ui.json(&traces.collect::<Vec<_>>())?,
        false => traces.try_for_each(|trace| writeln!(io::stdout(), "{trace}"))?,
    }
    Ok(Outcome::Fine)
}
