//! Status, branch, commit, push and clone that an agent cannot bend.
//!
//! Each operation is an action: proposed with an intent and a [`Contract`], arbitrated by the gate,
//! and then executed, with every phase in the journal. [`Governed::branch`] mints the
//! [`Capability`] that commit and push need. `examples/governed.rs` runs the whole of it, and
//! `docs/governed-git.md` describes the operator's configuration.
//!
//! ```no_run
//! use toprope_core::Environment;
//! use toprope_core::governed::{Error, Governed, NewBranch, NewCommit, Selection};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let git = Governed::open(&Environment::of_process()?, "/work/app".as_ref())?;
//! let capability = git.branch(&NewBranch::named("fix-login"))?.output.capability;
//! git.commit(&capability, &NewCommit::new("Fix the login", Selection::All))?;
//! match git.push(&capability, "origin") {
//!     Err(Error::Held { request, .. }) => println!("toprope approve {request}"),
//!     result => println!("{}", result?.summary),
//! }
//! # Ok(()) }
//! ```

mod action;
mod branch;
mod capability;
mod clone;
mod commit;
mod error;
mod message;
mod other;
mod push;
mod screen;
mod status;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use action::{Done, Rehearsal};
pub use branch::{Branched, NewBranch};
pub use capability::Capability;
pub use clone::Cloned;
pub use commit::{Committed, NewCommit};
pub use error::Error;
pub use push::{Pushed, PushedCommit};
pub use status::{DirtyPath, Status};
use toprope_gate::Policy;
use toprope_git::governed::{Checkout, Runner};
pub use toprope_git::governed::{Printed, Selection};
use toprope_git::{Git, Repository, resolve};
use toprope_journal::StateDir;
pub use toprope_journal::action::{BlastRadius, Contract, Level, Reversibility};

use crate::Environment;
use crate::caller::calling_agent;
use crate::config::{Config, GitConfig};
use crate::policy::Layers;

/// Governed git in one directory. The policy and the configuration are read for each operation.
#[derive(Clone, Debug)]
pub struct Governed {
    environment: Environment,
    cwd: PathBuf,
    actor: Actor,
    intent: Option<String>,
    claim: Contract,
    wait: Option<Duration>,
    is_rehearsal: bool,
}

/// On whose behalf the journal records the actions.
#[derive(Clone, Debug)]
pub struct Actor {
    pub agent: String,
    pub session: String,
}

impl Governed {
    /// `cwd` is absolute. Only [`Self::clone_repository`] works outside a repository. It acts for
    /// the agent that this process runs under, if there is one.
    pub fn open(environment: &Environment, cwd: &Path) -> Result<Self, Error> {
        Config::load(environment)?;
        let caller = calling_agent(environment);
        let actor = Actor {
            agent: caller.as_ref().map_or("toprope", |agent| agent.name).into(),
            session: caller.and_then(|agent| agent.session).unwrap_or("governed-git".into()),
        };
        let (intent, claim, wait, is_rehearsal) = Default::default();
        let (environment, cwd) = (environment.clone(), resolve(cwd));
        Ok(Self { environment, cwd, actor, intent, claim, wait, is_rehearsal })
    }

    pub fn acting_as(self, actor: Actor) -> Self {
        Self { actor, ..self }
    }

    /// Says what the actions are for, to the journal and to a person who is asked.
    pub fn with_intent(self, intent: Option<String>) -> Self {
        Self { intent, ..self }
    }

    /// Raises the contract of the actions. A field below an operation's own has no effect.
    pub fn at_least(self, claim: Contract) -> Self {
        Self { claim, ..self }
    }

    /// How long a held action waits for its answer, in place of the policy's `approvals.wait`.
    pub fn waiting(self, wait: Option<Duration>) -> Self {
        Self { wait, ..self }
    }

    /// Takes `operation` as far as its verdict, and neither changes nor journals anything.
    pub fn rehearse<T>(
        self,
        operation: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<Rehearsal, Error> {
        match operation(&Self { is_rehearsal: true, ..self }) {
            Err(Error::Rehearsed(rehearsal)) => Ok(rehearsal),
            Err(error) => Err(error),
            Ok(_) => Err(Error::Invalid("there was no operation to rehearse".into())),
        }
    }

    fn repository(&self) -> Result<Repository, Error> {
        let repository = Repository::discover(&self.cwd).filter(|it| !it.is_bare());
        repository.ok_or_else(|| Error::NoRepository(self.cwd.clone()))
    }

    fn state(&self) -> StateDir {
        StateDir::new(self.environment.state_dir())
    }

    /// Where private repositories are made.
    fn scratch(&self) -> Result<PathBuf, Error> {
        Ok(self.state().make_folder("git")?)
    }

    fn rules(&self, repository: Option<&Repository>) -> Result<Rules, Error> {
        let config = Config::load(&self.environment)?.git;
        let policy = Layers::read(&self.environment, repository.map(Repository::root))?.policy;
        let runner = Runner::new(&Git::new(self.environment.variables()), config.timeout);
        Ok(Rules { config, policy, runner })
    }
}

/// What the operator has laid down, as it is now.
struct Rules {
    config: GitConfig,
    policy: Policy,
    runner: Runner,
}

impl Rules {
    fn require_agents_branch(&self, branch: &str) -> Result<(), Error> {
        if self.policy.in_namespace(branch) && !self.policy.is_protected_branch(branch) {
            return Ok(());
        }
        Err(Error::OutsideNamespace {
            branch: branch.into(),
            namespace: self.policy.namespace().into(),
        })
    }

    /// The keys of the workspace's configuration that governed git has no regard for.
    fn ignored_settings(&self, checkout: &Checkout) -> Vec<String> {
        checkout.hazards().into_iter().map(|key| self.policy.redact(key).into_owned()).collect()
    }
}
