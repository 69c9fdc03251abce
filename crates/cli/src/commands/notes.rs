//! `toprope notes`

use std::io::Write;

use serde_json::json;
use toprope_core::record::Record;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::record::write_part;
use crate::recovery::count;
use crate::ui::style::STRONG;
use crate::ui::{Ui, visible};

/// Without a range, `reconcile` looks at this many of the latest commits.
const LATEST: usize = 1000;

/// Send, fetch and repair the notes that hold the record
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Show what would be done, and do nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Send the notes to a remote, together with any that it already has
    Push {
        /// [default: the one named at install, or origin]
        remote: Option<String>,
        /// Never ask for a password
        #[arg(long, hide = true)]
        unattended: bool,
    },
    /// Get a remote's notes, which git does not fetch by itself
    Fetch {
        /// [default: the one named at install, or origin]
        remote: Option<String>,
    },
    /// Find the record of commits that a forge has squashed or rebased
    Reconcile {
        /// Such as HEAD~5..HEAD [default: the latest 1000 commits]
        range: Option<String>,
    },
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let (record, dry_run) = (context.record()?, args.dry_run);
    let (text, json) = match &args.command {
        Command::Reconcile { range } => return reconcile(ui, &record, range.as_deref(), &args),
        Command::Push { remote, unattended } => {
            let remote = record.notes_remote(remote.as_deref())?;
            let pushed = !dry_run && record.push_notes(&remote, !unattended)?;
            let text = match pushed {
                _ if dry_run => format!("Would push the notes to {remote}."),
                true => format!("{remote} has the notes."),
                false => "There are no notes to push.".into(),
            };
            (text, json!({"dry_run": dry_run, "remote": remote, "pushed": pushed}))
        }
        Command::Fetch { remote } => {
            let remote = record.notes_remote(remote.as_deref())?;
            let new = if dry_run { 0 } else { record.fetch_notes(&remote)? };
            let text = match dry_run {
                true => format!("Would fetch the notes of {remote}."),
                false => format!("Fetched {} from {remote}.", count(new, "new note")),
            };
            (text, json!({"dry_run": dry_run, "remote": remote, "fetched": new}))
        }
    };
    match args.json {
        true => ui.json(&json)?,
        false => writeln!(ui, "{}", visible(&text))?,
    }
    Ok(Outcome::Fine)
}

fn reconcile(ui: &mut Ui, record: &Record, range: Option<&str>, args: &Args) -> CommandResult {
    let mut commits = record.commits_in(range.unwrap_or("HEAD"))?;
    commits.truncate(range.map_or(LATEST, |_| usize::MAX));
    let recovered = record.reconcile(&commits, args.dry_run)?;
    if args.json {
        ui.json(&json!({"dry_run": args.dry_run, "recovered": recovered}))?;
        return Ok(Outcome::Fine);
    }
    for commit in &recovered {
        writeln!(ui, "{STRONG}{}{STRONG:#} {}", &commit.commit[..8], visible(&commit.subject))?;
        commit.sessions.iter().try_for_each(|part| write_part(ui, part, false))?;
    }
    let commits = count(recovered.len(), "commit");
    match args.dry_run {
        _ if recovered.is_empty() => {
            writeln!(ui, "No commit without a note matches an earlier record.")?
        }
        true => writeln!(ui, "Would recover the record of {commits}.")?,
        false => {
            writeln!(ui, "Recovered the record of {commits}. `toprope notes push` shares it.")?
        }
    }
    Ok(Outcome::Fine)
}
