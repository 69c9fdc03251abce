//! Clones into a folder that stays under a pinned root.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::private::Private;
use super::{Error, Remote, Runner};
use crate::{HashKind, Repository, resolve};

/// A place for a clone: below the root, through no symlink, and absent or empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloneTarget {
    root: PathBuf,
    below: PathBuf,
}

impl CloneTarget {
    /// `destination` starts from `root`, unless it is absolute.
    pub fn new(root: &Path, destination: &Path) -> Result<Self, Error> {
        let refuse = |why: &str| {
            let (destination, root) = (destination.display(), root.display());
            Err(Error::Unfit(format!(
                "cannot clone into {destination}: {why}; name a new folder in {root}"
            )))
        };
        if root.is_symlink() {
            return refuse("the root is a symlink");
        }
        let physical = resolve(root);
        let below = destination.strip_prefix(root).or(destination.strip_prefix(&physical));
        let parts = below.unwrap_or(destination).components().filter(|it| *it != Component::CurDir);
        let target = Self { root: physical, below: parts.collect() };
        let is_name =
            |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let path = target.path();
        if target.below.as_os_str().is_empty() || !target.below.components().all(is_name) {
            refuse("it is not below the root, or is in a git directory")
        } else if resolve(&path) != path {
            refuse("it leads through a symlink")
        } else if path.exists() && !fs::read_dir(&path).is_ok_and(|mut it| it.next().is_none()) {
            refuse("something is there already")
        } else {
            Ok(target)
        }
    }

    pub fn path(&self) -> PathBuf {
        self.root.join(&self.below)
    }

    /// Moves `folder` to this place, and follows no symlink that has appeared since the check.
    fn receive(&self, folder: &Path) -> io::Result<()> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut parent = rustix::fs::open(&self.root, flags, Mode::empty())?;
        let mut names = self.below.iter();
        let last = names.next_back().unwrap_or_default();
        for name in names {
            match rustix::fs::mkdirat(&parent, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
            parent = rustix::fs::openat(&parent, name, flags, Mode::empty())?;
        }
        Ok(rustix::fs::renameat(rustix::fs::CWD, folder, &parent, last)?)
    }
}

impl Runner {
    /// Clones without a template or submodules, and marks the result with `toprope.untrusted`.
    /// `scratch` is a private folder.
    pub fn clone_into(
        &self,
        scratch: &Path,
        remote: &Remote,
        target: &CloneTarget,
    ) -> Result<Repository, Error> {
        let (root, path) = (&target.root, target.path());
        fs::create_dir_all(root).map_err(Error::at(root))?;
        let folder =
            tempfile::TempDir::with_prefix_in(".toprope-", root).map_err(Error::at(root))?;
        let helpers = Private::new(self, scratch, HashKind::Sha1)?;
        let git = remote.connect(&helpers, self.start(folder.path()))?;
        (git.set("transfer.fsckObjects", "true"))
            .args(["clone", "-q", "--template=", "--no-local", "--no-recurse-submodules"])
            .args(["--config=toprope.untrusted=true", "--", &remote.url.to_string(), "clone"])
            .done()?;
        target.receive(&folder.path().join("clone")).map_err(Error::at(&path))?;
        Ok(Repository::assumed_at(&path))
    }
}
