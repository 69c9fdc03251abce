//! The library behind both programs: judge a call, journal it, and take it back.

pub mod caller;
mod environment;

pub use environment::{Environment, NoHome};
