//! Git LFS: what its clean filter does, without running it, and the upload of its objects.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::private::Private;
use super::{Error, Remote};
use crate::Repository;

/// From a git directory.
pub(super) const STORE: &str = "lfs/objects";
pub(super) const LONGEST_POINTER: u64 = 1024;
const VERSION: &str = "version https://git-lfs.github.com/spec/v1";

/// The content that a pointer stands for.
pub(super) struct LfsObject {
    /// Where the pointer is, from the root.
    path: PathBuf,
    id: String,
    size: u64,
}

impl LfsObject {
    pub(super) fn pointer(&self) -> String {
        format!("{VERSION}\noid sha256:{}\nsize {}\n", self.id, self.size)
    }
}

/// Stores the workspace's file at `path` in `private`, unless it is empty or a pointer already.
pub(super) fn clean(
    private: &Private,
    workspace: &Repository,
    path: &Path,
) -> Result<Option<LfsObject>, Error> {
    let (file, mut start) = (&workspace.root().join(path), Vec::new());
    let read = File::open(file).and_then(|it| it.take(LONGEST_POINTER).read_to_end(&mut start));
    if read.map_err(Error::at(file))? == 0 || workspace.lfs_object(&start).is_some() {
        return Ok(None);
    }
    store(private, file, path).map(Some).map_err(Error::at(file))
}

/// Copies `stored`, the workspace's object for `path`, to `private`, and checks it.
pub(super) fn seal(private: &Private, stored: &Path, path: &Path) -> Result<LfsObject, Error> {
    let object = stored.is_file().then(|| store(private, stored, path)).transpose();
    object.map_err(Error::at(stored))?.filter(|it| stored.ends_with(&it.id)).ok_or_else(|| {
        Error::Unfit(format!(
            "the LFS object of {} is missing or damaged, so it cannot be uploaded; \
             run `git lfs fetch`, or commit the file again",
            path.display()
        ))
    })
}

/// Whether `file` has the content after which the object `stored` is named.
pub(super) fn is_copy_of(file: &Path, stored: &Path) -> bool {
    copy(file, &mut io::sink()).is_ok_and(|(id, _)| stored.ends_with(id))
}

pub(super) fn upload(
    private: &Private,
    remote: &Remote,
    objects: &[LfsObject],
) -> Result<(), Error> {
    let url = match remote.url.host() {
        Some(_) => remote.url.to_string(),
        None => format!("file://{}", remote.url),
    };
    for batch in objects.chunks(500) {
        let git = remote.connect(private, private.git())?.set("remote.origin.url", &url);
        let git =
            git.set("lfs.locksverify", "false").args(["lfs", "push", "--object-id", "origin"]);
        git.args(batch.iter().map(|object| &object.id)).done().map_err(|error| {
            Error::Unfit(format!(
                "nothing was pushed, because the LFS object of {} could not be uploaded, \
                 which needs git-lfs here and at the remote: {error}",
                batch[0].path.display()
            ))
        })?;
    }
    Ok(())
}

/// The mode that git gives a regular file.
pub(super) fn mode(file: &Path) -> u32 {
    let is_executable = file.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
    if is_executable { 0o100755 } else { 0o100644 }
}

fn store(private: &Private, source: &Path, path: &Path) -> io::Result<LfsObject> {
    let mut stored = NamedTempFile::new_in(private.path(""))?;
    let (id, size) = copy(source, &mut stored)?;
    let folder = private.path(STORE).join(&id[..2]).join(&id[2..4]);
    fs::create_dir_all(&folder)?;
    stored.persist(folder.join(&id))?;
    Ok(LfsObject { path: path.into(), id, size })
}

/// Returns the content's id and size.
fn copy(source: &Path, target: &mut impl Write) -> io::Result<(String, u64)> {
    let mut source = File::open(source)?;
    let (mut hasher, mut buffer, mut size) = (Sha256::new(), vec![0; 1 << 16], 0);
    while let length @ 1.. = source.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
        target.write_all(&buffer[..length])?;
        size += length as u64;
    }
    Ok((hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect(), size))
}
