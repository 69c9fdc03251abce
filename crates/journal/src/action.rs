//! The phases of a governed operation, and the contract under which it is proposed.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toprope_gate::Verdict;

use crate::CallId;

/// An action has entered a phase. Its text is redacted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transition {
    /// The id of the action's first entry, which itself has none here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<CallId>,
    pub phase: Phase,
    pub agent: String,
    pub session: String,
    /// Such as `git.push`.
    pub tool: String,
    pub summary: String,
    pub intent: String,
    pub contract: Contract,
    /// Set in the phase that arbitration leads to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Proposed,
    Arbitrating,
    PendingApproval,
    Approved,
    Rejected,
    Executing,
    Completed,
    Failed,
}

/// How much is at stake in an action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Contract {
    pub level: Level,
    pub blast_radius: BlastRadius,
    pub reversibility: Reversibility,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Level {
    /// Observe.
    #[default]
    L0,
    /// Suggest.
    L1,
    /// Make something that stands alone.
    L2,
    /// Make a local change that can be taken back.
    L3,
    /// Act on the world outside. It is held for a person.
    L4,
    /// Prohibited.
    L5,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum BlastRadius {
    #[default]
    #[serde(rename = "self")]
    Itself,
    Session,
    Project,
    External,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reversibility {
    #[default]
    Reversible,
    Compensable,
    Irreversible,
}

impl Contract {
    /// The higher of the two in each field.
    pub fn at_least(self, floor: Self) -> Self {
        Self {
            level: self.level.max(floor.level),
            blast_radius: self.blast_radius.max(floor.blast_radius),
            reversibility: self.reversibility.max(floor.reversibility),
        }
    }
}

impl Phase {
    /// Whether the same run always goes on to another phase.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Proposed | Self::Arbitrating | Self::Approved | Self::Executing)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proposed => "proposed",
            Self::Arbitrating => "arbitrating",
            Self::PendingApproval => "pending approval",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::Executing => "executing",
            Self::Completed => "completed",
            Self::Failed => "failed",
        })
    }
}
