//! `toprope policy trust`

use std::io::Write;

use serde_json::json;
use toprope_core::caller::require_person;
use toprope_core::policy::{Layers, REPOSITORY_POLICY, TrustStore};
use toprope_gate::policy::Trust;
use toprope_git::Repository;

use crate::commands::Context;
use crate::error::{CommandError, CommandResult, Outcome};
use crate::ui::{Ui, visible};

/// Let this repository's policy loosen rules and name programs
///
/// Until then only the parts that tighten apply. Trust holds for the file's exact bytes, so any
/// change to it withdraws the trust.
#[derive(clap::Args)]
pub struct Args {
    /// Withdraw the trust
    #[arg(long)]
    revoke: bool,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Show what would be trusted, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON; needs --yes or --dry-run
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let environment = &context.environment;
    if !args.dry_run {
        require_person(environment, "policy trust")?;
    }
    let repository = Repository::discover(&context.cwd).ok_or_else(|| {
        CommandError::new("this is not in a repository").hint("your own policy needs no trust")
    })?;
    let store = TrustStore::new(environment, repository.root());
    if args.revoke {
        return revoke(ui, &store, &args);
    }
    let source =
        Layers::read(environment, Some(repository.root()))?.repository.ok_or_else(|| {
            CommandError::new(format!("this repository has no {REPOSITORY_POLICY}"))
                .hint("`toprope policy init` starts one")
        })?;
    let path = source.file.path.to_string_lossy();
    let was_trusted = source.trust == Trust::Trusted;

    if !args.json {
        let does = if source.loosenings.is_empty() { "loosens nothing." } else { "loosens:" };
        writeln!(ui, "{} {does}", visible(&path))?;
        for loosening in &source.loosenings {
            writeln!(ui, "  {}", visible(&loosening.to_string()))?;
        }
    }
    let is_asked = !was_trusted && !args.dry_run;
    if is_asked && args.json && !args.yes {
        return Err(CommandError::new("with --json there is no prompt").hint("pass --yes too"));
    }
    let is_agreed = is_asked && ui.confirm("Trust it?", args.yes)?;
    if is_agreed {
        store.pin(&source.file)?;
    }

    let is_trusted = was_trusted || is_agreed;
    if args.json {
        ui.json(&json!({ "path": path, "trusted": is_trusted, "loosenings": source.loosenings }))?;
    } else {
        writeln!(
            ui,
            "{}",
            if is_trusted { "It is trusted until it changes." } else { "It is not trusted." }
        )?;
    }
    Ok(if is_asked && !is_agreed { Outcome::Finding } else { Outcome::Fine })
}

fn revoke(ui: &mut Ui, store: &TrustStore, args: &Args) -> CommandResult {
    let had_pin = store.has_pin();
    if !args.dry_run {
        store.revoke()?;
    }
    match (args.json, had_pin, args.dry_run) {
        (true, ..) => ui.json(&json!({ "revoked": had_pin, "dry_run": args.dry_run }))?,
        (_, false, _) => writeln!(ui, "Nothing is trusted in this repository.")?,
        (_, true, true) => writeln!(ui, "Would withdraw the trust in this repository's policy.")?,
        (_, true, false) => writeln!(ui, "This repository's policy is no longer trusted.")?,
    }
    Ok(Outcome::Fine)
}
