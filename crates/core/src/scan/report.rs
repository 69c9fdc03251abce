//! What a scan tells. None of it holds a secret.

use std::fmt;
use std::path::Path;

use serde::Serialize;
use toprope_gate::Policy;

/// The outcome of a scan.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Whatever stands in the way, content that could not be scanned included.
    pub findings: Vec<Finding>,
    /// How many more findings the policy allows.
    pub allowed: usize,
    pub commits: usize,
    pub files: usize,
    pub bytes: u64,
    /// How many files and folders were left out because git ignores them.
    pub ignored: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// Such as `github-token`, `credential-store` or `unscanned`.
    pub rule: String,
    /// `None` for a message, and for a part of history that was not scanned.
    pub path: Option<String>,
    /// The file within the archive at `path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// Counted from 1; `None` where the finding is about a whole file.
    pub line: Option<usize>,
    /// The commit or tag that adds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What `scan.allow` takes. A secret has the same one wherever it stands.
    pub fingerprint: String,
    /// Why the content could not be scanned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Secret,
    CredentialStore,
    Unscanned,
}

impl Report {
    /// Whether the content may be committed or pushed.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    pub(super) fn add(&mut self, policy: &Policy, path: Option<&Path>, mut finding: Finding) {
        if policy.allows_finding(&finding.fingerprint) {
            self.allowed += 1;
            return;
        }
        let shown = |name: &str| policy.redact(name).into_owned();
        finding.path = path.map(|path| shown(&path.to_string_lossy()));
        finding.member = finding.member.as_deref().map(shown);
        self.findings.push(finding);
    }
}

impl Finding {
    /// `identity` is what the fingerprint stands for.
    pub(super) fn new(kind: Kind, rule: &str, identity: &[&[u8]]) -> Self {
        // Policies hold fingerprints, so this must never change.
        let mut hasher = blake3::Hasher::new_derive_key("toprope finding 1");
        for part in identity {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        let fingerprint = hasher.finalize().to_hex()[..20].to_owned();
        let rule = rule.to_owned();
        Self {
            kind,
            rule,
            path: None,
            member: None,
            line: None,
            commit: None,
            fingerprint,
            reason: None,
        }
    }

    pub(super) fn unscanned(reason: impl ToString, identity: &[&[u8]]) -> Self {
        Self {
            reason: Some(reason.to_string()),
            ..Self::new(Kind::Unscanned, "unscanned", identity)
        }
    }

    /// Where it is, such as `src/app.js:12 of commit 3f9a2c1d04be`.
    pub fn place(&self) -> String {
        let whole = if self.kind == Kind::Unscanned { "the remainder" } else { "message" };
        let mut place = self.path.as_deref().unwrap_or(whole).to_owned();
        place.extend(self.member.iter().map(|member| format!("!{member}")));
        place.extend(self.line.map(|line| format!(":{line}")));
        place.extend(self.commit.iter().map(|commit| format!(" of commit {commit:.12}")));
        place
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = self.reason.as_ref().unwrap_or(&self.rule);
        write!(f, "{} ({what}, fingerprint {})", self.place(), self.fingerprint)
    }
}
