//! `toprope undo`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use toprope_core::saving::Saving;
use toprope_journal::{CallId, Event, LastCall, Saver};

use super::Context;
use crate::error::{CommandError, CommandResult};
use crate::recovery::plan::{Options, Proposal};
use crate::recovery::{count, short_session};
use crate::ui::{Ui, visible};

/// Take back what a call changed
///
/// Without an id, it takes back the last call that changed something here; run it again to go
/// further back. Later edits survive, even in the same file. It saves first, so an undo can itself
/// be undone, and on a conflict it changes nothing.
#[derive(clap::Args)]
pub struct Args {
    /// A call, undo or restore, as `toprope log` shows it
    id: Option<CallId>,
    /// Take back all that this session changed; the start of its id will do
    #[arg(long, conflicts_with = "id", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Leave this file, folder or branch as it is
    #[arg(long, value_name = "PATH")]
    except: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let saving = &Saving::new(&context.environment);
    let saver = saving.saver();
    let agent = saving.acting_session(&context.cwd)?;
    let agent = agent.as_deref();
    let (steps, selection, heading) = if let Some(prefix) = &args.session {
        let (session, steps) = saver.steps_of_session(prefix)?;
        (steps, format!("--session {session}"), format!("Undo session {session}"))
    } else {
        let id =
            args.id.map_or_else(|| last_call(ui, context, saver, agent, args.options.json), Ok)?;
        let heading = format!("Undo {id}: {}", summary(saver, id)?);
        saver.catch_up(id)?;
        (saver.steps_of_call(id)?, id.to_string(), heading)
    };
    // Each may be a path or the name of a branch.
    let except = args.except.iter().flat_map(|name| [context.physical(name), name.clone()]);
    let plan = saver.plan_undo(&steps, &except.collect::<Vec<_>>(), agent)?;

    let oldest = steps.last().map(|step| step.changes.call.to_string()).unwrap_or_default();
    let ways_on = vec![
        format!("toprope undo {selection} --except PATH  takes back the rest"),
        format!(
            "toprope restore PATH --at {oldest}  brings the old version back over the later edits"
        ),
        format!("toprope diff {selection}  shows what to reverse by hand"),
    ];
    let proposal = Proposal { plan, heading, summary: format!("undo {selection}"), agent, ways_on };
    proposal.run(ui, context, saving, &args.options)
}

fn summary(saver: &Saver, id: CallId) -> Result<String, CommandError> {
    Ok(match saver.entry(id)?.event {
        Event::Call(call) => format!("{} {}", call.tool, call.summary),
        Event::Command(command) => format!("toprope {}", command.summary),
        _ => String::new(),
    })
}

/// The last call that changed something. With several sessions at work, a person chooses.
pub fn last_call(
    ui: &mut Ui,
    context: &Context,
    saver: &Saver,
    agent: Option<&str>,
    json: bool,
) -> Result<CallId, CommandError> {
    let calls = saver.last_calls(&context.cwd, agent)?;
    let line = |LastCall { id, session }: &LastCall| {
        let summary = visible(&summary(saver, *id).unwrap_or_default());
        format!("{id}  session {}  {summary}", short_session(session))
    };
    let several = format!("{} are active here", count(calls.len(), "session"));
    match &calls[..] {
        [] => Err(CommandError::new("no call has changed anything here that is not undone")
            .hint("`toprope log --all` shows the calls of every worktree, and earlier undos")),
        [only] => Ok(only.id),
        _ if json || !io::stdin().is_terminal() => {
            let error = CommandError::new(format!("{several}; give a call's id, or --session"));
            Err(calls.iter().fold(error, |error, call| error.hint(line(call))))
        }
        _ => {
            writeln!(ui, "{several}. Their last changes:")?;
            for (number, call) in (1..).zip(&calls) {
                writeln!(ui, "  {number}) {}", line(call))?;
            }
            write!(ui, "Which one? ")?;
            ui.flush()?;
            let mut answer = String::new();
            io::stdin().read_line(&mut answer)?;
            let chosen = (1..).zip(&calls).find(|(number, call): &(usize, _)| {
                [number.to_string(), call.id.to_string()].iter().any(|it| it == answer.trim())
            });
            chosen.map(|(_, call)| call.id).ok_or(CommandError::new("none was chosen"))
        }
    }
}
