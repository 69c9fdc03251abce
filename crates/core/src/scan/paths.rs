//! Scans files and folders on the disk.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use toprope_git::scan::{as_bytes, in_parallel};
use toprope_git::{Git, Repository, Worktree, resolve};

use super::{Finding, Report, ScanError, Scanner, content};

/// A file, or a folder that cannot be listed.
struct Target {
    shown: PathBuf,
    absolute: PathBuf,
    /// From its worktree's root, if it lies in one.
    relative: PathBuf,
}

impl Scanner<'_> {
    /// Every secret in `paths`, which are taken from `cwd`.
    ///
    /// Within a folder, this passes over symlinks, git directories and whatever git ignores. A path
    /// that is named is always scanned, whole.
    pub fn paths(&self, git: &Git, cwd: &Path, paths: &[PathBuf]) -> Result<Report, ScanError> {
        let mut report = Report::default();
        let mut targets = Vec::new();
        let mut worktree: Option<Worktree> = None;
        for path in paths {
            let named = cwd.join(path);
            let stat = named
                .metadata()
                .map_err(|source| ScanError::Path { path: path.clone(), source })?;
            let physical = resolve(&named);
            let repository = Repository::discover_resolved(&physical);
            if worktree.as_ref().map(Worktree::repository) != repository.as_ref() {
                worktree = repository.map(|repository| Worktree::new(git, &repository));
            }
            let root = worktree.as_ref().map_or(cwd, |it| it.repository().root());
            let relative = physical.strip_prefix(root).unwrap_or(&physical);
            let shown = path.strip_prefix(".").unwrap_or(path);
            if !stat.is_dir() {
                targets.push(Target {
                    shown: shown.into(),
                    absolute: named,
                    relative: relative.into(),
                });
                continue;
            }
            let is_ignored = |path: &Path, is_folder| {
                worktree.as_ref().is_some_and(|it| it.is_ignored(path, is_folder).unwrap_or(false))
            };
            let honours_ignores = !is_ignored(relative, true);
            let files = files_below(&named, |below, is_folder| {
                let skips = honours_ignores && is_ignored(&relative.join(below), is_folder);
                report.ignored += usize::from(skips);
                !skips
            });
            targets.extend(files.iter().map(|below| Target {
                shown: shown.join(below),
                absolute: named.join(below),
                relative: relative.join(below),
            }));
        }

        let done = AtomicUsize::new(0);
        // Reading a file costs as much as looking at a hundred.
        let results = in_parallel(&targets, targets.len() * 100, |target| {
            (self.progress)(done.fetch_add(1, Ordering::Relaxed), targets.len());
            self.file(target).unwrap_or_else(|why| {
                (0, vec![Finding::unscanned(why, &[as_bytes(&target.relative)])])
            })
        });
        for (target, (bytes, findings)) in targets.iter().zip(results) {
            report.files += 1;
            report.bytes += bytes;
            findings.into_iter().for_each(|it| report.add(self.policy, Some(&target.shown), it));
        }
        Ok(report)
    }

    fn file(&self, Target { absolute, relative, .. }: &Target) -> io::Result<(u64, Vec<Finding>)> {
        let bytes = content::read_file(absolute)?;
        let mut findings = content::findings(self.policy, &bytes);
        if findings.is_empty()
            && self.policy.is_credential_store(relative)
            && content::gains_secret(relative, &bytes, &[])
        {
            findings.push(content::store_finding(relative, &bytes));
        }
        Ok((bytes.len() as u64, findings))
    }
}

/// The regular files below `folder`, relative to it and sorted, and any folder that cannot be
/// listed. `enters` is asked about each entry, and told whether that is a folder.
pub fn files_below(folder: &Path, mut enters: impl FnMut(&Path, bool) -> bool) -> Vec<PathBuf> {
    let list = |below: &Path| -> io::Result<Vec<_>> {
        let entries = fs::read_dir(folder.join(below))?;
        entries.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?)))).collect()
    };
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(below) = folders.pop() {
        let Ok(entries) = list(&below) else {
            files.push(below);
            continue;
        };
        for (name, kind) in entries {
            let path = below.join(&name);
            if (kind.is_dir() || kind.is_file()) && name != ".git" && enters(&path, kind.is_dir()) {
                if kind.is_dir() { folders.push(path) } else { files.push(path) }
            }
        }
    }
    files.sort_unstable_by(|left, right| as_bytes(left).cmp(as_bytes(right)));
    files
}
