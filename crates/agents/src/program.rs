//! Finds programs on `PATH`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::Variables;

/// The absolute directories on `PATH`. A relative one would let a repository supply the program.
pub(crate) fn search_path(variables: Variables) -> Vec<PathBuf> {
    let path = variables("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|directory| directory.is_absolute()).collect()
}

pub fn find_program(name: &str, variables: Variables) -> Option<PathBuf> {
    let mut candidates = search_path(variables).into_iter().map(|directory| directory.join(name));
    candidates.find(|candidate| is_executable(candidate))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
