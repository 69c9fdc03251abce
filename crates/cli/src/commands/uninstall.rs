//! `toprope uninstall`

use std::io::Write;

use toprope_core::caller::require_person;
use toprope_core::setup::Setup;

use super::Context;
use super::install::Selection;
use crate::error::{CommandResult, Outcome};
use crate::record::switch::Switch;
use crate::ui::Ui;

/// Take Toprope's hooks out again. Your policy, journal and saved contents stay
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    require_person(&context.environment, "uninstall")?;
    let selection = &args.selection;
    let repository = selection.repository(context)?;
    let setup = Setup::new(&context.environment, &std::env::current_exe()?, repository.as_ref());
    // With no option everything here goes; with `--record` alone, only the record.
    let is_plain = selection.agents.is_empty() && repository.is_none();
    let record = (selection.record || is_plain).then(|| Switch::off(context)).flatten();
    let plan = (!(selection.record && is_plain)).then(|| setup.uninstall(&selection.agents));
    let changes = selection.carry_out(ui, plan, record)?;
    if changes.is_empty() && !selection.json {
        match repository {
            _ if selection.record => writeln!(ui, "The record is not on here.")?,
            Some(_) => writeln!(ui, "This repository's settings have no hooks to remove.")?,
            None => writeln!(
                ui,
                "Your settings have no hooks to remove. For a repository's, add --repo."
            )?,
        }
    }
    Ok(Outcome::Fine)
}
