//! Makes trees and commits in a private repository, which borrows the workspace's files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tempfile::NamedTempFile;

use super::private::Private;
use super::runner::Run;
use super::{Checkout, Error, lfs};
use crate::scan::{Stat, as_bytes, as_path};
use crate::{ObjectId, Worktree};

/// The settings that say how files map to blobs, and can do nothing else.
const HARMLESS: [&str; 7] = [
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.trustctime",
];

/// Without a filter of such a name, what should be encrypted would be committed as it is.
const ENCRYPTING: [&str; 4] = ["crypt", "sops", "secret", "vault"];

const UNFINISHED: [&str; 5] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

/// What goes into a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    /// What the index holds.
    #[default]
    Staged,
    /// Every change, with new files that are not ignored.
    All,
    /// The changes at or below these paths, and nothing else that is staged.
    Paths(Vec<PathBuf>),
}

impl Selection {
    /// From the two inputs of a commit, which exclude each other.
    pub fn of(all: bool, paths: Vec<PathBuf>) -> Option<Self> {
        match (all, paths.is_empty()) {
            (true, true) => Some(Self::All),
            (true, false) => None,
            (false, true) => Some(Self::Staged),
            (false, false) => Some(Self::Paths(paths)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

#[derive(Clone, Debug)]
pub struct Signing {
    /// Git's `gpg.format`.
    pub format: &'static str,
    pub key: String,
    /// What the signing program needs of the operator's environment.
    pub variable: Option<(&'static str, PathBuf)>,
}

/// A tree that the workspace does not have yet.
pub struct Staged<'a> {
    checkout: &'a Checkout,
    private: Private,
    index_stamp: Option<u64>,
    parent: Option<ObjectId>,
    pub tree: ObjectId,
    /// The paths that differ from the parent's.
    pub files: Vec<PathBuf>,
}

impl Checkout {
    /// Builds the tree of a commit on `parent`. Paths start from the root, and `scratch` is a
    /// private folder. The workspace is left as it is.
    pub fn stage(
        &self,
        scratch: &Path,
        parent: Option<ObjectId>,
        selection: &Selection,
    ) -> Result<Staged<'_>, Error> {
        let git_dir = self.repository.git_dir();
        if let Some(name) = UNFINISHED.iter().find(|name| git_dir.join(name).exists()) {
            let message = format!("git is in the middle of something ({name}); finish or abort it");
            return Err(Error::Unfit(message));
        }
        let index_stamp = self.index_stamp();
        let private = self.lend_files(scratch)?;
        copy_index(git_dir, &private)?;
        let git = || self.git_on_files(&private);
        let empty = ObjectId::empty_tree(self.repository.hash_kind());
        let base = parent.unwrap_or(empty).to_string();
        match selection {
            Selection::Staged => {}
            Selection::All => self.add(&private, &[])?,
            Selection::Paths(paths) => self.add(&private, paths)?,
        }
        let tree = match selection {
            Selection::Paths(paths) => self.tree_of_paths(&private, &base, paths)?,
            _ => git().args(["write-tree", "--missing-ok"]).id()?,
        };
        let changed =
            ["diff-tree", "-r", "-z", "--name-only", "--no-renames", &base, &tree.to_string()];
        let files = records(&git().args(changed).bytes()?).map(|it| as_path(it).into()).collect();
        Ok(Staged { checkout: self, private, index_stamp, parent, tree, files })
    }

    /// Writes the files and the index of a worktree that has none.
    pub(super) fn fill(&self, scratch: &Path, commit: ObjectId) -> Result<(), Error> {
        let private = self.lend_files(scratch)?;
        let git = self.git_on_files(&private);
        let git = git.env("GIT_INDEX_FILE", self.repository.git_dir().join("index"));
        git.args(["read-tree", "--reset", "-u", &commit.to_string()]).done()
    }

    fn index_stamp(&self) -> Option<u64> {
        Stat::of(&self.repository.git_dir().join("index")).ok().map(|stat| stat.fingerprint())
    }

    fn lock_index(&self) -> Result<NamedTempFile, Error> {
        let git_dir = self.repository.git_dir();
        let mut builder = tempfile::Builder::new();
        builder.prefix("index.lock").rand_bytes(0);
        builder.make_in(git_dir, |path| File::create_new(path)).map_err(|error| {
            match error.kind() {
                io::ErrorKind::AlreadyExists => Error::Unfit(format!(
                    "another git holds {}; try again, or remove it if none is running",
                    git_dir.join("index.lock").display()
                )),
                _ => Error::at(git_dir)(error),
            }
        })
    }

    fn lend_files(&self, scratch: &Path) -> Result<Private, Error> {
        let private = Private::beside(&self.runner, scratch, &self.repository)?;
        private.copy(&self.repository, "info/exclude")?;
        private.copy(&self.repository, "info/attributes")?;
        let worktree = self.worktree();
        let settings = worktree.settings();
        let files =
            [("ignore", &settings.excludes_file), ("attributes", &settings.attributes_file)];
        for (name, file) in files {
            let text = file.as_deref().and_then(crate::settings::read_regular);
            private.write(name, text.unwrap_or_default())?;
        }
        let autocrlf = if settings.converts_line_endings { "input" } else { "false" };
        let config = fs::read_to_string(private.path("config")).map_err(Error::at(scratch))?;
        private.write("config", format!("{config}[core]\nautocrlf = {autocrlf}\n"))?;
        Ok(private)
    }

    fn git_on_files(&self, private: &Private) -> Run {
        let root = self.repository.root();
        let run = (private.git_in(root).env("GIT_WORK_TREE", root))
            .env("GIT_LITERAL_PATHSPECS", "1")
            .set("core.splitIndex", "false")
            .set("core.excludesFile", private.path("ignore"))
            .set("core.attributesFile", private.path("attributes"));
        let settings = HARMLESS.iter().filter_map(|key| Some((key, self.setting(key)?)));
        settings.fold(run, |run, (key, value)| run.set(key, value))
    }

    /// Does what `git add` would, which itself would run the filters of submodules.
    fn add(&self, private: &Private, paths: &[PathBuf]) -> Result<(), Error> {
        let git = || self.git_on_files(private);
        let list = |args: &[&str]| git().args(args).args(["-z", "--"]).args(paths).bytes();
        let differing =
            |kinds| list(&["diff-files", "--name-only", "--ignore-submodules=dirty", kinds]);
        let gone = differing("--diff-filter=D")?;
        git().args(["update-index", "--force-remove", "-z", "--stdin"]).input(gone).done()?;
        let (tracked, new) =
            (differing("--diff-filter=d")?, list(&["ls-files", "-o", "--exclude-standard"])?);
        // A name that ends with a slash is another repository.
        let changed = records(&tracked).chain(records(&new).filter(|path| !path.ends_with(b"/")));
        let mut seen = BTreeSet::new();
        let changed = joined(changed.filter(|path| seen.insert(*path)));
        let filters =
            git().args(["check-attr", "-z", "--stdin", "filter"]).input(changed).bytes()?;
        let fields: Vec<&[u8]> = filters.split_str("\0").collect();
        let (mut plain, mut pointers) = (Vec::new(), Vec::new());
        for &[path, _, filter] in fields.as_chunks().0 {
            let file = self.repository.root().join(as_path(path));
            let is_file = file.symlink_metadata().is_ok_and(|found| found.is_file());
            let filter = filter.to_str_lossy();
            if is_file && filter == "lfs" {
                let Some(object) = lfs::clean(private, &self.repository, as_path(path))? else {
                    plain.push(path);
                    continue;
                };
                let id =
                    git().args(["hash-object", "-w", "--stdin"]).input(object.pointer()).id()?;
                pointers.push([format!("{:o} {id}\t", lfs::mode(&file)).as_bytes(), path].concat());
            } else if is_file && self.needs_filter(&filter) {
                return Err(Error::Unfit(format!(
                    "{} needs the filter `{filter}`, and governed git runs none; leave it out",
                    as_path(path).display()
                )));
            } else {
                plain.push(path);
            }
        }
        let update = ["update-index", "--add", "--remove", "--replace", "-z"];
        git().args(update).args(["--stdin"]).input(joined(plain)).done()?;
        if !pointers.is_empty() {
            git().args(update).args(["--index-info"]).input(joined(&pointers)).done()?;
        }
        Ok(())
    }

    fn needs_filter(&self, name: &str) -> bool {
        ENCRYPTING.iter().any(|word| name.contains(word))
            || self.setting(&format!("filter.{name}.required")).is_some_and(|is| is != "false")
    }

    /// `base`, with what the private index holds at `paths`.
    fn tree_of_paths(
        &self,
        private: &Private,
        base: &str,
        paths: &[PathBuf],
    ) -> Result<ObjectId, Error> {
        let git = || self.git_on_files(private);
        let partial = || git().env("GIT_INDEX_FILE", private.path("partial"));
        partial().args(["read-tree", base]).done()?;
        let old = partial().args(["ls-files", "-z", "--"]).args(paths).bytes()?;
        let new = git().args(["ls-files", "-z", "--stage", "--"]).args(paths).bytes()?;
        let known =
            records(&old).chain(records(&new).filter_map(|it| Some(it.split_once_str("\t")?.1)));
        let known: Vec<&Path> = known.map(as_path).collect();
        let is_known = |path: &&PathBuf| {
            *path == Path::new(".") || known.iter().any(|it| it.starts_with(path))
        };
        if let Some(path) = paths.iter().find(|path| !is_known(path)) {
            let message = format!("{} names no file, or only ignored ones", path.display());
            return Err(Error::Unfit(message));
        }
        partial().args(["update-index", "--force-remove", "-z", "--stdin"]).input(old).done()?;
        partial().args(["update-index", "--replace", "-z", "--index-info"]).input(new).done()?;
        partial().args(["write-tree", "--missing-ok"]).id()
    }
}

impl Staged<'_> {
    /// Where [`Self::tree`] and its parent can be read.
    pub fn view(&self) -> Worktree {
        self.private.view()
    }

    /// Commits the tree, and moves the ref `name` to it if that is still at the parent.
    pub fn commit(
        self,
        name: &str,
        message: &str,
        identity: &Identity,
        signing: Option<&Signing>,
    ) -> Result<ObjectId, Error> {
        let mut git = self.private.git().set("user.name", &identity.name);
        git = git.set("user.email", &identity.email);
        if let Some(Signing { format, key, variable }) = signing {
            git = git.set("gpg.format", format).set("user.signingKey", key);
            git = variable.iter().fold(git, |git, (name, value)| git.env(name, value));
        }
        let parent = self.parent.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        let git = git.args(["commit-tree", &self.tree.to_string()]).args(parent);
        let commit = git.args(signing.map(|_| "-S")).input(message).id()?;

        let workspace = &self.checkout.repository;
        for store in ["objects", lfs::STORE] {
            let target = workspace.common_dir().join(store);
            hand_over(&self.private.path(store), &target).map_err(Error::at(&target))?;
        }
        // The lock is taken late, so that a process that is killed seldom leaves it behind.
        let mut lock = self.checkout.lock_index()?;
        if self.checkout.index_stamp() != self.index_stamp {
            return Err(Error::Unfit("another git changed the index meanwhile; try again".into()));
        }
        let index = workspace.git_dir().join("index");
        copy_with_time(&self.private.path("index"), lock.as_file_mut())
            .map_err(Error::at(&index))?;
        let why = format!("commit: {}", message.lines().next().unwrap_or_default());
        self.checkout.update_ref(name, commit, self.parent, &why)?;
        lock.persist(&index).map_err(Error::at(&index))?;
        Ok(commit)
    }
}

fn copy_index(git_dir: &Path, private: &Private) -> Result<(), Error> {
    for entry in fs::read_dir(git_dir).map_err(Error::at(git_dir))?.flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let is_index = name == "index" || as_bytes(name.as_ref()).starts_with(b"sharedindex.");
        if is_index && path.is_file() {
            let copy = File::create(private.path(name));
            copy.and_then(|mut copy| copy_with_time(&path, &mut copy)).map_err(Error::at(&path))?;
        }
    }
    Ok(())
}

/// Git tells by an index's own time which of its entries it can trust.
fn copy_with_time(from: &Path, to: &mut File) -> io::Result<()> {
    let mut from = File::open(from)?;
    io::copy(&mut from, to)?;
    to.set_modified(from.metadata()?.modified()?)
}

/// Gives `to` the objects below `from` that it lacks, each in one step.
fn hand_over(from: &Path, to: &Path) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(from).into_iter().flatten().collect::<Result<_, _>>()?;
    // A pack must be there before its index.
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.file_name()));
    for entry in entries.iter().filter(|entry| entry.file_name() != "info") {
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            hand_over(&source, &target)?;
        } else if !target.exists() {
            fs::create_dir_all(to)?;
            if fs::hard_link(&source, &target).is_err() {
                let copy = NamedTempFile::with_prefix_in("tmp_obj_", to)?;
                fs::copy(&source, &copy)?;
                copy.persist(target)?;
            }
        }
    }
    Ok(())
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

fn joined(records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    records.into_iter().flat_map(|record| [record.as_ref(), b"\0"].concat()).collect()
}
