//! `toprope blame`

use std::io::Write;
use std::path::PathBuf;

use toprope_core::record::{BlamedLine, Record, RecordError};
use toprope_git::Repository;
use toprope_journal::Evidence;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::recovery::short_session;
use crate::ui::style::{GOOD, QUIET};
use crate::ui::{Ui, visible};

/// Show git's blame of a file, with the agent, model and session that wrote each line
///
/// A `?` marks a line that appeared during a session's call which did not spell it out.
#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    /// The file as it is in this commit, and not on the disk
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let path = context.physical(&args.file);
    let repository =
        Repository::discover_resolved(&path).map_or_else(|| context.recorded_repository(), Ok)?;
    let path = repository.relative(&path).ok_or(RecordError::NoSuchFile(args.file))?;
    let record = Record::new(&context.environment, &repository);
    let lines = record.blame(path, args.at.map(|it| record.resolve(&it)).transpose()?)?;
    if args.json {
        return ui.json(&lines).map(|()| Outcome::Fine);
    }
    let writers: Vec<String> = lines.iter().map(writer).collect();
    let width = writers.iter().map(|it| it.chars().count()).max().unwrap_or(0);
    let digits = lines.len().to_string().len();
    // Gathered first, since the terminal's stream would be flushed after every line.
    let mut text = Vec::new();
    for (line, writer) in lines.iter().zip(writers) {
        let commit = line.commit.as_ref().map_or("00000000", |id| &id[..8]);
        let colour = if line.session.is_some() { GOOD } else { QUIET };
        let content = line.text.split('\t').map(visible).collect::<Vec<_>>().join("\t");
        writeln!(
            text,
            "{commit} {colour}{writer:width$}{colour:#} {:digits$}) {content}",
            line.line
        )?;
    }
    ui.write_all(&text)?;
    Ok(Outcome::Fine)
}

fn writer(line: &BlamedLine) -> String {
    let short = |text: &Option<String>| {
        visible(&text.as_deref().unwrap_or("unknown").chars().take(32).collect::<String>())
    };
    let Some(session) = &line.session else { return short(&line.author) };
    let doubt = if line.evidence == Some(Evidence::Verified) { "" } else { "?" };
    format!("{} {} {}{doubt}", short(&line.agent), short(&line.model), short_session(session))
}
