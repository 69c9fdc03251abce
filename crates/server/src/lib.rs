//! The ways in which other programs reach Toprope.

pub mod mcp;
