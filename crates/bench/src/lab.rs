//! The folder in which everything runs, and the sealed environment of what is timed.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use toprope_journal::{Entry, Event, Journal, StateDir};

pub struct Lab {
    pub root: PathBuf,
    pub with_peers: bool,
    pub rounds: u32,
    programs: PathBuf,
}

impl Lab {
    /// Without `programs`, installs Toprope by the README's command.
    pub fn new(
        root: &Path,
        programs: Option<PathBuf>,
        with_peers: bool,
        rounds: u32,
    ) -> Result<Self> {
        const TMPFS: i128 = 0x0102_1994;
        fs::create_dir_all(root).with_context(|| format!("cannot make {}", root.display()))?;
        let root = root.canonicalize()?;
        ensure!(
            i128::from(rustix::fs::statfs(&root)?.f_type) != TMPFS,
            "{} is in memory; pass --cache with a folder on a disk",
            root.display()
        );
        let programs = match programs {
            Some(folder) => folder.canonicalize().context("cannot find the --programs folder")?,
            None => {
                let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
                let mut cargo = Command::new("cargo");
                cargo.args(["install", "--locked", "--path", "crates/cli", "--root"]);
                succeed(
                    cargo.arg(root.join("toprope")).current_dir(workspace).stderr(Stdio::inherit()),
                )?;
                root.join("toprope/bin")
            }
        };
        Ok(Self { root, with_peers, rounds, programs })
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("scratch-home")
    }

    pub fn clear_home(&self) -> Result<()> {
        remove_folder(&self.home())?;
        fs::create_dir_all(self.home().join(".config/toprope"))?;
        let identity = "[user]\nname = \"Dev\"\nemail = \"dev@example.com\"\n";
        fs::write(self.home().join(".gitconfig"), format!("{identity}[gc]\nauto = 0\n"))?;
        Ok(fs::write(self.home().join(".jjconfig.toml"), identity)?)
    }

    /// A command that sees nothing of the real environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>, cwd: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(cwd).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.home()).env("LANG", "C.UTF-8").env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn git(&self, cwd: &Path, args: &[&str]) -> Result<String> {
        succeed(&mut self.command("git", cwd, args))
    }

    pub fn toprope(&self, cwd: &Path, args: &[&str]) -> Command {
        self.command(self.programs.join("toprope"), cwd, args)
    }

    pub fn hook(&self, cwd: &Path, agent: &str, event: &str) -> Command {
        self.command(self.programs.join("toprope-hook"), cwd, &[agent, event])
    }

    fn journal(&self, repository: &Path) -> Result<Journal> {
        let state = StateDir::new(self.home().join(".local/state/toprope"));
        state.existing_journal(repository).context("the hook has started no journal")
    }

    fn last_entry(&self, repository: &Path) -> Result<Entry> {
        Ok(self.journal(repository)?.newest_first().next().context("the journal is empty")??)
    }

    /// Fails unless the journal ends with a call that holds `mark`.
    pub fn expect_journalled(&self, repository: &Path, mark: &str) -> Result<()> {
        let last = self.last_entry(repository)?.event;
        let is_there = matches!(&last, Event::Call(call) if call.summary.contains(mark));
        ensure!(is_there, "the journal ends with {last:?}, not with {mark}");
        Ok(())
    }

    /// Appends 100,000 variations of the call that the hook has just journalled.
    pub fn fill_journal(&self, repository: &Path) -> Result<()> {
        self.fill_journal_by(repository, 200)
    }

    /// The same, with this many calls to a session.
    pub fn fill_journal_by(&self, repository: &Path, calls: usize) -> Result<()> {
        let (journal, mut event) = (self.journal(repository)?, self.last_entry(repository)?.event);
        for number in 0..100_000 {
            if let Event::Call(call) = &mut event {
                call.key = format!("earlier-call-{number}");
                call.session = format!("earlier-session-{}", number / calls);
            }
            journal.append(event.clone())?;
        }
        Ok(())
    }
}

/// Runs a command that must succeed, and returns its standard output.
pub fn succeed(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

/// Builds `folder` unless an earlier run finished doing so.
pub fn build_once(folder: &Path, build: impl FnOnce() -> Result<()>) -> Result<()> {
    let stamp = folder.with_added_extension("done");
    if !(stamp.exists() && folder.exists()) {
        eprintln!("Making {}", folder.display());
        fs::remove_file(&stamp).ok();
        remove_folder(folder)?;
        fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        build()?;
        fs::write(stamp, "")?;
    }
    Ok(())
}
