//! External adapters. A program `toprope-agent-NAME` on `PATH` adds the agent `NAME` by translating
//! its formats to and from Claude Code's. `docs/agents.md` describes the protocol.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::agent::claude;
use crate::event::Phase;
use crate::fields::Fields;
use crate::program::search_path;
use crate::settings::{HookFile, Site};
use crate::{Event, EventError, Kind, Reply, Variables, find_program, subprocess};

const PREFIX: &str = "toprope-agent-";
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Adapter {
    name: String,
    program: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum AdapterError {
    #[error("`{0}` is not a built-in agent, and there is no program `{PREFIX}{0}` on PATH")]
    NotFound(String),
    #[error("`{PREFIX}{name} {subcommand}` failed: {cause}")]
    Failed { name: String, subcommand: &'static str, cause: String },
}

#[derive(Deserialize)]
struct Info {
    protocol: u32,
    install: Install,
}

#[derive(Deserialize)]
struct Install {
    user_file: PathBuf,
    repo_file: Option<PathBuf>,
    version_key: Option<String>,
    entries: BTreeMap<String, Vec<Value>>,
}

#[derive(Deserialize)]
struct Normalized {
    calls: Vec<NormalizedCall>,
}

#[derive(Deserialize)]
struct NormalizedCall {
    event: NormalizedEvent,
    payload: Box<RawValue>,
}

#[derive(Clone, Copy, Deserialize)]
enum NormalizedEvent {
    SessionStart,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    SessionEnd,
    Stop,
    Subagent,
}

#[derive(Deserialize)]
struct Response {
    exit_code: Option<u8>,
    #[serde(default)]
    stdout: String,
    #[serde(default)]
    stderr: String,
}

impl Adapter {
    pub fn find(name: &str, variables: Variables) -> Result<Self, AdapterError> {
        let is_plain =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let program = is_plain.then(|| find_program(&format!("{PREFIX}{name}"), variables));
        let program = program.flatten().ok_or_else(|| AdapterError::NotFound(name.into()))?;
        Ok(Self { name: name.into(), program })
    }

    /// The names of the adapters on `PATH`.
    pub fn names(variables: Variables) -> Vec<String> {
        let directories = search_path(variables).into_iter().flat_map(std::fs::read_dir);
        let files =
            directories.flatten().flatten().flat_map(|entry| entry.file_name().into_string());
        let mut names: Vec<_> =
            files.filter_map(|file| Some(file.strip_prefix(PREFIX)?.into())).collect();
        names.retain(|name: &String| Self::find(name, variables).is_ok());
        names.sort();
        names.dedup();
        names
    }

    /// Asks the adapter where its agent keeps hooks, and what they look like.
    pub fn hook_file(&self, site: Site) -> Result<HookFile, AdapterError> {
        let Info { protocol, mut install } = self.call("info", Vec::new())?;
        if protocol != 1 {
            return Err(self.failed("info", format!("it speaks protocol {protocol}, not 1")));
        }
        let path = match site.project {
            Some(root) => root.join(install.repo_file.unwrap_or(install.user_file)),
            None => {
                site.home.join(install.user_file.strip_prefix("~").unwrap_or(&install.user_file))
            }
        };
        install
            .entries
            .values_mut()
            .flatten()
            .for_each(|entry| fill_in(entry, site.program.word()));
        Ok(HookFile {
            agent: self.name.clone(),
            title: self.name.clone(),
            path,
            earlier_paths: Vec::new(),
            wrapped: true,
            version_key: install.version_key,
            entries: install.entries.into_iter().collect(),
        })
    }

    /// `payload` must be a JSON object.
    pub(crate) fn read(&self, event: &str, payload: &[u8]) -> Result<Event, EventError> {
        let head = format!(r#"{{"event":{},"payload":"#, json!(event));
        let request = [head.as_bytes(), payload.trim_ascii(), b"}"].concat();
        let Normalized { calls } = self.call("normalize", request)?;
        let events = calls.iter().map(|call| self.event(call.event.phase(), call.payload.get()));
        let events = events.collect::<Result<Vec<_>, _>>()?;
        match events.into_iter().reduce(merge) {
            Some(event) => Ok(event),
            None => self.event(Phase::Idle, "{}"),
        }
    }

    /// Not every agent has a session id or tells its directory, so here neither is required.
    fn event(&self, phase: Phase, payload: &str) -> Result<Event, EventError> {
        let payload = Fields::of_payload(payload.as_bytes())?;
        let cwd = payload.hint(&["cwd"]).unwrap_or_else(|| ".".into());
        let cwd = std::path::absolute(cwd).map_err(|_| payload.missing(&["cwd"]))?;
        Ok(Event {
            agent: self.name.clone(),
            session: payload.hint(&["session_id"]).unwrap_or_else(|| self.name.clone()),
            call_id: payload.hint(&["tool_use_id"]),
            model: payload.hint(&["model"]),
            transcript: payload.hint(&["transcript_path"]).map(PathBuf::from),
            project: None,
            can_prompt: false,
            replacements: phase.replacements(&payload),
            kind: phase.kind(|| (claude::AGENT.calls)(&payload, &cwd))?,
            cwd,
        })
    }

    /// The agent's output for a stop with this reason, or for no objection.
    pub(crate) fn reply(&self, reason: Option<&str>) -> Result<Reply, AdapterError> {
        let code = if reason.is_some() { 2 } else { 0 };
        let request = json!({"code": code, "message": reason.unwrap_or_default()});
        let Response { exit_code, stdout, stderr } =
            self.call("respond", request.to_string().into())?;
        let code = exit_code.unwrap_or(code);
        Ok(match reason {
            // A stop in silence would leave the model guessing.
            Some(reason) if stdout.is_empty() && stderr.is_empty() && code != 0 => {
                Reply { code, ..Reply::stop(None, reason) }
            }
            _ => Reply { stdout, stderr, code },
        })
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "an adapter is a program that the user put on PATH"
    )]
    fn call<T: DeserializeOwned>(
        &self,
        subcommand: &'static str,
        input: Vec<u8>,
    ) -> Result<T, AdapterError> {
        let failed = |cause| self.failed(subcommand, cause);
        let output =
            subprocess::run(Command::new(&self.program).arg(subcommand), input, TIME_LIMIT)
                .map_err(|error| failed(error.to_string()))?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let last_words = stderr.trim().lines().last().unwrap_or("no message");
            return Err(failed(format!("{} ({last_words})", output.status)));
        }
        serde_json::from_slice(&output.stdout)
            .map_err(|error| failed(format!("its answer is not the JSON expected: {error}")))
    }

    fn failed(&self, subcommand: &'static str, cause: String) -> AdapterError {
        AdapterError::Failed { name: self.name.clone(), subcommand, cause }
    }
}

/// Puts the hook program in place of its placeholder. An adapter written for gitvow has another
/// placeholder, and `hook --agent` before the agent's name.
fn fill_in(value: &mut Value, program: &str) {
    match value {
        Value::String(text) => {
            *text = text
                .replace("__GITVOW__", "__TOPROPE__")
                .replace("__TOPROPE__ hook --agent ", "__TOPROPE__ ")
                .replace("__TOPROPE__", program);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, program)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in(field, program)),
        _ => {}
    }
}

impl NormalizedEvent {
    fn phase(self) -> Phase {
        match self {
            Self::SessionStart => Phase::SessionStart,
            Self::PreToolUse => Phase::BeforeTool,
            Self::PostToolUse => Phase::AfterTool,
            Self::PostToolUseFailure => Phase::ToolFailure,
            Self::SessionEnd => Phase::SessionEnd,
            Self::Stop | Self::Subagent => Phase::Idle,
        }
    }
}

/// Makes one event of two. Calls of one kind add up, and a call that waits to be judged is never
/// the one that is dropped.
fn merge(mut first: Event, second: Event) -> Event {
    match (&mut first.kind, &second.kind) {
        (Kind::BeforeTool(calls), Kind::BeforeTool(more))
        | (Kind::AfterTool { calls, .. }, Kind::AfterTool { calls: more, .. }) => {
            calls.extend_from_slice(more);
        }
        (Kind::Nothing, _)
        | (_, Kind::BeforeTool(_))
        | (Kind::SessionStart, Kind::AfterTool { .. }) => {
            return second;
        }
        _ => {}
    }
    first
}
