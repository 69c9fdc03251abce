//! Saving around a call, for the hook.
//!
//! ```no_run
//! # use toprope_core::saving::{Ending, RunningCall, Saving, Scope};
//! # fn hook(environment: &toprope_core::Environment, call: RunningCall) -> Result<(), Box<dyn std::error::Error>> {
//! let saving = Saving::new(environment);
//!
//! // While the call is judged:
//! let custody = saving.custody(&call.session);
//! let may_go = custody.is_own("/work/app/draft.md".as_ref());
//!
//! // Once it is journalled, unless it is denied:
//! saving.before_call(call, Scope { worktrees: vec!["/work/app".into()], ..Scope::default() })?;
//!
//! // In the after-event's process:
//! saving.after_call("session", "key", Ending::Done)?;
//! # Ok(()) }
//! ```

use std::collections::BTreeSet;
use std::path::Path;

use toprope_git::Git;
pub use toprope_journal::{Custody, Ending, RunningCall, Scope};
use toprope_journal::{Error, Limits, Recorded, Saver, StateDir};

use crate::caller::calling_agent;
use crate::{Environment, load_policy};

/// Saves before calls and records after them. Making one costs no system call.
pub struct Saving {
    saver: Saver,
    environment: Environment,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this is running under {0}, and Toprope cannot tell in which session; an agent may take back \
     only its own calls, so ask the person to run it in a terminal of their own"
)]
pub struct UnknownSession(&'static str);

impl Saving {
    pub fn new(environment: &Environment) -> Self {
        Self::with_state(environment, StateDir::new(environment.state_dir()))
    }

    /// With another state directory than the environment's.
    pub fn with_state(environment: &Environment, state: StateDir) -> Self {
        let own = environment.clone();
        // Saving goes on while a policy does not load, as it may during a pause.
        let policy_of = move |root: Option<&Path>| {
            load_policy(&own, root).or_else(|_| load_policy(&own, None)).unwrap_or_default()
        };
        let git = Git::new(environment.variables());
        let saver = Saver::new(state, git, Limits::default(), policy_of);
        Self { saver, environment: environment.clone() }
    }

    /// For undo, restore and the other views of what was saved.
    pub fn saver(&self) -> &Saver {
        &self.saver
    }

    /// Answers the gate's questions about whose work a path is, and whether it can be saved.
    pub fn custody(&self, session: &str) -> Custody<'_> {
        self.saver.custody(session)
    }

    /// Saves what the call may change. Call it for every call that may run, one that a person is
    /// asked about included. An error means that the call could not be undone.
    pub fn before_call(&self, call: RunningCall, scope: Scope) -> Result<(), Error> {
        self.then_upkeep(self.saver.before_call(call, scope))
    }

    /// Records what the call changed. For one that only read, this is one system call.
    pub fn after_call(&self, session: &str, key: &str, ending: Ending) -> Result<Recorded, Error> {
        self.then_upkeep(self.saver.after_call(session, key, ending))
    }

    /// Closes the calls of an ended session that never reported their own end.
    pub fn after_session(&self, session: &str) -> Result<(), Error> {
        self.then_upkeep(self.saver.after_session(session))
    }

    /// The session that runs this process in `cwd`, or `None` if a person does.
    pub fn acting_session(&self, cwd: &Path) -> Result<Option<String>, UnknownSession> {
        let Some(agent) = calling_agent(&self.environment) else { return Ok(None) };
        // An agent that does not name its session is in the middle of the call that started us.
        let only_running = || {
            let workspace = self.saver.workspace_at(cwd).1?.workspace();
            let calls = self.saver.running_calls().into_iter();
            let calls = calls.filter(|it| it.agent == agent.name && it.id.workspace == workspace);
            let mut sessions: BTreeSet<_> = calls.map(|call| call.session).collect();
            sessions.pop_first().filter(|_| sessions.is_empty())
        };
        agent.session.clone().or_else(only_running).map(Some).ok_or(UnknownSession(agent.title))
    }

    /// Starts `toprope upkeep` in the background if it is due. A program that embeds this library
    /// has no `toprope` beside it, and calls [`Saver::upkeep`] itself.
    pub fn then_upkeep<T>(&self, result: T) -> T {
        if self.saver.is_upkeep_due() {
            crate::background::start(&self.environment, "/".as_ref(), &["upkeep"]);
        }
        result
    }
}
