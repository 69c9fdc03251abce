//! The gate on the real machine: the pure judge, with facts, policies and providers around it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toprope_gate::facts::Facts;
use toprope_gate::{Call, Judgement, Policy};
use toprope_git::Repository;

use crate::facts::MachineFacts;
use crate::policy::{LoadError, REPOSITORY_POLICY};
use crate::record::review;
use crate::saving::Saving;
use crate::{Environment, load_policy, providers};

/// Judges the calls of one session. It never runs them, and journals nothing.
pub struct Gate<'a> {
    environment: &'a Environment,
    policy: &'a Policy,
    session: &'a str,
    session_dir: &'a Path,
}

impl<'a> Gate<'a> {
    /// `policy` is that of `session_dir`, where the session was started. Work that `session` made
    /// is its own to delete; with an empty one, all work is someone else's.
    pub fn new(
        environment: &'a Environment,
        policy: &'a Policy,
        session: &'a str,
        session_dir: &'a Path,
    ) -> Self {
        Self { environment, policy, session, session_dir }
    }

    /// The verdict of this policy's rules alone.
    pub fn judge(&self, call: &Call) -> Judgement {
        let saving = Saving::new(self.environment);
        toprope_gate::judge(call, self.policy, &self.facts(&saving))
    }

    /// The hook's verdict: that of the rules, tightened by the policy of any other repository that
    /// the call changes, by the providers that match it, and by the review that its commits are due.
    pub fn decide(&self, call: &Call) -> Result<Judgement, LoadError> {
        let mut judgement = self.judge_everywhere(call)?;
        providers::consult(self.environment, self.policy, self.session_dir, call, &mut judgement);
        review::judge(self.environment, &mut judgement);
        Ok(judgement)
    }

    /// The rules' part of [`Self::decide`].
    pub fn judge_everywhere(&self, call: &Call) -> Result<Judgement, LoadError> {
        let saving = Saving::new(self.environment);
        let facts = self.facts(&saving);
        let mut judgement = toprope_gate::judge(call, self.policy, &facts);
        let footprint = judgement.footprint();
        let changed =
            footprint.directories.iter().chain(&footprint.written).chain(&footprint.removed);
        let roots: BTreeSet<PathBuf> =
            changed.filter_map(|path| Some(facts.repository(path)?.root)).collect();
        if roots.is_empty() {
            return Ok(judgement);
        }
        let own_root =
            Repository::discover(self.session_dir).map(|repository| repository.root().to_owned());
        for root in roots.iter().filter(|root| own_root.as_ref() != Some(root)) {
            if root.join(REPOSITORY_POLICY).symlink_metadata().is_ok() {
                let other =
                    toprope_gate::judge(call, &load_policy(self.environment, Some(root))?, &facts);
                judgement.tighten(
                    other
                        .hits()
                        .iter()
                        .filter(|hit| !judgement.hits().contains(hit))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
            }
        }
        Ok(judgement)
    }

    fn facts<'f>(&'f self, saving: &'f Saving) -> MachineFacts<'f> {
        MachineFacts::new(self.environment, self.session_dir, saving.custody(self.session))
    }
}
