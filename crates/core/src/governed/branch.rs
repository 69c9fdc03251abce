//! Makes a branch in the namespace, and the capability for it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use toprope_gate::{Effect, Policy};
use toprope_git::governed::BranchName;
use toprope_git::{Repository, resolve};

use super::action::{Plan, Tool};
use super::{Capability, Done, Error, Governed, Rules};

#[derive(Clone, Debug, Default)]
pub struct NewBranch {
    /// With or without the namespace: `fix` and `agent/fix` are the same.
    pub name: String,
    /// Check it out in a worktree of its own, and leave the present one as it is.
    pub worktree: bool,
    /// The revision to start from, in place of `HEAD`. It needs `worktree`.
    pub from: Option<String>,
}

impl NewBranch {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Branched {
    pub branch: String,
    /// The commit that it starts at, if the repository has any.
    pub head_sha: Option<String>,
    /// Where it is checked out.
    pub worktree: PathBuf,
    /// What commit and push need.
    #[serde(rename = "token", serialize_with = "as_token")]
    #[schemars(with = "String")]
    pub capability: Capability,
    /// When the token expires.
    pub expires: String,
}

fn as_token<S: Serializer>(capability: &Capability, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(capability.token())
}

impl Governed {
    /// Creates a branch and checks it out. One that exists is refused, so that nobody gains
    /// another's branch. Level L3.
    pub fn branch(&self, new: &NewBranch) -> Result<Done<Branched>, Error> {
        let repository = self.repository()?;
        self.act((Tool::BRANCH, &new.name), Some(&repository), |action| {
            let (rules, checkout) = (action.rules, action.open(&repository)?);
            BranchName::new(new.name.trim())?;
            let branch = BranchName::new(&qualified(new.name.trim(), &rules.policy))?;
            rules.require_agents_branch(branch.as_str())?;
            if checkout.tip(&branch)?.is_some() {
                return Err(Error::Invalid(format!("{branch} exists already; pick another name")));
            }
            if new.from.is_some() && !new.worktree {
                return Err(Error::Invalid("only a branch with its own worktree can start elsewhere".into()));
            }
            let from = new.from.as_deref().unwrap_or("HEAD");
            let start = checkout.commit_of(from)?;
            if start.is_none() && new.worktree {
                return Err(Error::Invalid(format!("{from} is not a commit, and a worktree needs one")));
            }
            let base = new.from.as_ref().map(|it| it.trim_start_matches("origin/").into()).or(checkout.branch()?);
            let place = new.worktree.then(|| self.place_for(&branch, &repository, rules)).transpose()?;
            let root = place.as_deref().unwrap_or(repository.root()).display();
            action.arbitrate(Plan {
                args: vec!["branch".into(), branch.to_string()],
                effects: vec![Effect::ChangeBranch { name: branch.to_string() }],
                lines: vec![format!("create {branch} at {from}, and check it out in {root}")],
                stakes: format!("{start:?} {root}"),
                ..Plan::default()
            })?;
            let at = |commit| format!("{from} at {}", super::commit::name_of(commit));
            Error::unless_same(at(start), at(checkout.commit_of(from)?))?;

            action.start()?;
            if let Some(start) = start {
                checkout.update_ref(&branch.full(), start, None, "toprope git branch")?;
            }
            let checkout = match place.as_ref().zip(start) {
                Some((place, start)) => checkout.add_worktree(&self.scratch()?, place, &branch, start)?,
                None => checkout.attach(&branch).map(|()| checkout)?,
            };
            let capability = self.mint((&branch, base), checkout.repository(), rules.config.token_lifetime)?;
            tracing::info!(target: "toprope.vcs.branch", %branch, worktree = %root, "created a branch");
            let branched = Branched {
                branch: branch.to_string(),
                head_sha: start.map(|id| id.to_string()),
                worktree: capability.worktree().into(),
                expires: capability.expires().to_string(),
                capability,
            };
            Ok((branched, format!("Created {branch} in {root}")))
        })
    }

    fn place_for(
        &self,
        branch: &BranchName,
        repository: &Repository,
        rules: &Rules,
    ) -> Result<PathBuf, Error> {
        let default =
            || self.environment.base_dir("XDG_DATA_HOME", ".local/share").join("toprope/worktrees");
        let root = resolve(&rules.config.worktree_root.clone().unwrap_or_else(default));
        let common = repository.common_dir();
        let name = common.iter().rfind(|name| *name != ".git").unwrap_or_default();
        let digest = blake3::hash(common.as_os_str().as_encoded_bytes()).to_hex();
        let place = root.join(format!("{}-{}", name.display(), &digest[..8])).join(branch.as_str());
        if place.symlink_metadata().is_ok() || resolve(&place) != place {
            return Err(Error::Invalid(format!("{} is taken; pick another name", place.display())));
        }
        Ok(place)
    }
}

fn qualified(name: &str, policy: &Policy) -> String {
    if policy.in_namespace(name) { name.into() } else { policy.namespace().replacen('*', name, 1) }
}
