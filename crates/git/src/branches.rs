//! Reads and moves `HEAD` and the local branches.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use bstr::ByteSlice;

use crate::scan::{Kind, Stat, as_path, mix};
use crate::{Git, GitError, HashKind, Repository};

/// `HEAD` and the local branches, as one worktree sees them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branches {
    /// From a full name to a commit id. `HEAD` may hold a branch's full name instead.
    pub tips: BTreeMap<String, String>,
    /// The branches that other worktrees have checked out.
    pub elsewhere: BTreeSet<String>,
}

impl Repository {
    /// A digest of the files that hold [`Branches`], in the sense of [`Stat::settled_fingerprint`].
    pub fn branches_fingerprint(&self, looked: SystemTime) -> u64 {
        let (own, common) = (self.git_dir(), self.common_dir());
        let mut pending =
            vec![own.join("HEAD"), common.join("packed-refs"), common.join("refs/heads")];
        let (mut digest, mut settled) = (0, 1);
        while let Some(path) = pending.pop() {
            let Ok(stat) = Stat::of(&path) else { continue };
            digest ^= mix(0, stat.fingerprint());
            settled &= stat.settled_fingerprint(looked);
            if stat.kind == Kind::Folder {
                // Git replaces a ref's file by renaming another, which its folder shows.
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
                pending.extend(folders.map(|folder| folder.path()));
            } else if path.ends_with("refs/heads") {
                // A file in that place marks a reftable.
                pending.push(common.join("reftable/tables.list"));
                pending.extend(self.is_linked().then(|| own.join("reftable/tables.list")));
            }
        }
        digest & !1 | settled
    }
}

impl Git {
    pub fn branches(&self, repository: &Repository) -> Result<Branches, GitError> {
        let format = "--format=%(refname)%00%(objectname)%00%(HEAD)%00%(worktreepath)%00";
        let listing = self.query(repository, &["for-each-ref", format, "refs/heads"])?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        let mut branches = Branches::default();
        for &[name, tip, is_head, worktree] in fields.as_chunks().0 {
            let (Ok(name), Ok(tip)) = (name.trim_ascii_start().to_str(), tip.to_str()) else {
                continue;
            };
            branches.tips.insert(name.into(), tip.into());
            if is_head == b"*" {
                branches.tips.insert("HEAD".into(), name.into());
            } else if !worktree.is_empty() && as_path(worktree) != repository.root() {
                branches.elsewhere.insert(name.into());
            }
        }
        if !branches.tips.contains_key("HEAD") {
            let head = match self.query_optional(repository, &["symbolic-ref", "-q", "HEAD"])? {
                Some(unborn) => unborn,
                None => self.query(repository, &["rev-parse", "--verify", "HEAD"])?,
            };
            branches.tips.insert("HEAD".into(), head.trim().to_str_lossy().into());
        }
        Ok(branches)
    }

    /// Moves, makes or deletes refs, given as name, present value and wanted value in the terms of
    /// [`Branches::tips`]. No branch moves unless every one still has its present value.
    pub fn move_branches(
        &self,
        repository: &Repository,
        moves: &[(&str, Option<&str>, Option<&str>)],
    ) -> Result<(), GitError> {
        const WHY: &str = "toprope undo";
        let mut script = String::new();
        for (name, from, to) in moves.iter().filter(|(name, ..)| *name != "HEAD") {
            script += &match (from, to) {
                (Some(from), Some(to)) => format!("update {name} {to} {from}\n"),
                (None, Some(to)) => format!("create {name} {to}\n"),
                (Some(from), None) => format!("delete {name} {from}\n"),
                (None, None) => continue,
            };
        }
        self.run(repository, &["update-ref", "-m", WHY, "--stdin"], script.as_bytes())?;
        let args = match moves.iter().find(|(name, ..)| *name == "HEAD").and_then(|head| head.2) {
            Some(to) if to.starts_with("refs/") => vec!["symbolic-ref", "-m", WHY, "HEAD", to],
            Some(to) => vec!["update-ref", "-m", WHY, "--no-deref", "HEAD", to],
            None => return Ok(()),
        };
        self.run(repository, &args, b"").map(drop)
    }

    /// Whether the repository has these commits, with all their history and files.
    pub fn has_commits(&self, repository: &Repository, commits: &[&str]) -> bool {
        let args = [&["rev-list", "--objects", "--quiet"], commits, &["--not", "--all"]].concat();
        self.query(repository, &args).is_ok()
    }

    /// Makes an empty repository in the existing folder `root`.
    pub fn init(&self, root: &Path, hash: HashKind) -> Result<Repository, GitError> {
        let repository = Repository::assumed_at(root);
        let format = if hash == HashKind::Sha256 { "sha256" } else { "sha1" };
        self.run(&repository, &["init", "-q", "--template=", "--object-format", format], b"")?;
        Ok(repository)
    }
}
