//! Physical paths, for files that need not exist.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many links as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// Where a write to the absolute `path` would land: every symlink is followed, dangling ones too,
/// and the part that does not exist yet is kept as written.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    follow(&mut resolved, path, &mut 0);
    resolved
}

/// Like [`resolve`], but a symlink at the end stays itself, as it does for `rm` and `mv`.
pub fn resolve_parent(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => resolve(path),
    }
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if *links < MAX_LINKS
                    && let Ok(target) = fs::read_link(&resolved)
                {
                    *links += 1;
                    resolved.pop();
                    follow(resolved, &target, links);
                }
            }
        }
    }
}
