//! Tests of the journal and the store, in scratch homes.

#![allow(clippy::unwrap_used, reason = "this is test code")]

mod budgets;
mod entries;
mod ownership;
mod property;
mod restore;
mod scenarios;
mod world;
