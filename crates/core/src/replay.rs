//! Puts the calls of a past session to a policy, to see what it would have stopped.

use std::io::{self, BufRead};
use std::path::Path;

use serde::Serialize;
use toprope_agents::Replay;
use toprope_gate::{Policy, Verdict};

use crate::{Environment, Gate, hook};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// How many calls the transcript holds.
    pub calls: usize,
    pub stopped: Vec<Stop>,
    /// The lines that are not JSON, or that hold a call which cannot be read.
    pub unreadable_lines: Vec<usize>,
}

/// A call that would have been stopped. Its text is redacted.
#[derive(Debug, Serialize)]
pub struct Stop {
    pub line: usize,
    pub tool: String,
    pub summary: String,
    pub verdict: Verdict,
    pub rule: String,
    pub reason: String,
}

/// Judges each call against the files as they are now, and starts no provider. `here` stands in
/// for the session's directory if that is gone.
pub fn replay(
    environment: &Environment,
    policy: &Policy,
    here: &Path,
    transcript: impl BufRead,
) -> io::Result<Report> {
    let mut report = Report::default();
    let mut replay = Replay::new(here);
    for (line, bytes) in (1..).zip(transcript.split(b'\n')) {
        let bytes = bytes?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        let Ok(row) = serde_json::from_str(text) else {
            report.unreadable_lines.extend((!text.is_empty()).then_some(line));
            continue;
        };
        for calls in replay.read(&row) {
            report.unreadable_lines.extend(calls.is_err().then_some(line));
            for call in calls.into_iter().flatten() {
                report.calls += 1;
                let judgement = Gate::new(environment, policy, "", &call.cwd).judge(&call);
                if judgement.verdict().stops() {
                    report.stopped.push(Stop {
                        line,
                        summary: policy.redact(&hook::summary(&call)).into_owned(),
                        tool: call.tool,
                        verdict: judgement.verdict(),
                        rule: judgement.rule().unwrap_or_default().into(),
                        reason: policy.redact(&judgement.reason().unwrap_or_default()).into_owned(),
                    });
                }
            }
        }
    }
    Ok(report)
}
