//! Physical paths, for files that need not exist.

use std::path::{Path, PathBuf};

/// Where a write to the absolute `path` would land: every symlink is followed, dangling ones too,
/// and the part that does not exist yet is kept as written.
pub fn resolve(path: &Path) -> PathBuf {
    toprope_gate::resolve_path(path, true, |link| link.read_link().ok())
}

/// Like [`resolve`], but a symlink at the end stays itself, as it does for `rm` and `mv`.
pub fn resolve_parent(path: &Path) -> PathBuf {
    toprope_gate::resolve_path(path, false, |link| link.read_link().ok())
}
