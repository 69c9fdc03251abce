//! The library behind both programs: judge a call, journal it, and take it back.

pub mod caller;
mod environment;
pub mod policy;
pub mod saving;
pub mod setup;
pub mod status;

pub use environment::{Environment, NoHome};
pub use policy::load_policy;
