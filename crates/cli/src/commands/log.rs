//! `toprope log`

use std::io::{self, Write};
use std::path::PathBuf;

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use toprope_core::saving::Saving;
use toprope_gate::Verdict;
use toprope_journal::{CallEntry, Event, LogFilter, LogItem, Origin, Saver};

use super::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::recovery::listing::{self, DONE, Item};
use crate::recovery::short_session;
use crate::ui::style::{self, QUIET, STRONG, WARNING};
use crate::ui::{Ui, visible};

/// How many lines of changes one call gets; `toprope diff` shows them all.
const MOST_SHOWN: usize = 8;

/// Show calls, their verdicts and what they changed, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only the versions of this file or folder
    #[arg(conflicts_with = "all")]
    path: Option<PathBuf>,
    /// Only this session; the start of its id will do
    #[arg(long)]
    session: Option<String>,
    /// Only calls with this verdict: allow, observe, review, ask or deny
    #[arg(long, value_parser = verdict)]
    verdict: Option<Verdict>,
    /// Show this many, or all for 0 [default: 20, or 1000 with --json]
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Every worktree, and the calls outside any
    #[arg(long)]
    all: bool,
    /// One row for each session, with its calls, stops, files, commits and tokens
    #[arg(long, conflicts_with_all = ["path", "verdict"])]
    sessions: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn verdict(name: &str) -> Result<Verdict, &'static str> {
    let found = Verdict::ALL.into_iter().find(|verdict| verdict.as_str() == name);
    found.ok_or("a verdict is allow, observe, review, ask or deny")
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let saving = Saving::new(&context.environment);
    let (saver, state) = (saving.saver(), saving.saver().state());
    let limit = args.limit.unwrap_or(if args.json { 1000 } else { 20 });
    let limit = if limit == 0 { usize::MAX } else { limit };
    let path = args.path.as_ref().map(|path| context.physical(path));
    let (root, journal) = saver.workspace_at(path.as_ref().unwrap_or(&context.cwd));
    let filter = LogFilter {
        session: args.session.as_deref(),
        verdict: args.verdict,
        every_phase: args.json || args.verdict.is_some(),
        path: path.as_ref().and_then(|path| path.strip_prefix(&root).ok()),
    };
    let journals = match args.all {
        true => state.workspaces()?.into_iter().map(|it| state.journal_of(it)).collect(),
        false => Vec::from_iter(journal),
    };
    if args.sessions {
        let prefix = args.session.as_deref().unwrap_or_default();
        return crate::record::ledger::print(ui, context, &journals, prefix, limit, args.json);
    }
    let mut items = Vec::new();
    for journal in journals {
        // One more than is shown tells that there are more.
        let found = saver.log(&journal, filter, limit.saturating_add(1))?.into_iter();
        items.extend(found.filter(|it| !args.all || it.entry.id.workspace == journal.workspace()));
    }
    if args.all {
        items.sort_by_key(|item| std::cmp::Reverse(item.entry.time));
    }
    let has_more = items.len() > limit;
    items.truncate(limit);

    if args.json {
        let items = items.iter().map(|item| to_json(saver, item, path.is_none()));
        ui.json(&items.collect::<Result<Vec<_>, _>>()?)?;
        return Ok(Outcome::Fine);
    }
    let zone = TimeZone::system();
    let mut last_root = None;
    for item in &items {
        if args.all && last_root.replace(&item.root) != Some(&item.root) {
            let place = item
                .root
                .parent()
                .map_or("outside any repository".into(), |_| item.root.to_string_lossy());
            writeln!(ui, "{STRONG}{} {}{STRONG:#}", item.entry.id.workspace, visible(&place))?;
        }
        let time = item.entry.time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M");
        write!(ui, "{STRONG}{:<7}{STRONG:#} {QUIET}{time}{QUIET:#} ", item.entry.id)?;
        write_event(ui, &item.entry.event)?;
        listing::write(ui, context, &changes(saver, item, path.is_none())?, MOST_SHOWN)?;
        write_notes(ui, context, item)?;
    }
    if items.is_empty() {
        writeln!(ui, "Nothing is journalled here. `toprope log --all` looks in every worktree.")?;
    } else if has_more {
        writeln!(ui, "{QUIET}There is more; -n 0 shows it all.{QUIET:#}")?;
    }
    Ok(Outcome::Fine)
}

/// With `everything`, also refs, the index and other workspaces.
fn changes(saver: &Saver, item: &LogItem, everything: bool) -> Result<Vec<Item>, CommandError> {
    let mut places: Vec<_> = item.changes.iter().map(|changes| (&item.root, changes)).collect();
    let reaches = everything && item.changes.iter().any(|changes| !changes.reached.is_empty());
    let steps = if reaches { saver.steps_of_call(item.entry.id)? } else { Vec::new() };
    places.extend(steps.iter().filter(|it| it.root != item.root).map(|it| (&it.root, &it.changes)));
    let mut items = Vec::new();
    for (root, changes) in places {
        items.extend(changes.files.iter().map(|file| Item::file(root, file, DONE)));
        items.extend(Item::beyond_files(root, changes).filter(|_| everything));
    }
    Ok(items)
}

fn write_event(ui: &mut Ui, event: &Event) -> io::Result<()> {
    let because =
        |reason: &Option<String>| reason.iter().map(|it| format!(": {it}")).collect::<String>();
    let text = match event {
        Event::Call(call) => return write_call(ui, call),
        Event::Action(action) => {
            format!("{} toprope {}{}", action.phase, action.summary, because(&action.detail))
        }
        Event::Command(command) => format!("toprope {}", command.summary),
        Event::Pause(pause) => {
            let until =
                pause.until.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M");
            format!("{} paused the gate until {until}{}", pause.by, because(&pause.reason))
        }
        Event::Resume(resume) => format!("{} resumed the gate", resume.by),
        Event::Decision(decision) => {
            let answer = if decision.approved { "approved" } else { "declined" };
            let what = decision.summary.iter().map(|it| format!(" ({it})")).collect::<String>();
            format!(
                "{} {answer} {}{what}{}",
                decision.by,
                decision.request,
                because(&decision.reason)
            )
        }
        _ => String::new(),
    };
    writeln!(ui, "{}", visible(&text))
}

fn write_call(ui: &mut Ui, call: &CallEntry) -> io::Result<()> {
    let colour = style::of_verdict(call.verdict);
    let (agent, session) = (visible(&call.agent), short_session(&call.session));
    write!(ui, "{colour}{:<7}{colour:#} {QUIET}{agent} {session}{QUIET:#} ", call.verdict)?;
    writeln!(ui, "{} {}", visible(&call.tool), visible(&call.summary))?;
    if let Some(rule) = call.rule.as_ref().filter(|_| call.verdict >= Verdict::Review) {
        let reason = call.reason.as_ref().and_then(|reason| reason.lines().next());
        writeln!(ui, "    {colour}{}{colour:#} {}", visible(rule), visible(reason.unwrap_or("")))?;
    }
    Ok(())
}

fn write_notes(ui: &mut Ui, context: &Context, item: &LogItem) -> io::Result<()> {
    let left_out: Vec<_> = item.left_out.iter().flat_map(|it| &it.paths).collect();
    for omitted in left_out.iter().take(MOST_SHOWN) {
        let path = context.shown(&item.root.join(&omitted.path));
        writeln!(ui, "    {WARNING}left out{WARNING:#} {path}: {}", omitted.why)?;
    }
    let more: usize = item.left_out.iter().map(|it| it.more).sum();
    let more = more + left_out.len().saturating_sub(MOST_SHOWN);
    if more > 0 {
        writeln!(ui, "    {QUIET}and {more} more; `toprope snapshot` names them{QUIET:#}")?;
    }
    if item.changes.iter().any(|changes| changes.origin == Origin::UnfinishedCall) {
        writeln!(ui, "    {QUIET}it never reported its end{QUIET:#}")?;
    }
    item.undone_by.map_or(Ok(()), |by| writeln!(ui, "    {QUIET}undone by {by}{QUIET:#}"))
}

fn to_json(saver: &Saver, item: &LogItem, everything: bool) -> Result<Value, CommandError> {
    let mut json = serde_json::to_value(&item.entry)?;
    json.as_object_mut().map(|fields| fields.remove("snapshot"));
    json["workspace"] = item.entry.id.workspace.to_string().into();
    json["changes"] = json!(changes(saver, item, everything)?);
    json["left_out"] = json!(item.left_out.iter().flat_map(|it| &it.paths).collect::<Vec<_>>());
    json["undone_by"] = json!(item.undone_by);
    Ok(json)
}
