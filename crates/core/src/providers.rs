//! Asks the programs that a trusted policy names for a second opinion. They can only tighten.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toprope_agents::subprocess;
use toprope_gate::policy::Classifier;
use toprope_gate::{Call, Hit, Judgement, Policy, Rule, Verdict};
use toprope_git::Repository;

use crate::Environment;

/// The most of a provider's evidence that is passed on.
const LONGEST_EVIDENCE: usize = 1000;

/// The rule that the classifier's hits carry, and how that of any other provider starts.
const CLASSIFIER: &str = "classifier";
const PROVIDER: &str = "provider:";

/// What a provider reads on its standard input.
#[derive(Serialize)]
struct Question<'a> {
    protocol: u32,
    call: &'a Call,
    effects: Vec<serde_json::Value>,
    verdict: Verdict,
}

/// What it prints.
#[derive(Serialize, Deserialize)]
pub struct Opinion {
    pub verdict: Verdict,
    #[serde(default)]
    pub evidence: Vec<String>,
}

/// How long the policy's providers may take in all.
pub(crate) fn time_limit(policy: &Policy) -> Duration {
    let limits = policy.providers().iter().map(|provider| provider.timeout);
    limits.chain(policy.classifier().map(|classifier| classifier.timeout)).sum()
}

/// Whether a provider gave this hit.
pub(crate) fn is_provided(hit: &Hit) -> bool {
    hit.rule.starts_with(PROVIDER) || hit.rule == CLASSIFIER
}

pub(crate) fn consult(
    environment: &Environment,
    policy: &Policy,
    session_dir: &Path,
    call: &Call,
    judgement: &mut Judgement,
) {
    let is_unread = judgement
        .hits()
        .iter()
        .any(|hit| hit.rule == Rule::UnreadCode.id() || hit.rule == Rule::Unreadable.id());
    let classifier = policy.classifier().filter(|_| is_unread);
    let matching = judgement.providers.iter().map(|index| &policy.providers()[*index]);
    let programs = matching.map(|provider| {
        (format!("{PROVIDER}{}", provider.name), provider.command.clone(), provider.timeout)
    });
    let programs: Vec<_> = programs
        .chain(classifier.map(|on| (CLASSIFIER.into(), classifier_command(on), on.timeout)))
        .collect();
    for (rule, argv, timeout) in programs {
        if judgement.verdict() == Verdict::Deny {
            return;
        }
        let question = Question {
            protocol: 1,
            call,
            effects: crate::effects_as_json(judgement, policy),
            verdict: judgement.verdict(),
        };
        // Relative commands are written against the root of the policy's repository.
        let cwd = Repository::discover(session_dir)
            .map_or(session_dir.to_owned(), |found| found.root().to_owned());
        let (verdict, what) = match ask(environment, &cwd, &argv, timeout, &question) {
            Ok(Opinion { verdict: Verdict::Allow, .. }) => continue,
            Ok(Opinion { verdict, evidence }) => {
                (verdict, format!("do what {rule} objects to: {}", evidence.join("; ")))
            }
            Err(cause) => (
                Verdict::Ask,
                format!("run unchecked, because {rule} gave no usable answer: {cause}"),
            ),
        };
        let what = policy.redact(&what);
        let what = what[..what.floor_char_boundary(LONGEST_EVIDENCE)]
            .trim_end_matches(['.', ':', ' '])
            .to_owned();
        judgement.tighten([Hit {
            rule: rule.into(),
            verdict,
            what,
            path: None,
            lost: Vec::new(),
            instead: None,
        }]);
    }
}

/// The classifier is `toprope classify`, which keeps TLS out of the hook program.
fn classifier_command(classifier: &Classifier) -> Vec<String> {
    let program = std::env::current_exe().unwrap_or_default().with_file_name("toprope");
    let settings = serde_json::to_string(classifier).unwrap_or_default();
    vec![program.to_string_lossy().into_owned(), "classify".into(), settings]
}

fn ask(
    environment: &Environment,
    cwd: &Path,
    argv: &[String],
    timeout: Duration,
    question: &Question,
) -> Result<Opinion, Box<dyn std::error::Error>> {
    let (program, args) = argv.split_first().ok_or("it has no command")?;
    #[expect(clippy::disallowed_methods, reason = "a trusted policy names this program")]
    let mut command =
        Command::new(if program.contains('/') { cwd.join(program) } else { program.into() });
    command.args(args).current_dir(cwd).env_clear().envs(environment.variables());
    let output = subprocess::run(&mut command, serde_json::to_vec(question)?, timeout)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{} {}", output.status, stderr.trim()).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
