//! Paths as text, and where they lead.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

/// Bytes of a file name that are not UTF-8 travel through shell text as characters from here on.
const RAW_BYTES: u32 = 0xE_0F00;

/// The kernel's own limit on symlinks in one path.
const MAX_LINKS: usize = 40;

pub fn to_text(name: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    for chunk in name.as_ref().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().filter_map(|b| char::from_u32(RAW_BYTES + u32::from(*b))),
        );
    }
    text
}

pub fn from_text(text: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u8::try_from(u32::from(character).wrapping_sub(RAW_BYTES)) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    resolve(path, false, |_| None)
}

/// Follows the symlinks in `path`, the last component's only if `follow`. It need not exist.
pub fn resolve(path: &Path, follow: bool, link: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let mut resolved = PathBuf::new();
    let mut rest = path.to_owned();
    for _ in 0..MAX_LINKS {
        let mut components = rest.components();
        let target = loop {
            match components.next() {
                None => return resolved,
                Some(Component::CurDir) => {}
                Some(Component::ParentDir) => _ = resolved.pop(),
                Some(component) => {
                    resolved.push(component);
                    let looks = follow || !components.as_path().as_os_str().is_empty();
                    if let Some(target) = looks.then(|| link(&resolved)).flatten() {
                        break target;
                    }
                }
            }
        };
        resolved.pop();
        rest = target.join(components.as_path());
    }
    resolved.join(rest).components().collect()
}

/// The last component of a path that is given as text.
pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// `path` with its leading `from` replaced by `to`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}
