//! One policy file, checked.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toprope_secrets::Pattern;

use super::error::{Fault, PolicyError};
use super::glob::PathGlob;
use super::matcher::{Kind, Matcher, Reading};
use super::raw::Api;
use super::{Subject, validate};
use crate::{Rule, Verdict};

/// What one file says. Reading back its serialized form is many times cheaper than parsing the
/// file, and compiles no regular expression; that form holds only within one build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub(super) verdicts: Vec<(BuiltIn, Verdict)>,
    pub(super) unattended: Option<bool>,
    pub(super) never_discards: Option<bool>,
    pub(super) protected_branches: Vec<String>,
    pub(super) namespace: Option<String>,
    pub(super) allowed_hosts: Option<Vec<String>>,
    pub(super) allowed_registries: Option<Vec<String>>,
    pub(super) build_output: Vec<String>,
    pub(super) credential_stores: Vec<PathGlob>,
    pub(super) snapshot_excludes: Vec<PathGlob>,
    pub(super) redactions: Vec<Pattern>,
    pub(super) allowed_findings: Vec<String>,
    pub(super) rules: Vec<CustomRule>,
    pub(super) approval_wait: Option<Duration>,
    pub(super) records_detail: Option<bool>,
    pub(super) trailers: Option<Vec<String>>,
    pub(super) providers: Vec<Provider>,
    /// `Some(None)` turns off an earlier layer's.
    pub(super) classifier: Option<Option<Classifier>>,
}

impl Layer {
    /// Checks all of a file's text. `path` serves only to name the file in an error.
    pub fn parse(text: &str, path: &Path) -> Result<Self, PolicyError> {
        let text = text.trim_start_matches('\u{feff}');
        toml::from_str(text)
            .map_err(Fault::from)
            .and_then(validate::layer)
            .map_err(|fault| fault.into_error(text, path))
    }
}

/// A rule from a policy file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CustomRule {
    pub id: String,
    pub verdict: Verdict,
    /// Empty if the file gives none.
    pub reason: String,
    pub instead: Option<String>,
    /// Examples of the rule's [`kind`](Self::kind).
    pub should_match: Vec<String>,
    pub should_not_match: Vec<String>,
    pub(super) matcher: Matcher,
}

impl CustomRule {
    pub fn kind(&self) -> Kind {
        self.matcher.kind()
    }

    /// What it matches, in words.
    pub fn scope(&self) -> impl std::fmt::Display {
        &self.matcher
    }

    pub(super) fn is_exception(&self) -> bool {
        self.verdict == Verdict::Allow
    }

    pub(super) fn matches(&self, subject: Subject) -> bool {
        let reading = if self.is_exception() { Reading::Narrow } else { Reading::Broad };
        self.matcher.matches(subject, reading)
    }
}

/// A program that is asked about some calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provider {
    pub name: String,
    /// Never empty. A leading `~/` in the program has been expanded.
    pub command: Vec<String>,
    pub timeout: Duration,
    /// The built-in rules whose hit starts it, whatever [`matches`](Self::matches) says.
    #[serde(with = "by_id")]
    pub rules: Vec<Rule>,
    pub(super) matcher: Option<Matcher>,
}

impl Provider {
    /// Whether it has neither a matcher nor rules, and so is asked even about a call that has no
    /// [`Subject`].
    pub fn matches_every_call(&self) -> bool {
        self.matcher.is_none() && self.rules.is_empty()
    }

    pub fn matches(&self, subject: Subject) -> bool {
        self.matches_every_call()
            || self.matcher.as_ref().is_some_and(|it| it.matches(subject, Reading::Broad))
    }
}

/// The model that is asked about calls that the gate could not read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classifier {
    pub api: Api,
    /// The base URL without a final slash, as each vendor's own libraries take it:
    /// `https://api.openai.com/v1` and `https://api.anthropic.com` unless set.
    pub url: String,
    pub model: String,
    pub key_variable: String,
    pub timeout: Duration,
}

/// A built-in rule that is serialized as its id.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(super) struct BuiltIn(pub Rule);

impl From<BuiltIn> for String {
    fn from(rule: BuiltIn) -> Self {
        rule.0.id().to_owned()
    }
}

impl TryFrom<String> for BuiltIn {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        Rule::from_id(&id).map(Self).ok_or(id)
    }
}

mod by_id {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{BuiltIn, Rule};

    pub fn serialize<S: Serializer>(rules: &[Rule], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(rules.iter().copied().map(BuiltIn))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().map(|BuiltIn(rule)| rule).collect())
    }
}
