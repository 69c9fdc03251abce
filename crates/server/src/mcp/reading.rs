//! The tools that every server has. None of them writes a file.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toprope_core::Gate;
use toprope_core::governed::{Done, Status};
use toprope_core::policy::Layers;
use toprope_core::saving::Saving;
use toprope_gate::{Action, Call, Verdict};
use toprope_git::resolve_parent;
use toprope_journal::{LogFilter, LogItem};

use super::Context;
use super::tool::{Failure, Tool};

const MOST_ENTRIES: usize = 500;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("git_status", "Show the current branch and what is uncommitted.", status),
        Tool::new(
            "check",
            "Show the gate's verdict on a shell command, without running it.",
            check,
        ),
        Tool::new(
            "log",
            "List journalled calls and actions with their verdicts and changes, newest first.",
            log,
        ),
    ]
}

impl Context {
    /// `path` from the repository's root, which it must not leave.
    pub(super) fn inside(&self, path: &Path) -> Result<PathBuf, Failure> {
        let physical = resolve_parent(&self.repository.root().join(path));
        let below = self.repository.relative(&physical).map(PathBuf::from);
        Ok(below.ok_or(format!("{} is outside this repository's files", path.display()))?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoInput {}

fn status(context: &Context, _: NoInput) -> Result<Done<Status>, Failure> {
    Ok(if context.may_write { context.git.status() } else { context.git.peek() }?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckInput {
    /// A command line, as bash would read it at the repository's root.
    command: String,
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    verdict: Verdict,
    /// The rule that decides.
    rule: Option<String>,
    reason: Option<String>,
    /// What the command would do. Each has a `kind` and a `text`.
    effects: Vec<Value>,
}

fn check(context: &Context, CheckInput { command }: CheckInput) -> Result<Checked, Failure> {
    let root = context.repository.root();
    let policy = Layers::read(&context.environment, Some(root))?.policy;
    let call = Call { tool: "Bash".into(), cwd: root.into(), action: Action::Shell { command } };
    let judgement = Gate::new(&context.environment, &policy, "", root).decide(&call)?;
    Ok(Checked {
        verdict: judgement.verdict(),
        rule: judgement.rule().map(String::from),
        reason: judgement.reason().map(|reason| policy.redact(&reason).into_owned()),
        effects: toprope_core::effects_as_json(&judgement, &policy),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogInput {
    /// Only this session; the start of its id will do.
    session: Option<String>,
    /// Only entries with this verdict.
    verdict: Option<Verdict>,
    /// Only calls that changed this file or folder.
    path: Option<PathBuf>,
    /// How many entries, up to 500. It is 20 unless given.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Log {
    /// Each has an `id`, a `time`, a `kind` with that kind's fields, and the `changed` paths.
    entries: Vec<Value>,
}

fn log(context: &Context, input: LogInput) -> Result<Log, Failure> {
    let saving = Saving::new(&context.environment);
    let path = input.path.map(|path| context.inside(&path)).transpose()?;
    let Some(journal) = saving.saver().state().existing_journal(context.repository.root()) else {
        return Ok(Log { entries: Vec::new() });
    };
    let filter = LogFilter {
        session: input.session.as_deref(),
        verdict: input.verdict,
        every_phase: input.verdict.is_some(),
        path: path.as_deref(),
    };
    let items =
        saving.saver().log(&journal, filter, input.limit.unwrap_or(20).min(MOST_ENTRIES))?;
    Ok(Log { entries: items.iter().map(entry).collect::<Result<_, _>>()? })
}

fn entry(item: &LogItem) -> serde_json::Result<Value> {
    let files = item.changes.iter().flat_map(|changes| &changes.files);
    let mut json = serde_json::to_value(&item.entry)?;
    json.as_object_mut().map(|fields| fields.remove("snapshot"));
    json["changed"] = files.map(|file| file.path.to_string_lossy()).collect();
    Ok(json)
}
