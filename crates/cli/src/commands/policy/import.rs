//! `toprope policy import`

use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;
use toprope_core::caller::require_person;
use toprope_core::policy::import::{Import, ImportError, import};
use toprope_core::policy::{Destination, Layers, PolicyFile};

use crate::commands::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::style::{QUIET, WARNING};
use crate::ui::{Ui, visible, visible_lines};

/// Add another tool's rules to a policy
///
/// Reads gitvow's `policy.json` or `redact-rules.json`, or the allowlists of a `vlx.yaml`. Inside a
/// repository they go into `.toprope/policy.toml`, and elsewhere into your own policy. What the
/// policy already holds is kept.
#[derive(clap::Args)]
pub struct Args {
    /// The file to convert
    file: PathBuf,
    /// Add to your own policy, which holds in every repository
    #[arg(long)]
    user: bool,
    /// Print the policy that would result, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    path: String,
    dry_run: bool,
    #[serde(flatten)]
    import: Import,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let refuse = |why: &dyn std::fmt::Display| {
        CommandError::new(format!("cannot import {}: {why}", args.file.display()))
    };
    let source = PolicyFile::read(context.cwd.join(&args.file))?
        .ok_or_else(|| refuse(&"there is no such file"))?;
    let mut destination = Destination::choose(&context.environment, &context.cwd, args.user)?;
    let existing = destination.existing.as_deref().unwrap_or("version = 1\n");
    let mut import = match import(&source.path, &source.text, &destination.path, existing) {
        Err(ImportError::Policy(error)) => return Err(error.into()),
        result => result.map_err(|error| refuse(&error))?,
    };

    // What goes into the user's policy is trusted at once.
    if destination.worktree_root.is_none() && !args.dry_run {
        require_person(&context.environment, "policy import --user")?;
    }
    destination.write(&import.text, args.dry_run)?;
    let layers = Layers::read(&context.environment, destination.worktree_root.as_deref());
    if !args.dry_run && layers.is_ok_and(|layers| !layers.left_out().is_empty()) {
        import.notes.push("Parts that loosen apply only after `toprope policy trust`".to_owned());
    }

    let path = destination.path.to_string_lossy().into_owned();
    let report = Report { path, dry_run: args.dry_run, import };
    if args.json {
        ui.json(&report)?
    } else {
        print(ui, &report)?
    }
    Ok(Outcome::Fine)
}

/// A dry run prints the policy, with the report as comments, so that it can be saved as it is.
fn print(ui: &mut Ui, Report { path, dry_run, import }: &Report) -> std::io::Result<()> {
    let (start, verb) = if *dry_run { ("# ", "Would carry") } else { ("", "Carried") };
    if *dry_run {
        let text = import.text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        writeln!(ui, "{}", visible_lines(&text.replace('\t', "    ")))?;
    }
    let total = import.carried.len() + import.not_carried.len();
    writeln!(
        ui,
        "{start}{verb} {} of {total} settings into {}",
        import.carried.len(),
        visible(path)
    )?;
    for part in &import.not_carried {
        let (key, why) = (visible(&part.key), visible(&part.why));
        writeln!(ui, "{start}{WARNING}not carried:{WARNING:#} {key}: {why}")?;
    }
    for note in &import.notes {
        writeln!(ui, "{start}{QUIET}note:{QUIET:#} {}", visible(note))?;
    }
    Ok(())
}
