//! `toprope policy`: look at the policy, start one, and trust a repository's.

mod examples;
mod import;
mod init;
mod show;
mod trust;

use clap::Subcommand;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::Ui;

/// Show, start, trust or import a policy
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Show(show::Args),
    Init(init::Args),
    Trust(trust::Args),
    Import(import::Args),
    /// Print the JSON schema of a policy file, for an editor
    Schema {
        /// Accepted for uniformity; the schema is always JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    match args.command {
        Command::Show(args) => show::run(ui, context, args),
        Command::Init(args) => init::run(ui, context, args),
        Command::Trust(args) => trust::run(ui, context, args),
        Command::Import(args) => import::run(ui, context, args),
        Command::Schema { .. } => ui.json(&toprope_gate::policy::schema()).map(|()| Outcome::Fine),
    }
}
