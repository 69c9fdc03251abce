//! The command line: one module per subcommand.

mod install;
mod status;
mod uninstall;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use toprope_core::Environment;

use crate::error::{self, CommandResult};
use crate::ui::Ui;

/// Hand a git repository to coding agents and walk away.
#[derive(Parser)]
#[command(name = "toprope", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(install::Args),
    Uninstall(uninstall::Args),
    Status(status::Args),
}

/// Where a command runs.
pub struct Context {
    pub environment: Environment,
    pub cwd: PathBuf,
}

pub fn main() -> ExitCode {
    error::report(run(Cli::parse().command))
}

fn run(command: Command) -> CommandResult {
    let context =
        &Context { environment: Environment::of_process()?, cwd: std::env::current_dir()? };
    let ui = &mut Ui::new();
    match command {
        Command::Install(args) => install::run(ui, context, args),
        Command::Uninstall(args) => uninstall::run(ui, context, args),
        Command::Status(args) => status::run(ui, context, args),
    }
}
