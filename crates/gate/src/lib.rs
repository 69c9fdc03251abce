//! Reads a tool call as effects, and judges them against a policy.
//!
//! Nothing here touches the machine: the same call, policy and facts give the same verdict.

mod call;
pub mod policy;
mod rule;
mod verdict;

pub use call::{Action, Call};
pub use policy::Policy;
pub use rule::Rule;
pub use verdict::Verdict;
