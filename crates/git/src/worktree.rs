//! A worktree with its index, ignore rules and objects, each read when first needed.

use std::cell::OnceCell;
use std::error::Error;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::ignore::IgnoreRules;
use crate::index::Index;
use crate::scan::as_bytes;
use crate::settings::{Settings, read_regular};
use crate::{Git, GitError, HashKind, ObjectId, Objects, Repository};

/// A view of one worktree at one moment. Making one reads nothing.
///
/// Its paths are relative to [`Repository::root`], and the empty path is the root.
pub struct Worktree {
    pub(crate) git: Git,
    repository: Repository,
    index_file: PathBuf,
    assumed_ignore_files: Vec<(PathBuf, Vec<u8>)>,
    hash: OnceCell<HashKind>,
    settings: OnceCell<Settings>,
    ignore_rules: OnceCell<IgnoreRules>,
    index: OnceCell<Index>,
    objects: OnceCell<Objects>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("could not read {}", path.display())]
    File { path: PathBuf, source: Box<dyn Error + Send + Sync> },
    #[error("the repository lacks object {0}; `git fsck` tells more")]
    MissingObject(ObjectId),
    #[error("could not add an object to the repository: {0}")]
    Unwritable(String),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl ReadError {
    pub(crate) fn at<E: Into<Box<dyn Error + Send + Sync>>>(path: &Path) -> impl Fn(E) -> Self {
        move |source| Self::File { path: path.to_owned(), source: source.into() }
    }
}

impl Worktree {
    pub fn new(git: &Git, repository: &Repository) -> Self {
        Self {
            git: git.clone(),
            repository: repository.clone(),
            index_file: repository.git_dir().join("index"),
            assumed_ignore_files: Vec::new(),
            hash: OnceCell::new(),
            settings: OnceCell::new(),
            ignore_rules: OnceCell::new(),
            index: OnceCell::new(),
            objects: OnceCell::new(),
        }
    }

    /// Reads the index from another file, as `GIT_INDEX_FILE` makes git do.
    pub fn with_index_file(self, index_file: PathBuf) -> Self {
        Self { index_file, index: OnceCell::new(), ..self }
    }

    /// Takes the ignore files at these absolute paths to hold this text, whatever is on the disk.
    pub fn with_ignore_files(self, assumed_ignore_files: Vec<(PathBuf, Vec<u8>)>) -> Self {
        Self { assumed_ignore_files, ignore_rules: OnceCell::new(), ..self }
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// Whether the index holds `path`, or anything below it.
    pub fn is_tracked(&self, path: &Path) -> Result<bool, ReadError> {
        let (index, path) = (self.index()?, as_bytes(path));
        Ok(!index.at(path).is_empty() || !index.below(path).is_empty())
    }

    /// Whether a merge has left `path` unresolved.
    pub fn is_conflicted(&self, path: &Path) -> Result<bool, ReadError> {
        Ok(self.index()?.at(as_bytes(path)).iter().any(|entry| entry.stage_raw() != 0))
    }

    /// Whether git ignores `path`: a rule matches it or a folder above it, and it is not tracked.
    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> Result<bool, ReadError> {
        Ok(self.matches_ignore_rule(path, is_folder) && !self.is_tracked(path)?)
    }

    /// How many entries the index has; none if it cannot be read.
    pub fn tracked_count(&self) -> usize {
        self.index().map_or(0, |index| index.below(b"").len())
    }

    /// Like [`Self::is_ignored`], without reading the index to see whether `path` is tracked.
    pub fn matches_ignore_rule(&self, path: &Path, is_folder: bool) -> bool {
        self.ignore_rules().matches(as_bytes(path), is_folder)
    }

    /// The commit that is checked out, or `None` before the first.
    pub fn head_commit(&self) -> Result<Option<ObjectId>, ReadError> {
        let parse = |text: &[u8]| ObjectId::from_hex(text.trim()).ok();
        let head = read_regular(&self.repository.git_dir().join("HEAD")).unwrap_or_default();
        let plain = match head.trim().strip_prefix(b"ref: ") {
            None => parse(&head),
            Some(name) => self.plain_ref(name),
        };
        if plain.is_some() {
            return Ok(plain);
        }
        // An unborn branch, a chain of symbolic refs, or a reftable.
        let args = ["rev-parse", "--quiet", "--verify", "HEAD"];
        Ok(self.git.query_optional(&self.repository, &args)?.and_then(|id| parse(&id)))
    }

    /// A ref that is a file, or a line of `packed-refs`.
    pub(crate) fn plain_ref(&self, name: &[u8]) -> Option<ObjectId> {
        let read = |name: &Path| read_regular(&self.repository.common_dir().join(name));
        if let Some(loose) = read(crate::scan::as_path(name)) {
            return ObjectId::from_hex(loose.trim()).ok();
        }
        let packed = read("packed-refs".as_ref())?;
        let end = packed.find([b" ", name, b"\n"].concat())?;
        ObjectId::from_hex(packed[..end].lines().next_back()?).ok()
    }

    pub fn hash_kind(&self) -> HashKind {
        *self.hash.get_or_init(|| self.repository.hash_kind())
    }

    pub fn objects(&self) -> Result<&Objects, ReadError> {
        let directory = || self.repository.common_dir().join("objects");
        get_or_try(&self.objects, || Objects::open(&directory(), self.hash_kind()))
    }

    pub(crate) fn settings(&self) -> &Settings {
        self.settings.get_or_init(|| Settings::read(&self.git, &self.repository))
    }

    pub(crate) fn ignore_rules(&self) -> &IgnoreRules {
        self.ignore_rules.get_or_init(|| {
            IgnoreRules::new(&self.repository, self.settings(), &self.assumed_ignore_files)
        })
    }

    pub(crate) fn index(&self) -> Result<&Index, ReadError> {
        get_or_try(&self.index, || Index::read(self.index_file.clone(), self.hash_kind()))
    }
}

fn get_or_try<T, E>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
