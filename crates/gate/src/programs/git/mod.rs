//! `git`: its global options and aliases, and which module reads each subcommand.

mod commit;
mod discard;
mod outgoing;
mod progress;
mod push;
mod record;
mod refs;
mod settings;
mod transport;

use std::path::PathBuf;

use super::Program;
use super::options::{Arguments, Syntax};
use crate::facts::Repository;
use crate::reader::Process;
use crate::reader::unknown::{self, OPAQUE, Unknown};
use crate::{Rule, paths, wildcard};
pub use progress::Progress;

/// Subcommands that change neither files nor refs.
const READING: &str = "status log shortlog blame annotate grep ls-files ls-tree rev-list describe name-rev merge-base \
    for-each-ref show-ref show-branch diff-tree diff-index diff-files range-diff whatchanged check-ignore \
    check-attr check-ref-format count-objects verify-commit verify-tag var version help cherry";

/// Subcommands that need no reading of their own. Git ignores an alias with one of these names.
const ORDINARY: &str = "format-patch archive bundle fsck notes hash-object write-tree commit-tree mktree update-index \
    sparse-checkout maintenance repack pack-refs rerere replace merge-file merge-tree mergetool difftool lfs";

/// Subcommands that run hooks which can refuse them.
const HOOKED: &str = "commit push merge pull rebase am cherry-pick revert";

pub fn lookup(name: &str) -> Option<Program> {
    (name == "git" || name == "hub" || name.starts_with("git-")).then_some(git)
}

/// One run of git.
struct Git<'g, 'p, 'a> {
    process: &'g mut Process<'p, 'a>,
    /// Settings for this run alone, with lower-case keys.
    overrides: Vec<(String, String)>,
    git_dir: Option<String>,
    work_tree: Option<String>,
}

/// The repository that a run acts on.
enum Place {
    In(Repository),
    /// There is none, or it is one that this call makes: either way it holds nothing to lose.
    Nowhere,
    Unknown,
}

fn git(process: &mut Process) {
    let dashed = process.name.strip_prefix("git-").map(String::from);
    let args: Vec<String> = dashed.into_iter().chain(process.args.iter().cloned()).collect();
    let (git_dir, work_tree) = (process.variable("GIT_DIR"), process.variable("GIT_WORK_TREE"));
    let mut git =
        Git { overrides: settings::from_environment(process), process, git_dir, work_tree };
    git.process.print("");
    git.read(&args, &mut Vec::new());
}

/// For another program that applies `patch` as `git apply` does.
pub fn apply_patch(process: &mut Process, patch: &str, reverse: bool) {
    Git { process, overrides: Vec::new(), git_dir: None, work_tree: None }.apply(patch, reverse);
}

impl Git<'_, '_, '_> {
    fn read(&mut self, args: &[String], expanded_aliases: &mut Vec<String>) {
        let global = Syntax::new("-C= -c= --git-dir= --work-tree= --namespace= --config-env= --exec-path? --attr-source=").in_order().parse(args);
        global.values("-C").iter().for_each(|directory| self.process.enter(directory));
        self.git_dir = global.value("--git-dir").map(String::from).or(self.git_dir.take());
        self.work_tree = global.value("--work-tree").map(String::from).or(self.work_tree.take());
        for setting in global.values("-c --config-env") {
            let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
            self.overrides.push((key.to_lowercase(), value.to_owned()));
        }
        let Some((verb, args)) = global.rest.split_first() else {
            return super::harmless(self.process);
        };
        self.process.set_words(
            &global
                .operands
                .iter()
                .copied()
                .filter(|word| !word.starts_with('-'))
                .collect::<Vec<_>>(),
        );
        if global.has("--help -h")
            || args.first().is_some_and(|first| first == "--help" || first == "-h")
        {
            return super::harmless(self.process);
        }
        if wildcard::listed(HOOKED, verb) {
            self.check_skipped_hooks(verb, args);
        }
        self.check_record(verb, args);
        if !self.subcommand(verb, args) {
            self.alias(verb, args, expanded_aliases);
        }
        if !self
            .overrides
            .iter()
            .all(|(key, _)| wildcard::listed("color.* core.quotepath safe.* log.* advice.*", key))
        {
            self.process.may_write();
        }
    }

    /// Reads a subcommand of git's own. False if `verb` is not one.
    fn subcommand(&mut self, verb: &str, args: &[String]) -> bool {
        self.follow_content(verb, args);
        match verb {
            "diff" | "show" | "cat-file" => self.show(verb, args),
            "rev-parse" => self.rev_parse(args),
            "reset" => self.reset(args),
            "restore" => self.restore(args),
            "checkout" => self.checkout(args),
            "switch" => self.switch(args),
            "clean" => self.clean(args),
            "rm" => self.remove(args),
            "mv" => self.rename(args),
            "read-tree" | "checkout-index" | "apply" => self.plumbing(verb, args),
            "stash" => self.stash(args),
            "worktree" => self.worktree(args),
            "submodule" => self.submodule(args),
            "add" | "stage" => self.add(args),
            "commit" => self.commit(args),
            "merge" | "rebase" | "cherry-pick" | "revert" | "am" | "bisect" => {
                self.combine(verb, args)
            }
            "branch" => self.branch(args),
            "tag" => self.tag(args),
            "update-ref" | "symbolic-ref" => self.update_ref(verb, args),
            "reflog" | "gc" | "prune" | "filter-branch" | "filter-repo" => self.expire(verb, args),
            "push" => self.push(args),
            "subtree" => self.subtree(args),
            "init" | "clone" => self.create(verb, args),
            "fetch" | "pull" | "ls-remote" => self.fetch(verb, args),
            "remote" => self.remote(args),
            "config" => self.config(args),
            _ if verb.starts_with("credential")
                && args.iter().any(|arg| arg == "fill" || arg == "get") =>
            {
                self.process.print_credential("git's credential helper");
            }
            _ if wildcard::listed(READING, verb) => self.only_reads(args),
            _ if wildcard::listed(ORDINARY, verb) => self.process.print(OPAQUE),
            _ => return false,
        }
        true
    }

    fn only_reads(&mut self, args: &[String]) {
        if !args
            .iter()
            .any(|arg| arg.starts_with("--output") || arg.starts_with("-O") || arg == "--ext-diff")
        {
            self.process.only_reads();
        }
        self.process.print(OPAQUE);
    }

    fn alias(&mut self, verb: &str, args: &[String], expanded: &mut Vec<String>) {
        let is_known = unknown::is_known(verb) && !expanded.iter().any(|earlier| earlier == verb);
        let Some(text) =
            is_known.then(|| self.setting(&format!("alias.{}", verb.to_lowercase()))).flatten()
        else {
            self.process.print(OPAQUE);
            return self.process.report(
                Rule::UnreadCode,
                format!("run git {verb}, which is not one of git's own commands"),
            );
        };
        expanded.push(verb.to_owned());
        if let Some(line) = text.strip_prefix('!') {
            if let Place::In(repository) = self.place() {
                self.process.enter(&paths::to_text(repository.root));
            }
            self.process.only_reads();
            return self.process.shell(&format!("{line} \"$@\""), args, self.process.stdin);
        }
        let words = text.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned());
        self.read(&words.chain(args.iter().cloned()).collect::<Vec<_>>(), expanded);
    }

    fn show(&mut self, verb: &str, args: &[String]) {
        let parsed = Syntax::new("").parse(args);
        let blob = parsed
            .operands
            .iter()
            .find_map(|operand| operand.split_once(':'))
            .filter(|_| verb != "diff");
        let output = if let Some((_, path)) = blob {
            let is_store = self.process.reader.policy.is_credential_store(&paths::from_text(path));
            if is_store {
                self.process.content(path)
            } else {
                self.process.reader.unknowns.mark("…", Unknown::Copy(None))
            }
        } else if parsed.has("--no-index") {
            let input = self.process.input(&parsed.operands);
            self.process.reader.unknowns.transformed(&input)
        } else if verb == "diff"
            && !parsed.has("--name-only --name-status")
            && let Some(paths) = self.worktree_paths(&parsed)
        {
            let changes = Unknown::Changes { paths, reversed: parsed.has("-R") };
            self.process.reader.unknowns.mark("…", changes)
        } else {
            return self.only_reads(args);
        };
        if !parsed.has("--output --ext-diff") {
            self.process.only_reads();
        }
        self.process.print(&output);
    }

    /// The paths that a diff is limited to, unless it compares with another revision than `HEAD`.
    fn worktree_paths(&self, args: &Arguments) -> Option<Vec<String>> {
        let operands = args.operands.iter().filter(|operand| **operand != "HEAD");
        operands.map(|path| self.process.kind(path).map(|_| self.process.absolute(path))).collect()
    }

    fn rev_parse(&mut self, args: &[String]) {
        self.process.only_reads();
        let words: Vec<&str> = args.iter().map(String::as_str).collect();
        match words[..] {
            ["--abbrev-ref", "HEAD"] => self.print_branch(),
            ["--show-toplevel" | "--git-dir" | "--absolute-git-dir"]
                if let Place::In(repository) = self.place() =>
            {
                let path = if words[0] == "--show-toplevel" {
                    repository.root
                } else {
                    repository.git_dir
                };
                self.process.answer(&paths::to_text(path));
            }
            _ => self.process.print(OPAQUE),
        }
    }

    fn print_branch(&mut self) {
        self.process.only_reads();
        // Finding the name starts git, which is worth it only where a later step uses the name.
        let branch = match self.place() {
            Place::In(repository) if self.process.reader.is_substituting() => {
                self.current_branch(&repository)
            }
            _ => None,
        };
        self.process.answer(branch.as_deref().unwrap_or(OPAQUE));
    }

    /// Where git starts, as a path.
    fn cwd(&self) -> Option<PathBuf> {
        self.process.path(".")
    }

    fn place(&self) -> Place {
        let start = self.git_dir.as_deref().unwrap_or(".");
        let located = self.process.reader.locate(start, true, &self.process.scope);
        let path = match located {
            crate::reader::Located::At(path) => path,
            crate::reader::Located::Nowhere => return Place::Nowhere,
            crate::reader::Located::Unknown => return Place::Unknown,
        };
        let Some(repository) = self.process.reader.repository(&path) else { return Place::Nowhere };
        // With a git directory given, the worktree is wherever git is told, or where it starts.
        let work_tree = self.work_tree.as_deref().or(self.git_dir.as_ref().map(|_| "."));
        match work_tree.map(|tree| self.process.path(tree)) {
            Some(tree) if tree.as_ref() != Some(&repository.root) => Place::Unknown,
            _ => Place::In(repository),
        }
    }

    /// The repository in which something would be destroyed. If that is not known, says so.
    fn endangered(&mut self) -> Option<Repository> {
        match self.place() {
            Place::In(repository) => return Some(repository),
            Place::Nowhere => {}
            Place::Unknown => self.unknown_target(),
        }
        None
    }

    fn unknown_target(&mut self) {
        self.process.report(
            Rule::UnknownTarget,
            format!("run {}, whose target cannot be worked out", self.process.spelled()),
        );
    }

    /// Reads the commands that a subcommand is told to run.
    fn run_lines(&mut self, args: &Arguments, options: &str) {
        for line in args.values(options) {
            self.process.shell(line, &[], OPAQUE);
        }
    }
}
