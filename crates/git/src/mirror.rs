//! Shares a repository's object files with another directory, by hard link or else by copy.
//!
//! Git never changes an object file, so a link keeps it for free until git deletes its own name.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::scan::{Folder, Stat, as_path, is_absent};
use crate::{ObjectId, Repository};

/// What one pass over an object directory does.
#[derive(Debug)]
pub struct Mirroring {
    /// Folders that last changed before this, in nanoseconds since 1970, are passed over.
    pub since: i128,
    /// How many more files it may link or copy.
    pub files: usize,
    /// How many more bytes it may copy.
    pub bytes: u64,
}

impl Repository {
    /// Its object directory, and those that it borrows from.
    pub fn object_directories(&self) -> Vec<PathBuf> {
        let own = self.common_dir().join("objects");
        let borrowed = gix_odb::alternate::resolve(own.clone(), self.root()).unwrap_or_default();
        std::iter::once(own).chain(borrowed).collect()
    }
}

impl Mirroring {
    pub fn of_everything() -> Self {
        Self { since: 0, files: usize::MAX, bytes: u64::MAX }
    }

    /// Gives `to` the object files of `from` that it lacks, but for the loose ones that the caller
    /// `withholds`. Returns whether the allowance sufficed.
    pub fn run(
        &mut self,
        from: &Path,
        to: &Path,
        withholds: impl Fn(ObjectId) -> bool,
    ) -> io::Result<bool> {
        let names = |folder: &Path| match Folder::open(folder).and_then(|folder| folder.list()) {
            Err(error) if is_absent(&error) => Ok(Vec::new()),
            listed => Ok::<Vec<_>, io::Error>(listed?.into_iter().map(|(name, _)| name).collect()),
        };
        let mut is_complete = true;
        // Backwards, packs come before loose objects, and each pack before its index.
        for folder in names(&crate::resolve(from))?.into_iter().rev() {
            let (source, mirror) = (from.join(as_path(&folder)), to.join(as_path(&folder)));
            let is_packs = folder == "pack";
            let is_new = || Stat::of(&source).is_ok_and(|stat| stat.changed >= self.since);
            if !(is_packs || folder.len() == 2) || !is_new() {
                continue;
            }
            let had = names(&mirror)?;
            if had.is_empty() {
                fs::create_dir_all(&mirror)?;
            }
            for name in names(&source)?.into_iter().rev() {
                if had.binary_search(&name).is_ok() {
                    continue;
                }
                let is_object = if is_packs {
                    let pack = mirror.join(as_path(&name)).with_extension("pack");
                    !name.starts_with(b".")
                        && (name.ends_with(b".pack") || (name.ends_with(b".idx") && pack.exists()))
                } else {
                    ObjectId::from_hex(&[&folder[..], &name].concat())
                        .is_ok_and(|id| !withholds(id))
                };
                if is_object {
                    if self.files == 0 {
                        return Ok(false);
                    }
                    let name = as_path(&name);
                    is_complete &= match self.share(&source.join(name), &mirror.join(name)) {
                        // Git is repacking: the next pass finds the object in its new place.
                        Err(error) if is_absent(&error) => false,
                        shared => shared?,
                    };
                }
            }
        }
        Ok(is_complete)
    }

    fn share(&mut self, source: &Path, mirror: &Path) -> io::Result<bool> {
        self.files -= 1;
        match fs::hard_link(source, mirror) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {}
            _ => return Ok(true),
        }
        let source_file = fs::metadata(source)?;
        let Some(left) = self.bytes.checked_sub(source_file.len()) else { return Ok(false) };
        self.bytes = left;
        if source_file.is_file() {
            let folder = mirror.parent().unwrap_or(mirror);
            let copy = tempfile::Builder::new().prefix("tmp_").tempfile_in(folder)?;
            fs::copy(source, copy.path())?;
            copy.persist(mirror)?;
        }
        Ok(true)
    }
}
