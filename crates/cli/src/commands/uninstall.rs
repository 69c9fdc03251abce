//! `toprope uninstall`

use std::io::Write;

use toprope_core::caller::require_person;
use toprope_core::setup::Setup;

use super::Context;
use super::install::Selection;
use crate::error::{CommandResult, Outcome};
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
    let changes = selection.carry_out(ui, setup.uninstall(&selection.agents))?;
    if changes.is_empty() && !selection.json {
        match repository {
            Some(_) => writeln!(ui, "This repository's settings have no hooks to remove.")?,
            None => writeln!(
                ui,
                "Your settings have no hooks to remove. For a repository's, add --repo."
            )?,
        }
    }
    Ok(Outcome::Fine)
}
