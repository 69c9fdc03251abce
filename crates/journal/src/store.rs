//! Saved contents, each kept once and named by its bytes.

use std::cell::{Cell, OnceCell};
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use toprope_git::scan::as_bytes;
use toprope_git::{HashKind, Objects, Repository, blob_id};

use crate::error::At;
use crate::state_dir::{list, open_log, with_folders};
use crate::{ContentId, Error, Limits, StateDir};

/// The least that a file takes up on disk.
pub(crate) const BLOCK: u64 = 4096;

/// Toprope's own compressed blobs, and its mirrors of repositories' objects.
pub struct Store {
    path: PathBuf,
    /// Bytes added and not yet counted in the `growth` file.
    added: Cell<u64>,
    mirrors: [OnceCell<Vec<Objects>>; 2],
}

impl Store {
    pub fn new(state: &StateDir) -> Self {
        Self { path: state.path().join("store"), added: Cell::new(0), mirrors: Default::default() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The bytes that `id` names, or `None` if they were pruned or damaged. Never any others.
    pub fn load(&self, id: ContentId) -> Option<Vec<u8>> {
        let own = || {
            let mut bytes = Vec::new();
            decoder(File::open(self.blob_path(id)).ok()?).read_to_end(&mut bytes).ok()?;
            (blob_id(id.0.kind(), &bytes) == Some(id.0)).then_some(bytes)
        };
        let mirrored = || self.mirrors(id.0.kind()).iter().find_map(|objects| objects.blob(id.0));
        id.0.is_empty_blob().then(Vec::new).or_else(own).or_else(mirrored)
    }

    /// Saves `bytes`, whose id is `id`. A damaged copy is repaired.
    pub(crate) fn keep(&self, id: ContentId, bytes: &[u8]) -> Result<(), Error> {
        let path = self.blob_path(id);
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).mode(0o600);
        let mut file = with_folders(&path, || options.open(&path)).at(&path)?;
        let had = file.metadata().at(&path)?.len();
        if had > 0 && holds(&file, bytes).unwrap_or(false) {
            // Pruning spares what was just used.
            return file.set_modified(SystemTime::now()).at(&path);
        }
        // It is written in place: racing writers write the same bytes, and readers check them.
        let mut write = || {
            if had > 0 {
                file.rewind()?;
            }
            let frame = FrameInfo::new().block_size(BlockSize::Max64KB);
            let mut encoder = FrameEncoder::with_frame_info(frame, io::BufWriter::new(&file));
            encoder.write_all(bytes)?;
            encoder.finish()?.flush()?;
            let length = file.stream_position()?;
            if had > length {
                file.set_len(length)?;
            }
            io::Result::Ok(length)
        };
        self.count(write().at(&path)?.next_multiple_of(BLOCK));
        Ok(())
    }

    /// Saves bytes that are no user's file, unless the caller knows their id to be kept.
    pub(crate) fn keep_own(
        &self,
        bytes: &[u8],
        is_kept: impl Fn(ContentId) -> bool,
    ) -> Result<ContentId, Error> {
        let id = blob_id(HashKind::Sha1, bytes).ok_or(io::ErrorKind::InvalidData).at(&self.path)?;
        let id = ContentId(id);
        if is_kept(id) { Ok(id) } else { self.keep(id, bytes).map(|()| id) }
    }

    pub(crate) fn blob_path(&self, id: ContentId) -> PathBuf {
        let hex = String::from(id);
        self.path.join(format!("blobs/{}/{}", &hex[..2], &hex[2..]))
    }

    /// Where the objects of the repository with this common git directory are mirrored.
    pub(crate) fn mirror_of(&self, common_dir: &Path) -> PathBuf {
        self.path("mirrors").join(&blake3::hash(as_bytes(common_dir)).to_hex()[..16])
    }

    /// Makes a repository's mirror, with a link to the objects that it mirrors.
    pub(crate) fn make_mirror(&self, repository: &Repository) -> Result<PathBuf, Error> {
        let mirror = self.mirror_of(repository.common_dir());
        let source = mirror.join("source");
        if !source.exists() {
            let write = || fs::write(&source, as_bytes(repository.common_dir()));
            with_folders(&source, write).at(&source)?;
        }
        Ok(mirror)
    }

    /// Each mirror, and last the repositories themselves, for what is not mirrored yet.
    fn mirrors(&self, hash: HashKind) -> &[Objects] {
        self.mirrors[usize::from(hash == HashKind::Sha256)].get_or_init(|| {
            let mirrors = list(&self.path("mirrors")).unwrap_or_default();
            let sources = mirrors.iter().filter_map(|it| Some(source_of(it)?.join("objects")));
            let folders = mirrors.iter().cloned().chain(sources);
            folders.filter_map(|folder| Objects::open(&folder, hash).ok()).collect()
        })
    }

    /// A number that changes when the blobs are lost, so that no scan relies on them any more.
    pub(crate) fn epoch(&self) -> Result<u64, Error> {
        let path = self.path("blobs/epoch");
        let read = || fs::read_link(&path).ok()?.to_str()?.parse().ok();
        if let Some(epoch) = read() {
            return Ok(epoch);
        }
        if !path.is_symlink() {
            fs::remove_file(&path).ok();
        }
        let epoch = u64::from(fastrand::u32(..)).to_string();
        let made = with_folders(&path, || std::os::unix::fs::symlink(&epoch, &path));
        read().ok_or_else(|| made.err().unwrap_or(io::ErrorKind::InvalidData.into())).at(&path)
    }

    /// Something that should be there is not: make the next scans save everything again.
    pub(crate) fn distrust(&self) {
        fs::remove_file(self.path("blobs/epoch")).ok();
    }

    /// Whether the files in use fill the whole budget, so that pruning cannot make room.
    pub(crate) fn is_full(&self) -> bool {
        self.path("full").exists()
    }

    pub(crate) fn count(&self, bytes: u64) {
        self.added.set(self.added.get().saturating_add(bytes));
    }

    /// Notes how much was added, and tells whether upkeep is due. The `growth` file is a counter
    /// that needs no lock: it grows by a byte for each block.
    pub(crate) fn settle_growth(&self, limits: &Limits) -> bool {
        const DAILY: Duration = Duration::from_secs(24 * 3600);
        let due = (limits.total_bytes / 16 / BLOCK).max(1);
        let blocks = self.added.take().div_ceil(BLOCK).min(due);
        let grow = || {
            let mut file = open_log(&self.path("growth")).ok()?;
            file.write_all(&vec![0; blocks as usize]).ok()?;
            let upkept = fs::metadata(self.path("upkept"))
                .or_else(|_| open_log(&self.path("upkept")).map_err(io::Error::other)?.metadata());
            let is_old = upkept.ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > DAILY);
            Some(is_old || file.stream_position().ok()? >= due)
        };
        blocks > 0 && grow().unwrap_or(false)
    }
}

/// The common git directory that a mirror was made from.
pub(crate) fn source_of(mirror: &Path) -> Option<PathBuf> {
    Some(toprope_git::scan::as_path(&fs::read(mirror.join("source")).ok()?).to_owned())
}

fn decoder<R: Read>(file: R) -> FrameDecoder<BufReader<R>> {
    FrameDecoder::new(BufReader::new(file))
}

fn holds(file: &File, mut bytes: &[u8]) -> io::Result<bool> {
    let mut decoder = decoder(file);
    loop {
        let block = decoder.fill_buf()?;
        let length = block.len();
        match bytes.strip_prefix(block) {
            Some(rest) if length > 0 => bytes = rest,
            rest => return Ok(rest.is_some_and(<[u8]>::is_empty)),
        }
        decoder.consume(length);
    }
}
