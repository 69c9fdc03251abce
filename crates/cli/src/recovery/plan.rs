//! Previews a plan, asks, and applies it.

use std::io::Write;

use serde_json::json;
use toprope_core::saving::Saving;
use toprope_journal::{CallId, Evidence, Obstacle, Plan, Why};

use super::count;
use super::listing::{self, Item, Verbs};
use crate::commands::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::style::{BAD, GOOD, QUIET, STRONG, WARNING};
use crate::ui::{Ui, visible};

const TO_DO: Verbs = ["restore", "delete", "revert"];
const MOST_SHOWN: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// A plan, and how to speak of it.
pub struct Proposal<'a> {
    pub plan: Plan,
    pub heading: String,
    /// The command, for the log.
    pub summary: String,
    /// The session that asks, if a person does not.
    pub agent: Option<&'a str>,
    /// What to do about a conflict.
    pub ways_on: Vec<String>,
}

impl Proposal<'_> {
    pub fn run(
        &self,
        ui: &mut Ui,
        context: &Context,
        saving: &Saving,
        options: &Options,
    ) -> CommandResult {
        let (plan, items) = (&self.plan, self.items());
        if !options.json {
            self.preview(
                ui,
                context,
                &items,
                if options.dry_run { usize::MAX } else { MOST_SHOWN },
            )?;
        }
        let mut id = None;
        if plan.conflicts.is_empty() && !options.dry_run {
            if !plan.is_empty() && !ui.confirm("Go ahead?", options.yes)? {
                writeln!(ui, "Nothing was changed.")?;
                return Ok(Outcome::Fine);
            }
            // An undo with nothing left to do is still noted, so that the next one goes further back.
            if !(plan.is_empty() && plan.calls.is_empty()) {
                id = Some(saving.then_upkeep(saving.saver().apply(
                    plan,
                    &self.summary,
                    self.agent,
                ))?);
            }
        }
        if options.json {
            self.json(ui, &items, id)?;
        } else if let Some(id) = id.filter(|_| !plan.is_empty()) {
            writeln!(ui, "{GOOD}Done.{GOOD:#} To take this back: toprope undo {id}")?;
        }
        if plan.conflicts.iter().any(|conflict| conflict.why == Why::ContentLost) {
            return Err(CommandError::new("saved content is missing, so nothing was changed"));
        }
        let is_incomplete = !plan.conflicts.is_empty() || plan.misses.iter().any(is_loss);
        Ok(if is_incomplete { Outcome::Finding } else { Outcome::Fine })
    }

    fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for worktree in &self.plan.worktrees {
            let root = &worktree.root;
            items.extend(worktree.repository.iter().map(|_| Item::repository(root, TO_DO[0])));
            items.extend(worktree.refs.iter().map(|moved| Item::reference(root, moved, TO_DO)));
            items.extend(worktree.files.iter().map(|file| {
                let verbs = if self.plan.is_merge(file) { ["merge"; 3] } else { TO_DO };
                Item::file(root, file, verbs)
            }));
            items.extend(worktree.staged.iter().map(|staged| Item::staged(root, staged, TO_DO)));
        }
        items
    }

    fn preview(
        &self,
        ui: &mut Ui,
        context: &Context,
        items: &[Item],
        most: usize,
    ) -> std::io::Result<()> {
        let plan = &self.plan;
        writeln!(ui, "{STRONG}{}{STRONG:#}", visible(&self.heading))?;
        listing::write(ui, context, items, most)?;
        for (evidence, meaning) in [
            (
                Evidence::Observed,
                "observed: it changed while the call ran, so it may be a person's",
            ),
            (
                Evidence::Ambiguous,
                "ambiguous: calls overlapped or one never ended, so it may be anyone's",
            ),
        ] {
            if items.iter().any(|item| item.evidence == Some(evidence)) {
                writeln!(ui, "{QUIET}{meaning}{QUIET:#}")?;
            }
        }
        if plan.worktrees.iter().any(|it| it.repository.is_some() && !it.refs.is_empty()) {
            writeln!(ui, "The repository's remotes, tags, hooks and settings were not saved.")?;
        }
        for (style, title, obstacles) in
            [(WARNING, "Left as it is:", &plan.misses), (BAD, "Conflicts:", &plan.conflicts)]
        {
            if !obstacles.is_empty() {
                writeln!(ui, "{style}{title}{style:#}")?;
            }
            for Obstacle { subject, why } in obstacles.iter().take(most) {
                writeln!(ui, "    {}: {}", context.shown(subject), visible(&why.to_string()))?;
            }
            if obstacles.len() > most {
                writeln!(ui, "    and {} more", obstacles.len() - most)?;
            }
        }
        if !plan.conflicts.is_empty() {
            let conflicts = count(plan.conflicts.len(), "conflict");
            writeln!(ui, "Nothing was changed, because of {conflicts}. To go on:")?;
            self.ways_on.iter().try_for_each(|way| writeln!(ui, "    {}", visible(way)))?;
        } else if plan.is_empty() && plan.misses.is_empty() {
            writeln!(ui, "Nothing to do: it is all as it was.")?;
        }
        Ok(())
    }

    fn json(&self, ui: &mut Ui, items: &[Item], id: Option<CallId>) -> Result<(), CommandError> {
        let list = |obstacles: &[Obstacle]| {
            let one = |it: &Obstacle| json!({ "path": it.subject.to_string_lossy(), "reason": it.why.to_string() });
            obstacles.iter().map(one).collect::<Vec<_>>()
        };
        ui.json(&json!({
            "id": id,
            "applied": id.is_some(),
            "calls": self.plan.calls,
            "changes": items,
            "conflicts": list(&self.plan.conflicts),
            "left": list(&self.plan.misses),
        }))
    }
}

/// Whether something that was there does not come back, as opposed to something new that stays.
fn is_loss(miss: &Obstacle) -> bool {
    !matches!(miss.why, Why::Irreplaceable(_) | Why::StagedSince)
}
