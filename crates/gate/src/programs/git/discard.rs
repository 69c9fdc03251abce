//! The subcommands that can throw away uncommitted work.

use super::progress::Extent;
use super::{Git, Place};
use crate::effect::{Discard, Discarded, Effect};
use crate::facts::{FileKind, Repository};
use crate::pathspec::Pathspec;
use crate::programs::files;
use crate::programs::options::{Arguments, Syntax};
use crate::reader::unknown::{self, OPAQUE, Unknown};
use crate::reader::{Located, Made};
use crate::{Rule, paths, wildcard};

/// Whether a discard counts as sweeping, which is denied, or as reverting by name, which is asked.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Sweeps,
    /// Sweeps if its paths take in `.` or the root.
    ByPaths,
    ByName,
}

fn changes(revision: &str) -> Discarded {
    Discarded::Changes { revision: revision.to_owned() }
}

impl Git<'_, '_, '_> {
    /// `None` if any of the paths is not known.
    pub(super) fn pathspec(
        &mut self,
        repository: &Repository,
        arguments: &[&str],
    ) -> Option<Pathspec> {
        let cwd = self
            .cwd()
            .filter(|cwd| cwd.starts_with(&repository.root))
            .unwrap_or_else(|| repository.root.clone());
        let mut pathspec = Pathspec::default();
        for argument in arguments {
            if unknown::is_known(argument) && !argument.starts_with('/') {
                pathspec.add(argument, &cwd, &repository.root);
                continue;
            }
            let located = self.process.reader.locate_all(argument, false, &self.process.scope)?;
            // An empty list must match nothing, where an empty pathspec matches everything.
            for path in located.iter().chain([&repository.git_dir]) {
                pathspec.add(&paths::to_text(path), &cwd, &repository.root);
            }
        }
        Some(pathspec)
    }

    fn discard(&mut self, mut content: Discarded, paths: &[&str], reach: Reach) {
        let Some(repository) = self.endangered() else { return };
        let Some(pathspec) = self.pathspec(&repository, paths) else {
            return self.unknown_target();
        };
        self.touch(paths);
        let sweeps = pathspec.sweeps(&repository.root)
            || self.cwd().is_some_and(|cwd| pathspec.sweeps(&cwd));
        let wholesale = reach == Reach::Sweeps || reach == Reach::ByPaths && sweeps;
        let progress = self.progress(&repository);
        let is_safe = match &mut content {
            Discarded::Untracked { plain, ignored, .. } => {
                *plain &= progress.staged.max(progress.committed) < Extent::All;
                !*plain && !*ignored
            }
            Discarded::Changes { revision } => {
                *revision = self.on_disk(revision);
                progress.committed >= Extent::Tracked
            }
            Discarded::Unstaged { .. } => {
                progress.committed.max(progress.staged) >= Extent::Tracked
            }
        };
        if let Some((name, revision)) = progress.unwound.filter(|_| !progress.has_new_commit) {
            self.drop_refs(&repository, vec![name], Some(&revision));
        }
        if wholesale && self.process.reader.policy.never_discards() {
            self.process.report(
                Rule::Discard,
                format!("run {}, which this policy never allows", self.process.spelled()),
            );
        } else if !is_safe {
            // What an earlier step moved into the worktree is by now a change, or untracked.
            let takes_untracked = matches!(content, Discarded::Untracked { .. });
            let moved = self.process.reader.moved_into(|path| {
                pathspec.matches(path)
                    && path.starts_with(&repository.root)
                    && self.process.reader.facts.is_tracked(&repository, path) != takes_untracked
            });
            if !moved.is_empty() {
                self.process.reader.effect(Effect::Delete { paths: moved, spared: Vec::new() });
            }
            self.process.reader.effect(Effect::Discard(Discard {
                repository,
                pathspec,
                content,
                wholesale,
            }));
        }
    }

    pub(super) fn reset(&mut self, args: &[String]) {
        let args = Syntax::gnu(
            "--hard --soft --mixed --merge --keep --quiet --patch --pathspec-from-file=",
        )
        .parse(args);
        let revision =
            args.operands.first().copied().filter(|_| args.separator != Some(0)).unwrap_or("HEAD");
        if args.has("--hard") {
            self.discard(changes(revision), &[], Reach::Sweeps);
        }
        self.advance(|progress| progress.staged = Extent::Part);
        if wildcard::listed("HEAD @", revision)
            || args.operands.len() > 1
            || self.process.kind(revision).is_some() && !args.has_options()
        {
            return;
        }
        let keeps_files = !args.has("--hard --keep --merge");
        let repository = match self.place() {
            Place::In(repository) => repository,
            Place::Unknown if !keeps_files => return self.unknown_target(),
            _ => return,
        };
        let branch = self.current_branch(&repository);
        let name = branch.as_ref().map_or("HEAD".into(), |branch| format!("refs/heads/{branch}"));
        if let Some(name) = branch {
            self.process.reader.effect(Effect::ChangeBranch { name });
        }
        let head = self.on_disk(revision);
        if keeps_files {
            return self.advance(|progress| {
                (progress.unwound, progress.committed, progress.has_new_commit) =
                    (Some((name, head)), Extent::Part, false);
            });
        }
        if self.progress(&repository).has_new_commit {
            self.process.report(Rule::DropCommits, "drop the commit that it has just made");
        }
        self.drop_refs(&repository, vec![name], Some(&head));
    }

    pub(super) fn restore(&mut self, args: &[String]) {
        let args = Syntax::gnu("-s= --source= --staged --worktree --ours --theirs --merge --patch --pathspec-from-file=").parse(args);
        let (staged, source) = (args.has("-S --staged"), args.value("-s --source"));
        if staged && !args.has("-W --worktree") {
            return self.advance(|progress| progress.staged = Extent::Part);
        }
        self.revert(&args, &args.operands, source.or(staged.then_some("HEAD")));
    }

    /// Puts the `source` revision's version, or the index's, in the place of `paths`.
    fn revert(&mut self, args: &Arguments, paths: &[&str], source: Option<&str>) {
        let from_index =
            Discarded::Unstaged { conflicts: !args.has("--ours --theirs -2 -3 -m --merge") };
        if args.has("--pathspec-from-file") {
            self.unknown_target();
        } else if !paths.is_empty() || args.has("-p --patch") {
            self.discard(source.map_or(from_index, changes), paths, Reach::ByPaths);
        }
    }

    pub(super) fn checkout(&mut self, args: &[String]) {
        let args = Syntax::gnu("-b= -B= --orphan= --force --detach --ours --theirs --merge --patch --track? --pathspec-from-file=").parse(args);
        let first = args.operand(0);
        let revisions = match args.separator {
            Some(count) => count.min(1),
            None if args.operands.is_empty() => 0,
            None if args.has("-b -B --orphan --detach -t --track") => 1,
            None => usize::from(self.names_revision(first, args.operands.len() == 1)),
        };
        let paths = args.operands_from(revisions);
        if !paths.is_empty() || args.has("-p --patch --pathspec-from-file") {
            return self.revert(&args, paths, (revisions == 1).then_some(first));
        }
        self.change_branch(&args, args.value("-b --orphan"), args.value("-B"));
    }

    /// Git takes a checkout's first operand for a revision if it is one, and else for a path.
    fn names_revision(&self, operand: &str, is_alone: bool) -> bool {
        if !unknown::is_known(operand) {
            return is_alone
                && !matches!(self.process.reader.unknowns.only(operand), Some(Unknown::Paths(_)));
        }
        let may_be_path = self.process.kind(operand).is_some()
            || wildcard::is_pattern(operand)
            || operand.starts_with(':');
        match self.place() {
            _ if operand == "." => false,
            Place::In(repository) if may_be_path || !is_alone => {
                self.process.reader.facts.is_commit(&repository, operand)
            }
            _ => true,
        }
    }

    pub(super) fn switch(&mut self, args: &[String]) {
        let args = Syntax::gnu("-c= -C= --create= --force --force-create= --orphan= --discard-changes --detach --track?").parse(args);
        self.change_branch(
            &args,
            args.value("-c --create --orphan"),
            args.value("-C --force-create"),
        );
    }

    fn change_branch(&mut self, args: &Arguments, created: Option<&str>, recreated: Option<&str>) {
        let target = args.operands.first().copied().unwrap_or("HEAD");
        if args.has("-f --force --discard-changes") {
            self.discard(changes(target), &[], Reach::Sweeps);
        }
        if let Some(name) = created.or(recreated) {
            self.set_branch(name, target, recreated.is_some());
            self.switch_to(name, Some(target));
        } else if args.has("-d --detach") {
            self.switch_to("", Some(target));
        } else if target != "HEAD" {
            let is_tracking = args.has("-t --track");
            let local =
                target.split_once('/').filter(|_| is_tracking).map_or(target, |(_, local)| local);
            self.switch_to(local, is_tracking.then_some(target));
        }
    }

    pub(super) fn clean(&mut self, args: &[String]) {
        let args =
            Syntax::gnu("-e= --exclude= --force --dry-run --interactive --quiet").parse(args);
        if args.has("-n --dry-run") {
            return crate::programs::harmless(self.process);
        }
        if !args.has("-f --force -i --interactive")
            && !self
                .setting("clean.requireforce")
                .is_some_and(|value| super::settings::is_false(&value))
        {
            return;
        }
        let content = Discarded::Untracked {
            plain: !args.has("-X"),
            ignored: args.has("-x -X"),
            directories: args.has("-d") || !args.operands.is_empty(),
            repositories: args.count("-f --force") > 1,
        };
        // With `-X`, an added ignore pattern removes more, not less.
        let spared = args
            .values("-e --exclude")
            .into_iter()
            .filter(|_| !args.has("-X"))
            .map(|pattern| pattern.trim_matches('/'));
        let spared: Vec<String> = spared
            .flat_map(|pattern| [format!(":/!{pattern}"), format!(":/!*/{pattern}")])
            .collect();
        let mut paths = if args.operands.is_empty() { vec!["."] } else { args.operands.clone() };
        paths.extend(spared.iter().map(String::as_str));
        self.discard(content, &paths, Reach::Sweeps);
    }

    pub(super) fn remove(&mut self, args: &[String]) {
        let args = Syntax::gnu("--force --cached --dry-run --pathspec-from-file=").parse(args);
        if args.has("-n --dry-run --cached") {
            return;
        }
        self.touch(&args.operands);
        // Unless it is forced, git keeps any file that has changes.
        if args.has("-f --force") && args.has("--pathspec-from-file") {
            self.unknown_target();
        } else if args.has("-f --force") && !args.operands.is_empty() {
            self.discard(changes("HEAD"), &args.operands, Reach::ByName);
        }
    }

    pub(super) fn rename(&mut self, args: &[String]) {
        let args = Syntax::gnu("--force --dry-run").parse(args);
        if let Some((target, sources)) =
            args.operands.split_last().filter(|_| !args.has("-n --dry-run"))
        {
            let into_folder = self.process.kind(target) == Some(FileKind::Directory);
            files::rename(self.process, sources, target, into_folder, args.has("-f --force"));
            self.process.reader.note_staging();
        }
    }

    pub(super) fn plumbing(&mut self, verb: &str, args: &[String]) {
        let args = Syntax::gnu(
            "--reset --force --all --dry-run --reverse --check --cached --prefix= --stdin",
        )
        .parse(args);
        let unstaged = Discarded::Unstaged { conflicts: true };
        match verb {
            _ if args.has("-n --dry-run --check --cached --prefix") => {}
            "read-tree" if args.has("-u") && args.has("--reset") => {
                self.discard(changes(args.operand(0)), &[], Reach::Sweeps)
            }
            "checkout-index" if args.has("-f --force") && args.has("--stdin") => {
                self.unknown_target()
            }
            "checkout-index" if args.has("-f --force") => {
                self.discard(unstaged, &args.operands, Reach::ByPaths)
            }
            "apply" => {
                let patch = self.process.input(&args.operands);
                self.apply(&patch, args.has("-R --reverse"));
            }
            _ => {}
        }
    }

    /// Applying the worktree's own changes backwards reverts them.
    pub(super) fn apply(&mut self, patch: &str, reverse: bool) {
        if let Some(Unknown::Changes { paths, reversed }) =
            self.process.reader.unknowns.only(patch).cloned()
            && reversed != reverse
        {
            let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
            self.discard(Discarded::Unstaged { conflicts: true }, &paths, Reach::ByName);
        }
    }

    pub(super) fn stash(&mut self, args: &[String]) {
        match args.first().map(String::as_str) {
            Some("list" | "show") => self.only_reads(args),
            Some("create") => self.process.print(OPAQUE),
            _ => self.change_stash(),
        }
    }

    pub(super) fn change_stash(&mut self) {
        let directory = match self.process.reader.locate(".", true, &self.process.scope) {
            Located::At(path) if self.process.reader.new_repository(&path).is_none() => Some(path),
            Located::Unknown => None,
            _ => return,
        };
        self.process.reader.effect(Effect::ChangeStash { directory });
    }

    pub(super) fn worktree(&mut self, args: &[String]) {
        let args = Syntax::gnu("-b= -B= --force --reason=").parse(args);
        let path = args.operand(1);
        match args.operand(0) {
            "list" => self.only_reads(&[]),
            "add" => {
                if let Some(name) = args.value("-b -B") {
                    self.set_branch(name, args.operands.get(2).unwrap_or(&"HEAD"), args.has("-B"));
                }
                for path in self.process.write(path, crate::effect::Change::Create) {
                    self.process.reader.make(path, Made::Worktree);
                }
            }
            "remove" => {
                let path = self.worktree_named(path);
                if args.has("-f --force") {
                    return self.process.delete(&[&path], true);
                }
                // Git keeps a worktree that has changes, but not one that has only ignored files.
                self.process.enter(&path);
                if self.process.kind(".git") == Some(FileKind::File) {
                    let ignored = Discarded::Untracked {
                        plain: false,
                        ignored: true,
                        directories: true,
                        repositories: true,
                    };
                    self.discard(ignored, &[], Reach::ByName);
                }
            }
            _ => {}
        }
    }

    /// Git also finds a worktree by the last components of its path.
    fn worktree_named(&self, name: &str) -> String {
        let Place::In(repository) = self.place() else { return name.to_owned() };
        let worktrees = self.process.reader.facts.worktrees(&repository);
        worktrees.iter().find(|root| root.ends_with(name)).map_or(name.to_owned(), paths::to_text)
    }

    pub(super) fn submodule(&mut self, raw: &[String]) {
        let global = Syntax::new("").in_order().parse(raw);
        let Some((verb, rest)) = global.rest.split_first() else { return self.only_reads(raw) };
        let forces = wildcard::listed("deinit update", verb)
            && Syntax::gnu("--force").parse(rest).has("-f --force");
        if verb != "foreach" && !forces {
            return;
        }
        let Some(repository) = self.endangered() else { return };
        let modules = self
            .process
            .reader
            .facts
            .content(&repository.root.join(".gitmodules"))
            .unwrap_or_default();
        let modules = String::from_utf8_lossy(&modules);
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let named: Vec<_> = Syntax::new("")
            .parse(rest)
            .operands
            .iter()
            .filter_map(|path| self.process.path(path))
            .collect();
        for (_, path) in settings.filter(|(key, _)| key.trim() == "path") {
            let path = repository.root.join(path.trim());
            self.process.enter(&paths::to_text(&path));
            if self.process.kind(".git").is_none() {
                continue;
            }
            if !forces {
                self.process.shell(
                    &Syntax::new("").in_order().parse(rest).rest.join(" "),
                    &[],
                    OPAQUE,
                );
            } else if named.is_empty() || named.iter().any(|named| path.starts_with(named)) {
                match verb.as_str() {
                    "deinit" => self.process.delete(&["."], true),
                    _ => self.discard(changes("HEAD"), &[], Reach::Sweeps),
                }
            }
        }
    }
}
