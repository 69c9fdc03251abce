//! Why a governed operation did not happen.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Rehearsal;
use super::screen;
use crate::config::ConfigError;
use crate::policy::LoadError;
use crate::scan::{Finding, ScanError};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The commit or push would carry a secret, or content that could not be scanned.
    #[error("{}", screen::describe(.0))]
    Secret(Vec<Finding>),
    #[error(
        "{reason} This is request {request}. Tell the person, who sees it in `toprope pending`. \
         Once they have answered, make the same call again."
    )]
    Held { request: String, reason: String },
    #[error(
        "a person declined request {request}, so do not try this again or by other means{}",
        reason.as_ref().map_or(String::new(), |reason| format!(". Their reason: {reason}"))
    )]
    Declined { request: String, reason: Option<String> },
    #[error("{reason}")]
    Denied { rule: String, reason: String },
    /// [`super::Governed::run`] does not run this command.
    #[error("refused to run `{command}`: {reason}")]
    Forbidden { command: String, reason: String },
    #[error("{0}; `toprope git branch NAME` makes a branch and its token")]
    Capability(&'static str),
    #[error("{branch} is protected or outside {namespace}, so governed git does not touch it")]
    OutsideNamespace { branch: String, namespace: String },
    /// The operator's configuration does not provide for it.
    #[error("{0}")]
    NotConfigured(String),
    #[error("expected {expected}, but found {observed}; nothing was changed")]
    Precondition { expected: String, observed: String },
    #[error("there is nothing to commit; name the paths, or take all changes with --all")]
    NothingToCommit,
    #[error("{0}")]
    Invalid(String),
    #[error("{} is not in a git worktree", .0.display())]
    NoRepository(PathBuf),
    #[error(transparent)]
    Git(#[from] toprope_git::governed::Error),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Policy(#[from] LoadError),
    #[error(transparent)]
    Journal(#[from] toprope_journal::Error),
    #[error(transparent)]
    Record(#[from] crate::record::RecordError),
    /// How an operation ends within [`super::Governed::rehearse`].
    #[error("this was a rehearsal")]
    Rehearsed(Rehearsal),
}

impl Error {
    /// Whether a rule or a person stopped the operation, as against something going wrong.
    pub fn is_refusal(&self) -> bool {
        !matches!(self.code(), "invalid" | "failed" | "timed_out" | "nothing_to_commit")
    }

    /// A name for the kind of error that stays the same across releases.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Secret(_) => "secret",
            Self::Held { .. } => "held",
            Self::Declined { .. } => "declined",
            Self::Denied { .. } | Self::Forbidden { .. } => "denied",
            Self::Capability(_) => "capability",
            Self::OutsideNamespace { .. } => "outside_namespace",
            Self::NotConfigured(_) => "not_configured",
            Self::Precondition { .. } => "precondition",
            Self::NothingToCommit => "nothing_to_commit",
            Self::Invalid(_) | Self::NoRepository(_) | Self::Config(_) | Self::Policy(_) => {
                "invalid"
            }
            Self::Git(toprope_git::governed::Error::TimedOut { .. }) => "timed_out",
            Self::Git(_)
            | Self::Scan(_)
            | Self::Journal(_)
            | Self::Record(_)
            | Self::Rehearsed(_) => "failed",
        }
    }

    /// The error and its causes, redacted.
    pub fn message(&self) -> String {
        toprope_secrets::redact(&crate::explain(self)).into_owned()
    }

    /// `error` and `message`, and where there are any, `request`, `rule` or `findings`.
    pub fn to_json(&self) -> Value {
        let mut json = json!({"error": self.code(), "message": self.message()});
        match self {
            Self::Secret(findings) => json["findings"] = json!(findings),
            Self::Held { request, .. } | Self::Declined { request, .. } => {
                json["request"] = json!(request)
            }
            Self::Denied { rule, .. } => json["rule"] = json!(rule),
            _ => {}
        }
        json
    }

    /// Fails unless a precondition's value is the one that was expected.
    pub(super) fn unless_same(expected: String, observed: String) -> Result<(), Self> {
        if expected == observed { Ok(()) } else { Err(Self::Precondition { expected, observed }) }
    }
}
