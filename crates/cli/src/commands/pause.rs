//! `toprope pause`

use std::io::Write;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;
use toprope_core::caller::{self, Person};
use toprope_core::pause::{self, Pause};
use toprope_git::Repository;

use super::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::Ui;

/// Let calls through for a while, in all repositories; they are still journalled and saved
#[derive(clap::Args)]
pub struct Args {
    /// How long, such as 90s, 30m or 2h; a bare number is minutes
    #[arg(default_value = "15m", value_parser = duration)]
    duration: SignedDuration,
    /// Why, for the journal
    #[arg(long)]
    reason: Option<String>,
    /// End the pause now
    #[arg(long, visible_alias = "off", conflicts_with_all = ["duration", "reason"])]
    resume: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn duration(text: &str) -> Result<SignedDuration, String> {
    let minutes = text.parse::<u16>().map(|minutes| SignedDuration::from_mins(minutes.into()));
    let duration = minutes.or_else(|_| text.parse()).map_err(|_| "write it as 90s, 30m or 2h")?;
    let is_allowed = duration.is_positive() && duration <= pause::LONGEST;
    is_allowed
        .then_some(duration)
        .ok_or_else(|| format!("a pause lasts between 1s and {:#}", pause::LONGEST))
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let environment = &context.environment;
    caller::require_person(environment, "pause")?;
    let repository = Repository::discover(&context.cwd);
    let root = repository.as_ref().map(Repository::root);
    let by = Person::current(environment, repository.as_ref()).to_string();
    let until = (!args.resume).then(|| Timestamp::now() + args.duration);
    let reason = args.reason.map(|reason| toprope_secrets::redact(&reason).into_owned());
    match until {
        _ if args.dry_run => {}
        Some(until) => {
            pause::start(environment, root, &Pause { by, until, reason }).map_err(|error| {
                CommandError::from(error).hint("`toprope uninstall` takes the hooks out altogether")
            })?
        }
        None if pause::current(environment).is_some() => pause::end(environment, root, by)?,
        None => {}
    }
    let state = if args.dry_run { "would be" } else { "is" };
    match until {
        _ if args.json => {
            ui.json(&json!({"paused": until.is_some(), "until": until, "dry_run": args.dry_run}))?
        }
        Some(until) => {
            let time = until.to_zoned_datetime(TimeZone::system()).strftime("%H:%M");
            writeln!(
                ui,
                "The gate {state} paused until {time}. Saving goes on. `toprope pause --resume` ends it early."
            )?;
        }
        None => writeln!(ui, "The gate {state} on.")?,
    }
    Ok(Outcome::Fine)
}
