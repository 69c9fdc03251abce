//! `toprope log --sessions`

use std::io::Write;

use jiff::tz::TimeZone;
use toprope_core::record::sessions;
use toprope_journal::Journal;

use crate::commands::Context;
use crate::error::{CommandResult, Outcome};
use crate::recovery::short_session;
use crate::ui::style::{QUIET, STRONG};
use crate::ui::{Ui, visible};

pub fn print(
    ui: &mut Ui,
    context: &Context,
    journals: &[Journal],
    prefix: &str,
    limit: usize,
    json: bool,
) -> CommandResult {
    let mut rows = Vec::new();
    for journal in journals {
        rows.extend(sessions(&context.environment, journal, prefix, limit.saturating_add(1))?);
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.last));
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    if json {
        return ui.json(&rows).map(|()| Outcome::Fine);
    }
    if rows.is_empty() {
        writeln!(ui, "No session is journalled here. With --all, every worktree is looked at.")?;
        return Ok(Outcome::Fine);
    }
    let heading =
        "session        started           minutes  calls  stops  files  commits     tokens  agent";
    writeln!(ui, "{STRONG}{heading}{STRONG:#}")?;
    for row in &rows {
        writeln!(
            ui,
            "{:13}  {}  {:7}  {:5}  {:5}  {:5}  {:7}  {:>9}  {} {QUIET}{}{QUIET:#}",
            short_session(&row.session),
            row.first.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M"),
            row.last.duration_since(row.first).as_mins(),
            row.calls,
            row.stops,
            row.files.len(),
            row.commits.len(),
            row.tokens.map_or("-".into(), |it| it.input.saturating_add(it.output).to_string()),
            visible(&row.agent),
            visible(row.model.as_deref().unwrap_or_default()),
        )?;
    }
    if has_more {
        writeln!(ui, "{QUIET}There is more; -n 0 shows it all.{QUIET:#}")?;
    }
    Ok(Outcome::Fine)
}
