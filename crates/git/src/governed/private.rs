//! A bare repository of our own, which is removed when dropped.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::runner::Run;
use super::{Error, Runner};
use crate::scan::as_bytes;
use crate::settings::read_regular;
use crate::{Git, HashKind, Objects, Repository, Worktree};

const PREFIX: &str = "git-";

pub(super) struct Private {
    _folder: TempDir,
    repository: Repository,
    runner: Runner,
    hash: HashKind,
}

impl Private {
    /// An empty one, in the folder `parent`.
    pub fn new(runner: &Runner, parent: &Path, hash: HashKind) -> Result<Self, Error> {
        remove_abandoned(parent);
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(parent).map_err(Error::at(parent))?;
        let repository = Repository::bare_at(&crate::resolve(folder.path()));
        let private = Self { _folder: folder, repository, runner: runner.clone(), hash };
        for name in ["objects/pack", "refs"] {
            fs::create_dir_all(private.path(name)).map_err(Error::at(parent))?;
        }
        let format = if hash == HashKind::Sha256 { "sha256" } else { "sha1" };
        // Commit graphs and their like are not checked against the objects that they describe.
        let config = format!(
            "[core]\nrepositoryFormatVersion = 1\ncommitGraph = false\nmultiPackIndex = false\n\
             alternateRefsCommand = true\n[extensions]\nobjectFormat = {format}\n\
             [pack]\nuseBitmaps = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        );
        private.write("config", config)?;
        private.write("HEAD", "ref: refs/heads/unborn\n")?;
        Ok(private)
    }

    /// One that can read the objects of `workspace`, and knows nothing else of it.
    pub fn beside(runner: &Runner, parent: &Path, workspace: &Repository) -> Result<Self, Error> {
        let private = Self::new(runner, parent, workspace.hash_kind())?;
        private
            .write("objects/info/alternates", as_bytes(&workspace.common_dir().join("objects")))?;
        private.copy(workspace, "shallow")?;
        Ok(private)
    }

    /// For reading its objects and history, with none of the user's configuration.
    pub fn view(&self) -> Worktree {
        let path = self.runner.git.variable("PATH").map(|path| ("PATH".as_ref(), path));
        let no_system = ("GIT_CONFIG_NOSYSTEM".as_ref(), "1".as_ref());
        Worktree::new(&Git::new(path.into_iter().chain([no_system])), &self.repository)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.repository.git_dir().join(name)
    }

    pub fn objects(&self) -> Result<Objects, Error> {
        Ok(Objects::open(&self.path("objects"), self.hash)?)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        let path = self.path(name);
        let folder = fs::create_dir_all(path.parent().unwrap_or(&path));
        folder.and_then(|()| fs::write(&path, content)).map_err(Error::at(&path))
    }

    /// Copies a file from the git directory of `workspace`, if it is there.
    pub fn copy(&self, workspace: &Repository, name: &str) -> Result<(), Error> {
        read_regular(&workspace.common_dir().join(name)).map_or(Ok(()), |it| self.write(name, it))
    }

    pub fn git(&self) -> Run {
        self.git_in(self.repository.git_dir())
    }

    pub fn git_in(&self, cwd: &Path) -> Run {
        self.runner.start(cwd).env("GIT_DIR", self.repository.git_dir())
    }
}

/// Removes what killed processes have left. No operation lasts longer than a request waits.
fn remove_abandoned(parent: &Path) {
    const OLDEST: Duration = Duration::from_hours(48);
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age > Some(OLDEST) && as_bytes(entry.file_name().as_ref()).starts_with(PREFIX.as_bytes())
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
