//! A call and its verdict as text. Whatever is stored has been redacted.

use std::borrow::Cow;
use std::path::Path;

use toprope_agents::Event;
use toprope_gate::{Action, Call, Judgement, Policy, Verdict};
use toprope_journal::{CallEntry, Hit};

/// The journal keeps far less, and no secret that starts in what it keeps is this long.
const REDACTED_BYTES: usize = 64 << 10;
const MOST_HITS: usize = 50;

/// The command, path or address. File contents and an MCP tool's input are left out.
pub fn summary(call: &Call) -> Cow<'_, str> {
    match &call.action {
        Action::Shell { command } => command.into(),
        Action::Read { paths } => {
            paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" ").into()
        }
        Action::Write { path, .. } | Action::Edit { path } | Action::Delete { path } => {
            path.to_string_lossy()
        }
        Action::Patch { text } => {
            let headers = text
                .lines()
                .filter_map(|line| line.strip_prefix("*** "))
                .filter(|header| header.contains(':'));
            headers.collect::<Vec<_>>().join(", ").into()
        }
        Action::Fetch { url } => url.into(),
        Action::Governed { args, .. } => format!("git {}", args.join(" ")).into(),
        Action::Mcp { .. } | Action::Inert | Action::Unknown => "".into(),
    }
}

/// All that a person must see to decide on the call.
pub(super) fn in_full(call: &Call) -> Cow<'_, str> {
    match &call.action {
        Action::Mcp { input, .. } => format!("{} {input}", call.tool).into(),
        _ => summary(call),
    }
}

pub(super) fn entry(event: &Event, calls: &[Call], key: String, policy: &Policy) -> CallEntry {
    let redacted = |call| {
        let text = summary(call);
        policy.redact(&text[..text.floor_char_boundary(REDACTED_BYTES)]).into_owned()
    };
    CallEntry {
        agent: event.agent.clone(),
        session: event.session.clone(),
        model: event.model.clone(),
        tool: calls.first().map(|call| call.tool.clone()).unwrap_or_default(),
        cwd: calls.first().map_or(&event.cwd, |call| &call.cwd).clone(),
        key,
        summary: calls.iter().map(redacted).collect::<Vec<_>>().join("; "),
        verdict: Verdict::Allow,
        rule: None,
        reason: None,
        hits: Vec::new(),
        git: Default::default(),
    }
}

pub(super) fn add_verdict(
    entry: &mut CallEntry,
    judgement: &Judgement,
    policy: &Policy,
    root: &Path,
) {
    let redact = |text: &str| policy.redact(text).into_owned();
    entry.verdict = judgement.verdict();
    entry.git = judgement.git;
    entry.rule = judgement.rule().map(String::from);
    entry.reason = judgement.reason().as_deref().map(redact);
    for hit in judgement
        .hits()
        .iter()
        .filter(|hit| matches!(hit.verdict, Verdict::Observe | Verdict::Review))
        .take(MOST_HITS)
    {
        let path = hit
            .path
            .as_ref()
            .map(|path| redact(&path.strip_prefix(root).unwrap_or(path).to_string_lossy()));
        let hit = Hit { rule: hit.rule.to_string(), verdict: hit.verdict, path };
        if !entry.hits.contains(&hit) {
            entry.hits.push(hit);
        }
    }
}
