//! `toprope scan`

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};
use toprope_core::scan::{Kind, Report, Scanner};
use toprope_git::{Git, Repository, Worktree};

use super::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::recovery::count;
use crate::ui::style::{BAD, GOOD, QUIET, WARNING};
use crate::ui::{Ui, visible};

/// Work that is over sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// Find secrets in files, in the staged change or in commits
#[derive(clap::Args)]
pub struct Args {
    /// Files and folders [default: the current folder]
    #[arg(group = "subject")]
    paths: Vec<PathBuf>,
    /// Scan what the next commit would add
    #[arg(long, group = "subject")]
    staged: bool,
    /// Scan what each of these commits adds, such as `origin/main..HEAD`, or `HEAD` for its history
    #[arg(long, group = "subject", allow_hyphen_values = true)]
    range: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let report = scan(context, &args)?;
    if args.json {
        ui.json(&report)?;
    } else {
        print(ui, &report)?;
    }
    Ok(if report.is_clean() { Outcome::Fine } else { Outcome::Finding })
}

fn scan(Context { environment, cwd }: &Context, args: &Args) -> Result<Report, CommandError> {
    let repository = Repository::discover(cwd);
    let policy = toprope_core::load_policy(environment, repository.as_ref().map(Repository::root))?;
    let git = Git::new(environment.variables());
    let (start, bar) = (Instant::now(), OnceLock::new());
    let progress = |done: usize, total: usize| {
        if start.elapsed() > PATIENCE {
            let new = || ProgressBar::new(total as u64).with_finish(ProgressFinish::AndClear);
            bar.get_or_init(new).set_position(done as u64);
        }
    };
    let scanner = Scanner::new(&policy).with_progress(&progress);
    if !args.staged && args.range.is_none() {
        let here = [PathBuf::from(".")];
        return Ok(scanner.paths(
            &git,
            cwd,
            if args.paths.is_empty() { &here } else { &args.paths },
        )?);
    }

    let repository = repository.ok_or_else(|| {
        CommandError::new("this is not in a git repository")
            .hint("run it in one, or name the paths to scan")
    })?;
    let mut worktree = Worktree::new(&git, &repository);
    if let Some(range) = &args.range {
        let revisions: Vec<&str> = range.split_whitespace().collect();
        let hint = "name commits as `git log` takes them, such as origin/main..HEAD";
        if revisions.is_empty() {
            return Err(CommandError::new("the range is empty").hint(hint));
        }
        return scanner
            .range(&worktree, &revisions)
            .map_err(|error| CommandError::from(error).hint(hint));
    }
    // `git commit -a` gives its hooks an index of their own.
    if let Some(index) = environment.variable("GIT_INDEX_FILE").filter(|path| !path.is_empty()) {
        worktree = worktree.with_index_file(repository.root().join(index));
    }
    Ok(scanner.staged(&worktree)?)
}

fn print(ui: &mut Ui, report: &Report) -> Result<(), CommandError> {
    for finding in &report.findings {
        let style = if finding.kind == Kind::Unscanned { WARNING } else { BAD };
        let (place, rule, fingerprint) =
            (visible(&finding.place()), &finding.rule, &finding.fingerprint);
        let reason =
            finding.reason.as_deref().map(|why| format!(" ({})", visible(why))).unwrap_or_default();
        writeln!(ui, "{place}: {style}{rule}{style:#}{reason} {QUIET}{fingerprint}{QUIET:#}")?;
    }
    let mut scope = count(report.files, "file");
    if report.commits > 0 {
        scope += &format!(" of {}", count(report.commits, "commit"));
    }
    match report.findings.len() {
        0 => write!(ui, "{GOOD}No findings{GOOD:#} in {scope}.")?,
        found => write!(ui, "\n{} in {scope}.", count(found, "finding"))?,
    }
    if report.allowed > 0 {
        write!(ui, " The policy allows {}.", count(report.allowed, "other finding"))?;
    }
    if report.ignored > 0 {
        write!(ui, " Left out {} that git ignores.", count(report.ignored, "path"))?;
    }
    writeln!(ui)?;
    if !report.is_clean() {
        writeln!(ui, "Take each secret out, and replace any that has left this machine.")?;
        writeln!(ui, "To let a finding be, add its fingerprint to scan.allow in the policy.")?;
    }
    Ok(())
}
