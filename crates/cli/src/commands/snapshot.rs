//! `toprope snapshot`

use std::io::Write;

use serde_json::json;
use toprope_core::saving::Saving;
use toprope_git::Repository;
use toprope_journal::{Omitted, StateDir};

use super::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::recovery::count;
use crate::ui::Ui;
use crate::ui::style::WARNING;

/// Save the worktree now, and name what cannot be saved
#[derive(clap::Args)]
pub struct Args {
    /// A note for the log
    #[arg(long, short)]
    message: Option<String>,
    /// Show what would be saved, and keep nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let environment = &context.environment;
    let repository = Repository::discover(&context.cwd).filter(|found| !found.is_bare());
    let repository = repository.ok_or_else(|| {
        CommandError::new("this is not in a git worktree")
            .hint("run it in one, or `git init` first")
    })?;
    let policy = toprope_core::load_policy(environment, Some(repository.root()))?;
    let note = args.message.map(|text| format!(": {}", policy.redact(&text))).unwrap_or_default();

    let throwaway = args.dry_run.then(tempfile::tempdir).transpose()?;
    let state = throwaway.as_ref().map_or(environment.state_dir(), |folder| folder.path().into());
    let saving = Saving::with_state(environment, StateDir::new(state));
    let agent = saving.acting_session(&context.cwd).ok().flatten();
    let summary = format!("snapshot{note}");
    let mut snapshot = saving.saver().snapshot(repository.root(), &summary, agent.as_deref())?;
    snapshot.id = snapshot.id.filter(|_| !args.dry_run).map(|id| saving.then_upkeep(id));

    if args.json {
        let one = |it: &Omitted| json!({ "path": it.path.to_string_lossy(), "why": it.why });
        let left_out: Vec<_> = snapshot.left_out.iter().map(one).collect();
        ui.json(&json!({ "id": snapshot.id, "files": snapshot.files, "left_out": left_out }))?;
        return Ok(Outcome::Fine);
    }
    let files = count(snapshot.files, "file");
    match snapshot.id {
        Some(id) => writeln!(ui, "Saved {files}. To get one back: toprope restore PATH --at {id}")?,
        None => writeln!(ui, "Would save {files}.")?,
    }
    for Omitted { path, why } in &snapshot.left_out {
        writeln!(ui, "    {WARNING}left out{WARNING:#} {}: {why}", context.shown(path))?;
    }
    Ok(Outcome::Fine)
}
