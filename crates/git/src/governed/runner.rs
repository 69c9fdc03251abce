//! Runs git with a built environment, a time limit and a cap on its output.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process_group};

use super::Error;
use crate::program::PINNED_CONFIG;
use crate::{Git, ObjectId};

/// How much of a stream is kept where it is meant for a reader.
const MOST_TEXT: usize = 1 << 20;
/// How long a listing of paths or refs may be.
const MOST_DATA: usize = 256 << 20;

/// Empty where it exists, and only root could make it.
const EMPTY_HOME: &str = "/var/empty";

/// From version 2.54 a hook can be defined in the configuration, out of `core.hooksPath`'s reach.
const NO_HOOKS: [&str; 3] = [
    "hook.reference-transaction.enabled=false",
    "hook.post-checkout.enabled=false",
    "hook.post-index-change.enabled=false",
];

/// Starts git with an empty home, and no global or system configuration.
#[derive(Clone, Debug)]
pub struct Runner {
    pub(super) git: Git,
    timeout: Duration,
}

/// What git printed, and how it ended.
#[derive(Clone, Debug)]
pub struct Printed {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// Whether `stdout` was cut off.
    pub truncated: bool,
}

/// One run that is being set up.
pub(super) struct Run {
    command: Command,
    name: String,
    timeout: Duration,
    input: Vec<u8>,
    secrets: Vec<String>,
}

impl Runner {
    /// `timeout` holds for each process, and ends whatever that has started.
    pub fn new(git: &Git, timeout: Duration) -> Self {
        Self { git: git.clone(), timeout }
    }

    pub(super) fn start(&self, cwd: &Path) -> Run {
        let mut command = self.git.bare_command();
        command.current_dir(cwd).process_group(0).arg("--no-pager");
        command.env("HOME", EMPTY_HOME).env("GIT_ATTR_NOSYSTEM", "1");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_SYSTEM", "/dev/null");
        command.args(PINNED_CONFIG.iter().chain(&NO_HOOKS).flat_map(|setting| ["-c", setting]));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let (name, input, secrets) = Default::default();
        Run { command, name, timeout: self.timeout, input, secrets }
    }
}

impl Run {
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets a key of git's configuration. It must come before [`Self::args`].
    pub fn set(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let setting = [OsStr::new(key), value.as_ref()].join(OsStr::new("="));
        self.command.arg("-c").arg(setting);
        self
    }

    /// The subcommand and its arguments, or more arguments.
    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        for arg in args {
            if self.name.is_empty() {
                self.name = arg.as_ref().to_string_lossy().into_owned();
            }
            self.command.arg(arg);
        }
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn output_to(mut self, file: std::fs::File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Has `secret` replaced in all that git prints.
    pub fn hiding(mut self, secret: String) -> Self {
        self.secrets.push(secret);
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        self
    }

    /// The whole output of a command that must succeed.
    pub fn bytes(self) -> Result<Vec<u8>, Error> {
        let command = self.name.clone();
        match self.execute(MOST_DATA)? {
            Printed { truncated: true, .. } => Err(Error::TooMuchOutput(command)),
            Printed { code: Some(0), stdout, .. } => Ok(stdout),
            Printed { code, stderr, .. } => Err(Error::Failed { command, code, message: stderr }),
        }
    }

    pub fn text(self) -> Result<String, Error> {
        Ok(self.bytes()?.trim().to_str_lossy().into_owned())
    }

    /// For a command whose exit code 1 means "no" or "not found".
    pub fn optional(self) -> Result<Option<String>, Error> {
        match self.text() {
            Err(Error::Failed { code: Some(1), .. }) => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn done(self) -> Result<(), Error> {
        self.bytes().map(drop)
    }

    pub fn id(self) -> Result<ObjectId, Error> {
        parse_id(&self.text()?)
    }

    /// However it ends, with its output capped.
    pub fn printed(self) -> Result<Printed, Error> {
        self.execute(MOST_TEXT)
    }

    fn execute(self, cap: usize) -> Result<Printed, Error> {
        let Self { mut command, name, timeout, input, secrets } = self;
        let started = Instant::now();
        command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = command.spawn().map_err(Error::Start)?;
        // The threads are never joined: a grandchild may hold a pipe open for good.
        if let Some(mut pipe) = child.stdin.take() {
            thread::spawn(move || pipe.write_all(&input));
        }
        let group = Pid::from_child(&child);
        let stdout = collect(child.stdout.take(), cap);
        let stderr = collect(child.stderr.take(), MOST_TEXT);
        let left = || timeout.saturating_sub(started.elapsed());
        let streams = stdout.recv_timeout(left()).ok().zip(stderr.recv_timeout(left()).ok());
        let Some(((stdout, stderr), code)) = streams.zip(wait(child).recv_timeout(left()).ok())
        else {
            kill_process_group(group, Signal::KILL).ok();
            return Err(Error::TimedOut { command: name, seconds: timeout.as_secs() });
        };
        let milliseconds = started.elapsed().as_millis() as u64;
        tracing::debug!(target: "toprope.vcs.exec", command = name, code, milliseconds, "git ran");
        let truncated = stdout.truncated;
        let stderr = stderr.hide(&secrets).trim().to_str_lossy().into_owned();
        Ok(Printed { code, stdout: stdout.hide(&secrets), stderr, truncated })
    }
}

pub(super) fn parse_id(text: &str) -> Result<ObjectId, Error> {
    ObjectId::from_hex(text.as_bytes())
        .map_err(|_| Error::Unfit(format!("git printed `{text}` in place of an object's id")))
}

#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    truncated: bool,
}

impl Stream {
    fn hide(self, secrets: &[String]) -> Vec<u8> {
        let mut bytes = secrets.iter().fold(self.bytes, |bytes, it| bytes.replace(it, "***"));
        // The cut may have left the start of a secret.
        if let Some(longest) = secrets.first().filter(|_| self.truncated) {
            bytes.truncate(bytes.len().saturating_sub(longest.len()));
        }
        bytes
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>, cap: usize) -> Receiver<Stream> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut stream = Stream::default();
        if let Some(mut pipe) = pipe {
            let kept = pipe.by_ref().take(cap as u64).read_to_end(&mut stream.bytes);
            let rest = kept.and_then(|_| io::copy(&mut pipe, &mut io::sink()));
            stream.truncated = !matches!(rest, Ok(0));
        }
        sender.send(stream).ok()
    });
    receiver
}

fn wait(mut child: Child) -> Receiver<Option<i32>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait().ok().and_then(|status| status.code())));
    receiver
}
