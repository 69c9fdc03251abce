//! What a commit would record: the index as earlier steps leave it, and the message.

use std::path::PathBuf;

use super::settings::COMMIT;
use super::{Git, Place};
use crate::commit::{Commit, Staging, Takes};
use crate::effect::Effect;
use crate::facts::Repository;
use crate::programs::options::{Arguments, Syntax};
use crate::reader::scope::add_missing;
use crate::reader::unknown::{self, Unknown};
use crate::{Pathspec, Rule, paths, wildcard};

/// What earlier steps have done to the content of a repository's next commit or push.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// Whether this call makes the repository or worktree.
    pub is_new: bool,
    pub staging: Vec<Staging>,
    /// What is left of `HEAD`'s history after an amend, or a reset that keeps the files.
    pub base: Option<String>,
    /// Revisions whose commits were merged or picked.
    pub joined: Vec<String>,
    /// The messages of new tags and merges.
    pub messages: Vec<String>,
    /// For a new worktree, the repository that it belongs to and the revision that it starts at.
    pub forked_from: Option<(Repository, String)>,
}

impl Content {
    /// Keeps whatever either of the two would take in.
    pub fn merge(&mut self, other: &Self) {
        self.is_new |= other.is_new;
        self.staging.retain(|step| step.takes > Takes::Nothing || other.staging.contains(step));
        let adding = other.staging.iter().filter(|step| step.takes > Takes::Nothing);
        add_missing(&mut self.staging, &adding.cloned().collect::<Vec<_>>());
        self.base = self.base.take().filter(|base| other.base.as_ref() == Some(base));
        add_missing(&mut self.joined, &other.joined);
        add_missing(&mut self.messages, &other.messages);
        self.forked_from = self.forked_from.take().or(other.forked_from.clone());
    }
}

impl Git<'_, '_, '_> {
    /// Follows what a subcommand does to the index and to history, and reports a commit.
    pub(super) fn follow_content(&mut self, verb: &str, raw: &[String]) {
        const FOLLOWED: &str = "add stage update-index mv rm reset restore commit tag init clone worktree \
            merge cherry-pick rebase revert am";
        if !wildcard::listed(FOLLOWED, verb) {
            return;
        }
        let args = match verb {
            "commit" => COMMIT,
            "add" | "stage" => Syntax::gnu("--all --update --force --dry-run --pathspec-from-file="),
            _ => Syntax::gnu(
                "-b= -B= -m= -F= -s= -X= --source= --staged --cached --soft --continue --dry-run --branch= \
                 --initial-branch= --depth= --strategy= --message= --onto=",
            ),
        }
        .parse(raw);
        if args.has("--dry-run") || args.has("-n") && wildcard::listed("add stage mv rm", verb) {
            return;
        }
        if wildcard::listed("tag merge", verb) && args.count("-m --message -F") > 0 {
            let message = self.message(&args);
            self.change_content(|content| add_missing(&mut content.messages, &[message]));
        }
        match (verb, &args.operands[..]) {
            ("commit", _) => self.report_commit(&args),
            _ if args.has("--continue") => self.report_commit(&Arguments::default()),
            ("init", []) => self.found(".", None),
            ("init", [.., folder]) | ("clone", [_, folder]) => self.found(folder, None),
            ("worktree", ["add", folder, start @ ..])
                if let Place::In(repository) = self.place() =>
            {
                self.found(
                    folder,
                    Some((repository, self.on_disk(start.first().unwrap_or(&"HEAD")))),
                );
            }
            ("clone", [url]) => self.found(paths::base_name(url).trim_end_matches(".git"), None),
            ("add" | "stage", paths) => {
                let takes = match () {
                    () if args.has("-u --update") => Takes::Tracked,
                    () if args.has("-f --force") => Takes::All,
                    () => Takes::Unignored,
                };
                if !paths.is_empty() || args.has("-A --all -u --update -p --pathspec-from-file") {
                    self.stage(paths, takes);
                }
            }
            ("update-index", [_, ..]) if args.has("--add") => {
                self.stage(&args.operands, Takes::All)
            }
            ("mv", [_, ..]) => self.stage(&args.operands, Takes::All),
            ("rm", [_, ..]) => self.stage(&args.operands, Takes::Away),
            ("restore", [_, ..])
                if args.has("-S --staged") && args.value("-s --source").is_none() =>
            {
                self.stage(&args.operands, Takes::Nothing);
            }
            ("reset", _) => self.follow_reset(&args),
            ("merge" | "cherry-pick" | "rebase", revisions) => {
                let joined = revisions.iter().map(|revision| match self.on_disk(revision) {
                    one if verb == "cherry-pick" && !one.contains("..") => format!("{one}^!"),
                    other => other,
                });
                let joined: Vec<_> = joined.collect();
                self.change_content(|content| add_missing(&mut content.joined, &joined));
            }
            _ => {}
        }
    }

    fn found(&mut self, folder: &str, forked_from: Option<(Repository, String)>) {
        if self.process.kind(&format!("{folder}/.git")).is_none()
            && let Some(root) = self.process.path(folder)
        {
            let repositories = &mut self.process.scope.history_mut().repositories;
            repositories.entry(root).or_default().content =
                Content { is_new: true, forked_from, ..Content::default() };
        }
    }

    /// The root of the repository or worktree in which git runs, if this call makes it.
    fn new_root(&self) -> Option<PathBuf> {
        let known = &self.process.scope.history.repositories;
        let mut new = known.iter().filter(|(_, progress)| progress.content.is_new).peekable();
        new.peek()?;
        let cwd = self.cwd()?;
        new.map(|(root, _)| root).rfind(|root| cwd.starts_with(root)).cloned()
    }

    /// Like `place`, but a repository that this call makes counts too.
    pub(super) fn committing_place(&self) -> Place {
        let Some(root) = self.new_root() else { return self.place() };
        let git_dir = root.join(".git");
        Place::In(Repository { root, common_dir: git_dir.clone(), git_dir })
    }

    fn change_content(&mut self, change: impl FnOnce(&mut Content)) {
        if let Place::In(repository) = self.committing_place() {
            let repositories = &mut self.process.scope.history_mut().repositories;
            change(&mut repositories.entry(repository.root).or_default().content);
        }
    }

    /// Paths that cannot be worked out may be any that are added, and none that are taken back.
    fn staging(
        &mut self,
        repository: &Repository,
        paths: &[&str],
        takes: Takes,
    ) -> Option<Staging> {
        let everything = || (takes > Takes::Nothing).then(Pathspec::default);
        Some(Staging { pathspec: self.pathspec(repository, paths).or_else(everything)?, takes })
    }

    fn stage(&mut self, paths: &[&str], takes: Takes) {
        let Place::In(repository) = self.committing_place() else { return };
        let Some(step) = self.staging(&repository, paths, takes) else { return };
        if takes > Takes::Nothing {
            self.process.reader.note_staging();
        }
        self.change_content(|content| {
            // A loop must come to the same state again.
            content.staging.retain(|earlier| *earlier != step);
            content.staging.push(step);
        });
    }

    fn follow_reset(&mut self, args: &Arguments) {
        let starts_with_path = args.separator == Some(0)
            || args.separator.is_none() && self.process.kind(args.operand(0)).is_some();
        let paths = args.operands_from(usize::from(!starts_with_path));
        if !args.has("--soft -p --patch") {
            self.stage(paths, Takes::Nothing);
        }
        let moves = paths.is_empty() && !args.operands.is_empty();
        if moves && !args.has("--hard --keep --merge") && !self.has_moved_head() {
            let base = args.operand(0).to_owned();
            self.change_content(|content| content.base = Some(base));
        }
    }

    /// Whether `HEAD` no longer names the commit that it does before the call.
    fn has_moved_head(&self) -> bool {
        let Place::In(repository) = self.committing_place() else { return true };
        let progress = self.progress(&repository);
        progress.has_new_commit
            || progress.content.base.is_some()
            || progress.head.is_some_and(|head| head != "HEAD")
    }

    fn report_commit(&mut self, args: &Arguments) {
        let repository = match self.committing_place() {
            Place::In(repository) => repository,
            Place::Nowhere => return,
            Place::Unknown => return self.report_unscanned("commit in a repository"),
        };
        if self.process.scope.shell.assigned("GIT_INDEX_FILE").is_some() {
            self.report_unscanned("commit from an index");
        }
        let amends = args.has("--amend");
        if amends && !self.has_moved_head() {
            self.change_content(|content| content.base = Some("HEAD^@".into()));
        }
        let Content { mut staging, base: parents, .. } = self.progress(&repository).content;
        let mut only = None;
        if args.has("-a --all -p --patch --pathspec-from-file") || !args.operands.is_empty() {
            staging.extend(self.staging(&repository, &args.operands, Takes::Tracked));
            self.process.reader.note_staging();
            let is_limited =
                !args.operands.is_empty() && !args.has("-i --include") && parents.is_none();
            only = staging.last().filter(|_| is_limited).map(|step| step.pathspec.clone());
        }
        let keeps_message = amends && args.count("-m --message -F --file") == 0;
        let message_of = args.value("-C -c --reuse-message --reedit-message");
        let message_of = message_of.or(keeps_message.then_some("HEAD"));
        let message = self.message(args);
        let message_of = message_of.map(|revision| self.on_disk(revision));
        let (written, removed) =
            self.process.reader.staged_within(&repository.root, &self.process.scope);
        let commit =
            Commit { repository, message, message_of, parents, staging, only, written, removed };
        self.process.reader.effect(Effect::Commit(Box::new(commit)));
    }

    fn message(&mut self, args: &Arguments) -> String {
        let mut parts = crate::programs::owned(&args.values("-m --message --trailer"));
        parts.extend(args.value("-F --file").map(|file| self.process.content(file)));
        let message = parts.join("\n\n");
        let reader = &mut self.process.reader;
        if reader.is_sensitive(&message) {
            reader.report(Rule::CommitSecret, "put a secret in a commit message");
        }
        let spell = |character: char| match reader.unknowns.get(character) {
            Some(Unknown::Copy(Some(path))) if let Some(text) = reader.facts.content(path) => {
                String::from_utf8_lossy(&text).into_owned()
            }
            _ if unknown::is_placeholder(character) => "…".into(),
            _ => character.into(),
        };
        message.chars().map(spell).collect()
    }

    pub(super) fn report_unscanned(&mut self, what: &str) {
        let what = format!("{what} that cannot be worked out, and so not scanned for secrets");
        self.process.report(Rule::Unscanned, what);
    }
}
