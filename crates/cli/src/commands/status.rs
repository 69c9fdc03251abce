//! `toprope status`

use std::io::Write;

use serde_json::json;
use toprope_core::status::{self, Health};
use toprope_git::Repository;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::{Ui, style, visible, visible_lines};

/// Test that the hooks really stop a call, and say how to fix what does not work
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let repository = Repository::discover(&context.cwd).filter(|found| !found.is_bare());
    let checks =
        status::check(&context.environment, &std::env::current_exe()?, repository.as_ref());
    let is_healthy = checks.iter().all(|check| check.health != Health::Failed);
    let outcome = if is_healthy { Outcome::Fine } else { Outcome::Finding };
    if args.json {
        ui.json(&json!({"ok": is_healthy, "checks": checks}))?;
        return Ok(outcome);
    }
    let width = checks.iter().map(|check| check.subject.len()).max().unwrap_or_default();
    let next_line = format!("\n{:1$}", "", width + 10);
    for check in &checks {
        let (colour, word) = match check.health {
            Health::Ok => (style::GOOD, "ok"),
            Health::Warning => (style::WARNING, "note"),
            Health::Failed => (style::BAD, "FAILED"),
        };
        let fix = check.fix.iter().map(|fix| format!("\nfix: {fix}")).collect::<String>();
        let text =
            visible_lines(&format!("{}{fix}", check.detail.trim_end())).replace('\n', &next_line);
        writeln!(ui, "{colour}{word:6}{colour:#}  {:width$}  {text}", visible(&check.subject))?;
    }
    Ok(outcome)
}
