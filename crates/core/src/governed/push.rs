//! Pushes one commit to one branch at a pinned address.

use schemars::JsonSchema;
use serde::Serialize;
use toprope_gate::Effect;
use toprope_gate::effect::{Destination, Force, Push};
use toprope_gate::policy::matches_glob;
use toprope_git::Repository;
use toprope_git::governed::{BranchName, Checkout, Outgoing};

use super::action::{Plan, Tool, listed};
use super::commit::name_of;
use super::{Capability, Done, Error, Governed, Rules, screen};
use crate::config::{Config, PinnedRemote};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Pushed {
    /// False if the remote's branch was at this commit already.
    pub pushed: bool,
    pub remote: String,
    pub remote_url: String,
    pub branch: String,
    pub sha: String,
    pub updated_refs: Vec<String>,
    /// Those that the remote lacked, newest first.
    pub commits: Vec<PushedCommit>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PushedCommit {
    pub sha: String,
    pub subject: String,
}

impl Governed {
    /// Pushes the capability's branch to the remote that the operator has pinned under `name`.
    ///
    /// Level L4: without a standing approval it gives [`Error::Held`], and succeeds when it is
    /// called again after a person's approval. That is bound to the address, the branch and the
    /// commit.
    pub fn push(&self, capability: &Capability, name: &str) -> Result<Done<Pushed>, Error> {
        let repository = self.worktree_of(capability)?;
        let subject = format!("{name} {}", capability.branch());
        self.act((Tool::PUSH, &subject), Some(&repository), |action| {
            let (rules, checkout) = (action.rules, action.open(&repository)?);
            let branch = capability.check(rules)?;
            let pinned = self.pinned(rules, &repository, name)?;
            let url = pinned.endpoint.url.to_string();
            let remote = pinned.endpoint.remote(&self.environment).map_err(Error::NotConfigured)?;
            let unborn = || Error::Invalid(format!("{branch} has no commit to push"));
            let tip = checkout.tip(&branch)?.ok_or_else(unborn)?;
            let outgoing =
                checkout.outgoing(&self.scratch()?, &remote, (&branch, tip), capability.base())?;
            let pushed = outgoing.remote_tip != Some(tip);
            if pushed {
                screen::push(&rules.policy, &outgoing)?;
                action.arbitrate(plan(pinned, &branch, &outgoing))?;
                let now = self.rules(Some(&repository))?;
                capability.check(&now)?;
                if self.pinned(&now, &repository, name)? != pinned {
                    let expected = format!("{name} to be pinned as it was, to {url}");
                    return Err(Error::Precondition {
                        expected,
                        observed: "that it has changed".into(),
                    });
                }
                action.start()?;
                outgoing.push(&remote)?;
                track(&checkout, name, &url, &branch, &outgoing);
            } else {
                let lines = vec![format!("push nothing, since {url} has {branch} at {tip}")];
                action.needs_nothing(lines)?;
            }
            let commits = outgoing.commits.iter().map(|commit| PushedCommit {
                sha: commit.id.to_string(),
                subject: rules.policy.redact(&commit.subject).into_owned(),
            });
            let summary = match pushed {
                true => format!("Pushed {branch} at {} to {url}", tip.to_hex_with_len(12)),
                false => format!("{url} has {branch} already"),
            };
            let output = Pushed {
                pushed,
                remote: name.into(),
                remote_url: url,
                branch: branch.to_string(),
                sha: tip.to_string(),
                updated_refs: pushed.then(|| branch.full()).into_iter().collect(),
                commits: commits.collect(),
            };
            Ok((output, summary))
        })
    }

    fn pinned<'r>(
        &self,
        rules: &'r Rules,
        repository: &Repository,
        name: &str,
    ) -> Result<&'r PinnedRemote, Error> {
        rules.config.remotes_of(repository).find(|remote| remote.name == name).ok_or_else(|| {
            let names: Vec<_> =
                rules.config.remotes_of(repository).map(|it| it.name.as_str()).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            Error::NotConfigured(format!(
                "no remote named `{name}` is pinned for this repository (pinned: {known}); \
                 the operator adds one as [[git.remotes]] in {}",
                Config::path(&self.environment).display()
            ))
        })
    }
}

fn plan(pinned: &PinnedRemote, branch: &BranchName, outgoing: &Outgoing) -> Plan {
    let Outgoing { tip, remote_tip, commits, files, .. } = outgoing;
    let url = pinned.endpoint.url.to_string();
    let mut lines = vec![
        format!("push {tip}"),
        format!("to {} at {url} ({})", branch.full(), pinned.name),
        format!("which is at {}", name_of(*remote_tip)),
        "commits:".into(),
    ];
    lines.extend(listed(
        commits.iter().map(|it| format!("{} {}", it.id.to_hex_with_len(12), it.subject)),
    ));
    lines.push("files:".into());
    lines.extend(listed(files.iter().map(|path| path.display().to_string())));
    let destination =
        Destination::Branch { name: branch.to_string(), is_default: outgoing.is_default_branch };
    let push = Push {
        url: url.clone(),
        configured: true,
        destination,
        force: Force::No,
        explicit: true,
        outgoing: None,
    };
    Plan {
        review: None,
        args: vec!["push".into(), pinned.name.clone(), branch.to_string()],
        effects: vec![Effect::Push { push, between: Vec::new() }],
        lines,
        stakes: format!("{url} {tip} {remote_tip:?} {}", commits.len()),
        has_standing_approval: pinned
            .standing_approval
            .iter()
            .any(|glob| matches_glob(glob, branch.as_str())),
    }
}

/// Moves the remote-tracking branch as git would, if the workspace has this very remote. The push
/// has succeeded whatever comes of it.
fn track(checkout: &Checkout, name: &str, url: &str, branch: &BranchName, outgoing: &Outgoing) {
    if checkout.setting(&format!("remote.{name}.url")) == Some(url) {
        checkout.track(name, branch, outgoing.tip).ok();
    }
}
