//! `toprope install`

use std::io::Write;

use serde_json::json;
use toprope_agents::AGENTS;
use toprope_core::setup::{Change, ChangeKind, Plan, Setup, SetupError};
use toprope_git::Repository;

use super::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::record::switch::Switch;
use crate::ui::{Ui, style, visible};

/// Turn Toprope on, by adding its hooks to each agent that is found
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The remote to which notes go along with a push [default: origin]
    #[arg(long, requires = "record", value_name = "NAME")]
    remote: Option<String>,
}

/// The options that `install` and `uninstall` share.
#[derive(clap::Args)]
pub struct Selection {
    /// Only this agent: claude, codex, gemini, copilot, cursor, droid or an adapter's name
    #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
    pub agents: Vec<String>,
    /// Use this repository's settings, which a team can commit, in place of your own
    #[arg(long)]
    repo: bool,
    /// The record of this repository: git hooks that add trailers and notes to commits
    #[arg(long)]
    pub record: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let selection = &args.selection;
    let repository = selection.repository(context)?;
    let setup = Setup::new(&context.environment, &std::env::current_exe()?, repository.as_ref());
    let remote = args.remote.as_deref();
    let record = || Switch::on(context, setup.hook_path(), remote);
    let record = selection.record.then(record).transpose()?;
    let plan = match setup.install(&selection.agents) {
        // The record needs no agent here: a person may only rebase what others' agents wrote.
        Err(SetupError::NoAgent) if selection.record => None,
        plan => Some(plan),
    };
    let changes = selection.carry_out(ui, plan, record)?;
    if !selection.json && !selection.dry_run && changes.len() > usize::from(selection.record) {
        match changes.iter().all(|change| change.problems.is_empty()) {
            true => writeln!(
                ui,
                "Sessions that start from now on are guarded. `toprope status` tests it."
            )?,
            false => writeln!(ui, "Once that is done, `toprope status` tests the hooks.")?,
        }
    }
    Ok(Outcome::Fine)
}

impl Selection {
    pub fn repository(&self, context: &Context) -> Result<Option<Repository>, CommandError> {
        let find = || {
            Repository::discover(&context.cwd).filter(|found| !found.is_bare()).ok_or_else(|| {
                CommandError::new("--repo needs a git checkout, and this folder is not in one")
                    .hint("change to the repository, or leave out --repo to use your own settings")
            })
        };
        self.repo.then(find).transpose()
    }

    /// Makes the plan's changes, unless this is a dry run, and reports them.
    pub fn carry_out(
        &self,
        ui: &mut Ui,
        plan: Option<Result<Plan, SetupError>>,
        record: Option<Switch>,
    ) -> Result<Vec<Change>, CommandError> {
        let mut changes = match plan.transpose().map_err(explain)? {
            Some(plan) if self.dry_run => plan.changes,
            Some(plan) => plan.apply()?,
            None => Vec::new(),
        };
        changes.extend(record.map(|switch| switch.carry_out(self.dry_run)).transpose()?);
        if self.json {
            ui.json(&json!({"dry_run": self.dry_run, "changes": changes}))?;
            return Ok(changes);
        }
        let (strong, warning) = (style::STRONG, style::WARNING);
        for change in &changes {
            let verb = match (change.kind, self.dry_run) {
                (ChangeKind::Created, false) => "created",
                (ChangeKind::Created, true) => "would create",
                (ChangeKind::Updated, false) => "updated",
                (ChangeKind::Updated, true) => "would update",
                (ChangeKind::Removed, false) => "removed",
                (ChangeKind::Removed, true) => "would remove",
                (ChangeKind::Unchanged, _) => "already in",
            };
            let path = visible(&change.path.to_string_lossy());
            writeln!(ui, "{strong}{}{strong:#}: {verb} {path}", visible(&change.title))?;
            for problem in &change.problems {
                writeln!(ui, "  {warning}not on yet:{warning:#} {}", visible(&problem.cause))?;
                writeln!(ui, "  fix: {}", visible(&problem.fix))?;
            }
        }
        Ok(changes)
    }
}

fn explain(error: SetupError) -> CommandError {
    let names = AGENTS.iter().map(|agent| agent.name).collect::<Vec<_>>().join(", ");
    let hint = match error {
        SetupError::NoAgent => format!("install one first, or name it with --agent: {names}"),
        SetupError::Adapter(_) => format!("the built-in agents are {names}"),
        SetupError::NoHookProgram(_) => return error.into(),
        _ => "nothing was changed; correct the file, or choose other agents with --agent".into(),
    };
    CommandError::from(error).hint(hint)
}
