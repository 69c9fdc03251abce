//! The one place that starts `git`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use crate::Repository;

/// The caller's variables that git sees: they say where the user's configuration is.
const INHERITED: [&str; 6] = [
    "HOME",
    "PATH",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
];

const PINNED_VARIABLES: [(&str, &str); 6] = [
    ("LC_ALL", "C"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
];

pub(crate) const PINNED_CONFIG: [&str; 4] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "color.ui=false",
];

/// Plumbing that starts no filter or diff driver. No setting turns those off, so the commands that
/// would (`status`, `diff`, `add`) are refused.
const QUERIES: [&str; 12] = [
    "cat-file",
    "check-ref-format",
    "config",
    "for-each-ref",
    "ls-files",
    "ls-tree",
    "merge-base",
    "reflog",
    "rev-list",
    "rev-parse",
    "show-ref",
    "symbolic-ref",
];

/// The `git` program and the user's configuration for it. Making one starts nothing.
#[derive(Clone, Debug)]
pub struct Git {
    variables: Vec<(&'static str, OsString)>,
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("could not start git; check that it is installed and on PATH")]
    Start(#[source] io::Error),
    #[error("`git {command}` failed in {}: {message}", root.display())]
    Failed { command: String, root: PathBuf, code: Option<i32>, message: String },
    #[error("`git {0}` could run a program from the repository, so Toprope does not start it")]
    NotAQuery(String),
}

impl Git {
    /// Keeps what git needs of the caller's `variables`. `GIT_DIR` and its like are dropped.
    pub fn new<'a>(variables: impl IntoIterator<Item = (&'a OsStr, &'a OsStr)>) -> Self {
        let kept = variables.into_iter().filter_map(|(name, value)| {
            Some((INHERITED.into_iter().find(|kept| name == *kept)?, value.to_owned()))
        });
        Self { variables: kept.collect() }
    }

    /// Runs read-only plumbing, such as `["rev-list", "-1", "HEAD"]`, at the repository's root
    /// and returns its standard output.
    pub fn query<S: AsRef<OsStr>>(
        &self,
        repository: &Repository,
        args: &[S],
    ) -> Result<Vec<u8>, GitError> {
        let command = name_of(args);
        if !QUERIES.contains(&command.as_str()) {
            return Err(GitError::NotAQuery(command));
        }
        self.run(repository, args, b"")
    }

    /// Like [`Self::query`], for commands whose exit code 1 means "no" or "not found".
    pub fn query_optional<S: AsRef<OsStr>>(
        &self,
        repository: &Repository,
        args: &[S],
    ) -> Result<Option<Vec<u8>>, GitError> {
        match self.query(repository, args) {
            Err(GitError::Failed { code: Some(1), .. }) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Runs git as the user would, with all their `variables`, since a transfer needs their SSH agent
    /// and credential helpers. The repository's hooks stay off.
    pub fn run_as_user<'a>(
        &self,
        repository: &Repository,
        variables: impl Iterator<Item = (&'a OsStr, &'a OsStr)>,
        args: &[&str],
        may_prompt: bool,
    ) -> Result<(), GitError> {
        let mut command = self.command(repository);
        command.env_remove("GIT_ALLOW_PROTOCOL");
        command.env("GIT_TERMINAL_PROMPT", if may_prompt { "1" } else { "0" });
        command.envs(variables.filter(|(name, _)| *name != "PATH" && *name != "LC_ALL"));
        command.args(PINNED_CONFIG.iter().flat_map(|setting| ["-c", setting]));
        let output = feed(command.args(args), b"").map_err(GitError::Start)?;
        outcome(output, name_of(args), repository).map(drop)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.iter().find(|(kept, _)| *kept == name).map(|(_, value)| value.as_os_str())
    }

    pub(crate) fn run<S: AsRef<OsStr>>(
        &self,
        repository: &Repository,
        args: &[S],
        input: &[u8],
    ) -> Result<Vec<u8>, GitError> {
        self.run_without(&[], repository, args, input)
    }

    /// Runs git with the `blanked` keys of its configuration set to nothing.
    pub(crate) fn run_without<S: AsRef<OsStr>>(
        &self,
        blanked: &[&[u8]],
        repository: &Repository,
        args: &[S],
        input: &[u8],
    ) -> Result<Vec<u8>, GitError> {
        let name = name_of(args);
        let mut command = self.command(repository);
        command.env("GIT_CONFIG_COUNT", blanked.len().to_string());
        for (number, key) in blanked.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{number}"), crate::scan::as_path(key));
            command.env(format!("GIT_CONFIG_VALUE_{number}"), "");
        }
        // `config` runs nothing, and would list the pinned values as if they were the user's.
        if name != "config" {
            command.args(PINNED_CONFIG.iter().flat_map(|setting| ["-c", setting]));
        }
        let output = feed(command.args(args), input).map_err(GitError::Start)?;
        outcome(output, name, repository)
    }

    /// Git with a built environment that holds nothing of the caller's but `PATH`.
    pub(crate) fn bare_command(&self) -> Command {
        #[expect(clippy::disallowed_methods, reason = "this is the one place")]
        let mut command = Command::new("git");
        command.env_clear().envs(PINNED_VARIABLES);
        // A relative entry would find a `git` in the checkout.
        let search = std::env::split_paths(self.variable("PATH").unwrap_or("/usr/bin".as_ref()));
        let search = std::env::join_paths(search.filter(|entry| entry.is_absolute()));
        command.env("PATH", search.unwrap_or_default());
        command
    }

    fn command(&self, repository: &Repository) -> Command {
        let mut command = self.bare_command();
        command.envs(self.variables.iter().filter(|(name, _)| *name != "PATH").cloned());
        command.current_dir(repository.root()).arg("--no-pager");
        command.arg("--git-dir").arg(repository.git_dir());
        if !repository.is_bare() {
            command.arg("--work-tree").arg(repository.root());
        }
        command
    }
}

fn outcome(output: Output, name: String, repository: &Repository) -> Result<Vec<u8>, GitError> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(GitError::Failed {
        command: name,
        root: repository.root().to_owned(),
        code: output.status.code(),
        message: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
    })
}

fn name_of<S: AsRef<OsStr>>(args: &[S]) -> String {
    args.first().map(|name| name.as_ref().to_string_lossy().into_owned()).unwrap_or_default()
}

fn feed(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    if input.is_empty() {
        return command.stdin(Stdio::null()).output();
    }
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    let pipe = child.stdin.take();
    std::thread::scope(|scope| {
        // If git stops reading, its exit code tells why.
        scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(input)));
        child.wait_with_output()
    })
}
