//! Work that no hook waits for: finishing the mirrors, and pruning by age and size.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::error::At;
use crate::inventory::{InventoryLog, Listing, Summary, mirror_objects, replay};
use crate::saving::OpenCall;
use crate::state_dir::{list, open_log, seconds};
use crate::store::{BLOCK, source_of};
use crate::{ContentId, Error, Event, Limits, Saver, Workspace};

/// The time of something that the next call will rely on. Times here are seconds since 1970.
const IN_USE: i64 = i64::MAX;

/// A hook saves a file a moment before it records having done so.
const GRACE: i64 = 30;

/// The mode that marks a mirrored object which its repository has dropped. Setting it stamps the
/// file with the time.
const DROPPED: u32 = 0o400;

/// A file in the store, and when it was last needed.
struct Kept {
    path: PathBuf,
    bytes: u64,
    needed: i64,
}

/// When each content was last needed.
#[derive(Default)]
struct Needs(HashMap<ContentId, i64>);

impl Saver {
    /// Mirrors what the hooks left for later, and prunes the store, oldest first. Of several
    /// processes one does it, and the others return at once.
    pub fn upkeep(&self, now: SystemTime) -> Result<(), Error> {
        let stamp = open_log(&self.store.path("upkept"))?;
        if stamp.try_lock().is_err() {
            return Ok(());
        }
        stamp.set_modified(now).at(&self.store.path("upkept"))?;
        fs::remove_file(self.store.path("growth")).ok();
        let now = seconds(now);
        let expired = now - self.limits.age.as_secs() as i64;

        let mut needs = Needs::default();
        let mut users = HashMap::<PathBuf, Vec<Workspace>>::new();
        self.tend_open_calls(expired, &mut needs)?;
        for workspace in self.state.workspaces()? {
            if let Some(mirror) = self.tend_workspace(workspace, expired, &mut needs)? {
                users.entry(mirror).or_default().push(workspace);
            }
        }
        let mut kept = self.inventories(&mut needs)?;
        kept.extend(self.blobs(&needs)?);
        for mirror in list(&self.store.path("mirrors"))? {
            kept.extend(mirrored(&mirror, users.contains_key(&mirror), &self.limits, now)?);
        }

        kept.sort_by_key(|kept| kept.needed);
        let mut total: u64 = kept.iter().map(|kept| kept.bytes).sum();
        let in_use: u64 = kept.iter().filter(|it| it.needed == IN_USE).map(|it| it.bytes).sum();
        for Kept { path, bytes, needed } in kept {
            if needed > now - GRACE || (needed >= expired && total <= self.limits.total_bytes) {
                break;
            }
            // An inventory may name an object that is only in the mirror.
            let mirror = path.ancestors().nth(2).unwrap_or(&path);
            for workspace in users.remove(mirror).unwrap_or_default() {
                self.retire_inventory(workspace)?;
            }
            // A hook may have used a blob again since it was listed.
            if stat(&path).is_some_and(|stat| needed == 0 || stat.mtime() <= now - GRACE) {
                fs::remove_file(&path).at(&path)?;
                total -= bytes;
            }
        }
        let full = self.store.path("full");
        if in_use > self.limits.total_bytes {
            File::create(&full).at(&full)?;
        } else {
            fs::remove_file(&full).ok();
        }
        Ok(())
    }

    fn tend_open_calls(&self, expired: i64, needs: &mut Needs) -> Result<(), Error> {
        for record in list(&self.state.path().join("open"))? {
            if stat(&record).is_some_and(|stat| stat.mtime() < expired) {
                fs::remove_file(record).ok();
            }
        }
        for open in OpenCall::all(&self.state, Duration::MAX) {
            let seen = open.watches.iter().flat_map(|watch| &watch.seen);
            needs.add(seen.filter_map(|seen| seen.1.version.content()), IN_USE);
        }
        Ok(())
    }

    /// Returns the mirror that the workspace's inventory relies on.
    fn tend_workspace(
        &self,
        workspace: Workspace,
        expired: i64,
        needs: &mut Needs,
    ) -> Result<Option<PathBuf>, Error> {
        let journal = self.state.journal_of(workspace);
        for entry in journal.mentioning(&[Event::CHANGES]) {
            let entry = entry?;
            let Event::Changes(changes) = entry.event else { continue };
            if entry.time.as_second() < expired {
                break;
            }
            let versions = changes.files.iter().flat_map(|file| [file.before, file.after]);
            needs.add(versions.filter_map(|version| version.content()), entry.time.as_second());
        }
        let last = journal.newest_first().next().transpose()?;
        if last.is_none_or(|entry| entry.time.as_second() < expired) {
            return self.retire_inventory(workspace).map(|()| None);
        }
        let Some(git) = InventoryLog::new(&self.store, workspace).latest().0.summary.git else {
            return Ok(None);
        };
        let site = self.site(&self.state.root_of(workspace)?);
        // One repository that cannot be read must not keep the store from being pruned.
        mirror_objects(&site, 0, usize::MAX, self.limits.total_bytes / 2).ok();
        Ok(Some(self.store.mirror_of(&git.common_dir)))
    }

    fn retire_inventory(&self, workspace: Workspace) -> Result<(), Error> {
        let log = InventoryLog::new(&self.store, workspace);
        let _lock = log.lock()?;
        log.retire(log.latest().0.summary.generation);
        Ok(())
    }

    fn inventories(&self, needs: &mut Needs) -> Result<Vec<Kept>, Error> {
        let mut kept = Vec::new();
        for path in list(&self.store.path("inventories"))? {
            let is_lock = path.extension().is_some_and(|extension| extension == "lock");
            let (Some(stat), Ok(bytes), false) = (stat(&path), fs::read(&path), is_lock) else {
                continue;
            };
            // What a frame supersedes was on disk until then.
            let mut earlier = Summary::default();
            let latest = replay(bytes.into(), |summary, superseded| {
                let summary: Summary = serde_json::from_slice(summary).unwrap_or_default();
                needs.add_state(superseded.iter(), &earlier, summary.time);
                earlier = summary;
            });
            let needed = if path.extension().is_none() { IN_USE } else { stat.mtime() };
            needs.add_state(latest.listings(), &latest.summary, needed);
            kept.push(Kept { path, bytes: stat.len(), needed });
        }
        Ok(kept)
    }

    fn blobs(&self, needs: &Needs) -> Result<Vec<Kept>, Error> {
        let blobs = object_files(&self.store.path("blobs"))?.into_iter().filter_map(|path| {
            let hex =
                path.iter().rev().take(2).map(|name| name.to_str()).collect::<Option<Vec<_>>>()?;
            let id = ContentId::try_from([hex[1], hex[0]].concat()).ok();
            let stat = stat(&path)?;
            let needed = id.and_then(|id| needs.0.get(&id).copied()).unwrap_or(0).max(stat.mtime());
            Some(Kept { path, bytes: stat.len().next_multiple_of(BLOCK), needed })
        });
        Ok(blobs.collect())
    }
}

impl Needs {
    fn add(&mut self, ids: impl IntoIterator<Item = ContentId>, time: i64) {
        for id in ids {
            let needed = self.0.entry(id).or_default();
            *needed = time.max(*needed);
        }
    }

    fn add_state<'a>(&mut self, all: impl Iterator<Item = &'a Listing>, of: &Summary, time: i64) {
        self.add(all.flat_map(Listing::items).filter_map(|it| it.seen().version.content()), time);
        self.add(of.git.iter().flat_map(|git| git.blobs()), time);
    }
}

/// The files of a mirror that take up room of their own, or that nothing relies on any more.
fn mirrored(mirror: &Path, is_used: bool, limits: &Limits, now: i64) -> Result<Vec<Kept>, Error> {
    let source = source_of(mirror).unwrap_or_default().join("objects");
    let kept = object_files(mirror)?.into_iter().filter_map(|path| {
        let stat = stat(&path).filter(|stat| stat.nlink() == 1)?;
        let is_dropped = !source.join(path.strip_prefix(mirror).ok()?).exists();
        let needed = if is_used && !is_dropped {
            IN_USE
        } else if stat.len() > limits.total_bytes / 4 && source.exists() {
            // A repack of a large repository: keeping its old pack would push out all else.
            0
        } else if stat.mode() & 0o777 == DROPPED {
            stat.ctime()
        } else {
            fs::set_permissions(&path, Permissions::from_mode(DROPPED)).ok();
            now
        };
        Some(Kept { bytes: stat.len().next_multiple_of(BLOCK), path, needed })
    });
    Ok(kept.collect())
}

/// The files in the subfolders of a folder.
fn object_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let files: Result<Vec<_>, _> = list(folder)?.iter().map(|below| list(below)).collect();
    Ok(files?.concat())
}

fn stat(path: &Path) -> Option<fs::Metadata> {
    fs::symlink_metadata(path).ok()
}
