//! One workspace as saving sees it: where it is, and what in it may be saved.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use toprope_gate::Policy;
use toprope_git::scan::{Folder, Kind, Stat, as_bytes};
use toprope_git::{HashKind, Repository, Worktree, blob_id};

use crate::{ContentId, Omission, Saver, Version};

pub(crate) struct Site<'a> {
    pub saver: &'a Saver,
    /// `/` outside any repository.
    pub root: PathBuf,
    pub worktree: Option<Worktree>,
    /// Whether the worktree still has its `.git`.
    pub is_repository: bool,
    pub policy: Policy,
}

impl Saver {
    /// The site at a workspace's root.
    pub(crate) fn site(&self, root: &Path) -> Site<'_> {
        let is_outside = root.parent().is_none();
        let found = (!is_outside).then(|| Repository::at(root)).flatten();
        let is_repository = found.is_some();
        let repository = found.or_else(|| (!is_outside).then(|| Repository::assumed_at(root)));
        Site {
            saver: self,
            root: root.to_owned(),
            worktree: repository.map(|repository| Worktree::new(&self.git, &repository)),
            is_repository,
            policy: (self.policy_of)((!is_outside).then_some(root)),
        }
    }
}

/// The root of the workspace that holds a physical path, and the path from there. `None` for a
/// path in a git directory.
pub(crate) fn locate(path: &Path) -> Option<(PathBuf, PathBuf)> {
    match Repository::discover_resolved(path) {
        Some(repository) => Some((repository.root().into(), repository.relative(path)?.into())),
        None => Some(("/".into(), path.strip_prefix("/").ok()?.into())),
    }
}

impl Site<'_> {
    pub fn absolute(&self, path: &Path) -> PathBuf {
        // Joining the empty path would add a slash, which makes `lstat` follow a link.
        if path.as_os_str().is_empty() { self.root.clone() } else { self.root.join(path) }
    }

    /// Why this file may never be saved, if so.
    pub fn bars_file(&self, path: &Path) -> Option<Omission> {
        if self.policy.is_credential_store(&self.as_policy_sees(path)) {
            return Some(Omission::CredentialStore);
        }
        self.is_excluded(path).then_some(Omission::Excluded)
    }

    /// Why nothing in this folder is saved here, given the `names` in it.
    pub fn bars_folder(&self, path: &Path, names: &[(bstr::BString, Kind)]) -> Option<Omission> {
        let holds = |wanted: &str| names.iter().any(|(name, _)| name == wanted);
        if self.is_excluded(path) || self.is_state_dir(path) {
            Some(Omission::Excluded)
        } else if self.is_build_output(path, true)
            || (holds("CACHEDIR.TAG") && !self.is_tracked(path))
        {
            Some(Omission::BuildOutput)
        } else if holds(".git") && Repository::at(&self.absolute(path)).is_some() {
            Some(Omission::Repository)
        } else {
            None
        }
    }

    fn is_excluded(&self, path: &Path) -> bool {
        self.policy.excludes_from_snapshots(&self.as_policy_sees(path))
    }

    fn is_state_dir(&self, path: &Path) -> bool {
        let state = self.saver.state.path();
        path.file_name() == state.file_name() && toprope_git::resolve(state) == self.absolute(path)
    }

    fn as_policy_sees<'p>(&self, path: &'p Path) -> Cow<'p, Path> {
        if self.worktree.is_some() { path.into() } else { self.absolute(path).into() }
    }

    pub fn is_build_output(&self, path: &Path, is_folder: bool) -> bool {
        let is_named_so = path.iter().any(|it| self.policy.is_build_output(&it.to_string_lossy()));
        is_named_so && self.is_ignored(path, is_folder)
    }

    /// Where the index cannot be read, the answers are those by which more is saved.
    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        self.worktree.as_ref().is_some_and(|it| it.is_ignored(path, is_folder).unwrap_or(false))
    }

    pub fn is_tracked(&self, path: &Path) -> bool {
        self.worktree.as_ref().is_some_and(|it| it.is_tracked(path).unwrap_or(true))
    }

    /// Why a file with this `stat` cannot be saved even when it is named.
    pub fn refuses(&self, path: &Path, stat: &Stat) -> Option<Omission> {
        if stat.kind == Kind::Special {
            return Some(Omission::Special);
        }
        let is_too_large = stat.size > self.saver.limits.file_bytes;
        self.bars_file(path).or(is_too_large.then_some(Omission::TooLarge))
    }

    /// Reads the file or symlink `name` in `folder`, and gives its version and bytes.
    pub fn read(&self, folder: &Folder, name: &Path, stat: &Stat) -> (Version, Vec<u8>) {
        let hash = self.worktree.as_ref().map_or(HashKind::Sha1, Worktree::hash_kind);
        let why = match folder.read(as_bytes(name), stat, self.saver.limits.file_bytes) {
            Ok(bytes) => match blob_id(hash, &bytes) {
                Some(id) => return (version_of(stat, ContentId(id)), bytes),
                None => Omission::Unreadable,
            },
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Omission::TooLarge,
            Err(_) => Omission::Unreadable,
        };
        (Version::Unsaved(why), Vec::new())
    }
}

pub(crate) fn version_of(stat: &Stat, id: ContentId) -> Version {
    match stat.kind {
        Kind::Symlink => Version::Symlink { id },
        _ => Version::File { id, mode: stat.mode },
    }
}
