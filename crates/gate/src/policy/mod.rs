//! The policy as the judge sees it: validated, layered and ready to ask.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Rule, Verdict};

/// The rules in force. The default is the built-in policy.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    verdicts: BTreeMap<Rule, Verdict>,
}

/// Something in a call that a user's own rule can match.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// A program in command position, with wrappers removed.
    Program {
        /// The base name.
        name: &'a str,
        args: &'a [String],
        /// The arguments without options, and without the values of those known to take one.
        words: &'a [String],
        target: Target<'a>,
    },
    /// A path whose content is read; `relative` to its worktree, if it lies in one.
    Read { absolute: &'a Path, relative: Option<&'a Path> },
    /// A path that is written, moved or deleted.
    Write { absolute: &'a Path, relative: Option<&'a Path> },
    /// An MCP tool; `full` is the name as the agent gave it.
    Mcp { full: &'a str, server: &'a str, name: &'a str },
    /// A shell call's whole text.
    CommandLine(&'a str),
}

/// Where a program's action lands.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// The gate knows no target for this program.
    None,
    /// It has one that could not be worked out, which matches every rule's target.
    Unknown,
    /// `context=C namespace=N`, `remote=URL branch=B` or `workspace=W dir=D`.
    Known(&'a str),
}
