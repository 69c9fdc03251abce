//! Tells what a change adds from what its parents held already.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use toprope_git::scan::{as_bytes, as_path};
use toprope_git::{Changes, ObjectId, Worktree};

use super::content::{self, LARGEST};
use super::{Finding, Report, ScanError, Scanner};

/// Where the new version of a file is.
pub enum Version {
    Blob(ObjectId),
    /// Files on the disk, followed by text.
    Planned(Vec<PathBuf>, String),
}

/// One commit's files. Paths are from the root.
#[derive(Default)]
pub struct Change {
    pub written: Vec<(PathBuf, Version)>,
    /// Files and folders.
    pub removed: Vec<PathBuf>,
}

impl From<Changes> for Change {
    fn from(Changes { written, removed }: Changes) -> Self {
        Self {
            written: written
                .iter()
                .map(|(path, id)| (as_path(path).into(), Version::Blob(*id)))
                .collect(),
            removed: removed.iter().map(|path| as_path(path).into()).collect(),
        }
    }
}

/// What the removed files held, which a rename carries over without adding it.
#[derive(Default)]
struct Carried {
    fingerprints: HashSet<String>,
    stores: Vec<(PathBuf, Vec<u8>)>,
}

/// One scan in one repository.
pub struct Run<'a> {
    pub scanner: &'a Scanner<'a>,
    pub worktree: &'a Worktree,
    pub report: Report,
    /// The commit that is being scanned.
    pub commit: Option<ObjectId>,
    /// Blobs in which nothing was found.
    clean: HashSet<ObjectId>,
    gave_up: bool,
}

impl<'a> Run<'a> {
    pub fn new(scanner: &'a Scanner<'a>, worktree: &'a Worktree) -> Self {
        let (report, clean) = Default::default();
        Self { scanner, worktree, report, commit: None, clean, gave_up: false }
    }

    pub fn finish(self) -> Report {
        self.report
    }

    pub fn add(&mut self, path: Option<&Path>, finding: Finding) {
        let commit = self.commit.map(|id| id.to_string());
        self.report.add(self.scanner.policy, path, Finding { commit, ..finding });
    }

    /// Whether the limits are passed, which is reported once.
    pub fn must_stop(&mut self) -> bool {
        let Some(limits) = self.scanner.limits.filter(|_| !self.gave_up) else {
            return self.gave_up;
        };
        let reason = match () {
            () if self.report.commits > limits.commits => {
                format!("more than {} commits", limits.commits)
            }
            () if self.report.bytes > limits.bytes => {
                format!("more than {} MiB", limits.bytes >> 20)
            }
            () if Instant::now() > limits.deadline => "more than there was time for".into(),
            () => return false,
        };
        let reached = format!("{:?} {}", self.commit.take(), self.report.bytes);
        self.add(None, Finding::unscanned(reason, &[reached.as_bytes()]));
        self.gave_up = true;
        true
    }

    pub fn message(&mut self, message: &[u8]) {
        for finding in content::findings(self.scanner.policy, message) {
            self.add(None, finding);
        }
    }

    pub fn trees(&self, commits: &[ObjectId]) -> Result<Vec<ObjectId>, ScanError> {
        commits.iter().map(|id| Ok(self.worktree.objects()?.tree_of_commit(*id)?)).collect()
    }

    /// `parents` are commits.
    pub fn tree(&mut self, tree: ObjectId, parents: &[ObjectId]) -> Result<(), ScanError> {
        let parents = self.trees(parents)?;
        let changes = self.worktree.objects()?.changes(tree, &parents)?;
        self.change(&changes.into(), &parents, &|_, _| {})
    }

    /// `parents` are trees. They are read only where something is found.
    pub fn change(
        &mut self,
        change: &Change,
        parents: &[ObjectId],
        progress: &dyn Fn(usize, usize),
    ) -> Result<(), ScanError> {
        let mut carried = None;
        for (done, (path, version)) in change.written.iter().enumerate() {
            progress(done, change.written.len());
            if self.must_stop() {
                break;
            }
            let is_store = self.scanner.policy.is_credential_store(path);
            let blob = if let Version::Blob(id) = version { Some(*id) } else { None };
            if !is_store && blob.is_some_and(|id| self.clean.contains(&id)) {
                continue;
            }
            let (bytes, mut found) = self.scan(path, version);
            self.report.files += 1;
            if found.is_empty() && !is_store {
                self.clean.extend(blob);
                continue;
            }
            let before = self.files_at(parents, path)?;
            if before.iter().any(|(_, id)| Some(*id) == blob) {
                continue;
            }
            let carried = match &mut carried {
                Some(carried) => carried,
                empty => empty.insert(self.carried(parents, &change.removed)?),
            };
            let (mut earlier, mut known) = (Vec::new(), HashSet::new());
            for (_, id) in before {
                let (bytes, found) = self.scan(path, &Version::Blob(id));
                earlier.push(bytes);
                known.extend(found.into_iter().map(|finding| finding.fingerprint));
            }
            let holds_tokens = !found.is_empty();
            found.retain(|it| {
                !known.contains(&it.fingerprint) && !carried.fingerprints.contains(&it.fingerprint)
            });
            if is_store {
                let is_moved = |(from, old): &&(PathBuf, Vec<u8>)| {
                    from.file_name() == path.file_name() || *old == bytes
                };
                earlier.extend(carried.stores.iter().filter(is_moved).map(|(_, old)| old.clone()));
                // A store that git tracks already is judged by its content. A token says more.
                let is_leak = match earlier[..] {
                    // Allowing a test key should not take two fingerprints.
                    [] if bytes.starts_with(b"-----BEGIN") && !found.is_empty() => false,
                    [] => holds_tokens || !toprope_secrets::is_sealed(path, &bytes),
                    _ => found.is_empty() && content::gains_secret(path, &bytes, &earlier),
                };
                found.extend(is_leak.then(|| content::store_finding(path, &bytes)));
            }
            found.into_iter().for_each(|finding| self.add(Some(path), finding));
        }
        Ok(())
    }

    pub fn files_at(
        &self,
        trees: &[ObjectId],
        path: &Path,
    ) -> Result<Vec<(PathBuf, ObjectId)>, ScanError> {
        let mut files = Vec::new();
        for tree in trees {
            let found = self.worktree.objects()?.files_at(*tree, as_bytes(path))?;
            files.extend(found.iter().map(|(path, id)| (as_path(path).to_owned(), *id)));
        }
        Ok(files)
    }

    fn carried(&mut self, parents: &[ObjectId], removed: &[PathBuf]) -> Result<Carried, ScanError> {
        let mut carried = Carried::default();
        for path in removed {
            for (path, id) in self.files_at(parents, path)? {
                if self.must_stop() {
                    return Ok(carried);
                }
                let (bytes, found) = self.scan(&path, &Version::Blob(id));
                carried.fingerprints.extend(found.into_iter().map(|finding| finding.fingerprint));
                if self.scanner.policy.is_credential_store(&path) {
                    carried.stores.push((path, bytes));
                }
            }
        }
        Ok(carried)
    }

    /// A version's bytes, which are none if it cannot be read, and all that is found in it.
    fn scan(&mut self, path: &Path, version: &Version) -> (Vec<u8>, Vec<Finding>) {
        match self.read(version) {
            Ok(bytes) => {
                self.report.bytes += bytes.len() as u64;
                let found = content::findings(self.scanner.policy, &bytes);
                (bytes, found)
            }
            Err(why) => {
                let identity = match version {
                    Version::Blob(id) => id.as_bytes(),
                    Version::Planned(..) => as_bytes(path),
                };
                (Vec::new(), vec![Finding::unscanned(why, &[identity])])
            }
        }
    }

    fn read(&self, version: &Version) -> io::Result<Vec<u8>> {
        let id = match version {
            Version::Blob(id) => *id,
            Version::Planned(files, text) => {
                let mut bytes = Vec::new();
                for file in files.iter().filter(|file| file.is_file()) {
                    let content = content::read_file(file)?;
                    if bytes.is_empty() {
                        bytes = content
                    } else {
                        bytes.extend(content)
                    }
                    if bytes.len() as u64 > LARGEST {
                        return Err(content::too_large());
                    }
                }
                bytes.extend(text.as_bytes());
                return Ok(bytes);
            }
        };
        let objects = self.worktree.objects().map_err(io::Error::other)?;
        if objects.size(id).is_some_and(|size| size > LARGEST) {
            return Err(content::too_large());
        }
        let blob = objects.content(id).map_err(io::Error::other)?;
        // A push uploads what a pointer stands for, if that is here.
        match self.worktree.repository().lfs_object(&blob).filter(|file| file.is_file()) {
            Some(file) => Ok([content::read_file(&file)?, blob].join(&b'\n')),
            None => Ok(blob),
        }
    }
}
