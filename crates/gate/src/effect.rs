//! What a call would do. Rules speak of effects, so a new spelling of one needs no new rule.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::Rule;
use crate::commit::Commit;
use crate::facts::Repository;
use crate::pathspec::Pathspec;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Effect {
    /// Look at a file's content.
    Read {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
        change: Change,
    },
    /// Remove files or trees, apart from what an earlier step has moved out of them.
    Delete {
        paths: Vec<PathBuf>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        spared: Vec<PathBuf>,
    },
    /// Take a file or tree away from its place.
    Displace {
        path: PathBuf,
    },
    /// Change the mode or owner of whole trees.
    ChangeModes {
        paths: Vec<PathBuf>,
    },
    Discard(Discard),
    /// Delete or move refs, while the `kept` revisions stay reachable.
    DropRefs {
        repository: Repository,
        refs: Vec<String>,
        kept: Vec<String>,
    },
    /// Create, move or delete a local branch.
    ChangeBranch {
        name: String,
    },
    /// Drop reflogs, or rewrite all of history.
    DropHistory {
        repository: Repository,
    },
    /// Change or apply the stash of the repository at `directory`, if that is known.
    ChangeStash {
        directory: Option<PathBuf>,
    },
    Commit(Box<Commit>),
    Push {
        #[serde(flatten)]
        push: Push,
        /// The two repositories, where the remote is a folder on this machine.
        #[serde(skip)]
        between: Vec<PathBuf>,
    },
    /// Change a cluster or workspace. `names` is empty if they could not be read.
    ChangeCluster {
        names: Vec<String>,
    },
    /// Run a file whose text the gate does not follow.
    RunScript {
        path: PathBuf,
    },
    Connect {
        host: String,
    },
    Install {
        registry: String,
    },
    /// An effect that needs no facts to judge, and so is named by its rule.
    Other {
        rule: Rule,
        what: String,
    },
}

/// What a write does to the content that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Makes a file or folder, and leaves an existing one as it is.
    Create,
    /// Changes it in a way that loses nothing, or that another effect accounts for.
    Touch,
    /// Puts new text in it.
    Edit,
    /// Empties it, reverts it, or puts another file in its place.
    Replace,
}

/// Throwing uncommitted content away through git.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Discard {
    pub repository: Repository,
    pub pathspec: Pathspec,
    pub content: Discarded,
    /// One of the commands that sweep, such as a hard reset, as against reverting by name.
    pub wholesale: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Discarded {
    /// Edits that are not staged; those in a conflicted file only if `conflicts`.
    Unstaged { conflicts: bool },
    /// All changes, and untracked files that `revision` would replace.
    Changes { revision: String },
    /// What `git clean` removes.
    Untracked { plain: bool, ignored: bool, directories: bool, repositories: bool },
}

/// One ref that a push would change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Push {
    pub url: String,
    /// Whether the URL is that of a remote that was configured before this call.
    pub configured: bool,
    pub destination: Destination,
    pub force: Force,
    /// Whether the command line names the ref.
    pub explicit: bool,
    /// What it sends; `None` if it only deletes, or comes from a repository that the call makes.
    #[serde(skip)]
    pub outgoing: Option<Outgoing>,
}

/// The commits that a push sends, other than those that the same call makes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Outgoing {
    pub repository: Repository,
    /// The remote as it is named, which may be a URL.
    pub remote: String,
    /// Each is one argument for `git rev-list`, as things stand before the call.
    pub revisions: Vec<String>,
    /// The messages of tags and merges that the same call makes.
    pub messages: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Branch {
        name: String,
        is_default: bool,
    },
    Tags,
    /// Every ref, deleting those that are not here.
    Mirror,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Force {
    No,
    WithLease,
    Yes,
    Delete,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read { path } => write!(f, "read {}", path.display()),
            Self::Write { path, change } => {
                let verb = match change {
                    Change::Create => "create",
                    Change::Touch => "touch",
                    Change::Edit => "write",
                    Change::Replace => "replace",
                };
                write!(f, "{verb} {}", path.display())
            }
            Self::Delete { paths, .. } => {
                write!(f, "delete {}", abridged(paths.iter().map(|path| path.display())))
            }
            Self::Displace { path } => write!(f, "move {}", path.display()),
            Self::ChangeModes { paths } => {
                let paths = abridged(paths.iter().map(|path| path.display()));
                write!(f, "change the mode or owner of all of {paths}")
            }
            Self::Discard(Discard { repository, content, .. }) => {
                let what = match content {
                    Discarded::Unstaged { .. } => "unstaged changes",
                    Discarded::Changes { .. } => "uncommitted changes",
                    Discarded::Untracked { .. } => "untracked files",
                };
                write!(f, "discard {what} in {}", repository.root.display())
            }
            Self::DropRefs { refs, .. } => write!(f, "move or delete {}", abridged(refs.iter())),
            Self::ChangeBranch { name } => write!(f, "change the branch {name}"),
            Self::DropHistory { repository } => {
                write!(f, "drop reflogs or rewrite history in {}", repository.root.display())
            }
            Self::ChangeStash { .. } => {
                f.write_str("change or apply the stash, which all worktrees and agents share")
            }
            Self::Commit(commit) => write!(f, "commit in {}", commit.repository.root.display()),
            Self::Push { push, .. } => push.fmt(f),
            Self::ChangeCluster { names } if names.is_empty() => {
                f.write_str("change a cluster or workspace whose name cannot be read")
            }
            Self::ChangeCluster { names } => write!(f, "change {}", names.join(", ")),
            Self::RunScript { path } => write!(f, "run the file {}", path.display()),
            Self::Connect { host } => write!(f, "reach {host}"),
            Self::Install { registry } => write!(f, "install packages from {registry}"),
            Self::Other { what, .. } => f.write_str(what),
        }
    }
}

impl fmt::Display for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.force {
            Force::No => "push",
            Force::WithLease | Force::Yes => "force-push",
            Force::Delete => "delete",
        };
        let what = match &self.destination {
            Destination::Branch { name, .. } => &format!("the branch {name}"),
            Destination::Tags => "tags",
            Destination::Mirror => "every ref",
            Destination::Unknown => "a branch that cannot be worked out",
        };
        write!(f, "{verb} {what} at {}", self.url)
    }
}

/// The first few items, and how many more there are.
pub(crate) fn abridged(items: impl ExactSizeIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 5;
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
