//! Turns a call's effects into a verdict.

mod advice;
mod custom;
mod files;
mod git;
mod git_acts;
mod judgement;
mod leaks;
mod loss;
mod places;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::effect::{Effect, Outgoing};
use crate::facts::{Carrier, Facts};
use crate::{Call, Policy, Rule, Verdict, reader};
pub use git_acts::GitActs;
pub use judgement::{Footprint, Hit, Judgement, Lost};

const PRODUCTION_WORDS: [&str; 3] = ["prod", "production", "live"];

/// Judges a call. It runs nothing, and asks for a fact only where an effect needs it.
pub fn judge(call: &Call, policy: &Policy, facts: &dyn Facts) -> Judgement {
    let steps = reader::read(call, policy, facts);
    let mut judge =
        Judge { policy, facts, hits: Vec::new(), scanned: HashSet::new(), is_exempt: false };
    let is_exempt = judge.custom_rules_for_call(call);
    let mut seen = HashSet::new();
    let mut effects = Vec::new();
    for step in &steps {
        let is_exempt = judge.custom_rules_for_step(step) || is_exempt;
        for effect in step.effects.iter().filter(|effect| seen.insert((*effect, is_exempt))) {
            judge.is_exempt = is_exempt;
            judge.effect(effect);
            effects.push(effect.clone());
        }
    }
    judge.is_exempt = false;
    let providers = custom::providers(call, &steps, &judge);
    let writers = steps.iter().filter(|step| step.may_write);
    let directories: BTreeSet<&PathBuf> =
        writers.map(|step| step.directory.as_ref().unwrap_or(&call.cwd)).collect();
    let directories = directories.into_iter().cloned().collect();
    let mut judgement = Judgement::new(judge.hits, effects, directories, providers);
    judgement.git = GitActs::of(&steps);
    judgement
}

struct Judge<'a> {
    policy: &'a Policy,
    facts: &'a dyn Facts,
    hits: Vec<Hit>,
    scanned: HashSet<(Outgoing, bool)>,
    /// Whether a user's `allow` rule covers the effect that is being judged.
    is_exempt: bool,
}

impl Judge<'_> {
    fn hit(&mut self, rule: Rule, what: impl ToString) {
        self.hit_with(rule, what, None, Vec::new());
    }

    fn hit_with(&mut self, rule: Rule, what: impl ToString, path: Option<&Path>, lost: Vec<Lost>) {
        if self.is_exempt && rule != Rule::Tamper {
            return;
        }
        self.hits.push(Hit {
            rule: rule.id().into(),
            verdict: self.policy.verdict(rule),
            what: what.to_string(),
            path: path.map(Path::to_owned),
            lost,
            instead: rule
                .instead()
                .map(|text| text.replace("agent/", self.policy.namespace().trim_end_matches('*'))),
        });
    }

    /// A hit of a rule that holds only in the `unattended` profile.
    fn hit_unattended(&mut self, rule: Rule, what: impl ToString) {
        if self.policy.is_unattended() {
            self.hit(rule, what);
        }
    }

    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Read { path } => _ = self.custom_rules_for_path(path, false),
            Effect::Write { path, change } => self.write(effect, path, *change),
            Effect::Delete { paths, spared } => self.delete(paths, spared),
            Effect::Displace { path } => self.displace(effect, path),
            Effect::ChangeModes { paths } => self.change_modes(effect, paths),
            Effect::Discard(discard) => self.discard(effect, discard),
            Effect::DropRefs { repository, refs, kept } => self.drop_refs(repository, refs, kept),
            Effect::DropHistory { repository } if self.is_scratch(&repository.root) => {}
            Effect::DropHistory { .. } => self.hit(Rule::DropCommits, effect),
            Effect::ChangeStash { directory: Some(directory) } if self.is_scratch(directory) => {}
            Effect::ChangeStash { .. } => self.hit(Rule::Stash, effect),
            Effect::ChangeBranch { name } if self.policy.in_namespace(name) => {}
            Effect::ChangeBranch { .. } => {
                self.hit_unattended(
                    Rule::UnattendedBranch,
                    format_args!("{effect}, outside {}", self.policy.namespace()),
                );
            }
            Effect::Commit(commit) => self.leaks(Carrier::Commit(commit)),
            Effect::Push { between, .. }
                if !between.is_empty() && between.iter().all(|path| self.is_scratch(path)) => {}
            Effect::Push { push, .. } => self.push(push),
            Effect::ChangeCluster { names } => {
                let is_production =
                    names.is_empty() || names.iter().any(|name| names_production(name));
                self.hit(
                    if is_production { Rule::ProductionCluster } else { Rule::Cluster },
                    effect,
                );
            }
            Effect::RunScript { path } => {
                self.hit_with(Rule::UnreadCode, effect, Some(path), Vec::new())
            }
            Effect::Connect { host } => {
                self.hit(Rule::Network, effect);
                if !self.policy.allows_host(host) {
                    self.hit_unattended(Rule::UnattendedHost, effect);
                }
            }
            Effect::Install { registry } => {
                self.hit(Rule::InstallPackages, effect);
                if !self.policy.allows_registry(registry) {
                    self.hit_unattended(Rule::UnattendedRegistry, effect);
                }
            }
            Effect::Other { rule, what } => self.hit(*rule, what),
        }
    }
}

/// Whether `prod`, `production` or `live` is a word of `name`, as in `eu-prod2` and not in `product`.
fn names_production(name: &str) -> bool {
    let name = name.to_lowercase().replace("non-prod", "").replace("pre-prod", "");
    name.split(|c: char| !c.is_alphabetic()).any(|word| PRODUCTION_WORDS.contains(&word))
}

impl Verdict {
    fn strictest<'a>(hits: impl IntoIterator<Item = &'a Hit>) -> Self {
        hits.into_iter().map(|hit| hit.verdict).max().unwrap_or(Self::Allow)
    }
}
