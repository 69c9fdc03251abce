//! The questions about refs, history and configuration that the gate asks.

use std::fs;
use std::path::PathBuf;

use crate::scan::as_path;
use crate::{Git, GitError, Repository};

/// More commits than this say nothing more about what would be lost.
const MOST_ORPHANS: &str = "--max-count=1000";

fn lines(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).lines().map(String::from).collect()
}

impl Git {
    /// Every setting in git's order, with section and name in lower case.
    pub fn config(&self, repository: &Repository) -> Result<Vec<(String, String)>, GitError> {
        let output = self.query(repository, &["config", "-z", "--list"])?;
        let output = String::from_utf8_lossy(&output);
        let entries = output.split_terminator('\0');
        let pairs = entries.map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(pairs.map(|(key, value)| (key.into(), value.into())).collect())
    }

    /// The full name of the ref that `revision` stands for. A branch without commits counts.
    pub fn ref_name(&self, repository: &Repository, revision: &str) -> Option<String> {
        let args: &[&str] = match revision {
            "HEAD" => &["symbolic-ref", "-q", "HEAD"],
            _ => &[
                "rev-parse",
                "--verify",
                "-q",
                "--symbolic-full-name",
                "--end-of-options",
                revision,
            ],
        };
        lines(&self.query(repository, args).ok()?).pop()
    }

    pub fn is_commit(&self, repository: &Repository, revision: &str) -> bool {
        let commit = format!("{revision}^{{commit}}");
        self.query(repository, &["rev-parse", "--verify", "-q", "--end-of-options", &commit])
            .is_ok()
    }

    pub fn branch_names(&self, repository: &Repository) -> Result<Vec<String>, GitError> {
        let args = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
        Ok(lines(&self.query(repository, &args)?))
    }

    /// Every path in a commit, from the root.
    pub fn files_in(
        &self,
        repository: &Repository,
        revision: &str,
    ) -> Result<Vec<PathBuf>, GitError> {
        let output = self
            .query(repository, &["ls-tree", "-rz", "--name-only", "--end-of-options", revision])?;
        Ok(output.split(|byte| *byte == 0).map(|path| as_path(path).to_owned()).collect())
    }

    /// The id and subject of each commit that the `dropped` refs hold, and that neither another
    /// ref nor a `kept` revision does. Names that do not exist are passed over.
    pub fn orphans(
        &self,
        repository: &Repository,
        dropped: &[String],
        kept: &[String],
    ) -> Result<Vec<String>, GitError> {
        let is_revision = |name: &&String| !name.is_empty() && !name.starts_with('-');
        let mut args = Vec::from(
            ["rev-list", "--ignore-missing", "--oneline", MOST_ORPHANS].map(String::from),
        );
        args.extend(dropped.iter().filter(is_revision).cloned());
        args.push("--not".into());
        args.extend(kept.iter().filter(is_revision).cloned());
        args.extend(dropped.iter().map(|name| format!("--exclude={name}")));
        args.extend(["--glob=refs/*", "--"].map(String::from));
        Ok(lines(&self.query(repository, &args)?))
    }
}

impl Repository {
    /// The roots of the worktrees that `git worktree add` has made.
    pub fn linked_worktrees(&self) -> Vec<PathBuf> {
        let entries =
            fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten().flatten();
        let root = |entry: fs::DirEntry| {
            let dot_git = fs::read(entry.path().join("gitdir")).ok()?;
            Some(crate::resolve(entry.path().join(as_path(dot_git.trim_ascii_end())).parent()?))
        };
        entries.filter_map(root).collect()
    }
}
