//! Tests that run the two programs, linked into one binary.

#![allow(clippy::unwrap_used, reason = "this is test code")]

mod approvals;
mod check;
mod gate;
mod governed;
mod install;
mod other_agents;
mod policy;
mod policy_import;
mod programs;
mod providers;
mod real_agents;
mod record;
mod scan;
mod status;
mod undo;
