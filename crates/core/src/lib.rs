//! The library behind both programs: judge a call, journal it, and take it back.

mod background;
pub mod caller;
pub mod config;
mod environment;
mod facts;
mod gate;
pub mod governed;
pub mod hook;
pub mod pause;
pub mod policy;
pub mod providers;
pub mod record;
pub mod replay;
pub mod saving;
pub mod scan;
pub mod setup;
pub mod status;
mod text;

pub use environment::{Environment, NoHome};
pub use gate::Gate;
pub use policy::load_policy;
pub use text::{effects_as_json, explain, redact_strings};
