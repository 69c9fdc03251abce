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

/// The id of the object that `blob` points to, if it is a pointer.
pub(super) fn pointed_to(blob: &[u8]) -> Option<&str> {
    let mut lines = str::from_utf8(blob).ok()?.strip_prefix(VERSION)?.lines();
    let id = lines.find_map(|line| line.strip_prefix("oid sha256:"))?;
    (id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

/// Stores `file` in `private`, unless it is empty or a pointer already.
pub(super) fn clean(
    private: &Private,
    file: &Path,
    path: &Path,
) -> Result<Option<LfsObject>, Error> {
    let mut start = Vec::new();
    let read = File::open(file).and_then(|it| it.take(LONGEST_POINTER).read_to_end(&mut start));
    if read.map_err(Error::at(file))? == 0 || pointed_to(&start).is_some() {
        return Ok(None);
    }
    store(private, file, path).map(Some).map_err(Error::at(file))
}

/// Copies the object `id` from `workspace` to `private`, and checks it.
pub(super) fn seal(
    private: &Private,
    workspace: &Repository,
    id: &str,
    path: &Path,
) -> Result<LfsObject, Error> {
    let file = workspace.common_dir().join(place(id));
    let object = file.is_file().then(|| store(private, &file, path)).transpose();
    object.map_err(Error::at(&file))?.filter(|object| object.id == id).ok_or_else(|| {
        Error::Unfit(format!(
            "the LFS object of {} is missing or damaged, so it cannot be uploaded; \
             run `git lfs fetch`, or commit the file again",
            path.display()
        ))
    })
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
pub(super) fn mode(file: &Path) -> &'static str {
    let is_executable = file.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
    if is_executable { "100755" } else { "100644" }
}

fn place(id: &str) -> PathBuf {
    [STORE, &id[..2], &id[2..4], id].iter().collect()
}

fn store(private: &Private, source: &Path, path: &Path) -> io::Result<LfsObject> {
    let (mut source, mut copy) = (File::open(source)?, NamedTempFile::new_in(private.path(""))?);
    let (mut hasher, mut buffer, mut size) = (Sha256::new(), vec![0; 1 << 16], 0);
    while let length @ 1.. = source.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
        copy.write_all(&buffer[..length])?;
        size += length as u64;
    }
    let id: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    let file = private.path(place(&id));
    fs::create_dir_all(file.parent().unwrap_or(&file))?;
    copy.persist(&file)?;
    Ok(LfsObject { path: path.into(), id, size })
}
