//! The record's git hooks: a folder of small scripts in the git directory, to which an included
//! file points `core.hooksPath`. Each runs the hook of its name that git would otherwise have run.
//!
//! The repository's own hooks and its own value of `core.hooksPath` are never touched.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toprope_git::Repository;
use toprope_journal::write_json;

use super::{Record, RecordError, Result, at};

/// From the common directory. The gate knows this name too.
const INCLUDED: &str = "toprope/config";
const MARK: &str = "# Written by `toprope install --record`.";

const HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push \
    pre-receive update post-receive post-update pre-auto-gc post-rewrite sendemail-validate";

/// These run very often, or change what git does by being there, so they get a script only where
/// the repository has such a hook.
const RARE_HOOKS: &str = "reference-transaction post-index-change push-to-checkout proc-receive \
    p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit";

pub struct HooksFolder {
    /// `toprope` in the common directory.
    folder: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Installation {
    pub v: u32,
    /// Notes go along with a push to this remote.
    pub remote: Option<String>,
    pub program: PathBuf,
    pub time: Timestamp,
    /// The branches' commits at that time, which tell it more exactly than a clock of seconds.
    pub tips: Vec<String>,
}

impl HooksFolder {
    pub fn of(repository: &Repository) -> Self {
        Self { folder: repository.common_dir().join("toprope") }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("hooks")
    }

    pub(super) fn is_installed(&self) -> bool {
        self.settings().exists()
    }

    pub fn installation(&self) -> Option<Installation> {
        serde_json::from_slice(&fs::read(self.settings()).ok()?).ok()
    }

    fn settings(&self) -> PathBuf {
        self.folder.join("record.json")
    }

    /// Holds the last failure of a step that nobody was watching: `record` or `push`.
    pub(super) fn failure(&self, step: &str) -> PathBuf {
        self.folder.join(format!("{step}-failed"))
    }
}

impl Record<'_> {
    /// What [`Self::install`] would set up. Without a `remote` it is the earlier one, or `origin`.
    pub fn plan_installation(&self, program: &Path, remote: Option<&str>) -> Result<Installation> {
        let earlier = HooksFolder::of(self.repository()).installation();
        let remote = remote.map(|name| self.known_remote(name)).transpose()?;
        let remote = remote.or(earlier.as_ref().and_then(|it| it.remote.clone()));
        let tips = self.list(&["--no-walk", "--branches", "--remotes"], &[]).unwrap_or_default();
        let tips = tips.into_iter().chain(self.worktree.head_commit()?).map(|id| id.to_string());
        let (time, tips) =
            earlier.map_or((Timestamp::now(), tips.collect()), |it| (it.time, it.tips));
        let remote = remote.or(Some("origin".into()));
        Ok(Installation { v: 1, remote, program: program.into(), time, tips })
    }

    pub fn install(&self, installation: &Installation) -> Result<()> {
        let folder = HooksFolder::of(self.repository());
        fs::create_dir_all(folder.path()).map_err(at(&folder.path()))?;
        self.write_scripts(&installation.program)?;
        write_json(&folder.settings(), installation)?;
        fs::remove_file(folder.failure("record")).ok();
        Ok(self.git.include_hooks_path(self.repository(), INCLUDED, &folder.path())?)
    }

    /// Notes and trailers stay.
    pub fn uninstall(&self) -> Result<()> {
        let folder = HooksFolder::of(self.repository());
        self.tend_scripts().ok();
        self.git.remove_include(self.repository(), INCLUDED)?;
        fs::remove_dir_all(&folder.folder).map_err(at(&folder.folder))
    }

    /// The folder of hooks that git would use without the record. It may be relative.
    pub(super) fn earlier_hooks(&self) -> PathBuf {
        let mut paths = self.worktree.hooks_paths().iter();
        let earlier = paths.rfind(|path| !path.ends_with("toprope/hooks")).cloned();
        earlier.unwrap_or_else(|| self.repository().common_dir().join("hooks"))
    }

    pub(super) fn hooks_are_in_force(&self) -> Result<bool> {
        let args = ["config", "--get", "core.hooksPath"];
        let value = self.git.query_optional(self.repository(), &args)?.unwrap_or_default();
        let own = HooksFolder::of(self.repository()).path();
        Ok(value.trim_ascii_end() == own.as_os_str().as_encoded_bytes())
    }

    /// Tools such as lefthook and git-lfs write their hooks to wherever git looks. This moves those
    /// to where they would have gone, and puts the record's scripts back.
    pub(super) fn tend_scripts(&self) -> Result<()> {
        let installation = HooksFolder::of(self.repository()).installation();
        installation.map_or(Ok(()), |installation| self.write_scripts(&installation.program))
    }

    /// git-lfs gives a repository its hooks when first used, unless there are others, as the record's
    /// are. Without them a push would leave the large files behind.
    pub(super) fn admit_lfs(&self) {
        let (repository, earlier) = (self.repository(), self.earlier_hooks());
        if repository.common_dir().join("lfs/objects").is_dir()
            && !earlier.join("pre-push").exists()
        {
            let args = ["-c", &format!("core.hooksPath={}", earlier.display()), "lfs", "update"];
            self.git.run_as_user(repository, self.environment.variables(), &args, false).ok();
        }
    }

    fn write_scripts(&self, program: &Path) -> Result<()> {
        let folder = HooksFolder::of(self.repository()).path();
        let earlier = self.repository().root().join(self.earlier_hooks());
        let is_needed = |name: &&str| earlier.join(name).exists() || folder.join(name).exists();
        for name in HOOKS.split_whitespace().chain(RARE_HOOKS.split_whitespace().filter(is_needed))
        {
            let (path, script) = (folder.join(name), script(program, name));
            match fs::read(&path) {
                Ok(found) if found == script.as_bytes() => continue,
                Ok(found) if !String::from_utf8_lossy(&found).contains(MARK) => {
                    move_aside(&path, &earlier, name).map_err(at(&earlier))?;
                }
                _ => {}
            }
            let temporary = path.with_extension(std::process::id().to_string());
            let write = || {
                fs::write(&temporary, &script)?;
                fs::set_permissions(&temporary, Permissions::from_mode(0o755))?;
                fs::rename(&temporary, &path)
            };
            write().map_err(at(&path))?;
            fs::remove_file(path.with_extension("old")).ok();
        }
        Ok(())
    }

    pub(super) fn known_remote(&self, name: &str) -> Result<String> {
        let key = format!("remote.{name}.url");
        let url = self.git.query_optional(self.repository(), &["config", "--get", &key])?;
        url.map(|_| name.into()).ok_or_else(|| RecordError::UnknownRemote(name.into()))
    }
}

/// Another hook that is there already is kept beside it, as those tools themselves would do.
fn move_aside(hook: &Path, folder: &Path, name: &str) -> std::io::Result<()> {
    let target = folder.join(name);
    fs::create_dir_all(folder)?;
    if fs::read(&target).is_ok_and(|there| fs::read(hook).is_ok_and(|new| new != there)) {
        let names = (1..).map(|number| target.with_extension(format!("old{number}")));
        fs::rename(&target, names.into_iter().find(|name| !name.exists()).unwrap_or_default())?;
    }
    fs::copy(hook, target).map(drop)
}

/// If Toprope has been removed from the machine, the repository's own hooks still run.
fn script(program: &Path, name: &str) -> String {
    let program = program.to_string_lossy().replace('\'', r"'\''");
    format!(
        r#"#!/bin/sh
{MARK} `toprope uninstall --record` removes it.
program='{program}'
[ -x "$program" ] && [ -n "$HOME" ] && exec "$program" git {name} "$@"
folder=$(git config --path --get-all core.hooksPath | grep -v '/toprope/hooks$' | tail -n 1)
hook=${{folder:-$(git rev-parse --git-common-dir)/hooks}}/{name}
[ ! -x "$hook" ] || exec "$hook" "$@"
"#
    )
}
