//! The writes of an undo, which replaces a path itself and never what it links to.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use tempfile::Builder;

use crate::scan::{Kind, Stat, as_bytes, as_path, is_absent, mix};
use crate::write::{failed, temporary_file};
use crate::{Refusal, Repository, WriteError};

/// A folder that files are put back into. It need not exist, or still be a repository.
#[derive(Clone, Debug)]
pub struct Destination {
    root: PathBuf,
    repository: Repository,
}

/// What a path is to become.
#[derive(Clone, Copy, Debug)]
pub enum Replacement<'a> {
    Nothing,
    File { content: &'a [u8], mode: u16 },
    Symlink { target: &'a [u8] },
    Folder { mode: u16 },
}

impl Destination {
    /// `root` must be a physical path.
    pub fn new(root: &Path) -> Self {
        let repository = Repository::at(root).unwrap_or_else(|| Repository::assumed_at(root));
        Self { root: root.to_owned(), repository }
    }

    /// Checks that `path` stays below the root and out of git directories, and that no folder
    /// above it has become a link or a file, unless the caller `replaces` that one too.
    pub fn check(&self, path: &Path, replaces: impl Fn(&Path) -> bool) -> Result<(), WriteError> {
        let target = self.root.join(path);
        let refuse = |reason| Err(WriteError::Refused { path: target.clone(), reason });
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return refuse(Refusal::Outside(target.clone()));
        }
        if self.repository.in_git_dir(&target) {
            return refuse(Refusal::GitDirectory(target.clone()));
        }
        for above in target.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
            match Stat::of(above) {
                Ok(stat) if stat.kind == Kind::Folder => {}
                Ok(_) if above.strip_prefix(&self.root).is_ok_and(&replaces) => break,
                Ok(_) => return refuse(Refusal::NotAFolder(above.to_owned())),
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// Checks `path` and replaces it, a file in one step. Other names of a hard link keep their
    /// content, and a folder gives way only if it is empty.
    pub fn put(&self, path: &Path, replacement: Replacement) -> Result<(), WriteError> {
        self.check(path, |_| false)?;
        let target: PathBuf = self.root.join(path).components().collect();
        replace(&target, replacement).map_err(failed(&target))
    }

    /// Writes the `.git` file of a linked worktree or submodule that has lost it.
    pub fn link_git_dir(&self, git_dir: &Path) -> Result<(), WriteError> {
        let (file, content) = (self.root.join(".git"), [b"gitdir: ", as_bytes(git_dir), b"\n"]);
        let write = || temporary_file(&mut Builder::new(), &self.root, &content.concat(), None);
        let written = write().and_then(|temporary| Ok(temporary.persist_noclobber(&file)?));
        written.map(drop).map_err(failed(&file))
    }
}

fn replace(target: &Path, replacement: Replacement) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    let present = match Stat::of(target) {
        Err(error) if is_absent(&error) => None,
        stat => Some(stat?.kind),
    };
    match (present, replacement) {
        (None, Replacement::Nothing) | (Some(Kind::Folder), Replacement::Folder { .. }) => {}
        (None, _) => fs::create_dir_all(folder)?,
        (Some(Kind::Folder), _) => fs::remove_dir(target)?,
        (Some(_), Replacement::Nothing | Replacement::Folder { .. }) => fs::remove_file(target)?,
        (Some(_), _) => {}
    }
    // A fixed name, so that running an interrupted undo again clears away what it left.
    let name = as_bytes(target).iter().fold(0, |digest, &byte| mix(digest, byte.into()));
    let name = format!(".toprope-{name:x}");
    fs::remove_file(folder.join(&name)).ok();
    let mut named = Builder::new();
    named.prefix(&name).rand_bytes(0);
    let permissions = |mode: u16| Permissions::from_mode(mode.into());
    match replacement {
        Replacement::Nothing => {}
        Replacement::File { content, mode } => {
            temporary_file(&mut named, folder, content, Some(permissions(mode)))?
                .persist(target)?;
        }
        Replacement::Symlink { target: content } => {
            let link = |path: &Path| symlink(as_path(content), path);
            named.make_in(folder, link)?.persist(target)?;
        }
        Replacement::Folder { mode } => {
            DirBuilder::new().recursive(true).mode(mode.into()).create(target)?;
            fs::set_permissions(target, permissions(mode))?;
        }
    }
    Ok(())
}
