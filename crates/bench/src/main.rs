//! Times whole processes side by side, and prints a Markdown table. `scripts/bench` runs it.

#![allow(clippy::disallowed_methods, reason = "starting processes is this program's job")]

mod agents;
mod gate;
mod lab;
mod meter;
mod peers;
mod push;
mod record;
mod repositories;
mod scan;
mod table;
mod undo;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;

use crate::lab::Lab;
use crate::meter::Series;
use crate::repositories::Size;

/// Times Toprope beside /bin/true, git status, gitvow, cc-safety-net, jj and kingfisher
///
/// Needs git, GNU time, and for the peers python3, npm and micromamba. Exits with 1 if a target is
/// missed, and with 2 if a program gives a wrong answer.
#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Args {
    /// Run only the cases whose names start with one of these
    cases: Vec<String>,
    /// List the cases
    #[arg(long)]
    list: bool,
    /// How often to run each program; slow ones run less often, but at least five times
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Where to keep `toprope-bench/`, with programs and repositories [default: ~/.cache]
    #[arg(long)]
    cache: Option<PathBuf>,
    /// Time the `toprope` and `toprope-hook` in this folder, and install none
    #[arg(long)]
    programs: Option<PathBuf>,
    /// Leave out gitvow, cc-safety-net, jj and kingfisher
    #[arg(long)]
    no_peers: bool,
}

type Case = fn(&Lab) -> Result<Vec<Series>>;

#[rustfmt::skip]
const CASES: &[(&str, &str, Case)] = &[
    ("read-only-small", "A read-only command, in a small repository", |lab| gate::read_only(lab, Size::Small)),
    ("read-only-100k", "A read-only command, with 100,000 files and journal entries", |lab| gate::read_only(lab, Size::Large)),
    ("policy", "A read-only command, with a policy of 200 rules", gate::large_policy),
    ("heredoc", "A command that writes a 1 MB heredoc", gate::heredoc),
    ("verdict-2k", "A hard reset over an edit, at 2,000 files", |lab| gate::verdict(lab, Size::Medium)),
    ("verdict-100k", "A hard reset over an edit, at 100,000 files", |lab| gate::verdict(lab, Size::Large)),
    ("edit-2k", "Both hooks of a file edit, at 2,000 files", |lab| undo::edit(lab, Size::Medium)),
    ("edit-100k", "Both hooks of a file edit, at 100,000 files", |lab| undo::edit(lab, Size::Large)),
    ("shell-2k", "Both hooks of a shell call, at 2,000 files", |lab| undo::shell(lab, Size::Medium)),
    ("shell-100k", "Both hooks of a shell call, at 100,000 files", |lab| undo::shell(lab, Size::Large)),
    ("sparse", "Both hooks of a shell call, at 2,000 files and an untracked one of 5 GB", undo::sparse),
    ("history", "Undo and log, with 100,000 journal entries", undo::history),
    ("scan-source", "A scan of 100 MB of source", scan::source),
    ("scan-staged", "A scan of 20 staged lines, at 2,000 files", scan::staged),
    ("scan-commit", "The hook before a commit of everything, at 2,000 files", scan::commit),
    ("push", "A push of one commit, at 100,000 files", push::one_commit),
    ("record-new", "A commit of ten files, at 2,000 files", |lab| record::commits(lab, false)),
    ("record-old", "The same, after 10,000 sessions and with a 100 MB transcript", |lab| record::commits(lab, true)),
    ("record-blame", "The blame of a file with 1,000 commits", record::blame),
    ("record-report", "A report over 1,000 commits", record::report),
];

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(all_met) => ExitCode::from(u8::from(!all_met)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(args: Args) -> Result<bool> {
    let is_known = |start: &&String| CASES.iter().any(|(name, ..)| name.starts_with(*start));
    if let Some(unknown) = args.cases.iter().find(|start| !is_known(start)) {
        bail!("no case's name starts with `{unknown}`; --list shows them");
    }
    let cases = CASES.iter().filter(|(name, ..)| {
        args.cases.is_empty() || args.cases.iter().any(|start| name.starts_with(start))
    });
    if args.list {
        cases.for_each(|(name, about, _)| println!("{name:16} {about}"));
        return Ok(true);
    }

    let default_cache = || std::env::home_dir().map(|home| home.join(".cache"));
    let cache = args.cache.or_else(default_cache).context("there is no home; pass --cache")?;
    let lab = Lab::new(&cache.join("toprope-bench"), args.programs, !args.no_peers, args.rounds)?;
    let mut all_met = true;
    println!("{}", table::HEADER);
    for (name, about, case) in cases {
        lab.clear_home()?;
        let series = case(&lab).with_context(|| format!("in the case {name}"))?;
        all_met &= table::print(about, &series);
    }
    Ok(all_met)
}
