//! What the hook does with an agent's event: judge, journal, save and answer.

mod approval;
mod before;
mod describe;
mod for_record;

use std::path::Path;
use std::time::Duration;

use toprope_agents::{Event, Kind};
use toprope_gate::Call;
use toprope_git::Repository;
use toprope_journal::{CallEntry, Ended, Error, Journal, Pause, Session, StateDir};

use crate::Environment;
use crate::saving::{Ending, Saving};
pub use describe::summary;

/// What the agent is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No objection.
    Proceed,
    /// No objection, and the shell command is to run in this form, which adds trailers.
    ProceedAs(String),
    /// Put this to the person, in the agent's own prompt.
    Prompt(String),
    /// Stop the call. For an event that has no call to stop, this is a warning.
    Refuse(String),
}

/// One run of the hook.
pub struct Hook<'a> {
    pub environment: &'a Environment,
    pub event: &'a Event,
    /// The agent whose settings started the hook, which need not be the one that sent the event.
    pub route: &'a str,
    pub pause: Option<&'a Pause>,
    /// Told before a step that may rightly take this much longer than usual.
    pub allow_time: &'a dyn Fn(Duration),
}

impl Hook<'_> {
    pub fn run(&self) -> Outcome {
        self.follow_transcript();
        let recorded = match &self.event.kind {
            Kind::BeforeTool(calls) => return self.before(calls),
            Kind::AfterTool { calls, failed } => self.after(calls, *failed),
            Kind::SessionStart => self.note(toprope_journal::Event::SessionStart(self.session())),
            Kind::SessionEnd => Saving::new(self.environment)
                .after_session(&self.event.session)
                .and_then(|()| self.note(toprope_journal::Event::SessionEnd(self.session()))),
            Kind::Nothing => Ok(()),
        };
        match recorded {
            Ok(()) => Outcome::Proceed,
            Err(error) => Outcome::Refuse(format!(
                "Toprope could not record this: {}.",
                crate::explain(&error)
            )),
        }
    }

    fn after(&self, calls: &[Call], failed: bool) -> Result<(), Error> {
        let (session, key) = (self.event.session.clone(), self.key(calls));
        let saving = Saving::new(self.environment);
        let recorded = saving.after_call(
            &session,
            &key,
            if failed { Ending::Failed } else { Ending::Done },
        )?;
        self.feed_record(&saving, calls, &recorded)?;
        self.note(toprope_journal::Event::Ended(Ended { session, key, failed }))
    }

    fn note(&self, event: toprope_journal::Event) -> Result<(), Error> {
        self.journal(self.repository().as_ref())?.append(event).map(drop)
    }

    fn session(&self) -> Session {
        let Event { agent, session, model, .. } = self.event;
        Session { agent: agent.clone(), session: session.clone(), model: model.clone() }
    }

    /// The repository that the session works in: the one it was started in, or has moved into.
    fn repository(&self) -> Option<Repository> {
        let current = Repository::discover(&self.event.cwd);
        let Some(project) =
            self.event.project.as_deref().filter(|project| *project != self.event.cwd)
        else {
            return current;
        };
        match (Repository::discover(project), current) {
            (Some(started), Some(current)) if started.common_dir() != current.common_dir() => {
                Some(started)
            }
            (started, current) => current.or(started),
        }
    }

    fn session_dir<'s>(&'s self, repository: Option<&'s Repository>) -> &'s Path {
        repository
            .map_or(self.event.project.as_deref().unwrap_or(&self.event.cwd), Repository::root)
    }

    fn state(&self) -> StateDir {
        StateDir::new(self.environment.state_dir())
    }

    fn journal(&self, repository: Option<&Repository>) -> Result<Journal, Error> {
        self.state().journal(repository.map(Repository::root))
    }

    /// What the events before and after one use of a tool have in common.
    fn key(&self, calls: &[Call]) -> String {
        self.event.call_id.clone().unwrap_or_else(|| digest(calls))
    }
}

/// Stands for exactly these calls in exactly their directories, by whichever route they came.
fn digest(calls: &[Call]) -> String {
    let parts: Vec<Vec<u8>> = calls
        .iter()
        .map(|call| {
            serde_json::to_vec(&(for_record::as_given(&call.action), call.cwd.to_string_lossy()))
                .unwrap_or_default()
        })
        .collect();
    CallEntry::digest(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>())
}
