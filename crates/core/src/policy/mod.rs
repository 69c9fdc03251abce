//! Finds the policy files, reads them and lays them over the built-in policy.

mod cache;
mod destination;
mod file;
pub mod import;
mod trust;

use std::io;
use std::path::{Path, PathBuf};

pub use destination::{Destination, DestinationError};
pub use file::PolicyFile;
use toprope_gate::Policy;
use toprope_gate::policy::{Layer, Loosening, PolicyError, Trust};
pub use trust::TrustStore;

use crate::Environment;

/// A repository's policy, from the root of its worktree.
pub const REPOSITORY_POLICY: &str = ".toprope/policy.toml";

/// The user's own policy.
pub fn user_policy_path(environment: &Environment) -> PathBuf {
    environment.config_dir().join("policy.toml")
}

/// Why there is no policy to judge by. Each message is whole, and names the file.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the policy does not load: {0}")]
    Invalid(PolicyError),
    #[error("the policy {} cannot be read: {cause}; repair or remove it", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
}

/// The policy in force in a worktree, or outside any. With no policy files this costs one system
/// call for each. What a larger file says is cached in the state directory, if that exists.
pub fn load_policy(
    environment: &Environment,
    worktree_root: Option<&Path>,
) -> Result<Policy, LoadError> {
    let parse = |file: &PolicyFile| cache::layer(environment, file);
    Layers::read_with(environment, worktree_root, parse).map(|layers| layers.policy)
}

/// The built-in policy under the file at `path` alone, to try that file out.
pub fn trial_policy(environment: &Environment, path: &Path) -> Result<Policy, LoadError> {
    let absent =
        || LoadError::Unreadable { path: path.into(), cause: io::ErrorKind::NotFound.into() };
    let layer = PolicyFile::read(path.into())?.ok_or_else(absent)?.parse()?;
    let mut policy = Policy::default();
    policy.apply(layer, Trust::Trusted, environment.home());
    Ok(policy)
}

/// The policy in force, and the files that it came from.
#[derive(Debug, Default)]
pub struct Layers {
    pub policy: Policy,
    pub user: Option<Source>,
    pub repository: Option<Source>,
}

/// One file's part in the policy.
#[derive(Debug)]
pub struct Source {
    pub file: PolicyFile,
    pub trust: Trust,
    /// What loosens or names a program. Unless the file is trusted, all of it was left out.
    pub loosenings: Vec<Loosening>,
}

impl Layers {
    /// Like [`load_policy`], but keeps the sources and writes nothing.
    pub fn read(
        environment: &Environment,
        worktree_root: Option<&Path>,
    ) -> Result<Self, LoadError> {
        Self::read_with(environment, worktree_root, PolicyFile::parse)
    }

    /// The parts of the repository's policy that wait for `toprope policy trust`.
    pub fn left_out(&self) -> &[Loosening] {
        match &self.repository {
            Some(Source { trust: Trust::Untrusted, loosenings, .. }) => loosenings,
            _ => &[],
        }
    }

    fn read_with(
        environment: &Environment,
        worktree_root: Option<&Path>,
        parse: impl Fn(&PolicyFile) -> Result<Layer, LoadError>,
    ) -> Result<Self, LoadError> {
        let mut policy = Policy::default();
        let mut apply = |file: PolicyFile, trust| {
            let loosenings = policy.apply(parse(&file)?, trust, environment.home());
            Ok(Source { file, trust, loosenings })
        };
        let user = PolicyFile::read(user_policy_path(environment))?
            .map(|file| apply(file, Trust::Trusted))
            .transpose()?;
        let mut repository = None;
        if let Some(root) = worktree_root
            && let Some(file) = PolicyFile::read_from_repository(root.join(REPOSITORY_POLICY))?
        {
            let trust = TrustStore::new(environment, root).trust_in(&file);
            repository = Some(apply(file, trust)?);
        }
        Ok(Self { policy, user, repository })
    }
}
