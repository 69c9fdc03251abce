//! The gate's verdicts in real repositories. Commands are judged, and never run.

#![allow(clippy::unwrap_used, reason = "this is test code")]

mod home;
mod tables;
mod tools;
