//! `toprope pending`

use std::io::{self, Write};

use jiff::tz::TimeZone;
use toprope_journal::StateDir;
use toprope_journal::requests::Request;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::{Ui, style, visible, visible_lines};

/// List the calls that wait for a person's answer, in all repositories
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let mut requests = StateDir::new(context.environment.state_dir()).requests()?.all()?;
    requests.retain(|request| request.answer.is_none());
    if args.json {
        ui.json(&requests)?;
    } else if requests.is_empty() {
        writeln!(ui, "Nothing is waiting.")?;
    } else {
        for request in &requests {
            print(ui, request)?;
            writeln!(ui)?;
        }
        writeln!(ui, "Answer with `toprope approve ID` or `toprope decline ID`.")?;
    }
    Ok(Outcome::Fine)
}

pub fn print(ui: &mut Ui, request: &Request) -> io::Result<()> {
    let (strong, quiet, question) = (style::WARNING, style::QUIET, &request.question);
    let time = request.time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M");
    writeln!(
        ui,
        "{strong}{}{strong:#}  {time}  {} session {}",
        visible(&request.id),
        visible(&question.agent),
        visible(&question.session)
    )?;
    // Every line of the command is marked, so that none can pass for one of the other fields.
    let command = visible_lines(&question.command).replace('\n', "\n           | ");
    writeln!(ui, "  {quiet}{:8}{quiet:#} | {command}", visible(&question.tool))?;
    let fields = [("in", &question.cwd), ("rule", &question.rule), ("why", &question.reason)];
    for (label, text) in fields.into_iter().chain(question.lost.iter().map(|lost| ("loses", lost)))
    {
        writeln!(ui, "  {quiet}{label:8}{quiet:#} {}", visible(text))?;
    }
    Ok(())
}
