//! What a scan saves of git itself: the index, the branches, and the objects that they need.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toprope_git::Mirroring;
use toprope_git::scan::Stat;

use super::saved_index::SavedIndex;
use crate::error::At;
use crate::site::Site;
use crate::state_dir::{seconds, with_folders};
use crate::{Changes, ContentId, Error, Evidence, LostRepository, RefChange, Store, raw_path};

/// A hook links or copies this much itself, and leaves the rest to upkeep.
const FILES_AT_ONCE: usize = 8000;
const BYTES_AT_ONCE: u64 = 64 << 20;

/// Files kept beside the objects. Without them a shallow clone's history would look broken, and
/// privately ignored files could be committed.
const COMPANIONS: [&str; 2] = ["shallow", "info/exclude"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GitState {
    #[serde(with = "raw_path")]
    pub git_dir: PathBuf,
    #[serde(with = "raw_path")]
    pub common_dir: PathBuf,
    pub index_fingerprint: u64,
    /// `None` if it could not be read.
    index: Option<SavedIndex>,
    branches_fingerprint: u64,
    /// A blob of [`SavedBranches`]; `None` if they could not be read.
    branches: Option<ContentId>,
    /// Every object written before this, in seconds since 1970, is mirrored or left to upkeep.
    mirrored: i64,
}

#[derive(Default, Serialize, Deserialize)]
struct SavedBranches {
    tips: BTreeMap<String, String>,
    elsewhere: BTreeSet<String>,
}

impl GitState {
    /// Reads only what has changed since `known`. `None` if the worktree has no repository.
    pub fn read(
        site: &Site,
        known: Option<&Self>,
        looked: SystemTime,
    ) -> Result<Option<Self>, Error> {
        let Some(worktree) = site.worktree.as_ref().filter(|_| site.is_repository) else {
            return Ok(None);
        };
        let (repository, store) = (worktree.repository(), &site.saver.store);
        let known = known.filter(|known| known.git_dir == repository.git_dir());
        let index_stat = Stat::of(&repository.git_dir().join("index"));
        let index_fingerprint = index_stat.map_or(1, |stat| stat.settled_fingerprint(looked));
        let branches_fingerprint = repository.branches_fingerprint(looked);
        let same_index = known.filter(|known| known.index_fingerprint == index_fingerprint | 1);
        let same_branches = known.filter(|it| it.branches_fingerprint == branches_fingerprint | 1);
        if same_index.is_some() && same_branches.is_some() {
            return Ok(known.cloned());
        }

        let index = match same_index {
            Some(known) => known.index.clone(),
            None => SavedIndex::save(worktree, known.and_then(|it| it.index.as_ref()), store)?,
        };
        let branches = match same_branches {
            Some(known) => known.branches,
            None => match site.saver.git.branches(repository) {
                Ok(toprope_git::Branches { tips, elsewhere }) => {
                    let json = serde_json::to_vec(&SavedBranches { tips, elsewhere });
                    Some(store.keep_own(&json.at(&site.root)?, |_| false)?)
                }
                Err(_) => None,
            },
        };
        let mut mirrored = known.map_or(0, |known| known.mirrored);
        if known.is_none_or(|known| known.index != index || known.branches != branches) {
            // File times may be as coarse as two seconds.
            let since = i128::from(mirrored - 3) * 1_000_000_000;
            if !mirror_objects(site, since, FILES_AT_ONCE, BYTES_AT_ONCE)? {
                store.count(site.saver.limits.total_bytes);
            }
            mirrored = seconds(looked);
        }
        Ok(Some(Self {
            git_dir: repository.git_dir().into(),
            common_dir: repository.common_dir().into(),
            index_fingerprint,
            index,
            // What git failed to tell is asked again.
            branches_fingerprint: if branches.is_some() { branches_fingerprint } else { 0 },
            branches,
            mirrored,
        }))
    }

    /// Adds to `changes` how `later` differs, where both sides are known.
    pub fn compare(&self, later: Option<&Self>, store: &Store, changes: &mut Changes) {
        if later.is_none() {
            let (git_dir, common_dir) = (self.git_dir.clone(), self.common_dir.clone());
            changes.lost_repository = Some(LostRepository { git_dir, common_dir });
            // The index and branches went too only if they were this worktree's own.
            if self.git_dir != self.common_dir || self.git_dir.join("HEAD").exists() {
                return;
            }
        }
        let gone = SavedIndex::default();
        let index = later.map_or(Some(&gone), |later| later.index.as_ref());
        if let Some((before, after)) = self.index.as_ref().zip(index) {
            changes.staged = before.compare(after, store);
        }
        let load = |state: &Self| serde_json::from_slice(&store.load(state.branches?)?).ok();
        if later.is_none_or(|later| later.branches != self.branches)
            && let Some(before) = load(self)
            && let Some(after) = later.map_or(Some(SavedBranches::default()), load)
        {
            changes.refs = compare_branches(&before, &after);
        }
    }

    /// The blobs that it is kept in.
    pub fn blobs(&self) -> impl Iterator<Item = ContentId> {
        self.index.iter().flat_map(|index| index.0.iter().copied()).chain(self.branches)
    }
}

/// Gives a repository that was made anew the companions from the mirror of the lost one.
pub(crate) fn put_back_companions(mirror: &Path, git_dir: &Path) -> Result<(), Error> {
    copy_companions(|name| companion(mirror, name), |name| git_dir.join(name))
}

fn companion(mirror: &Path, name: &str) -> PathBuf {
    mirror.join(name.replace('/', "-"))
}

fn copy_companions(
    from: impl Fn(&str) -> PathBuf,
    to: impl Fn(&str) -> PathBuf,
) -> Result<(), Error> {
    for (from, to) in COMPANIONS.map(|name| (from(name), to(name))) {
        match from.is_file().then(|| fs::read(&from).ok()).flatten() {
            Some(bytes) if fs::read(&to).is_ok_and(|had| had == bytes) => {}
            Some(bytes) => with_folders(&to, || fs::write(&to, &bytes)).at(&to)?,
            None => _ = fs::remove_file(to),
        }
    }
    Ok(())
}

/// Mirrors the site's objects, within an allowance. Returns whether that sufficed.
pub(crate) fn mirror_objects(
    site: &Site,
    since: i128,
    files: usize,
    bytes: u64,
) -> Result<bool, Error> {
    let Some(worktree) = site.worktree.as_ref().filter(|_| site.is_repository) else {
        return Ok(true);
    };
    let (repository, store) = (worktree.repository(), &site.saver.store);
    let mirror = store.make_mirror(repository)?;
    let paths_of = std::cell::LazyCell::new(|| worktree.paths_of_blobs());
    // A blob is withheld unless a file that may be saved has the same content.
    let withholds = |id| {
        let paths = paths_of(id);
        !paths.is_empty() && paths.iter().all(|path| site.bars_file(path).is_some())
    };
    let mut mirroring = Mirroring { since, files, bytes };
    let mut is_complete = true;
    for objects in repository.object_directories() {
        is_complete &= mirroring.run(&objects, &mirror, withholds).at(&mirror)?;
    }
    store.count(bytes - mirroring.bytes);
    copy_companions(|name| repository.common_dir().join(name), |name| companion(&mirror, name))?;
    Ok(is_complete)
}

fn compare_branches(before: &SavedBranches, after: &SavedBranches) -> Vec<RefChange> {
    let names: BTreeSet<_> = before.tips.keys().chain(after.tips.keys()).collect();
    let changes = names.into_iter().filter_map(|name| {
        let [was, is] = [before, after].map(|side| side.tips.get(name).cloned());
        // Whoever works in another worktree moves its branch.
        let is_theirs = is.is_some() && after.elsewhere.contains(name);
        let evidence = Evidence::Observed;
        let change = RefChange { name: name.clone(), before: was, after: is, evidence };
        (change.before != change.after && !is_theirs).then_some(change)
    });
    changes.collect()
}
