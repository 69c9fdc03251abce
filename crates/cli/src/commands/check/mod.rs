//! `toprope check`

mod transcript;

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};
use toprope_core::policy::trial_policy;
use toprope_core::{Gate, caller, load_policy};
use toprope_gate::{Action, Call, Judgement, Policy};
use toprope_git::Repository;

use super::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::{Ui, style, visible};

/// Show the verdict that the hook would give, without running anything
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    /// A command line: one quoted argument, or a program and its arguments
    #[arg(group = "subject", trailing_var_arg = true)]
    command: Vec<String>,
    /// Judge an edit of this file instead
    #[arg(long, group = "subject")]
    path: Option<PathBuf>,
    /// Judge every call in an agent's past transcript
    #[arg(long, group = "subject", value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Try this policy file in place of those in force; its providers are not started
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// With --path, judge reading the file
    #[arg(long, requires = "path")]
    read: bool,
    /// Judge as this session, which may delete its own work
    #[arg(long)]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let Context { environment, cwd } = context;
    let repository = Repository::discover(cwd);
    let policy = match &args.policy {
        Some(file) => trial_policy(environment, file)?,
        None => load_policy(environment, repository.as_ref().map(Repository::root))?,
    };
    if let Some(file) = &args.transcript {
        return transcript::run(ui, context, &policy, file, args.json);
    }
    let (tool, action) = match args.path {
        Some(path) if args.read => ("Read", Action::Read { paths: vec![path] }),
        Some(path) => ("Edit", Action::Edit { path }),
        None => ("Bash", Action::Shell { command: command_line(&args.command) }),
    };
    let session =
        args.session.or_else(|| caller::calling_agent(environment)?.session).unwrap_or_default();
    let call = Call { tool: tool.into(), cwd: cwd.clone(), action };
    let gate = Gate::new(environment, &policy, &session, cwd);
    let judgement = if args.policy.is_some() { gate.judge(&call) } else { gate.decide(&call)? };
    if args.json {
        ui.json(&to_json(&judgement, &policy))?;
    } else {
        print(ui, &judgement, &policy)?;
    }
    Ok(if judgement.verdict().stops() { Outcome::Finding } else { Outcome::Fine })
}

/// Several arguments have been through a shell already, so each stays one word.
fn command_line(words: &[String]) -> String {
    let is_plain = |word: &str| {
        ["&&", "||", "|", ";", ">", ">>", "<"].contains(&word)
            || !word.is_empty()
                && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%^".contains(c))
    };
    let quote = |word: &String| {
        if words.len() == 1 || is_plain(word) {
            word.clone()
        } else {
            toprope_gate::shell::quote(word)
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

fn to_json(judgement: &Judgement, policy: &Policy) -> Value {
    let redact = |text: String| policy.redact(&text).into_owned();
    json!({
        "verdict": judgement.verdict(),
        "rule": judgement.rule(),
        "reason": judgement.reason().map(redact),
        "effects": toprope_core::effects_as_json(judgement, policy),
        "lost": judgement.lost().iter().map(|lost| redact(lost.to_string())).collect::<Vec<_>>(),
    })
}

fn print(ui: &mut Ui, judgement: &Judgement, policy: &Policy) -> std::io::Result<()> {
    const MOST_LINES: usize = 20;
    let (colour, quiet) = (style::of_verdict(judgement.verdict()), style::QUIET);
    let rule = judgement.rule().map_or(String::new(), |rule| format!(" ({})", visible(rule)));
    writeln!(ui, "{colour}{}{colour:#}{rule}", judgement.verdict())?;
    let hits = judgement.hits().iter().filter(|hit| hit.verdict >= toprope_gate::Verdict::Review);
    let instead = judgement
        .hits()
        .first()
        .filter(|hit| hit.verdict.stops())
        .and_then(|hit| hit.instead.clone());
    let sections: [(&str, Vec<String>); 4] = [
        ("effect", judgement.effects.iter().map(ToString::to_string).collect()),
        ("rule", hits.map(|hit| format!("{}: {}", hit.rule, hit.what)).collect()),
        ("loses", judgement.lost().iter().map(ToString::to_string).collect()),
        ("instead", instead.into_iter().collect()),
    ];
    for (label, lines) in sections {
        let more =
            (lines.len() > MOST_LINES).then(|| format!("and {} more", lines.len() - MOST_LINES));
        for line in lines.iter().take(MOST_LINES).chain(&more) {
            writeln!(ui, "  {quiet}{label:7}{quiet:#}  {}", visible(&policy.redact(line)))?;
        }
    }
    Ok(())
}
