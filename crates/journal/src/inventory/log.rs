//! The file that holds an inventory: checksummed frames, one for each scan that found a change.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use bytes::{Buf, BufMut, Bytes};
use serde::{Deserialize, Serialize};

use super::{GitState, Inventory, Listing};
use crate::error::At;
use crate::state_dir::{lock, open_log};
use crate::{Error, Store, Workspace};

const MAGIC: &[u8] = b"toprope inventory 1\n";

/// Folders whose listing is new, or that are gone.
pub(super) type Updates = BTreeMap<Bytes, Option<Listing>>;

/// One state of an inventory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    generation: u32,
    length: usize,
    /// Of the last frame: after a power cut, another may come to end at the same length.
    checksum: u32,
}

/// What a frame says of the worktree as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    /// Names the file. A log that has grown long is set aside, and a new generation begun.
    pub generation: u32,
    /// In seconds since 1970.
    pub time: i64,
    /// See [`Store::epoch`].
    pub epoch: u64,
    /// A digest of the rules for what is left out.
    pub rules: u32,
    pub git: Option<GitState>,
}

pub(crate) struct InventoryLog<'a> {
    store: &'a Store,
    path: PathBuf,
}

impl<'a> InventoryLog<'a> {
    pub fn new(store: &'a Store, workspace: Workspace) -> Self {
        Self { store, path: store.path(&format!("inventories/{workspace}")) }
    }

    /// Scans take turns, which also puts what they see in one order.
    pub fn lock(&self) -> Result<File, Error> {
        lock(&self.path.with_extension("lock"))
    }

    /// The latest state that is intact, and whether the file ends there.
    pub fn latest(&self) -> (Inventory, bool) {
        let bytes = Bytes::from(fs::read(&self.path).unwrap_or_default());
        let inventory = replay(bytes.clone(), |_, _| {});
        let is_intact = !bytes.is_empty() && inventory.checkpoint.length == bytes.len();
        (inventory, is_intact)
    }

    /// When the latest state was found.
    pub fn written(&self) -> Option<jiff::Timestamp> {
        fs::metadata(&self.path).ok()?.modified().ok()?.try_into().ok()
    }

    /// An earlier state, unless it was pruned or damaged.
    pub fn at(&self, checkpoint: Checkpoint) -> Option<Inventory> {
        [&self.path, &self.retired(checkpoint.generation)].into_iter().find_map(|path| {
            let mut bytes = fs::read(path).ok()?;
            bytes.truncate(checkpoint.length);
            Some(replay(bytes.into(), |_, _| {})).filter(|found| found.checkpoint == checkpoint)
        })
    }

    /// Records `updates` to the latest state. The caller holds the lock.
    pub(super) fn advance(
        &self,
        mut inventory: Inventory,
        is_intact: bool,
        mut summary: Summary,
        updates: Updates,
    ) -> Result<Inventory, Error> {
        for (path, listing) in &updates {
            inventory.apply(path.clone(), listing.clone());
        }
        let live: usize = inventory.folders.iter().map(|it| it.0.len() + it.1.0.len() + 8).sum();
        // Every scan reads the whole file, so it may not grow much beyond what is live.
        let is_long = inventory.checkpoint.length > live + live / 2 + (32 << 10);
        let appends = is_intact && !is_long;
        summary.time = jiff::Timestamp::now().as_second();
        summary.generation = if appends { inventory.summary.generation } else { fastrand::u32(..) };

        let (written, checksum) = if appends {
            let frame = frame(&summary, updates.iter().map(|(path, it)| (path, it.as_ref())));
            open_log(&self.path)?.write_all(&frame.0).at(&self.path)?;
            inventory.checkpoint.length += frame.0.len();
            (frame.0.len(), frame.1)
        } else {
            let frame = frame(&summary, inventory.folders.iter().map(|it| (it.0, Some(it.1))));
            let next = self.path.with_extension("next");
            let write = |mut file: File| file.write_all(MAGIC).and(file.write_all(&frame.0));
            File::create(&next).and_then(write).at(&next)?;
            self.retire(inventory.summary.generation);
            fs::rename(&next, &self.path).at(&self.path)?;
            inventory.checkpoint.length = MAGIC.len() + frame.0.len();
            (frame.0.len(), frame.1)
        };
        self.store.count(written as u64);
        inventory.checkpoint.generation = summary.generation;
        inventory.checkpoint.checksum = checksum;
        inventory.summary = summary;
        Ok(inventory)
    }

    /// Sets the log aside for the checkpoints in it, so that the next scan starts afresh. The
    /// caller holds the lock.
    pub fn retire(&self, generation: u32) {
        let touch = || File::open(&self.path)?.set_modified(SystemTime::now());
        // Failing costs those checkpoints and nothing else.
        touch().and_then(|()| fs::rename(&self.path, self.retired(generation))).ok();
    }

    fn retired(&self, generation: u32) -> PathBuf {
        self.path.with_extension(format!("{generation:08x}"))
    }
}

impl Inventory {
    /// Returns the listing that this one supersedes.
    fn apply(&mut self, path: Bytes, listing: Option<Listing>) -> Option<Listing> {
        match listing {
            Some(listing) => self.folders.insert(path, listing),
            None => self.folders.remove(&path),
        }
    }

    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.folders.values()
    }
}

/// Plays a log up to its first damaged frame. `visit` gets each frame's summary, unparsed, and the
/// listings that the frame superseded.
pub(crate) fn replay(bytes: Bytes, mut visit: impl FnMut(&[u8], &[Listing])) -> Inventory {
    let mut inventory = Inventory::default();
    let mut rest = bytes.slice(if bytes.starts_with(MAGIC) { MAGIC.len() } else { bytes.len() }..);
    let mut summary = Bytes::new();
    while let (Ok(checksum), Some(mut frame)) = (rest.try_get_u32_le(), take_field(&mut rest)) {
        let is_intact = crc32fast::hash(&frame) == checksum;
        let Some(found) = take_field(&mut frame).filter(|_| is_intact) else { break };
        summary = found;
        let mut superseded = Vec::new();
        while let (Some(path), Some(listing)) = (take_field(&mut frame), take_field(&mut frame)) {
            let listing = (!listing.is_empty()).then_some(Listing(listing));
            superseded.extend(inventory.apply(path, listing));
        }
        visit(&summary, &superseded);
        inventory.checkpoint.length = bytes.len() - rest.len();
        inventory.checkpoint.checksum = checksum;
    }
    inventory.summary = serde_json::from_slice(&summary).unwrap_or_default();
    inventory.checkpoint.generation = inventory.summary.generation;
    inventory
}

fn take_field(bytes: &mut Bytes) -> Option<Bytes> {
    let length = bytes.try_get_u32_le().ok()? as usize;
    (length <= bytes.len()).then(|| bytes.split_to(length))
}

/// A frame and its checksum.
fn frame<'a>(
    summary: &Summary,
    folders: impl Iterator<Item = (&'a Bytes, Option<&'a Listing>)>,
) -> (Vec<u8>, u32) {
    let mut frame = vec![0; 8];
    let mut put = |field: &[u8]| {
        frame.put_u32_le(field.len() as u32);
        frame.extend_from_slice(field);
    };
    put(&serde_json::to_vec(summary).expect("a summary is plain data"));
    for (path, listing) in folders {
        put(path);
        put(listing.map_or(&[], |listing| &listing.0));
    }
    let (checksum, length) = (crc32fast::hash(&frame[8..]), frame.len() as u32 - 8);
    frame[..4].copy_from_slice(&checksum.to_le_bytes());
    frame[4..8].copy_from_slice(&length.to_le_bytes());
    (frame, checksum)
}
