//! Answers the gate's questions from the real machine. Each answer is fetched once per call.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use toprope_gate::facts::{
    Answer, Carrier, Facts, FileKind, Leak, Places, Repository, State, Uncommitted,
};
use toprope_gate::{Policy, Rule};
use toprope_git::{Git, StatusEntry, Worktree, resolve};
use toprope_journal::Custody;

use crate::Environment;
use crate::scan::{Finding, Kind, Limits, Scanner};

/// The gate reads only small settings files.
const LARGEST_READ: u64 = 8 << 20;

type Settings = Vec<(String, String)>;

pub(crate) struct MachineFacts<'a> {
    environment: &'a Environment,
    session_dir: &'a Path,
    custody: Custody<'a>,
    git: Git,
    places: OnceCell<Places>,
    links: RefCell<HashMap<PathBuf, Option<PathBuf>>>,
    /// By folder.
    repositories: RefCell<HashMap<PathBuf, Option<Repository>>>,
    /// By root.
    checkouts: RefCell<HashMap<PathBuf, Rc<Checkout>>>,
    /// All of a call's scans share one deadline.
    scan_limits: OnceCell<Limits>,
}

struct Checkout {
    worktree: Worktree,
    settings: OnceCell<Settings>,
    ref_names: RefCell<HashMap<String, Option<String>>>,
    /// How many looks at a part of the worktree there have been.
    looks: std::cell::Cell<usize>,
    whole_status: OnceCell<Answer<Vec<Uncommitted>>>,
}

/// After this many looks at parts of a worktree, one at all of it serves the rest.
const MOST_PARTIAL_LOOKS: usize = 4;

impl<'a> MachineFacts<'a> {
    pub fn new(environment: &'a Environment, session_dir: &'a Path, custody: Custody<'a>) -> Self {
        Self {
            environment,
            session_dir,
            custody,
            git: Git::new(environment.variables()),
            places: OnceCell::new(),
            links: RefCell::default(),
            repositories: RefCell::default(),
            checkouts: RefCell::default(),
            scan_limits: OnceCell::new(),
        }
    }

    fn checkout(&self, root: &Path) -> Rc<Checkout> {
        let open = || {
            let repository = toprope_git::Repository::discover_resolved(root)
                .filter(|found| found.root() == root);
            let repository =
                repository.unwrap_or_else(|| toprope_git::Repository::assumed_at(root));
            Rc::new(Checkout {
                worktree: Worktree::new(&self.git, &repository),
                settings: OnceCell::new(),
                ref_names: RefCell::default(),
                looks: 0.into(),
                whole_status: OnceCell::new(),
            })
        };
        Rc::clone(self.checkouts.borrow_mut().entry(root.to_owned()).or_insert_with(open))
    }

    fn ask_git<T>(
        &self,
        repository: &Repository,
        ask: impl FnOnce(&Git, &toprope_git::Repository) -> T,
    ) -> T {
        ask(&self.git, self.checkout(&repository.root).worktree.repository())
    }

    fn find_places(&self) -> Places {
        let environment = self.environment;
        let home = resolve(environment.home());
        let variables = |name: &str| environment.variable(name).map(String::from);
        let programs = std::env::current_exe()
            .into_iter()
            .flat_map(|own| ["toprope", "toprope-hook"].map(|name| own.with_file_name(name)));
        let own_folders =
            [environment.config_dir(), environment.state_dir()].map(|folder| resolve(&folder));
        let temporary = environment
            .directory("TMPDIR")
            .into_iter()
            .chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
        Places {
            session: resolve(self.session_dir),
            temporary: temporary.map(|folder| resolve(&folder)).collect(),
            cache: resolve(&environment.base_dir("XDG_CACHE_HOME", ".cache")),
            guarded: own_folders
                .into_iter()
                .chain(programs)
                .chain(toprope_agents::places::user_settings(&home, &variables))
                .collect(),
            guarded_in_projects: toprope_agents::places::project_settings()
                .chain([".toprope"])
                .map(PathBuf::from)
                .collect(),
            agent_notes: toprope_agents::places::notes(&home, &variables),
            home,
        }
    }
}

impl Checkout {
    fn status(&self, prefixes: &[&Path]) -> Answer<Vec<Uncommitted>> {
        let root = self.worktree.repository().root();
        let entries = self.worktree.status(prefixes).map_err(|error| crate::explain(&error))?;
        let states = |entry: &StatusEntry| {
            let is_conflicted =
                entry.staged && self.worktree.is_conflicted(&entry.path).unwrap_or(false);
            let on_disk = match entry.state {
                _ if is_conflicted => Some(State::Conflicted),
                toprope_git::State::Modified => Some(State::Modified),
                toprope_git::State::Untracked => Some(State::Untracked),
                toprope_git::State::Ignored => Some(State::Ignored),
                toprope_git::State::Nested => Some(State::Nested),
                toprope_git::State::Unchanged | toprope_git::State::Missing => None,
            };
            // A staged removal holds no content.
            let holds_content = || self.worktree.is_tracked(&entry.path).unwrap_or(true);
            let is_staged =
                entry.staged && !is_conflicted && on_disk != Some(State::Nested) && holds_content();
            on_disk.into_iter().chain(is_staged.then_some(State::Staged))
        };
        let listed = entries.iter().flat_map(|entry| {
            states(entry).map(|state| Uncommitted { path: root.join(&entry.path), state })
        });
        Ok(listed.collect())
    }
}

fn kind_of(kind: fs::FileType) -> FileKind {
    match () {
        () if kind.is_file() => FileKind::File,
        () if kind.is_dir() => FileKind::Directory,
        () if kind.is_symlink() => FileKind::Symlink,
        () => FileKind::Special,
    }
}

fn relative<'p>(repository: &Repository, path: &'p Path) -> &'p Path {
    path.strip_prefix(&repository.root).unwrap_or(path)
}

impl Facts for MachineFacts<'_> {
    fn places(&self) -> &Places {
        self.places.get_or_init(|| self.find_places())
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.environment.variable(name)
    }

    fn variables(&self) -> Vec<(&str, &str)> {
        self.environment
            .variables()
            .filter_map(|(name, value)| name.to_str().zip(value.to_str()))
            .collect()
    }

    fn kind(&self, path: &Path) -> Option<FileKind> {
        Some(kind_of(path.symlink_metadata().ok()?.file_type()))
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.links
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(|| path.read_link().ok())
            .clone()
    }

    fn list(&self, directory: &Path) -> Vec<(OsString, FileKind)> {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries
            .filter_map(|entry| Some((entry.file_name(), kind_of(entry.file_type().ok()?))))
            .collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    fn content(&self, path: &Path) -> Option<Vec<u8>> {
        path.metadata().ok().filter(|stat| stat.is_file() && stat.len() <= LARGEST_READ)?;
        fs::read(path).ok()
    }

    fn is_own(&self, path: &Path) -> bool {
        self.custody.is_own(path)
    }

    fn can_save(&self, path: &Path) -> bool {
        self.custody.cannot_save(path).is_none()
    }

    fn repository(&self, path: &Path) -> Option<Repository> {
        let folder =
            path.parent().filter(|_| self.kind(path) != Some(FileKind::Directory)).unwrap_or(path);
        let discover = || {
            let found = toprope_git::Repository::discover_resolved(folder)?;
            Some(Repository {
                root: found.root().into(),
                git_dir: found.git_dir().into(),
                common_dir: found.common_dir().into(),
            })
        };
        self.repositories.borrow_mut().entry(folder.to_owned()).or_insert_with(discover).clone()
    }

    fn worktrees(&self, repository: &Repository) -> Vec<PathBuf> {
        self.ask_git(repository, |_, repository| repository.linked_worktrees())
    }

    fn uncommitted(&self, repository: &Repository, prefixes: &[&Path]) -> Answer<Vec<Uncommitted>> {
        let checkout = self.checkout(&repository.root);
        let is_whole = prefixes.contains(&repository.root.as_path())
            || checkout.looks.replace(checkout.looks.get() + 1) >= MOST_PARTIAL_LOOKS;
        if is_whole || checkout.whole_status.get().is_some() {
            return checkout.whole_status.get_or_init(|| checkout.status(&[Path::new("")])).clone();
        }
        checkout.status(&prefixes.iter().map(|path| relative(repository, path)).collect::<Vec<_>>())
    }

    fn is_tracked(&self, repository: &Repository, path: &Path) -> bool {
        self.checkout(&repository.root)
            .worktree
            .is_tracked(relative(repository, path))
            .unwrap_or(false)
    }

    fn is_ignored(&self, repository: &Repository, path: &Path) -> bool {
        let is_folder = self.kind(path) == Some(FileKind::Directory);
        self.checkout(&repository.root)
            .worktree
            .matches_ignore_rule(relative(repository, path), is_folder)
    }

    fn git_config(&self, repository: Option<&Repository>) -> Settings {
        // Git lists the user's settings even where it finds no repository.
        let checkout =
            self.checkout(repository.map_or(Path::new("/"), |repository| &repository.root));
        checkout
            .settings
            .get_or_init(|| self.git.config(checkout.worktree.repository()).unwrap_or_default())
            .clone()
    }

    fn ref_name(&self, repository: &Repository, revision: &str) -> Option<String> {
        let checkout = self.checkout(&repository.root);
        let find = || self.git.ref_name(checkout.worktree.repository(), revision);
        checkout.ref_names.borrow_mut().entry(revision.to_owned()).or_insert_with(find).clone()
    }

    fn is_commit(&self, repository: &Repository, revision: &str) -> bool {
        self.ask_git(repository, |git, repository| git.is_commit(repository, revision))
    }

    fn branches(&self, repository: &Repository) -> Vec<String> {
        self.ask_git(repository, Git::branch_names).unwrap_or_default()
    }

    fn files_in(&self, repository: &Repository, revision: &str) -> Vec<PathBuf> {
        self.ask_git(repository, |git, repository| git.files_in(repository, revision))
            .unwrap_or_default()
    }

    fn leaks(&self, carrier: Carrier, policy: &Policy) -> Answer<Vec<Leak>> {
        let scanner =
            Scanner::new(policy).with_limits(*self.scan_limits.get_or_init(Limits::of_hook));
        let report = match carrier {
            Carrier::Commit(commit) => {
                scanner.planned(&self.checkout(&commit.repository.root).worktree, commit)
            }
            Carrier::Push(push) => {
                scanner.outgoing(&self.checkout(&push.repository.root).worktree, push)
            }
        };
        let leak = |finding: &Finding| {
            let rule = match finding.kind {
                Kind::Secret => Rule::CommitSecret,
                Kind::CredentialStore => Rule::CommitCredentials,
                Kind::Unscanned => Rule::Unscanned,
            };
            Leak { rule, what: finding.to_string() }
        };
        Ok(report.map_err(|error| crate::explain(&error))?.findings.iter().map(leak).collect())
    }

    fn orphans(
        &self,
        repository: &Repository,
        dropped: &[String],
        kept: &[String],
    ) -> Answer<Vec<String>> {
        self.ask_git(repository, |git, repository| git.orphans(repository, dropped, kept))
            .map_err(|error| crate::explain(&error))
    }
}
