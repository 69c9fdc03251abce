//! Governed git against real remotes on loopback.

mod clone;
mod commit;
mod hostile;
mod library;
mod mcp;
mod push;
mod remotes;
mod world;
