//! A report for a pull request. Text from notes and commits stands only in code spans, where it can
//! make no link, image, mention or markup.

use std::io::{self, Write};

use toprope_core::record::{Report, Standing};

use super::{NOT_FETCHED, decision, finding, who};
use crate::ui::visible;

pub fn write(out: &mut impl Write, report: &Report, summary: &str) -> io::Result<()> {
    writeln!(out, "## Who wrote this\n\n{summary}\n")?;
    if !report.has_notes && report.summary.missing > 0 {
        writeln!(out, "{NOT_FETCHED}\n")?;
    }
    writeln!(out, "| Commit | Subject | Agent | Session | Lines |\n|---|---|---|---|--:|")?;
    for commit in &report.commits {
        let start = format!("| {} | {} |", &commit.commit[..8], cell(&commit.subject));
        match commit.record {
            Standing::Missing => writeln!(out, "{start} **record missing** | | |")?,
            Standing::None => writeln!(out, "{start} none | | |")?,
            Standing::Recorded => {}
        }
        for part in &commit.sessions {
            let how: String =
                part.recovered.iter().map(|how| format!(" (by {})", how.as_str())).collect();
            let (agent, session) = (cell(&who(part)), cell(&part.session));
            writeln!(out, "{start} {agent} | {session} | {}{how} |", part.line_count())?;
        }
    }
    let mut heading = Some("\n### Findings and decisions\n\n");
    for commit in &report.commits {
        for part in &commit.sessions {
            for text in part.findings.iter().map(finding).chain(part.decisions.iter().map(decision))
            {
                writeln!(
                    out,
                    "{}- {}: {}",
                    heading.take().unwrap_or(""),
                    &commit.commit[..8],
                    code(&text)
                )?;
            }
        }
    }
    Ok(())
}

fn code(text: &str) -> String {
    let text = visible(text);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    format!("{0} {text} {0}", "`".repeat(longest + 1))
}

/// A bar ends a cell even in a code span, and a backslash before it would undo its escape.
fn cell(text: &str) -> String {
    code(&text.replace('|', "¦"))
}
