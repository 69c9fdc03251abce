//! The primitives that status and saving both scan a worktree with.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use bstr::BString;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};

/// An open directory. Asking it about a name spares the kernel a walk down the whole path.
#[derive(Debug)]
pub struct Folder(OwnedFd);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Symlink,
    Folder,
    /// A FIFO, socket or device. Never opened.
    Special,
}

/// What `lstat` says. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: Kind,
    /// The permission bits.
    pub mode: u16,
    pub size: u64,
    pub inode: u64,
    pub modified: i128,
    pub changed: i128,
}

pub(crate) const SECOND: i128 = 1_000_000_000;

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::openat(CWD, path, Self::FLAGS, Mode::empty())?))
    }

    /// Opens a folder below this one; the empty path is this one. A final symlink is not followed.
    pub fn below(&self, path: &[u8]) -> io::Result<Self> {
        let path = if path.is_empty() { b"." } else { path };
        Ok(Self(rustix::fs::openat(&self.0, path, Self::FLAGS, Mode::empty())?))
    }

    const FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

    pub fn stat(&self, path: &[u8]) -> io::Result<Stat> {
        Ok(Stat::new(&rustix::fs::statat(&self.0, path, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(Stat::new(&rustix::fs::fstat(&self.0)?))
    }

    /// Every name in the folder, in byte order.
    pub fn list(&self) -> io::Result<Vec<(BString, Kind)>> {
        let mut names = Vec::new();
        // A duplicate is cheaper than opening it again, and shares its position.
        let mut entries = Dir::new(self.0.try_clone()?)?;
        entries.rewind();
        while let Some(entry) = entries.read().transpose()? {
            let name = entry.file_name().to_bytes();
            let kind = match entry.file_type() {
                _ if name == b"." || name == b".." => continue,
                FileType::Unknown => self.stat(name).map_or(Kind::Special, |stat| stat.kind),
                known => Kind::new(known),
            };
            names.push((BString::from(name), kind));
        }
        names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(names)
    }

    /// A file's bytes or a symlink's target, given what [`Self::stat`] said of it. Fails if it has
    /// since become something else, or has grown past `limit`.
    pub fn read(&self, path: &[u8], stat: &Stat, limit: u64) -> io::Result<Vec<u8>> {
        if stat.kind == Kind::Symlink {
            return Ok(rustix::fs::readlinkat(&self.0, path, Vec::new())?.into_bytes());
        }
        if stat.kind != Kind::File {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if stat.size > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(&self.0, path, flags, Mode::empty())?);
        if !file.metadata()?.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut bytes = Vec::with_capacity(stat.size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
    }
}

impl Kind {
    fn new(kind: FileType) -> Self {
        match kind {
            FileType::RegularFile => Self::File,
            FileType::Symlink => Self::Symlink,
            FileType::Directory => Self::Folder,
            _ => Self::Special,
        }
    }
}

impl Stat {
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::lstat(path)?))
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn new(stat: &rustix::fs::Stat) -> Self {
        Self {
            kind: Kind::new(FileType::from_raw_mode(stat.st_mode)),
            mode: (stat.st_mode & 0o7777) as u16,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: stat.st_mtime as i128 * SECOND + stat.st_mtime_nsec as i128,
            changed: stat.st_ctime as i128 * SECOND + stat.st_ctime_nsec as i128,
        }
    }

    /// A digest that differs whenever the file was touched in a later clock tick. Always odd.
    pub fn fingerprint(&self) -> u64 {
        let fields =
            [self.changed as u64, self.modified as u64, self.size, self.inode, self.mode.into()];
        fields.into_iter().fold(0, mix) | 1
    }

    /// The fingerprint, made even if the file changed so shortly before `looked` that another change
    /// could bear the same time stamp. An even one equals no later fingerprint, and proves nothing.
    pub fn settled_fingerprint(&self, looked: SystemTime) -> u64 {
        // Kernels stamp files with a clock that ticks every 1 to 10 ms; FAT counts in 2 s.
        let tick = Duration::from_millis(if self.changed % SECOND == 0 { 2000 } else { 12 });
        let since_1970 = looked.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let settled = self.changed < since_1970.saturating_sub(tick).as_nanos() as i128;
        self.fingerprint() - u64::from(!settled)
    }
}

/// Folds `value` into a digest, with SplitMix64's finaliser.
pub(crate) fn mix(digest: u64, value: u64) -> u64 {
    let mixed = (digest ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// Whether an error says that nothing is at a path, as opposed to not being able to look.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// `folder/name`, where the root folder is the empty path.
pub fn join(folder: &[u8], name: &[u8]) -> BString {
    if folder.is_empty() { name.into() } else { [folder, b"/", name].concat().into() }
}

/// The folder and name of a path from the root.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match path.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (b"", path),
    }
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
}

/// Maps `jobs` in order, on as many threads as a scan of that many `files` repays.
pub fn in_parallel<J: Sync, R: Send>(
    jobs: &[J],
    files: usize,
    work: impl Fn(&J) -> R + Sync,
) -> Vec<R> {
    let threads = match files {
        0..400 => 1,
        // Counting the cores would cost a tenth of such a scan.
        400..10_000 => 2,
        _ => std::thread::available_parallelism().map_or(2, |cores| cores.get().min(8)),
    };
    let next = AtomicUsize::new(0);
    let drain = || {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < jobs.len());
        std::iter::from_fn(claim).map(|at| (at, work(&jobs[at]))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        // If a thread cannot be started, this one does its share.
        let helpers: Vec<_> = (1..threads.min(jobs.len()))
            .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn as_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
