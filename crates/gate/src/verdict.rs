//! The five answers that the gate can give.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens to a call. Later variants are stricter.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Run.
    Allow,
    /// Run, and record.
    Observe,
    /// Run, and mark for a person's review.
    Review,
    /// Stop until a person agrees.
    Ask,
    /// Stop.
    Deny,
}

impl Verdict {
    pub const ALL: [Self; 5] = [Self::Allow, Self::Observe, Self::Review, Self::Ask, Self::Deny];

    /// Whether the call is kept from running.
    pub fn stops(self) -> bool {
        self >= Self::Ask
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Observe => "observe",
            Self::Review => "review",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
