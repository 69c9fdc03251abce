//! `toprope git`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use toprope_core::governed::{
    Capability, Done, Error, Governed, NewBranch, NewCommit, Selection, Status,
};

use super::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::{Ui, style, visible, visible_lines};

/// Status, branch, commit, push and clone that an agent cannot bend
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    operation: Operation,
    /// What this is for, for the journal and for a person who is asked
    #[arg(long, global = true)]
    intent: Option<String>,
    /// If it is held for a person, wait this long for the answer
    #[arg(long, global = true, value_name = "SECONDS")]
    wait: Option<u32>,
    /// Show what would be done and its verdict, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Operation {
    /// Show the branch and what is uncommitted
    Status,
    /// Create a branch in the agents' namespace, and print the token for writing to it
    Branch {
        /// With or without the namespace
        name: String,
        /// Check it out in a worktree of its own
        #[arg(long)]
        worktree: bool,
        /// Start at this revision instead of HEAD
        #[arg(long, requires = "worktree", value_name = "REVISION")]
        from: Option<String>,
    },
    /// Scan and commit what is staged, all changes, or some paths
    Commit {
        /// The message; several become paragraphs
        #[arg(short, long, required = true, allow_hyphen_values = true)]
        message: Vec<String>,
        /// Commit every change, new files included
        #[arg(short, long)]
        all: bool,
        /// Commit the changes to these alone
        paths: Vec<PathBuf>,
        /// The agent, as `Name <address>`, for the Co-authored-by trailer
        #[arg(long)]
        author: Option<String>,
        /// The model, for the Toprope-Model trailer
        #[arg(long)]
        model: Option<String>,
        #[command(flatten)]
        token: Token,
    },
    /// Push the token's branch, once a person or a standing approval allows it
    Push {
        /// A remote that config.toml pins
        #[arg(long, default_value = "origin", value_name = "NAME")]
        remote: String,
        #[command(flatten)]
        token: Token,
    },
    /// Clone from an address that config.toml allows
    Clone {
        url: String,
        /// A new folder, from the root that config.toml pins
        destination: PathBuf,
    },
}

#[derive(clap::Args)]
struct Token {
    /// The token that `toprope git branch` printed [default: $TOPROPE_TOKEN]
    #[arg(long)]
    token: Option<String>,
}

impl Token {
    fn redeem(&self, git: &Governed, context: &Context) -> Result<Capability, Error> {
        let token = self.token.as_deref().or(context.environment.variable("TOPROPE_TOKEN"));
        git.redeem(
            token.ok_or(Error::Capability(
                "this needs a token, in TOPROPE_TOKEN or with `--token`",
            ))?,
        )
    }
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let command = Command { context, args: &args };
    match &args.operation {
        Operation::Status => command.run(ui, Governed::status, print_status),
        Operation::Branch { name, worktree, from } => {
            let new = NewBranch { name: name.clone(), worktree: *worktree, from: from.clone() };
            command.run(
                ui,
                |git| git.branch(&new),
                |ui, done| {
                    writeln!(ui, "To commit and push, until {:.0}:", done.capability.expires())?;
                    writeln!(ui, "  export TOPROPE_TOKEN={}", done.capability.token())
                },
            )
        }
        Operation::Commit { message, all, paths, author, model, token } => {
            let selection = Selection::of(*all, paths.clone())
                .ok_or(CommandError::new("give --all or paths, not both"))?;
            let (author, model) = (author.clone(), model.clone());
            let new = NewCommit { message: message.join("\n\n"), selection, author, model };
            command.run(ui, |git| git.commit(&token.redeem(git, context)?, &new), |_, _| Ok(()))
        }
        Operation::Push { remote, token } => {
            command.run(ui, |git| git.push(&token.redeem(git, context)?, remote), |_, _| Ok(()))
        }
        Operation::Clone { url, destination } => {
            command.run(ui, |git| git.clone_repository(url, destination), |_, _| Ok(()))
        }
    }
}

struct Command<'a> {
    context: &'a Context,
    args: &'a Args,
}

impl Command<'_> {
    /// Runs or rehearses `operation`. `details` prints what its summary leaves out.
    fn run<T: Serialize>(
        &self,
        ui: &mut Ui,
        operation: impl FnOnce(&Governed) -> Result<Done<T>, Error>,
        details: impl FnOnce(&mut Ui, &T) -> io::Result<()>,
    ) -> CommandResult {
        let Args { intent, wait, dry_run, json, .. } = self.args;
        let wait = wait.map(|seconds| Duration::from_secs(seconds.into()));
        let git = Governed::open(&self.context.environment, &self.context.cwd);
        let git = git.map(|git| git.with_intent(intent.clone()).waiting(wait));
        if *dry_run {
            let rehearsal = match git.and_then(|git| git.rehearse(operation)) {
                Ok(rehearsal) => rehearsal,
                Err(error) => return self.report(ui, &error),
            };
            if *json {
                ui.json(&rehearsal)?;
            } else {
                let held = if rehearsal.verdict.stops() { ", if a person approves," } else { "" };
                writeln!(ui, "This would{held} {}", visible_lines(&rehearsal.plan.join("\n")))?;
            }
            return Ok(Outcome::Fine);
        }
        match git.and_then(|git| operation(&git)) {
            Err(error) => return self.report(ui, &error),
            Ok(done) if *json => ui.json(&done)?,
            Ok(done) => {
                writeln!(ui, "{}.", visible(&done.summary))?;
                details(ui, &done.output)?;
                if !done.ignored_settings.is_empty() {
                    let (warning, keys) =
                        (style::WARNING, visible(&done.ignored_settings.join(", ")));
                    writeln!(
                        ui,
                        "{warning}Ignored{warning:#} in this workspace's git config: {keys}"
                    )?;
                }
            }
        }
        Ok(Outcome::Fine)
    }

    fn report(&self, ui: &mut Ui, error: &Error) -> CommandResult {
        if self.args.json {
            ui.json(&error.to_json())?;
        }
        if !error.is_refusal() {
            return Err(CommandError::new(error.message()));
        }
        let (label, colour) = match error {
            Error::Held { .. } => ("held", style::WARNING),
            _ => ("refused", style::BAD),
        };
        anstream::eprintln!("{colour}{label}:{colour:#} {}", visible_lines(&error.message()));
        Ok(Outcome::Finding)
    }
}

fn print_status(ui: &mut Ui, status: &Status) -> io::Result<()> {
    for dirty in &status.dirty {
        let state = match (dirty.staged, dirty.state) {
            (true, "unchanged") => "staged".into(),
            (true, state) => format!("staged, {state}"),
            (false, state) => state.into(),
        };
        writeln!(ui, "  {state:10} {}", visible(&dirty.path))?;
    }
    if status.more_dirty > 0 {
        writeln!(ui, "  and {} more", status.more_dirty)?;
    }
    if status.untrusted {
        writeln!(ui, "This repository was cloned from elsewhere, and its content is untrusted.")?;
    }
    Ok(())
}
