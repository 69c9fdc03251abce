//! A home with the repository `app`, a clone of `remote.git`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use toprope_testing::{Output, Scratch, run};

pub const TOPROPE: &str = env!("CARGO_BIN_EXE_toprope");
pub const STANDING: &str = "standing_approval = [\"agent/*\"]";

/// What `scripts/install-git-tests` provides.
#[expect(clippy::disallowed_methods, reason = "the installer needs the real environment")]
pub static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-git-tests");
    run(&mut Command::new(script), "").success().trim().into()
});

pub struct World {
    pub scratch: Scratch,
    pub version: &'static str,
}

/// Runs `test` with each version of git that is supported.
pub fn with_each_git(test: impl Fn(&World)) {
    for version in ["2.39", "2.47"] {
        println!("with git {version}");
        test(&World::with_git(version));
    }
}

/// A token in GitHub's format, which must not stand in the source.
pub fn secret() -> String {
    format!("{}_{}", "ghp", "R7mK2pX9vL4qT8nB3cW6yH1dF5gJ0sZaE2uI")
}

impl World {
    pub fn new() -> Self {
        Self::with_git("2.47")
    }

    fn with_git(version: &'static str) -> Self {
        let world = Self { scratch: Scratch::new(), version };
        assert!(world.sh(".", "git --version").contains(version));
        world.sh(
            ".",
            "git init -q seed; cd seed; mkdir -p src/deep docs
             for file in README.md src/a.js src/deep/b.js docs/guide.md; do echo $file >$file; done
             git add -A; git commit -qm Start; echo more >>README.md; git commit -qam Extend
             cd ..; git clone -q --bare seed remote.git; git clone -q remote.git app",
        );
        world.pin(STANDING);
        world
    }

    /// Pins `origin` to the bare repository.
    pub fn pin(&self, more: &str) {
        self.configure(&format!(
            "[[git.remotes]]\nname = \"origin\"\nurl = \"~/remote.git\"\ncredential = \"none\"\n{more}\n"
        ));
    }

    pub fn configure(&self, text: &str) {
        self.scratch.write(".config/toprope/config.toml", text);
    }

    pub fn command(&self, program: &str, cwd: &str) -> Command {
        let mut command = self.scratch.command(program, cwd);
        let git = TOOLS.join(format!("git-{}", self.version));
        let spies = self.scratch.path("bin");
        command.env("PATH", format!("{}:{}:/usr/bin:/bin", spies.display(), git.display()));
        command
    }

    #[track_caller]
    pub fn sh(&self, cwd: &str, script: &str) -> String {
        run(self.command("sh", cwd).args(["-ec", script]), "").success().trim().into()
    }

    pub fn toprope(&self, cwd: &str, args: &[&str]) -> Output {
        run(self.command(TOPROPE, cwd).args(args), "")
    }

    /// The JSON of `toprope git ARGS`, which must succeed.
    #[track_caller]
    pub fn done(&self, cwd: &str, args: &[&str]) -> Value {
        let output = self.toprope(cwd, &[&["git", "--json"], args].concat());
        assert_eq!(output.code, Some(0), "{output}");
        output.json()
    }

    /// The JSON of `toprope git ARGS`, which must end with the error `code`.
    #[track_caller]
    pub fn refused(&self, cwd: &str, args: &[&str], code: &str) -> Value {
        let output = self.toprope(cwd, &[&["git", "--json"], args].concat());
        assert!(output.code != Some(0) && output.json()["error"] == code, "{args:?}: {output}");
        output.json()
    }

    /// Makes `agent/NAME`, and returns its token.
    #[track_caller]
    pub fn branch(&self, cwd: &str, name: &str) -> String {
        text(&self.done(cwd, &["branch", name])["token"])
    }

    /// Runs `change`, commits all, and returns the commit.
    #[track_caller]
    pub fn commit(&self, cwd: &str, token: &str, change: &str) -> String {
        self.sh(cwd, change);
        text(&self.done(cwd, &["commit", "--all", "-m", "Change", "--token", token])["sha"])
    }

    /// Where the remote has `branch`, or nothing. The remote must be sound.
    pub fn remote_tip(&self, branch: &str) -> String {
        self.sh(
            "remote.git",
            &format!("git fsck --no-dangling; git rev-parse -q --verify {branch} || :"),
        )
    }

    /// Every file below `folder`, with a checksum.
    pub fn fingerprint(&self, folder: &str) -> String {
        self.sh(folder, "find . -type f -exec cksum {} + | sort; find . | sort")
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}
