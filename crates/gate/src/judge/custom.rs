//! Puts a call to the user's own rules, and finds the providers that want to see it.

use std::path::Path;

use super::{Hit, Judge};
use crate::effect::Effect;
use crate::policy::{Subject, Target};
use crate::reader::Step;
use crate::{Action, Call, Verdict};

fn call_subject(call: &Call) -> Option<Subject<'_>> {
    match &call.action {
        Action::Shell { command } => Some(Subject::CommandLine(command)),
        Action::Mcp { server, name, .. } => Some(Subject::Mcp { full: &call.tool, server, name }),
        _ => None,
    }
}

/// One subject for each place that the step reaches.
fn step_subjects(step: &Step) -> Vec<Subject<'_>> {
    let known =
        step.targets.iter().map(|target| target.as_deref().map_or(Target::Unknown, Target::Known));
    let targets = known
        .chain(step.targets.is_empty().then_some(Target::None))
        .filter(|_| !step.program.is_empty());
    targets
        .map(|target| Subject::Program {
            name: &step.program,
            args: &step.args,
            words: &step.words,
            target,
        })
        .collect()
}

impl Judge<'_> {
    /// Records the rules that match. Returns whether one of them is an exception.
    fn custom_rules(
        &mut self,
        subject: Subject,
        what: &dyn Fn() -> String,
        path: Option<&Path>,
    ) -> bool {
        let mut is_exempt = false;
        for rule in self.policy.matching(subject) {
            is_exempt |= rule.verdict == Verdict::Allow;
            let what = if rule.reason.is_empty() {
                what()
            } else {
                format!("{}: {}", what(), rule.reason.trim_end_matches('.'))
            };
            let (path, instead) = (path.map(Path::to_owned), rule.instead.clone());
            self.hits.push(Hit {
                rule: rule.id.clone().into(),
                verdict: rule.verdict,
                what,
                path,
                lost: Vec::new(),
                instead,
            });
        }
        is_exempt
    }

    pub(super) fn custom_rules_for_call(&mut self, call: &Call) -> bool {
        call_subject(call).is_some_and(|subject| {
            self.custom_rules(subject, &|| format!("use {}", call.tool), None)
        })
    }

    pub(super) fn custom_rules_for_step(&mut self, step: &Step) -> bool {
        let subjects =
            if self.policy.has_custom_rules() { step_subjects(step) } else { Vec::new() };
        let exemptions = subjects.iter().filter(|subject| {
            self.custom_rules(**subject, &|| format!("run {}", step.program), None)
        });
        exemptions.count() == subjects.len().max(1)
    }

    pub(super) fn custom_rules_for_path(&mut self, path: &Path, writes: bool) -> bool {
        if !self.policy.has_custom_rules() {
            return false;
        }
        let what = || format!("{} {}", if writes { "change" } else { "read" }, path.display());
        self.custom_rules(self.path_subject(path, writes), &what, Some(path))
    }

    fn path_subject<'p>(&self, absolute: &'p Path, writes: bool) -> Subject<'p> {
        let relative = self
            .facts
            .repository(absolute)
            .and_then(|repository| absolute.strip_prefix(repository.root).ok());
        if writes {
            Subject::Write { absolute, relative }
        } else {
            Subject::Read { absolute, relative }
        }
    }
}

pub fn providers(call: &Call, steps: &[Step], judge: &Judge) -> Vec<usize> {
    let providers = judge.policy.providers();
    if providers.is_empty() {
        return Vec::new();
    }
    let mut subjects: Vec<Subject> =
        call_subject(call).into_iter().chain(steps.iter().flat_map(step_subjects)).collect();
    for effect in steps.iter().flat_map(|step| &step.effects) {
        match effect {
            Effect::Read { path } => subjects.push(judge.path_subject(path, false)),
            Effect::Write { path, .. } | Effect::Displace { path } => {
                subjects.push(judge.path_subject(path, true))
            }
            Effect::Delete { paths, .. } => {
                subjects.extend(paths.iter().map(|path| judge.path_subject(path, true)))
            }
            _ => {}
        }
    }
    let matches = |index: &usize| {
        let provider = &providers[*index];
        provider.matches_every_call()
            || subjects.iter().any(|subject| provider.matches(*subject))
            || provider.rules.iter().any(|rule| judge.hits.iter().any(|hit| hit.rule == rule.id()))
    };
    (0..providers.len()).filter(matches).collect()
}
