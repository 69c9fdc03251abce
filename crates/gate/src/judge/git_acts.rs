//! What a call's git commands mean for the record.

use serde::{Deserialize, Serialize};

use crate::reader::Step;
use crate::wildcard::listed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GitActs {
    /// It may make commits.
    pub commits: bool,
    /// It brings content into the worktree that was written earlier, or by others.
    pub replays: bool,
}

impl GitActs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn of(steps: &[Step]) -> Self {
        steps.iter().map(|step| step.git).fold(Self::default(), Self::or)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self { commits: self.commits || other.commits, replays: self.replays || other.replays }
    }

    /// For one of git's subcommands.
    pub(crate) fn of_git(verb: &str, args: &[String]) -> Self {
        const COMBINING: &str = "merge pull rebase cherry-pick revert am";
        const RESTORING: &str = "stash bisect read-tree checkout-index subtree merge-file";
        let has = |options: &str| args.iter().any(|arg| listed(options, arg));
        let mut operands = args.iter().filter(|arg| !arg.starts_with('-'));
        let replays = match verb {
            "checkout" | "switch" => !has("-b -B -c -C -qb -qc --create") || operands.count() > 1,
            "reset" => has("--hard --merge --keep"),
            "restore" => !has("--staged -S") || has("--worktree -W"),
            "show" | "cat-file" => operands.any(|operand| operand.contains(':')),
            _ => listed(COMBINING, verb) || listed(RESTORING, verb),
        };
        Self { commits: verb == "commit" || listed(COMBINING, verb), replays }
    }

    /// For the other programs that check content out.
    pub(crate) fn of_program(name: &str, args: &[String]) -> Self {
        let has = |words: &str| args.iter().take(2).any(|arg| listed(words, arg));
        let replays = match name {
            "gh" | "glab" => has("checkout"),
            "toprope" => has("undo restore"),
            _ => matches!(name, "jj" | "gt"),
        };
        Self { replays, commits: false }
    }
}
