//! What earlier steps of a call have done to a repository, and the commands that do it.

use super::{Git, Place};
use crate::effect::{Change, Effect};
use crate::facts::Repository;
use crate::programs::options::Syntax;
use crate::reader::scope::add_missing;
use crate::reader::unknown::OPAQUE;
use crate::wildcard;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// The branch that was switched to; empty for a detached `HEAD`.
    pub branch: Option<String>,
    /// A revision, as things stand before the call, from which `HEAD` now descends.
    pub head: Option<String>,
    /// Revisions that a new branch, tag or merge now holds.
    pub held: Vec<String>,
    /// Refs that were deleted.
    pub dropped: Vec<String>,
    pub staged: Extent,
    pub committed: Extent,
    pub has_new_commit: bool,
    /// A ref, and the revision to which it was reset while its commits' changes were kept as files.
    pub unwound: Option<(String, String)>,
    /// Tags that were made.
    pub tags: Vec<String>,
    pub content: super::commit::Content,
}

/// How much of the uncommitted work a step has taken in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    #[default]
    Part,
    Tracked,
    All,
}

impl Progress {
    /// Keeps what can be relied on whichever of the two happened.
    pub fn merge(&mut self, other: &Self) {
        if self.branch != other.branch {
            self.branch = Some(OPAQUE.into());
        }
        if self.head != other.head {
            self.head = Some(OPAQUE.into());
        }
        self.held.retain(|revision| other.held.contains(revision));
        add_missing(&mut self.dropped, &other.dropped);
        self.staged = self.staged.min(other.staged);
        self.committed = self.committed.min(other.committed);
        self.has_new_commit |= other.has_new_commit;
        self.unwound = self.unwound.take().or(other.unwound.clone());
        add_missing(&mut self.tags, &other.tags);
        self.content.merge(&other.content);
    }
}

impl Git<'_, '_, '_> {
    pub(super) fn progress(&self, repository: &Repository) -> Progress {
        self.process.scope.history.repositories.get(&repository.root).cloned().unwrap_or_default()
    }

    pub(super) fn advance(&mut self, change: impl FnOnce(&mut Progress)) {
        if let Place::In(repository) = self.place() {
            change(
                self.process.scope.history_mut().repositories.entry(repository.root).or_default(),
            );
        }
    }

    pub(super) fn current_branch(&self, repository: &Repository) -> Option<String> {
        let on_disk = || {
            Some(
                self.process
                    .reader
                    .facts
                    .ref_name(repository, "HEAD")?
                    .strip_prefix("refs/heads/")?
                    .to_owned(),
            )
        };
        self.progress(repository).branch.or_else(on_disk).filter(|branch| !branch.is_empty())
    }

    /// `revision` as it must be spelled before the call, when `HEAD` has not yet moved.
    pub(super) fn on_disk(&self, revision: &str) -> String {
        let Place::In(repository) = self.place() else { return revision.to_owned() };
        let suffix = revision.strip_prefix("HEAD").or(revision.strip_prefix('@'));
        match (suffix, self.progress(&repository).head) {
            (Some(suffix), Some(head)) if suffix.starts_with('{') => format!("{head}@{suffix}"),
            (Some(suffix), Some(head)) => format!("{head}{suffix}"),
            _ => revision.to_owned(),
        }
    }

    pub(super) fn add(&mut self, args: &[String]) {
        let args = Syntax::gnu("--all --update --dry-run --patch --intent-to-add").parse(args);
        let Place::In(repository) = self.place() else { return };
        let Some(pathspec) = self.pathspec(&repository, &args.operands) else { return };
        let takes_all = pathspec.sweeps(&repository.root)
            && !args.operands.iter().any(|operand| operand.contains(['!', '^', '(', '*']));
        if takes_all
            && (args.has("-A --all -u --update") || !args.operands.is_empty())
            && !args.has("-n --dry-run -p --patch -N --intent-to-add")
        {
            let extent = if args.has("-u --update") { Extent::Tracked } else { Extent::All };
            self.advance(|progress| progress.staged = progress.staged.max(extent));
        }
    }

    pub(super) fn commit(&mut self, args: &[String]) {
        let args = super::settings::COMMIT.parse(args);
        if args.has("--dry-run") {
            return;
        }
        let least = if args.has("-a --all") { Extent::Tracked } else { Extent::Part };
        let is_whole = args.operands.is_empty();
        self.process.may_fail = true;
        self.extend_branch();
        self.advance(|progress| {
            progress.has_new_commit = true;
            if is_whole {
                progress.committed = progress.staged.max(least);
            }
        });
    }

    /// Notes a new commit on a branch that this call has switched to.
    fn extend_branch(&mut self) {
        if let Place::In(repository) = self.place()
            && let Some(name) = self.progress(&repository).branch.filter(|name| !name.is_empty())
        {
            self.process.reader.effect(Effect::ChangeBranch { name });
        }
    }

    /// Subcommands that join or replay commits, and lose none.
    pub(super) fn combine(&mut self, verb: &str, raw: &[String]) {
        let options = if verb == "rebase" {
            "-x= -s= -X= --exec= --onto= --strategy="
        } else {
            "-m= -s= -X= -F= --message= --strategy="
        };
        let args = Syntax::gnu(options).parse(raw);
        match verb {
            "merge" if !args.has("--squash --no-commit --abort") => {
                let merged = crate::programs::owned(&args.operands);
                self.process.may_fail = true;
                self.advance(|progress| progress.held.extend(merged));
            }
            "rebase" => {
                self.run_lines(&args, "-x --exec");
                if let [_, branch] = args.operands[..] {
                    self.switch_to(branch, None);
                }
            }
            "bisect" if args.operand(0) == "run" => self.process.exec(&raw[1..]),
            _ => {}
        }
        self.extend_branch();
    }

    /// Notes a change to `branch`, which starts at `start` if it is new.
    pub(super) fn switch_to(&mut self, branch: &str, start: Option<&str>) {
        let previous = match self.place() {
            Place::In(repository) if wildcard::listed("- @{-1}", branch) => {
                match self.progress(&repository).branch {
                    Some(_) => Some(OPAQUE.to_owned()),
                    None => self
                        .process
                        .reader
                        .facts
                        .ref_name(&repository, "@{-1}")
                        .map(|name| name.replace("refs/heads/", "")),
                }
            }
            _ => None,
        };
        let branch = previous.unwrap_or_else(|| branch.to_owned());
        let head = self.on_disk(start.unwrap_or(&branch));
        self.advance(|progress| {
            (progress.branch, progress.head) = (Some(branch), Some(head));
            progress.has_new_commit = false;
        });
    }

    /// Lets the rules about guarded and reviewed files see the paths that a subcommand names.
    pub(super) fn touch(&mut self, paths: &[&str]) {
        for path in paths
            .iter()
            .filter(|path| !path.starts_with(':') && crate::reader::unknown::is_known(path))
        {
            self.process.write(path, Change::Touch);
        }
    }
}
