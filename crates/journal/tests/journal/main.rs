//! Tests of the journal and the store, in scratch homes.

#![allow(clippy::unwrap_used, reason = "this is test code")]

mod entries;
