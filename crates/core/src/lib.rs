//! The library behind both programs: judge a call, journal it, and take it back.

pub mod caller;
mod environment;
mod facts;
mod gate;
pub mod hook;
pub mod pause;
pub mod policy;
pub mod providers;
pub mod replay;
pub mod saving;
pub mod scan;
pub mod setup;
pub mod status;
mod text;

pub use environment::{Environment, NoHome};
pub use gate::Gate;
pub use policy::load_policy;
use text::explain;
pub use text::{effects_as_json, redact_strings};
