//! Which session is making a commit. It is told by the process, never by who was active last.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use toprope_journal::Event;
use toprope_journal::ledger::Statement;

use super::{Record, Result};
use crate::caller::calling_agent;
use crate::saving::Saving;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committer {
    pub agent: String,
    pub session: String,
    /// In place of the one that the journal or the transcript names.
    pub model: Option<String>,
}

impl Record<'_> {
    /// The session under which this process runs. `None` for a person, and for an agent whose
    /// session cannot be told.
    pub fn committer(&self) -> Result<Option<Committer>> {
        let Some(agent) = calling_agent(self.environment) else { return Ok(None) };
        let saving = Saving::new(self.environment);
        let mut running = saving.saver().running_calls();
        running.retain(|call| call.agent == agent.name);
        let ledger = self.ledger()?;
        let row = agent.session.as_ref().and_then(|session| ledger.session(session));
        let is_running = running.iter().any(|call| Some(&call.session) == agent.session.as_ref());
        let session = if is_running || row.as_ref().is_some_and(|row| !row.has_ended) {
            agent.session
        } else {
            running.retain(|call| call.id.workspace == ledger.journal().workspace());
            let mut sessions: BTreeSet<_> = running.into_iter().map(|call| call.session).collect();
            // A variable can outlive its session, in a terminal that the agent once started.
            let unseen = agent.session.filter(|_| row.is_none());
            sessions.pop_first().filter(|_| sessions.is_empty()).or(unseen)
        };
        Ok(session.map(|session| Committer { agent: agent.name.into(), session, model: None }))
    }

    /// Journals what the session's running calls have changed so far, as in `echo >f && git commit -a`.
    pub fn settle_calls(&self, session: &str) -> Result<()> {
        let saving = Saving::new(self.environment);
        let saver = saving.saver();
        let running = saver.running_calls().into_iter().filter(|call| call.session == session);
        // Only the latest: an earlier one that is still open may have been declined and never run.
        let Some(latest) = running.max_by_key(|call| call.id) else { return Ok(()) };
        let recorded = saver.record_so_far(&latest)?;
        if !recorded.is_empty()
            && let Event::Call(call) = saver.entry(latest.id)?.event
        {
            saver.witness(
                &recorded,
                &Statement { command: Some(&call.summary), ..Statement::default() },
            )?;
        }
        Ok(())
    }
}
