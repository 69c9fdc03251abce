//! Reads a tool call as effects, and judges them against a policy.
//!
//! Nothing here touches the machine: [`judge`] asks for what it needs through [`facts::Facts`],
//! so the same call, policy and facts give the same verdict.

mod call;
pub mod commit;
pub mod effect;
mod escapes;
pub mod facts;
mod judge;
mod paths;
mod pathspec;
pub mod policy;
mod programs;
mod reader;
mod rule;
pub mod shell;
mod verdict;
mod wildcard;

pub use call::{Action, Call};
pub use effect::Effect;
pub use judge::{Footprint, GitActs, Hit, Judgement, Lost, judge};
pub use paths::resolve as resolve_path;
pub use pathspec::Pathspec;
pub use policy::Policy;
pub use rule::Rule;
pub use verdict::Verdict;
