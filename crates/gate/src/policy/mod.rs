//! The policy as the judge sees it: validated, layered and ready to ask.
//!
//! A file's text is read into the types of `raw`, which mirror the TOML, and checked into a
//! [`Layer`]. [`Policy::apply`] lays one over what came before.

mod defaults;
mod error;
mod glob;
mod layer;
mod layering;
mod matcher;
mod raw;
mod record;
mod summary;
#[cfg(test)]
mod tests;
mod validate;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub use error::{Fault, PolicyError};
pub use glob::matches as matches_glob;
pub use layer::{Classifier, CustomRule, Layer, Provider};
pub use layering::{Loosening, Trust};
pub use matcher::{Access, Kind};
pub use raw::{Api, schema};
use toprope_secrets::Pattern;

pub use self::glob::PathGlob;
use crate::{Rule, Verdict};

/// The rules in force. The default is the built-in policy, and allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    verdicts: BTreeMap<Rule, Verdict>,
    unattended: bool,
    never_discards: bool,
    protected_branches: Vec<String>,
    namespace: Option<String>,
    allowed_hosts: Vec<String>,
    allowed_registries: Option<Vec<String>>,
    build_output: Vec<String>,
    credential_stores: Vec<PathGlob>,
    snapshot_excludes: Vec<PathGlob>,
    redactions: Vec<Pattern>,
    allowed_findings: Vec<String>,
    rules: Vec<CustomRule>,
    approval_wait: Option<Duration>,
    records_detail: bool,
    trailers: Option<Vec<String>>,
    providers: Vec<Provider>,
    classifier: Option<Classifier>,
}

impl Policy {
    /// The built-in policy with one trusted file laid over it. `home` stands for `~` in paths.
    pub fn from_toml(text: &str, home: &Path) -> Result<Self, PolicyError> {
        let mut policy = Self::default();
        policy.apply(Layer::parse(text, Path::new("policy.toml"))?, Trust::Trusted, home);
        Ok(policy)
    }

    pub fn verdict(&self, rule: Rule) -> Verdict {
        self.verdicts.get(&rule).copied().unwrap_or(rule.default_verdict())
    }

    pub fn is_unattended(&self) -> bool {
        self.unattended
    }

    /// Whether a hard reset and its kin are refused even when they would discard nothing.
    pub fn never_discards(&self) -> bool {
        self.never_discards
    }

    /// Globs. The remote's default branch is protected too, but that is a fact, not policy.
    pub fn protected_branches(&self) -> impl Iterator<Item = &str> {
        let added = self.protected_branches.iter().map(String::as_str);
        defaults::PROTECTED_BRANCHES.iter().copied().chain(added)
    }

    pub fn is_protected_branch(&self, branch: &str) -> bool {
        self.protected_branches().any(|pattern| glob::matches(pattern, branch))
    }

    /// The glob of the branches that belong to agents.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(defaults::NAMESPACE)
    }

    pub fn in_namespace(&self, branch: &str) -> bool {
        glob::matches(self.namespace(), branch)
    }

    pub fn allowed_hosts(&self) -> impl Iterator<Item = &str> {
        self.allowed_hosts.iter().map(String::as_str)
    }

    /// Whether an unattended agent may reach `host`, given without a port. Loopback is always in.
    pub fn allows_host(&self, host: &str) -> bool {
        glob::allows_host(self.allowed_hosts(), host)
    }

    pub fn allowed_registries(&self) -> impl Iterator<Item = &str> {
        let built_in = if self.allowed_registries.is_some() { &[] } else { defaults::REGISTRIES };
        built_in.iter().copied().chain(self.allowed_registries.iter().flatten().map(String::as_str))
    }

    /// Whether an unattended agent may install packages from `host`.
    pub fn allows_registry(&self, host: &str) -> bool {
        glob::allows_host(self.allowed_registries(), host)
    }

    /// Whether one component of an ignored path names build output, a cache or a log.
    pub fn is_build_output(&self, name: &str) -> bool {
        defaults::is_build_output(name)
            || self.build_output.iter().any(|pattern| glob::matches(pattern, name))
    }

    /// Pass a path relative to its worktree where it has one, and otherwise an absolute one.
    pub fn is_credential_store(&self, path: &Path) -> bool {
        toprope_secrets::is_credential_store(path)
            || self.credential_stores.iter().any(|glob| glob.covers_ignoring_case(path))
    }

    pub fn excludes_from_snapshots(&self, relative: &Path) -> bool {
        self.snapshot_excludes.iter().any(|glob| glob.covers(relative))
    }

    /// Masks secrets by the built-in rules and the policy's own.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        toprope_secrets::redact_with(text, &self.redactions)
    }

    /// The user's own rules for what a secret looks like.
    pub fn secret_patterns(&self) -> &[Pattern] {
        &self.redactions
    }

    /// Whether a person has said that the finding with this fingerprint may be committed.
    pub fn allows_finding(&self, fingerprint: &str) -> bool {
        self.allowed_findings.iter().any(|allowed| allowed == fingerprint)
    }

    pub fn custom_rules(&self) -> &[CustomRule] {
        &self.rules
    }

    pub fn has_custom_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// The custom rules that match, in the order they were written. One whose verdict is `allow`
    /// is an exception to the built-in rules.
    pub fn matching(&self, subject: Subject) -> impl Iterator<Item = &CustomRule> {
        self.rules.iter().filter(move |rule| rule.matches(subject))
    }

    /// How long the hook waits for a person's answer, if it waits at all.
    pub fn approval_wait(&self) -> Option<Duration> {
        self.approval_wait.filter(|wait| !wait.is_zero())
    }

    pub fn providers(&self) -> &[Provider] {
        &self.providers
    }

    pub fn classifier(&self) -> Option<&Classifier> {
        self.classifier.as_ref()
    }
}

/// Something in a call that a user's own rule can match.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// A program in command position, with wrappers removed.
    Program {
        /// The base name.
        name: &'a str,
        args: &'a [String],
        /// The arguments without options, and without the values of those known to take one.
        words: &'a [String],
        target: Target<'a>,
    },
    /// A path whose content is read; `relative` to its worktree, if it lies in one.
    Read { absolute: &'a Path, relative: Option<&'a Path> },
    /// A path that is written, moved or deleted.
    Write { absolute: &'a Path, relative: Option<&'a Path> },
    /// An MCP tool; `full` is the name as the agent gave it.
    Mcp { full: &'a str, server: &'a str, name: &'a str },
    /// A shell call's whole text.
    CommandLine(&'a str),
}

/// Where a program's action lands.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// The gate knows no target for this program.
    None,
    /// It has one that could not be worked out, which matches every rule's target.
    Unknown,
    /// `context=C namespace=N`, `remote=URL branch=B` or `workspace=W dir=D`.
    Known(&'a str),
}
