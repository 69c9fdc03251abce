//! The private directory that holds everything, and the numbering of worktrees.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use toprope_git::scan::{as_bytes, is_absent};

use crate::error::At;
use crate::{Error, Journal};

/// A worktree's small stable number, shown as `W-000042`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Workspace(pub u32);

impl Workspace {
    /// Stands for everything outside any repository.
    pub const OUTSIDE: Self = Self(0);
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "W-{:06}", self.0)
    }
}

/// Toprope's state directory. It is made, with mode 0700, when first written to.
#[derive(Clone, Debug)]
pub struct StateDir {
    path: PathBuf,
}

impl StateDir {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The journal of the worktree at the physical path `root`, which gets its number now if it has
    /// none. `None` stands for outside any repository.
    pub fn journal(&self, root: Option<&Path>) -> Result<Journal, Error> {
        let Some(root) = root else { return Ok(self.journal_of(Workspace::OUTSIDE)) };
        self.existing_journal(root).map_or_else(|| self.number(root), Ok)
    }

    /// The journal of a worktree that has one. Nothing is written.
    pub fn existing_journal(&self, root: &Path) -> Option<Journal> {
        if root.parent().is_none() {
            return Some(self.journal_of(Workspace::OUTSIDE));
        }
        let number = fs::read_link(self.root_link(root)).ok()?;
        Some(self.journal_of(Workspace(number.to_str()?.parse().ok()?)))
    }

    pub fn journal_of(&self, workspace: Workspace) -> Journal {
        Journal::new(workspace, self.folder_of(workspace).join("journal.jsonl"))
    }

    /// Every workspace, in order.
    pub fn workspaces(&self) -> Result<Vec<Workspace>, Error> {
        let number = |path: &PathBuf| path.file_name()?.to_str()?.strip_prefix("W-")?.parse().ok();
        let folders = list(&self.path.join("workspaces"))?;
        let mut workspaces: Vec<_> = folders.iter().filter_map(number).map(Workspace).collect();
        workspaces.sort();
        Ok(workspaces)
    }

    /// Where a workspace's worktree is, or was. For [`Workspace::OUTSIDE`], `/`.
    pub fn root_of(&self, workspace: Workspace) -> Result<PathBuf, Error> {
        if workspace == Workspace::OUTSIDE {
            return Ok("/".into());
        }
        let file = self.folder_of(workspace).join("root");
        Ok(OsString::from_vec(fs::read(&file).at(&file)?).into())
    }

    /// Makes a private folder in the state directory, such as `requests`, and returns its path.
    pub fn make_folder(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = self.path.join(name);
        make_private(&folder).at(&folder)?;
        Ok(folder)
    }

    pub(crate) fn folder_of(&self, workspace: Workspace) -> PathBuf {
        self.path.join(format!("workspaces/{workspace}"))
    }

    fn root_link(&self, root: &Path) -> PathBuf {
        self.path.join("roots").join(&blake3::hash(as_bytes(root)).to_hex()[..32])
    }

    fn number(&self, root: &Path) -> Result<Journal, Error> {
        let _lock = lock(&self.path.join("roots/lock"))?;
        if let Some(journal) = self.existing_journal(root) {
            return Ok(journal);
        }
        // Something else may have made the directory first. If it is not ours to change, the
        // folders in it are still private.
        fs::set_permissions(&self.path, Permissions::from_mode(0o700)).ok();
        let workspace = Workspace(self.workspaces()?.last().map_or(0, |last| last.0) + 1);
        let (folder, link) = (self.folder_of(workspace), self.root_link(root));
        make_private(&folder).at(&folder)?;
        fs::write(folder.join("root"), as_bytes(root)).at(&folder)?;
        // The link comes last, so a crash can waste a number but not leave half of one.
        fs::remove_file(&link).ok();
        symlink(workspace.0.to_string(), &link).at(&link)?;
        Ok(self.journal_of(workspace))
    }
}

pub(crate) fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Runs `create`, and again after making the folders above `path` if they were missing.
pub(crate) fn with_folders<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            make_private(path.parent().unwrap_or(path))?;
            create()
        }
        result => result,
    }
}

/// Opens a private file for reading and appending, and makes it if need be.
pub(crate) fn open_log(path: &Path) -> Result<File, Error> {
    let open = || OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    with_folders(path, open).at(path)
}

/// Like [`open_log`], and locked until the file is dropped or the process dies.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let file = open_log(path)?;
    file.lock().at(path)?;
    Ok(file)
}

/// Replaces a private file in one step, so that a reader finds the old value or the new one.
pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), Error> {
    let temporary = path.with_extension(format!("{:x}", fastrand::u64(..)));
    let create =
        || OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&temporary);
    let bytes = serde_json::to_vec(value).at(path)?;
    let written =
        with_folders(path, create).and_then(|mut file| io::Write::write_all(&mut file, &bytes));
    written
        .and_then(|()| fs::rename(&temporary, path))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
        .at(path)
}

/// The paths in a folder, which need not exist.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    match fs::read_dir(folder) {
        Err(error) if is_absent(&error) => Ok(Vec::new()),
        entries => entries.at(folder)?.map(|entry| Ok(entry.at(folder)?.path())).collect(),
    }
}

/// Seconds since 1970.
pub(crate) fn seconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
