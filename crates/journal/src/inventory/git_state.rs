//! What a scan saves of git itself: the index, the branches, and the objects that they need.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use bstr::BString;
use serde::{Deserialize, Serialize};
use toprope_git::scan::{Stat, as_path};
use toprope_git::{IndexEntry, Mirroring, ObjectId};

use crate::error::At;
use crate::site::Site;
use crate::state_dir::seconds;
use crate::{
    Changes, ContentId, Error, Evidence, LostRepository, RefChange, Staged, StagedChange, Store,
    raw_path,
};

/// A hook links or copies this much itself, and leaves the rest to upkeep.
const FILES_AT_ONCE: usize = 8000;
const BYTES_AT_ONCE: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GitState {
    #[serde(with = "raw_path")]
    pub git_dir: PathBuf,
    #[serde(with = "raw_path")]
    pub common_dir: PathBuf,
    pub index_fingerprint: u64,
    /// A blob that lists the index; `None` if it could not be read.
    pub index: Option<ContentId>,
    branches_fingerprint: u64,
    /// A blob of [`SavedBranches`]; `None` if they could not be read.
    pub branches: Option<ContentId>,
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
            Some(known) => known.index,
            None => {
                let entries = worktree.index_entries().ok();
                entries.map(|entries| store.keep_own(&encode_index(&entries))).transpose()?
            }
        };
        let branches = match same_branches {
            Some(known) => known.branches,
            None => match site.saver.git.branches(repository) {
                Ok(toprope_git::Branches { tips, elsewhere }) => {
                    let json = serde_json::to_vec(&SavedBranches { tips, elsewhere });
                    Some(store.keep_own(&json.at(&site.root)?)?)
                }
                Err(_) => None,
            },
        };
        let mut mirrored = known.map_or(0, |known| known.mirrored);
        if known.is_none_or(|known| (known.index, known.branches) != (index, branches)) {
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
        let sides = |of: fn(&Self) -> Option<ContentId>| {
            let before = of(self).filter(|id| later.is_none_or(|later| of(later) != Some(*id)))?;
            let after = later.map_or(Some(Vec::new()), |later| store.load(of(later)?))?;
            Some([store.load(before)?, after])
        };
        if let Some([before, after]) = sides(|state| state.index) {
            changes.staged = compare_indexes(&before, &after);
        }
        if let Some(sides) = sides(|state| state.branches) {
            let [before, after] = sides.map(|it| serde_json::from_slice(&it).unwrap_or_default());
            changes.refs = compare_branches(&before, &after);
        }
    }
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
    // A blob is withheld unless a file that may be saved has the same content.
    let entries = std::cell::LazyCell::new(|| worktree.index_entries().unwrap_or_default());
    let withholds = |id: ObjectId, holders: &BTreeMap<ObjectId, Vec<&BString>>| {
        let is_barred = |path: &&BString| site.bars_file(as_path(path)).is_some();
        holders.get(&id).is_some_and(|paths| paths.iter().all(is_barred))
    };
    let holders = std::cell::LazyCell::new(|| {
        let mut holders = BTreeMap::<_, Vec<_>>::new();
        entries.iter().for_each(|(path, entry)| holders.entry(entry.id).or_default().push(path));
        holders
    });
    let mut mirroring = Mirroring { since, files, bytes };
    let mut is_complete = true;
    for objects in repository.object_directories() {
        is_complete &=
            mirroring.run(&objects, &mirror, |id| withholds(id, &holders)).at(&mirror)?;
    }
    store.count(bytes - mirroring.bytes);
    // Without it, the objects of a shallow clone are not a whole history.
    let shallow = repository.common_dir().join("shallow");
    if shallow.is_file() {
        fs::copy(&shallow, mirror.join("shallow")).at(&mirror)?;
    }
    Ok(is_complete)
}

/// For each entry: its path, a NUL, mode, stage, sparseness, and the id after its length.
fn encode_index(entries: &[(BString, IndexEntry)]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(entries.len() * 64);
    for (path, IndexEntry { id, mode, stage, is_sparse }) in entries {
        bytes.extend_from_slice(path);
        bytes.push(0);
        bytes.extend(mode.to_le_bytes());
        bytes.extend([*stage, u8::from(*is_sparse), id.as_slice().len() as u8]);
        bytes.extend_from_slice(id.as_slice());
    }
    bytes
}

fn decode_index(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], Staged)> {
    std::iter::from_fn(move || {
        let (path, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        let (mode, rest) = rest[1..].split_first_chunk()?;
        let (&[stage, sparse, length], rest) = rest.split_first_chunk()?;
        let (id, rest) = rest.split_at_checked(length.into())?;
        bytes = rest;
        let id = ContentId(ObjectId::try_from(id).ok()?);
        Some((path, Staged { id, mode: u32::from_le_bytes(*mode), stage, sparse: sparse != 0 }))
    })
}

fn compare_indexes(before: &[u8], after: &[u8]) -> Vec<StagedChange> {
    let mut sides = [before, after].map(|side| decode_index(side).peekable());
    let mut changes = Vec::new();
    while let Some(path) = sides.iter_mut().filter_map(|side| Some(side.peek()?.0)).min() {
        let [before, after]: [Vec<_>; 2] = sides.each_mut().map(|side| {
            std::iter::from_fn(|| Some(side.next_if(|entry| entry.0 == path)?.1)).collect()
        });
        if before != after {
            changes.push(StagedChange { path: as_path(path).into(), before, after });
        }
    }
    changes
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
