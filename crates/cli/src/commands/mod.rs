//! The command line: one module per subcommand.

mod answer;
mod blame;
mod check;
mod classify;
mod diff;
mod export;
mod git;
mod install;
mod log;
mod notes;
mod pause;
mod pending;
mod policy;
mod report;
mod restore;
mod scan;
mod serve;
mod show;
mod snapshot;
mod status;
mod undo;
mod uninstall;
mod upkeep;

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
    Log(log::Args),
    Diff(diff::Args),
    Undo(undo::Args),
    Restore(restore::Args),
    Snapshot(snapshot::Args),
    #[command(hide = true)]
    Upkeep(upkeep::Args),
    Pause(pause::Args),
    Check(check::Args),
    Pending(pending::Args),
    Approve(answer::Approve),
    Decline(answer::Decline),
    Git(git::Args),
    Serve(serve::Args),
    Show(show::Args),
    Blame(blame::Args),
    Report(report::Args),
    Notes(notes::Args),
    Export(export::Args),
    Policy(policy::Args),
    #[command(hide = true)]
    Classify(classify::Args),
    Scan(scan::Args),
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
    let environment = Environment::of_process()?;
    // A shell may stand in a folder that a call has deleted, which is when undo is needed.
    let former = || environment.directory("PWD").map(|path| toprope_git::resolve(&path));
    let cwd = std::env::current_dir().or_else(|error| former().ok_or(error))?;
    crate::logging::start(&environment)?;
    let context = &Context { environment, cwd };
    let ui = &mut Ui::new();
    match command {
        Command::Install(args) => install::run(ui, context, args),
        Command::Uninstall(args) => uninstall::run(ui, context, args),
        Command::Status(args) => status::run(ui, context, args),
        Command::Log(args) => log::run(ui, context, args),
        Command::Diff(args) => diff::run(ui, context, args),
        Command::Undo(args) => undo::run(ui, context, args),
        Command::Restore(args) => restore::run(ui, context, args),
        Command::Snapshot(args) => snapshot::run(ui, context, args),
        Command::Upkeep(args) => upkeep::run(context, args),
        Command::Pause(args) => pause::run(ui, context, args),
        Command::Classify(args) => classify::run(ui, context, args),
        Command::Check(args) => check::run(ui, context, args),
        Command::Pending(args) => pending::run(ui, context, args),
        Command::Approve(args) => answer::approve(ui, context, args),
        Command::Git(args) => git::run(ui, context, args),
        Command::Serve(args) => serve::run(context, args),
        Command::Decline(args) => answer::decline(ui, context, args),
        Command::Show(args) => show::run(ui, context, args),
        Command::Blame(args) => blame::run(ui, context, args),
        Command::Report(args) => report::run(ui, context, args),
        Command::Notes(args) => notes::run(ui, context, args),
        Command::Export(args) => export::run(ui, context, args),
        Command::Scan(args) => scan::run(ui, context, args),
        Command::Policy(args) => policy::run(ui, context, args),
    }
}
