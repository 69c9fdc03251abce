//! `toprope approve` and `toprope decline`

use std::io::Write;

use toprope_core::caller::{self, Person};
use toprope_git::Repository;
use toprope_journal::StateDir;
use toprope_journal::requests::Answer;

use super::{Context, pending};
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::Ui;

/// Let a waiting call run, once
#[derive(clap::Args)]
pub struct Approve {
    #[command(flatten)]
    common: Args,
    /// Also let this session make the same call again without asking
    #[arg(long)]
    for_session: bool,
}

/// Refuse a waiting call
#[derive(clap::Args)]
pub struct Decline {
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
struct Args {
    /// The request, as `toprope pending` lists it
    id: String,
    /// Why, for the agent and the journal
    #[arg(long)]
    reason: Option<String>,
    /// Show the request, and leave it unanswered
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Accepted for scripts; an answer needs no confirmation
    #[arg(long, hide = true)]
    yes: bool,
}

pub fn approve(ui: &mut Ui, context: &Context, args: Approve) -> CommandResult {
    answer(ui, context, args.common, true, args.for_session)
}

pub fn decline(ui: &mut Ui, context: &Context, args: Decline) -> CommandResult {
    answer(ui, context, args.common, false, false)
}

fn answer(
    ui: &mut Ui,
    context: &Context,
    args: Args,
    approved: bool,
    for_session: bool,
) -> CommandResult {
    let environment = &context.environment;
    caller::require_person(environment, if approved { "approve" } else { "decline" })?;
    let by = Person::current(environment, Repository::discover(&context.cwd).as_ref()).to_string();
    let requests = StateDir::new(environment.state_dir()).requests()?;
    let mut request = requests.all()?.into_iter().find(|request| request.id == args.id.trim()).ok_or_else(|| {
        CommandError::new(format!("no request {} is waiting", args.id))
            .hint("it may have expired, been used, or been replaced because the call or its stakes changed")
            .hint("`toprope pending` lists those that wait")
    })?;
    if let Some(earlier) = &request.answer {
        let verb = if earlier.approved { "approved" } else { "declined" };
        return Err(CommandError::new(format!(
            "{} has already {verb} request {}",
            earlier.by, request.id
        )));
    }
    if !args.dry_run {
        let reason = args.reason.map(|reason| toprope_secrets::redact(&reason).into_owned());
        request = requests.answer(request, Answer { approved, for_session, by, reason })?;
    }
    drop(requests);
    if args.json {
        ui.json(&request)?;
        return Ok(Outcome::Fine);
    }
    pending::print(ui, &request)?;
    let result = match (approved, for_session) {
        _ if args.dry_run => "Left unanswered, because this is a dry run.",
        (true, true) => {
            "Approved for the rest of that session. Tell the agent to try again, unless it is waiting."
        }
        (true, false) => "Approved, once. Tell the agent to try again, unless it is waiting.",
        (false, _) => "Declined.",
    };
    writeln!(ui, "{result}")?;
    Ok(Outcome::Fine)
}
