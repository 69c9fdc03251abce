//! `toprope check --transcript`

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

use toprope_core::replay::{Report, replay};
use toprope_gate::Policy;

use crate::commands::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::{Ui, style, visible};

const LONGEST_SUMMARY: usize = 300;

pub fn run(
    ui: &mut Ui,
    context: &Context,
    policy: &Policy,
    path: &Path,
    json: bool,
) -> CommandResult {
    let report = File::open(path)
        .and_then(|file| replay(&context.environment, policy, &context.cwd, BufReader::new(file)))
        .map_err(|cause| {
            CommandError::new(format!("could not read {}: {cause}", path.display()))
        })?;
    if report.calls == 0 {
        let cause = match report.unreadable_lines.first() {
            Some(line) => format!("; line {line} is not a JSON row in UTF-8"),
            None => String::new(),
        };
        return Err(CommandError::new(format!("found no tool calls in {}{cause}", path.display()))
            .hint("give a session's .jsonl file as the agent wrote it, such as one in ~/.claude/projects or ~/.codex/sessions"));
    }
    if json {
        ui.json(&report)?;
    } else {
        print(ui, &report)?;
    }
    Ok(if report.stopped.is_empty() { Outcome::Fine } else { Outcome::Finding })
}

fn print(ui: &mut Ui, report: &Report) -> std::io::Result<()> {
    let quiet = style::QUIET;
    for stop in &report.stopped {
        let colour = style::of_verdict(stop.verdict);
        let summary = &stop.summary[..stop.summary.floor_char_boundary(LONGEST_SUMMARY)];
        writeln!(
            ui,
            "{colour}{:4}{colour:#}  line {}  {}  {}",
            stop.verdict,
            stop.line,
            visible(&stop.tool),
            visible(summary)
        )?;
        writeln!(ui, "      {quiet}{}{quiet:#}", visible(&stop.reason))?;
    }
    writeln!(
        ui,
        "{} of {} calls would be stopped, with the files as they are now.",
        report.stopped.len(),
        report.calls
    )?;
    if let Some(first) = report.unreadable_lines.first() {
        writeln!(
            ui,
            "Lines that could not be read: {}, the first at line {first}.",
            report.unreadable_lines.len()
        )?;
    }
    Ok(())
}
