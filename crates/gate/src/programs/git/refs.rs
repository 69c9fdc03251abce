//! The subcommands that create, move and delete refs, and so can drop commits.

use super::{Git, Place};
use crate::effect::Effect;
use crate::facts::Repository;
use crate::programs::options::Syntax;
use crate::reader::unknown::{self, OPAQUE};
use crate::{Rule, wildcard};

const BRANCH: Syntax = Syntax::gnu(
    "-u= --delete --force --move --copy --list --all --remotes --show-current --set-upstream-to= --unset-upstream \
     --contains? --no-contains? --merged? --no-merged? --points-at= --format= --sort= --edit-description --verbose",
);

impl Git<'_, '_, '_> {
    /// Deletes `refs`, or moves them to `kept`.
    pub(super) fn drop_refs(
        &mut self,
        repository: &Repository,
        refs: Vec<String>,
        kept: Option<&str>,
    ) {
        if !refs.iter().all(|name| unknown::is_known(name)) {
            return self.unknown_target();
        }
        let progress = self.progress(repository);
        let kept = progress
            .held
            .iter()
            .map(String::as_str)
            .chain(kept)
            .filter(|revision| unknown::is_known(revision));
        let effect = Effect::DropRefs {
            repository: repository.clone(),
            refs: [progress.dropped.clone(), refs].concat(),
            kept: kept.map(String::from).collect(),
        };
        self.process.reader.effect(effect);
    }

    fn delete_refs(&mut self, refs: Vec<String>) {
        if let Some(repository) = self.endangered() {
            self.drop_refs(&repository, refs.clone(), None);
            self.advance(|progress| progress.dropped.extend(refs));
        }
    }

    /// Points a ref at `start`. Only a forced change can move one that exists.
    pub(super) fn set_ref(&mut self, name: String, start: &str, forced: bool) {
        let start = self.on_disk(start);
        if let Some(repository) = forced.then(|| self.endangered()).flatten() {
            self.drop_refs(&repository, vec![name], Some(&start));
        }
        self.advance(|progress| {
            progress.held.push(start);
            // The new ref also holds whatever this call has committed.
            progress.has_new_commit = false;
        });
    }

    pub(super) fn set_branch(&mut self, name: &str, start: &str, forced: bool) {
        self.changes_branch(name);
        self.set_ref(format!("refs/heads/{name}"), start, forced);
    }

    fn changes_branch(&mut self, name: &str) {
        let name = self.process.reader.unknowns.show(name).into_owned();
        self.process.reader.effect(Effect::ChangeBranch { name });
    }

    pub(super) fn branch(&mut self, raw: &[String]) {
        let args = BRANCH.parse(raw);
        let forced = args.has("-f --force -D -M -C");
        if args.has("--show-current") {
            self.print_branch();
        } else if args.has("-d -D --delete") {
            let folder = if args.has("-r --remotes") { "remotes" } else { "heads" };
            args.operands.iter().filter(|_| folder == "heads").for_each(|name| self.changes_branch(name));
            // Unless it is forced, git keeps a branch that is not merged. A remote's is fetched again.
            if forced && folder == "heads" && !args.operands.is_empty() {
                self.delete_refs(args.operands.iter().map(|name| format!("refs/heads/{name}")).collect());
            }
        } else if args.has("-m -M -c -C --move --copy") {
            let Some((new, old)) = args.operands.split_last() else { return };
            let is_move = args.has("-m -M --move");
            old.iter().filter(|_| is_move).for_each(|name| self.changes_branch(name));
            self.set_branch(new, old.first().unwrap_or(&"HEAD"), forced);
            if is_move && old.is_empty() {
                self.switch_to(new, Some("HEAD"));
            }
        } else if args.has("-u --set-upstream-to --unset-upstream --edit-description") {
        } else if args.operands.is_empty() || args.has("-l --list -a --all -r --remotes --contains --no-contains --merged --no-merged --points-at") {
            self.only_reads(raw);
        } else {
            self.set_branch(args.operand(0), args.operands.get(1).unwrap_or(&"HEAD"), forced);
        }
    }

    pub(super) fn tag(&mut self, raw: &[String]) {
        let args = Syntax::gnu("-m= -F= -u= --message= --file= --delete --force --list --sort= --format= --contains? --points-at= --merged?").parse(raw);
        let name = format!("refs/tags/{}", args.operand(0));
        if args.has("-d --delete") {
            self.delete_refs(
                args.operands.iter().map(|name| format!("refs/tags/{name}")).collect(),
            );
        } else if args.operands.is_empty()
            || args.has("-l --list -n -v --contains --points-at --merged")
        {
            self.only_reads(raw);
        } else {
            self.advance(|progress| progress.tags.push(args.operand(0).to_owned()));
            self.set_ref(name, args.operands.get(1).unwrap_or(&"HEAD"), args.has("-f --force"));
        }
    }

    pub(super) fn update_ref(&mut self, verb: &str, raw: &[String]) {
        let args = Syntax::gnu("-m= --stdin --short --delete").parse(raw);
        let mut name = args.operand(0).to_owned();
        match (verb, args.operands.len()) {
            ("symbolic-ref", 1) if name == "HEAD" && args.has("--short") => {
                return self.print_branch();
            }
            ("symbolic-ref", 2) if name == "HEAD" => {
                return self.switch_to(&args.operand(1).replace("refs/heads/", ""), None);
            }
            ("symbolic-ref", _) => return self.process.print(OPAQUE),
            _ if args.has("--stdin") => return self.unknown_target(),
            _ if name == "refs/stash" => return self.change_stash(),
            _ => {}
        }
        if let Place::In(repository) = self.place()
            && let Some(branch) =
                (name == "HEAD").then(|| self.current_branch(&repository)).flatten()
        {
            name = format!("refs/heads/{branch}");
        }
        if let Some(branch) = name.strip_prefix("refs/heads/") {
            self.changes_branch(branch);
        }
        if args.has("-d") {
            self.delete_refs(vec![name])
        } else {
            self.set_ref(name, args.operand(1), true)
        }
    }

    /// Subcommands that drop reflogs, or rewrite all of history.
    pub(super) fn expire(&mut self, verb: &str, raw: &[String]) {
        let args = Syntax::gnu("--dry-run --expire= --expire-unreachable= --prune?").parse(raw);
        let drops = match verb {
            "reflog" if !wildcard::listed("expire delete drop", args.operand(0)) => {
                return self.only_reads(raw);
            }
            _ if args.has("-n --dry-run --analyze") => false,
            "reflog"
                if args
                    .operands
                    .iter()
                    .any(|name| name.trim_start_matches("refs/").starts_with("stash")) =>
            {
                return self.change_stash();
            }
            // Left to itself, it keeps even the commits that no ref holds for two weeks.
            "gc" => {
                matches!(args.value("--prune"), Some("now" | "all"))
                    || self.overrides.iter().any(|(key, _)| key.starts_with("gc.reflogexpire"))
            }
            _ => true,
        };
        match self.place() {
            Place::In(repository) if drops => {
                self.process.reader.effect(Effect::DropHistory { repository })
            }
            Place::Unknown if drops => {
                self.process.report(Rule::DropCommits, "drop reflogs or rewrite history")
            }
            _ => {}
        }
    }
}
