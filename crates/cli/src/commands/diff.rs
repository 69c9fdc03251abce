//! `toprope diff`

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use toprope_core::saving::Saving;
use toprope_journal::{CallId, Evidence, FileChange, Step, Store};

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::recovery::listing::{self, DONE, Item};
use crate::recovery::patch;
use crate::ui::style::{GOOD, QUIET, STRONG};
use crate::ui::{Ui, visible};

/// Show what a call or a session changed
#[derive(clap::Args)]
pub struct Args {
    /// A call, undo or restore; by default the one that `toprope undo` would take back
    id: Option<CallId>,
    /// All that this session changed; the start of its id will do
    #[arg(long, conflicts_with = "id", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let saving = Saving::new(&context.environment);
    let saver = saving.saver();
    let steps = if let Some(prefix) = &args.session {
        saver.steps_of_session(prefix)?.1
    } else {
        let last = || super::undo::last_call(ui, context, saver, None, args.json);
        let id = saver.entry(args.id.map_or_else(last, Ok)?)?.id;
        saver.catch_up(id)?;
        saver.steps_of_call(id)?
    };
    let here = saver.workspace_at(&context.cwd).0;
    let files = net_changes(&steps).into_iter().filter_map(|(root, file)| {
        let patch = Some(patch_of(saver.store(), &here, root, &file)?);
        Some(Item::file(root, &file, DONE).with_patch(patch))
    });
    let rest = steps.iter().rev().flat_map(|step| Item::beyond_files(&step.root, &step.changes));
    if args.json {
        ui.json(&files.chain(rest).collect::<Vec<_>>())?;
        return Ok(Outcome::Fine);
    }
    paged(ui, context, |mut out| {
        files.into_iter().try_for_each(|item| write_patch(out, &item))?;
        listing::write(&mut out, context, &rest.collect::<Vec<_>>(), usize::MAX)
    })?;
    Ok(Outcome::Fine)
}

/// Each file's changes, joined wherever nobody else came between them.
fn net_changes(steps: &[Step]) -> Vec<(&Path, FileChange)> {
    let mut by_path = BTreeMap::<_, Vec<FileChange>>::new();
    for step in steps.iter().rev() {
        for file in &step.changes.files {
            let runs = by_path.entry((&*step.root, &file.path)).or_default();
            match runs.last_mut().filter(|run| run.after == file.before) {
                Some(run) => {
                    (run.after, run.evidence) = (file.after, run.evidence.max(file.evidence))
                }
                None => runs.push(file.clone()),
            }
        }
    }
    let runs = by_path
        .into_iter()
        .flat_map(|((root, _), runs)| runs.into_iter().map(move |it| (root, it)));
    runs.filter(|(_, run)| run.before != run.after || run.before.omission().is_some()).collect()
}

fn patch_of(store: &Store, here: &Path, root: &Path, file: &FileChange) -> Option<String> {
    let path = root.join(&file.path);
    let name = path.strip_prefix(here).or(path.strip_prefix("/")).unwrap_or(&path);
    patch::of_file(store, &visible(&name.to_string_lossy()), file)
}

fn write_patch(out: &mut dyn Write, item: &Item) -> io::Result<()> {
    match item.evidence {
        Some(Evidence::Observed) => writeln!(out, "{QUIET}# observed while the call ran{QUIET:#}")?,
        Some(Evidence::Ambiguous) => {
            writeln!(out, "{QUIET}# ambiguous: it may be anyone's{QUIET:#}")?
        }
        _ => {}
    }
    let mut in_header = true;
    for line in item.patch.iter().flat_map(|patch| patch.split_terminator('\n')) {
        in_header &= !line.starts_with("@@");
        let style = match line.bytes().next() {
            _ if in_header => STRONG,
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'+') => GOOD,
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        // Tabs and line endings hide nothing, and a patch needs them.
        let (line, ending) = line.strip_suffix('\r').map_or((line, ""), |line| (line, "\r"));
        let line = line.split('\t').map(visible).collect::<Vec<_>>().join("\t");
        writeln!(out, "{style}{line}{style:#}{ending}")?;
    }
    Ok(())
}

/// Writes through the user's pager if the output is a terminal.
fn paged(
    ui: &mut Ui,
    context: &Context,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let pager = context
        .environment
        .variable("PAGER")
        .unwrap_or("command -v less >/dev/null && exec less; cat");
    if !io::stdout().is_terminal() || pager.is_empty() {
        return write(ui);
    }
    #[expect(clippy::disallowed_methods, reason = "the user's own pager")]
    let mut command = Command::new("sh");
    command.env("LESS", context.environment.variable("LESS").unwrap_or("FRX"));
    let mut child = command.args(["-c", pager]).stdin(Stdio::piped()).spawn()?;
    let pipe: Box<dyn Write> = Box::new(child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?);
    let written = write(&mut AutoStream::new(pipe, AutoStream::choice(&io::stdout())));
    child.wait().and(written)
}
