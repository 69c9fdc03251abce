//! A scratch home with a cleared environment, in which tests run git and Toprope.

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "this is test code")]

mod agent;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

pub use agent::{AgentRun, REAL_AGENTS, Seen, Step, agent_program};

/// A home directory that is removed when dropped. Relative paths start from it.
pub struct Scratch {
    _root: tempfile::TempDir,
    home: PathBuf,
}

/// What a process printed, and how it ended.
#[derive(Clone, Debug)]
#[must_use = "assert on it, or snapshot it"]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    /// An empty home whose git has an identity.
    #[expect(clippy::new_without_default, reason = "it makes directories")]
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("toprope-").tempdir().unwrap();
        let scratch = Self { home: root.path().canonicalize().unwrap().join("home"), _root: root };
        scratch.write(
            ".gitconfig",
            "[user]\n\tname = Dev\n\temail = dev@example.com\n[init]\n\tdefaultBranch = main\n",
        );
        scratch
    }

    /// A home with the repositories `work/clean`, `work/main`, `work/dirty` and `work/sibling`,
    /// which `fixture.sh` describes.
    pub fn with_fixture() -> Self {
        let scratch = Self::new();
        scratch.sh(".", include_str!("../fixture.sh"));
        scratch
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.home.join(path).components().collect()
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Makes a repository with one commit, which holds `README.md`.
    pub fn repository(&self, path: &str) -> PathBuf {
        self.write(Path::new(path).join("README.md"), "first line\n");
        self.sh(path, "git init -q && git add -A && git commit -qm Start");
        self.path(path)
    }

    /// The whole environment of a process started here.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        vec![
            ("HOME".into(), self.home.clone().into()),
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
            ("LANG".into(), "C.UTF-8".into()),
            ("TZ".into(), "UTC".into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ]
    }

    /// A command that starts in `cwd` and sees nothing of the real environment.
    pub fn command(&self, program: impl AsRef<OsStr>, cwd: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables()).current_dir(self.path(cwd));
        command
    }

    /// Runs a script that must succeed, and returns its standard output.
    #[track_caller]
    pub fn sh(&self, cwd: impl AsRef<Path>, script: &str) -> String {
        run(self.command("sh", cwd).args(["-ec", script]), "").success()
    }

    /// Replaces this home's path with `~`, for snapshots.
    pub fn normalize(&self, text: impl fmt::Display) -> String {
        text.to_string().replace(self.home.to_str().unwrap(), "~")
    }
}

/// A made-up GitHub token, built here so that none is committed. Each seed gives another.
pub fn token(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    "ghp_".chars().chain((0..36).map(|_| rng.alphanumeric())).collect()
}

/// Runs a command to its end with `stdin` as its input.
pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.as_ref());
    let output = std::thread::scope(|scope| {
        // A program may answer without reading all of its input.
        scope.spawn(move || pipe.write_all(stdin).ok());
        child.wait_with_output().unwrap()
    });
    Output {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

impl Output {
    /// Asserts exit code 0, and returns standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self}");
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.stdout)?;
        if !self.stderr.is_empty() {
            write!(f, "--- stderr\n{}", self.stderr)?;
        }
        match self.code {
            Some(0) => Ok(()),
            Some(code) => write!(f, "--- exit {code}"),
            None => write!(f, "--- killed"),
        }
    }
}
