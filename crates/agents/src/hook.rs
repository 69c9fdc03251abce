//! One run of `toprope-hook AGENT EVENT`: the payload in, the reply out.

use serde_json::json;

use crate::adapter::Adapter;
use crate::agent::{AGENTS, Agent, claude};
use crate::event::Phase;
use crate::fields::Fields;
use crate::{Answer, Event, EventError, Kind, Reply, Variables};

/// The hook's command line and environment. Making one costs nothing and cannot fail, so a panic
/// handler or a deadline can make its own.
#[derive(Clone, Copy)]
pub struct Hook<'a> {
    agent: &'a str,
    event: &'a str,
    variables: Variables<'a>,
}

impl<'a> Hook<'a> {
    /// An `agent` that is not built in is the external adapter `toprope-agent-AGENT`.
    pub fn new(agent: &'a str, event: &'a str, variables: Variables<'a>) -> Self {
        Self { agent, event, variables }
    }

    /// Whether a call waits on the answer. An event that nobody knows counts as one.
    pub fn can_stop(&self) -> bool {
        let phase = match Agent::named(self.agent) {
            Some(agent) => agent.phase(self.event),
            None => AGENTS.iter().find_map(|agent| agent.phase(self.event)),
        };
        phase.is_none_or(|phase| phase == Phase::BeforeTool)
    }

    /// Reads the bytes of standard input. It does no I/O, unless it has to run an adapter.
    pub fn read(&self, payload: &[u8]) -> Result<Event, EventError> {
        let fields = Fields::of_payload(payload)?;
        let Some(route) = Agent::named(self.agent) else {
            return Adapter::find(self.agent, self.variables)?.read(self.event, payload);
        };
        let phase = route.phase(self.event).ok_or_else(|| EventError::UnknownEvent {
            agent: route.title,
            event: self.event.into(),
        })?;
        let guest = AGENTS.iter().find(|guest| {
            route.name == claude::AGENT.name && guest.in_claude_hooks.is_some_and(|is| is(&fields))
        });
        guest.unwrap_or(&route).read(phase, &fields, self.variables)
    }

    /// The output that has the agent act on `answer`. `event` is what [`Self::read`] gave, if it
    /// succeeded.
    pub fn reply(&self, event: Option<&Event>, answer: Answer) -> Reply {
        let can_stop = event
            .map_or_else(|| self.can_stop(), |event| matches!(event.kind, Kind::BeforeTool(_)));
        let reason = match answer {
            Answer::Neutral => None,
            Answer::RunAs(command) => {
                let output =
                    json!({"hookEventName": self.event, "tool_input": {"command": command}});
                return Reply::json(json!({"hookSpecificOutput": output}));
            }
            Answer::Ask(reason) | Answer::Deny(reason) if reason.trim().is_empty() => {
                Some("Toprope stopped this call.")
            }
            Answer::Ask(reason) | Answer::Deny(reason) => Some(reason),
        };
        if let Some(reason) = reason.filter(|_| !can_stop) {
            return Reply::warning(reason);
        }
        let Some(route) = Agent::named(self.agent) else {
            return Adapter::find(self.agent, self.variables)
                .and_then(|adapter| adapter.reply(reason))
                .unwrap_or_else(|error| match reason {
                    None if !can_stop => Reply::warning(&error.to_string()),
                    _ => Reply::stop(None, reason.unwrap_or(&error.to_string())),
                });
        };
        let sender = event.and_then(|event| Agent::named(&event.agent)).unwrap_or(route);
        let Some(reason) = reason else {
            return if sender.needs_json { Reply::json(json!({})) } else { Reply::default() };
        };
        match (answer, sender.prompt) {
            (Answer::Ask(_), Some(prompt)) if event.is_some_and(|event| event.can_prompt) => {
                Reply::json((prompt.answer)(reason))
            }
            // Its own denial, by whichever route: with Claude Code's, Copilot drops the reason.
            _ => Reply::stop(Some((sender.denial)(reason)), reason),
        }
    }
}
