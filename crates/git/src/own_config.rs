//! What the record needs of git's configuration, and the one change that it makes there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{Git, GitError, Repository, Worktree};

impl Worktree {
    /// Every value of `core.hooksPath`, with the one in force last. They may be relative.
    pub fn hooks_paths(&self) -> &[PathBuf] {
        &self.settings().hooks_paths
    }

    /// `user.name` and `user.email`.
    pub fn identity(&self) -> (Option<&str>, Option<&str>) {
        (self.settings().name.as_deref(), self.settings().email.as_deref())
    }

    /// What starts a comment in a commit message.
    pub fn comment_prefix(&self) -> &str {
        self.settings().comment_prefix.as_deref().filter(|it| *it != "auto").unwrap_or("#")
    }
}

impl Git {
    /// Has the repository's configuration end with the file `included`, from the common directory,
    /// which sets `core.hooksPath` to `folder`. A tool that sets the key later writes above that.
    ///
    /// It holds only while the repository stays where it is, so a moved or copied one runs its own
    /// hooks again and not those of a folder that has gone.
    pub fn include_hooks_path(
        &self,
        repository: &Repository,
        included: &str,
        folder: &Path,
    ) -> Result<(), GitError> {
        self.remove_include(repository, included)?;
        let file = repository.common_dir().join(included);
        let set = ["config", "--file"].map(OsStr::new).into_iter();
        let set = set.chain([file.as_ref(), "core.hooksPath".as_ref(), folder.as_ref()]);
        self.run(repository, &set.collect::<Vec<_>>(), b"")?;
        let common = repository.common_dir().to_string_lossy();
        let escape = |it| "*?[\\".contains(it).then_some('\\').into_iter().chain([it]);
        let pattern: String = common.chars().flat_map(escape).collect();
        for below in ["", "/worktrees/"] {
            let key = format!("includeIf.gitdir:{pattern}{below}.path");
            self.run(repository, &["config", "--local", "--add", &key, included], b"")?;
        }
        Ok(())
    }

    /// Takes back [`Self::include_hooks_path`], wherever the repository was then.
    pub fn remove_include(&self, repository: &Repository, included: &str) -> Result<(), GitError> {
        let mut keys = self.config(repository)?;
        keys.retain(|(key, value)| key.starts_with("includeif.") && value == included);
        for (key, _) in keys {
            let unset = ["config", "--local", "--fixed-value", "--unset-all", &key, included];
            self.run(repository, &unset, b"")?;
        }
        Ok(())
    }
}
