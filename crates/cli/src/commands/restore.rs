//! `toprope restore`

use std::path::PathBuf;

use toprope_core::saving::Saving;
use toprope_journal::CallId;

use super::Context;
use crate::error::CommandResult;
use crate::recovery::plan::{Options, Proposal};
use crate::ui::Ui;

/// Bring back a file or folder
///
/// Without --at, a file gets its last saved version that differs from the present one, and a folder
/// the state before the last change in it. What is replaced is saved first.
#[derive(clap::Args)]
pub struct Args {
    path: PathBuf,
    /// As it was before this call, or at this snapshot; `toprope log PATH` lists them
    #[arg(long, value_name = "ID")]
    at: Option<CallId>,
    /// Put a copy in this folder, and leave the original alone
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let saving = &Saving::new(&context.environment);
    let agent = saving.acting_session(&context.cwd)?;
    let agent = agent.as_deref();
    let path = context.physical(&args.path);
    let to = args.to.map(|to| toprope_git::resolve(&context.cwd.join(to)));
    args.at.map(|id| saving.saver().catch_up(id)).transpose()?;
    let plan = saving.saver().plan_restore(&path, args.at, to.as_deref(), agent)?;

    let at = args.at.map(|id| format!(" --at {id}")).unwrap_or_default();
    let what = format!("{}{at}", context.shown(&path));
    let proposal = Proposal {
        plan,
        heading: format!("Restore {what}"),
        summary: format!("restore {what}"),
        agent,
        ways_on: vec![format!("toprope restore {what} --to DIR  puts a copy elsewhere")],
    };
    proposal.run(ui, context, saving, &args.options)
}
