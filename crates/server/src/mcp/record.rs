//! The tools that read the record. Their text comes from notes, which anyone may have written.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toprope_core::record::Record;

use super::Context;
use super::tool::{Failure, Tool};

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("show", "Show which agent sessions wrote a commit, and who approved what.", show),
        Tool::new(
            "blame",
            "Show the agent session, if any, that wrote each committed line of a file.",
            blame,
        ),
        Tool::new("report", "Show the record of a range of commits.", report),
    ]
}

/// As the command of the same name prints it with `--json`.
type Answer = Map<String, Value>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShowInput {
    /// `HEAD` unless given.
    revision: Option<String>,
}

fn show(context: &Context, input: ShowInput) -> Result<Answer, Failure> {
    let record = Record::new(&context.environment, &context.repository);
    let commit = record.resolve(input.revision.as_deref().unwrap_or("HEAD"))?;
    answer(&record.report(&[commit])?.commits[0])
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlameInput {
    /// From the repository's root.
    path: PathBuf,
    /// `HEAD` unless given.
    revision: Option<String>,
}

fn blame(context: &Context, input: BlameInput) -> Result<Answer, Failure> {
    let record = Record::new(&context.environment, &context.repository);
    let (path, policy) = (context.inside(&input.path)?, record.policy());
    let commit = record.resolve(input.revision.as_deref().unwrap_or("HEAD"))?;
    if policy.is_credential_store(&path) {
        return Err(format!("{} holds credentials, so it is not shown", path.display()).into());
    }
    answer(&serde_json::json!({"lines": record.blame(&path, Some(commit))?}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReportInput {
    /// Such as `main..HEAD`.
    range: String,
}

fn report(context: &Context, input: ReportInput) -> Result<Answer, Failure> {
    let record = Record::new(&context.environment, &context.repository);
    answer(&record.report(&record.commits_in(&input.range)?)?)
}

fn answer(value: &impl Serialize) -> Result<Answer, Failure> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}
