//! A workspace's refs and settings. No process started here holds a credential.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::runner::{Run, parse_id};
use super::{Error, Printed, Runner, hazards};
use crate::{ObjectId, Repository, State, Worktree, resolve};

/// The short name of a branch, which is safe in a refspec and as an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchName(String);

impl BranchName {
    pub fn new(name: &str) -> Result<Self, Error> {
        let branch = Self(name.into());
        let is_valid = gix_validate::reference::name(branch.full().as_bytes().as_bstr()).is_ok()
            && name.len() <= 200
            && !name.starts_with(['-', '+'])
            && !name.contains(|it: char| it.is_control() || it.is_whitespace());
        if is_valid {
            return Ok(branch);
        }
        Err(Error::Unfit(format!(
            "{name:?} cannot be a branch's name; use letters, digits, dashes and slashes"
        )))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As in `refs/heads/agent/fix`.
    pub fn full(&self) -> String {
        format!("refs/heads/{}", self.0)
    }
}

impl fmt::Display for BranchName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One worktree, with its configuration as it was when this was opened.
pub struct Checkout {
    pub(super) runner: Runner,
    pub(super) repository: Repository,
    settings: Vec<(String, String)>,
}

impl Checkout {
    pub fn open(runner: &Runner, repository: &Repository) -> Result<Self, Error> {
        let (runner, repository) = (runner.clone(), repository.clone());
        let mut checkout = Self { runner, repository, settings: Vec::new() };
        let listing = checkout.git().args(["config", "-z", "--list", "--show-scope"]).bytes()?;
        let listing = listing.to_str_lossy();
        let fields: Vec<&str> = listing.split('\0').collect();
        for [_, entry] in fields.as_chunks().0.iter().filter(|[scope, _]| *scope != "command") {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            checkout.settings.push((key.into(), value.into()));
        }
        Ok(checkout)
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub(super) fn worktree(&self) -> Worktree {
        Worktree::new(&self.runner.git, &self.repository)
    }

    /// A value of the repository's own configuration. Section and name are in lower case.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The keys with which plain git would run a program or redirect a transfer.
    pub fn hazards(&self) -> BTreeSet<&str> {
        let found = self.settings.iter().filter(|(key, _)| hazards::is_hazard(key));
        found.filter(|(key, value)| !hazards::is_ordinary(key, value)).map(|it| &*it.0).collect()
    }

    /// The branch that is checked out, which may have no commit yet.
    pub fn branch(&self) -> Result<Option<String>, Error> {
        let name = self.git().args(["symbolic-ref", "-q", "HEAD"]).optional()?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(String::from)))
    }

    pub fn commit_of(&self, revision: &str) -> Result<Option<ObjectId>, Error> {
        let commit = format!("{revision}^{{commit}}");
        let args = ["rev-parse", "-q", "--verify", "--end-of-options", &commit];
        self.git().args(args).optional()?.as_deref().map(parse_id).transpose()
    }

    /// The commit of exactly this branch. One that stands for another ref is refused.
    pub fn tip(&self, branch: &BranchName) -> Result<Option<ObjectId>, Error> {
        let name = branch.full();
        let format = "--format=%(refname) %(objectname)%(symref)";
        let listing = self.git().args(["for-each-ref", format, &name]).text()?;
        let value = listing.lines().find_map(|line| line.strip_prefix(&format!("{name} ")));
        self.refuse_link(&name)?;
        if value.is_some_and(|value| value.contains('/')) {
            return Err(is_link(name.as_ref()));
        }
        value.map(parse_id).transpose()
    }

    /// How many commits `HEAD` is ahead of `other` and behind it, if both exist.
    pub fn distance(&self, other: &str) -> Option<(u64, u64)> {
        let range = format!("HEAD...{other}");
        let counts = self.git().args(["rev-list", "--left-right", "--count", &range, "--"]);
        let counts = counts.text().ok()?;
        let (ahead, behind) = counts.split_once('\t')?;
        ahead.parse().ok().zip(behind.parse().ok())
    }

    /// Sets the ref `name`, if it still has the value `old`.
    pub fn update_ref(
        &self,
        name: &str,
        new: ObjectId,
        old: Option<ObjectId>,
        why: &str,
    ) -> Result<(), Error> {
        self.refuse_link(name)?;
        let old = old.map(|id| id.to_string()).unwrap_or_default();
        self.git()
            .args(["update-ref", "--no-deref", "-m", why, name, &new.to_string(), &old])
            .done()
    }

    /// Notes that `remote` has `branch` at `commit`.
    pub fn track(&self, remote: &str, branch: &BranchName, commit: ObjectId) -> Result<(), Error> {
        let name = format!("refs/remotes/{remote}/{branch}");
        self.refuse_link(&name)?;
        self.git()
            .args(["update-ref", "--no-deref", "-m", "update by push", &name, &commit.to_string()])
            .done()
    }

    /// A symlink would make one ref stand for another, or have git append its log to any file.
    fn refuse_link(&self, name: &str) -> Result<(), Error> {
        let (own, common) = (self.repository.git_dir(), self.repository.common_dir());
        let files = [common.join(name), common.join("logs").join(name), own.join("logs/HEAD")];
        files.iter().find(|file| resolve(file) != **file).map_or(Ok(()), |file| Err(is_link(file)))
    }

    /// Makes `branch` the current one. No file changes, so it must be at the current commit.
    pub fn attach(&self, branch: &BranchName) -> Result<(), Error> {
        self.refuse_link(&branch.full())?;
        let why = "toprope git branch";
        self.git().args(["symbolic-ref", "-m", why, "HEAD", &branch.full()]).done()
    }

    /// Checks `branch` out at `root`, without hooks or filters. `scratch` is a private folder.
    pub fn add_worktree(
        &self,
        scratch: &Path,
        root: &Path,
        branch: &BranchName,
        commit: ObjectId,
    ) -> Result<Self, Error> {
        let add = self.git().args(["worktree", "add", "-q", "--no-checkout", "--"]);
        add.args([root]).args([branch.as_str()]).done()?;
        let gone = || Error::Unfit(format!("git made no worktree at {}", root.display()));
        let added = Self::open(&self.runner, &Repository::at(&resolve(root)).ok_or_else(gone)?)?;
        added.fill(scratch, commit)?;
        Ok(added)
    }

    /// Runs a command that the caller has judged, with every hazard of the repository and of those
    /// inside it set to nothing.
    pub fn run(&self, cwd: &Path, args: &[&str]) -> Result<Printed, Error> {
        let mut keys = BTreeSet::new();
        self.gather_hazards(&mut keys, &mut BTreeSet::new())?;
        // Without its filter, `add` must fail rather than stage a file as it is.
        let adds = args.first() == Some(&"add");
        keys.retain(|key| !(adds && key.ends_with(".required")));
        let mut run = self.git_in(cwd).env("GIT_CONFIG_COUNT", keys.len().to_string());
        run = run.set("filter.lfs.required", adds.to_string());
        for (number, key) in keys.iter().enumerate() {
            run = run.env(format!("GIT_CONFIG_KEY_{number}"), key);
            run = run.env(format!("GIT_CONFIG_VALUE_{number}"), "");
        }
        let (verb, rest) = args.split_at(args.len().min(1));
        let shows_changes = matches!(verb, ["diff" | "show" | "log" | "blame"]);
        let plainly = ["--no-ext-diff", "--no-textconv"].into_iter().filter(|_| shows_changes);
        run.args(verb).args(plainly).args(rest).printed()
    }

    fn gather_hazards(
        &self,
        keys: &mut BTreeSet<String>,
        seen: &mut BTreeSet<PathBuf>,
    ) -> Result<(), Error> {
        let runs = |key: &&String| {
            ["filter.", "diff.", "merge.", "gpg."].iter().any(|section| key.starts_with(section))
                && hazards::is_hazard(key)
        };
        keys.extend(self.settings.iter().map(|(key, _)| key).filter(runs).cloned());
        for entry in self.worktree().status(&[Path::new("")])? {
            let root = self.repository.root().join(entry.path);
            if let Some(nested) =
                (entry.state == State::Nested).then(|| Repository::at(&root)).flatten()
                && seen.insert(root)
            {
                Self::open(&self.runner, &nested)?.gather_hazards(keys, seen)?;
            }
        }
        Ok(())
    }

    pub(super) fn git(&self) -> Run {
        self.git_in(self.repository.root())
    }

    fn git_in(&self, cwd: &Path) -> Run {
        let run = self.runner.start(cwd).env("GIT_DIR", self.repository.git_dir());
        if self.repository.is_bare() {
            run
        } else {
            run.env("GIT_WORK_TREE", self.repository.root())
        }
    }
}

fn is_link(name: &Path) -> Error {
    Error::Unfit(format!("{} is a link, or lies behind one; remove the link", name.display()))
}
