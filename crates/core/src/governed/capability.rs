//! The right to write to one branch.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toprope_git::Repository;
use toprope_git::governed::BranchName;
use toprope_journal::write_json;

use super::{Error, Governed, Rules};

const VERSION: u32 = 1;

/// The right to commit to and push one branch, until it expires.
///
/// Only [`Governed::branch`] mints one; [`Governed::redeem`] turns its token back into it.
///
/// ```compile_fail,E0451
/// let forged = toprope_core::governed::Capability { token: String::new(), grant: todo!() };
/// ```
#[derive(Clone)]
pub struct Capability {
    token: String,
    grant: Grant,
}

/// What is stored, under a hash of the token.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Grant {
    v: u32,
    branch: String,
    base: Option<String>,
    worktree: PathBuf,
    /// The git directory that its worktrees share.
    repository: PathBuf,
    expires: Timestamp,
}

impl Capability {
    /// The secret that stands for this capability outside the process.
    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn branch(&self) -> &str {
        &self.grant.branch
    }

    /// The root of the worktree in which commits are made.
    pub fn worktree(&self) -> &Path {
        &self.grant.worktree
    }

    pub fn expires(&self) -> Timestamp {
        self.grant.expires
    }

    /// The branch that this one started from.
    pub(super) fn base(&self) -> Option<&str> {
        self.grant.base.as_deref()
    }

    /// The branch, if it may still be written to.
    pub(super) fn check(&self, rules: &Rules) -> Result<BranchName, Error> {
        if self.grant.expires <= Timestamp::now() {
            return Err(Error::Capability("the token has expired"));
        }
        rules.require_agents_branch(self.branch())?;
        Ok(BranchName::new(self.branch())?)
    }
}

impl fmt::Debug for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capability").field("grant", &self.grant).finish_non_exhaustive()
    }
}

impl Governed {
    /// The capability that [`Capability::token`] stands for.
    pub fn redeem(&self, token: &str) -> Result<Capability, Error> {
        let token = token.trim().to_owned();
        let grant = read(&self.grant_path(&token));
        Ok(Capability {
            token,
            grant: grant.ok_or(Error::Capability("the token is unknown, or has expired"))?,
        })
    }

    pub(super) fn mint(
        &self,
        (branch, base): (&BranchName, Option<String>),
        worktree: &Repository,
        lifetime: Duration,
    ) -> Result<Capability, Error> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| {
            Error::Invalid(format!("the system gives no random bytes: {error}"))
        })?;
        let token = random.iter().fold("trc_".to_owned(), |text, byte| format!("{text}{byte:02x}"));
        let grant = Grant {
            v: VERSION,
            branch: branch.to_string(),
            base,
            worktree: worktree.root().into(),
            repository: worktree.common_dir().into(),
            expires: Timestamp::now() + lifetime,
        };
        // An earlier branch of this name is gone, and its token must not open this one.
        let is_void = |old: Grant| {
            old.expires <= Timestamp::now()
                || (old.branch == grant.branch && old.repository == grant.repository)
        };
        let folder = self.state().make_folder("capabilities")?;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if read(&entry.path()).is_some_and(is_void) {
                fs::remove_file(entry.path()).ok();
            }
        }
        write_json(&self.grant_path(&token), &grant)?;
        Ok(Capability { token, grant })
    }

    /// The worktree of `capability`, which must be one of this repository's.
    pub(super) fn worktree_of(&self, capability: &Capability) -> Result<Repository, Error> {
        let Grant { worktree, repository, .. } = self.redeem(&capability.token)?.grant;
        if self.repository()?.common_dir() != repository {
            return Err(Error::Capability("the token is for another repository"));
        }
        let found = Repository::at(&worktree).filter(|it| it.common_dir() == repository);
        found.ok_or(Error::Capability("the token's worktree is gone"))
    }

    fn grant_path(&self, token: &str) -> PathBuf {
        self.state().path().join(format!("capabilities/{}.json", blake3::hash(token.as_bytes())))
    }
}

fn read(path: &Path) -> Option<Grant> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
