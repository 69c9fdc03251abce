//! `toprope policy show`

use std::io::{self, Write};

use serde::Serialize;
use toprope_core::policy::{Layers, Source};
use toprope_gate::policy::{CustomRule, Loosening, Trust};
use toprope_gate::{Policy, Rule, Verdict};
use toprope_git::Repository;

use super::examples::{self, Example};
use crate::commands::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::style::{self, BAD, QUIET, STRONG, WARNING};
use crate::ui::{Ui, visible};

/// Show the policy in force here, and check its rules' examples
///
/// Exits with 1 if an example does not hold.
#[derive(clap::Args)]
pub struct Args {
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    files: Vec<FileRow>,
    /// The parts of an untrusted repository policy that do not apply.
    left_out: &'a [Loosening],
    settings: Vec<Setting>,
    built_in_rules: Vec<BuiltInRow>,
    rules: Vec<RuleRow<'a>>,
}

#[derive(Serialize)]
struct FileRow {
    layer: &'static str,
    path: String,
    trusted: bool,
}

#[derive(Serialize)]
struct Setting {
    key: String,
    values: Vec<String>,
}

#[derive(Serialize)]
struct BuiltInRow {
    id: &'static str,
    verdict: Verdict,
    default: Verdict,
    about: &'static str,
}

#[derive(Serialize)]
struct RuleRow<'a> {
    id: &'a str,
    verdict: Verdict,
    matches: String,
    reason: &'a str,
    examples: Vec<Example<'a>>,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let repository = Repository::discover(&context.cwd);
    let root = repository.as_ref().map(Repository::root);
    let layers = Layers::read(&context.environment, root)?;
    let policy = &layers.policy;
    let file = |layer, source: &Option<Source>| {
        source.as_ref().map(|source| FileRow {
            layer,
            path: source.file.path.to_string_lossy().into_owned(),
            trusted: source.trust == Trust::Trusted,
        })
    };
    let built_in = |&rule: &Rule| BuiltInRow {
        id: rule.id(),
        verdict: policy.verdict(rule),
        default: rule.default_verdict(),
        about: rule.about(),
    };
    let mut rules = Vec::new();
    for rule @ CustomRule { id, verdict, reason, .. } in policy.custom_rules() {
        let examples =
            examples::check(&context.environment, root.unwrap_or(&context.cwd), policy, rule);
        rules.push(RuleRow {
            id,
            verdict: *verdict,
            matches: rule.scope().to_string(),
            reason,
            examples,
        });
    }
    let files = [file("user", &layers.user), file("repository", &layers.repository)];
    let report = Report {
        files: files.into_iter().flatten().collect(),
        left_out: layers.left_out(),
        settings: policy
            .settings()
            .into_iter()
            .map(|(key, values)| Setting { key, values })
            .collect(),
        built_in_rules: Rule::ALL.iter().map(built_in).collect(),
        rules,
    };

    if args.json {
        ui.json(&report)?
    } else {
        print(ui, policy, &report)?
    }
    let all_hold = report.rules.iter().flat_map(|rule| &rule.examples).all(|example| example.holds);
    Ok(if all_hold { Outcome::Fine } else { Outcome::Finding })
}

/// What is particular to this user comes last, where it stays on the screen.
fn print(ui: &mut Ui, policy: &Policy, report: &Report) -> io::Result<()> {
    writeln!(ui, "{STRONG}Built-in rules{STRONG:#}")?;
    let is_in_force =
        |rule: &&BuiltInRow| policy.is_unattended() || !rule.id.starts_with("unattended-");
    for BuiltInRow { id, verdict, default, about } in
        report.built_in_rules.iter().filter(is_in_force)
    {
        let changed = if verdict == default { String::new() } else { format!(" (was {default})") };
        print_rule(ui, *verdict, id, &format!("{about}{changed}"))?;
    }

    writeln!(ui, "\n{STRONG}Settings{STRONG:#}")?;
    for Setting { key, values } in report.settings.iter().filter(|it| !it.values.is_empty()) {
        writeln!(ui, "  {:32} {}", visible(key), visible(&values.join(", ")))?;
    }

    if !report.rules.is_empty() {
        writeln!(ui, "\n{STRONG}Custom rules{STRONG:#}")?;
    }
    for rule in &report.rules {
        print_rule(ui, rule.verdict, rule.id, &rule.matches)?;
        let failed: Vec<&Example> = rule.examples.iter().filter(|it| !it.holds).collect();
        if failed.is_empty() && !rule.examples.is_empty() {
            writeln!(ui, "{:10}{QUIET}its examples hold ({}){QUIET:#}", "", rule.examples.len())?;
        }
        for Example { text, should_match, .. } in failed {
            let fault = if *should_match {
                "should match, but does not"
            } else {
                "matches, but should not"
            };
            writeln!(ui, "{:10}{BAD}{fault}:{BAD:#} {}", "", visible(text))?;
        }
    }

    writeln!(ui, "\n{STRONG}Files{STRONG:#}")?;
    if report.files.is_empty() {
        writeln!(ui, "  None; `toprope policy init` starts one.")?;
    }
    for FileRow { path, trusted, .. } in &report.files {
        writeln!(
            ui,
            "  {}{}",
            visible(path),
            if *trusted { "" } else { " (not trusted, so it only tightens)" }
        )?;
    }
    if !report.left_out.is_empty() {
        writeln!(ui, "\n{WARNING}Left out until `toprope policy trust`{WARNING:#}")?;
    }
    for loosening in report.left_out {
        writeln!(ui, "  {}", visible(&loosening.to_string()))?;
    }
    Ok(())
}

fn print_rule(ui: &mut Ui, verdict: Verdict, id: &str, about: &str) -> io::Result<()> {
    let colour = style::of_verdict(verdict);
    writeln!(ui, "  {colour}{verdict:7}{colour:#} {:24} {}", visible(id), visible(about))
}
