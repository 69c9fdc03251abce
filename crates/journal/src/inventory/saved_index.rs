//! What was staged at a scan, kept so that staging one file costs little however large the index.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use toprope_git::scan::as_path;
use toprope_git::{IndexEntry, ObjectId, Worktree};

use crate::{ContentId, Error, Staged, StagedChange, Store};

/// A run has about this many entries. Where it starts depends on a path alone, so a change leaves
/// the other runs as they were.
const RUN: u32 = 2048;

/// The blobs that list the index's entries, a run in each. An entry is its path, a NUL, mode, stage,
/// sparseness, and the id after its length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SavedIndex(pub Vec<ContentId>);

impl SavedIndex {
    /// `None` if the index cannot be read.
    pub fn save(
        worktree: &Worktree,
        known: Option<&Self>,
        store: &Store,
    ) -> Result<Option<Self>, Error> {
        let is_known = |id| known.is_some_and(|known| known.0.contains(&id));
        let (mut runs, mut run) = (Vec::new(), Vec::new());
        let read = worktree.each_staged(|path, IndexEntry { id, mode, stage, is_sparse }| {
            if !run.is_empty() && crc32fast::hash(path).is_multiple_of(RUN) {
                runs.push(store.keep_own(&run, is_known));
                run.clear();
            }
            run.extend_from_slice(path);
            run.push(0);
            run.extend(mode.to_le_bytes());
            run.extend([stage, u8::from(is_sparse), id.as_slice().len() as u8]);
            run.extend_from_slice(id.as_slice());
        });
        runs.push(store.keep_own(&run, is_known));
        let runs = runs.into_iter().collect::<Result<_, _>>()?;
        Ok(read.is_ok().then_some(Self(runs)))
    }

    /// Nothing, if a run is lost.
    pub fn compare(&self, later: &Self, store: &Store) -> Vec<StagedChange> {
        let sets: [HashSet<_>; 2] = [self, later].map(|side| side.0.iter().collect());
        let differing = [self, later].map(|side| {
            let runs = side.0.iter().filter(|id| !sets.iter().all(|set| set.contains(id)));
            runs.map(|id| store.load(*id)).collect::<Option<Vec<_>>>().map(|runs| runs.concat())
        });
        let [Some(before), Some(after)] = differing else {
            store.distrust();
            return Vec::new();
        };
        compare_entries(&before, &after)
    }
}

fn decode(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], Staged)> {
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

fn compare_entries(before: &[u8], after: &[u8]) -> Vec<StagedChange> {
    let mut sides = [before, after].map(|side| decode(side).peekable());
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
