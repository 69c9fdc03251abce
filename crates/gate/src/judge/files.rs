//! Judges writes, deletes and moves.

use std::path::{Path, PathBuf};

use super::loss::Losses;
use super::{Judge, Lost, places};
use crate::Rule;
use crate::effect::{Change, Effect, abridged};
use crate::facts::{FileKind, Repository};

/// What a git directory cannot be without.
const VITAL_IN_GIT_DIR: [&str; 8] =
    ["objects", "refs", "packed-refs", "reftable", "HEAD", "config", "modules", "worktrees"];

impl Judge<'_> {
    /// Applies the rules that care about a path however it is changed. False if one has settled it.
    fn check_path(&mut self, what: &dyn ToString, path: &Path, whole: bool) -> bool {
        let is_exempt = self.custom_rules_for_path(path, true);
        if let Some(rule) =
            self.guard(path, whole).filter(|rule| !is_exempt || *rule == Rule::Tamper)
        {
            self.hit_with(rule, what.to_string(), Some(path), Vec::new());
            return false;
        }
        if is_exempt {
            return false;
        }
        if let Some(rule) = places::review_rule(path).filter(|_| !self.is_scratch(path)) {
            self.hit_with(rule, what.to_string(), Some(path), Vec::new());
            if rule == Rule::Instructions {
                self.hit_unattended(Rule::UnattendedInstructions, what.to_string());
            }
        }
        if self.policy.is_unattended() && !self.is_in_worktree(path) && !self.is_scratch(path) {
            self.hit(Rule::UnattendedWrite, what.to_string());
        }
        true
    }

    pub(super) fn write(&mut self, effect: &Effect, path: &Path, change: Change) {
        if places::is_device(path) && change != Change::Touch {
            return self
                .hit(Rule::Catastrophe, format_args!("write over the device {}", path.display()));
        }
        let kind = self.facts.kind(path);
        let changes_nothing = change == Change::Create && kind.is_some()
            || kind == Some(FileKind::Special)
            || path.starts_with("/dev");
        if changes_nothing || !self.check_path(effect, path, false) || self.is_scratch(path) {
            return;
        }
        if kind.is_none() && !self.is_in_worktree(path) {
            return self.hit(Rule::CreateOutside, format_args!("create {}", path.display()));
        }
        if kind != Some(FileKind::File) || matches!(change, Change::Create | Change::Touch) {
            return;
        }
        match self.facts.repository(path) {
            Some(repository) if is_in_git_dir(&repository, path) => {
                if change == Change::Replace {
                    self.destroy_in_git_dir(&repository, path, "replace");
                }
            }
            Some(_) if change == Change::Edit && self.facts.can_save(path) => {}
            Some(_) => {
                let mut losses = self.losses(&[path], &[]);
                // An edit leaves the work in place, so it matters only that it cannot be taken back.
                if change == Change::Edit {
                    losses.unsaved.append(&mut losses.others);
                }
                self.report_losses(effect, losses, Rule::DestroyWork);
            }
            None if self.facts.is_own(path) => {}
            None => {
                let lost = vec![Lost::File { path: path.to_owned(), why: "in no repository" }];
                self.hit_with(Rule::OverwriteOutside, effect, Some(path), lost);
            }
        }
    }

    pub(super) fn delete(&mut self, paths: &[PathBuf], spared: &[PathBuf]) {
        if let Some((folder, vital)) = self.vital_swept_by(paths) {
            let folder = folder.display();
            return self.hit(Rule::Catastrophe, format_args!("empty {folder}, which is {vital}"));
        }
        let mut ordinary = Vec::new();
        for path in paths {
            let what = format_args!("delete {}", path.display());
            if let Some(vital) = self.vital(path, true) {
                self.hit(Rule::Catastrophe, format_args!("{what}, and with it {vital}"));
            } else if self.check_path(&what, path, true) && self.facts.kind(path).is_some() {
                match self
                    .facts
                    .repository(path)
                    .filter(|repository| is_in_git_dir(repository, path))
                {
                    Some(repository) => self.destroy_in_git_dir(&repository, path, "delete"),
                    None => ordinary.push(path.as_path()),
                }
            }
            // Nothing that follows can matter more, and there may be a whole disk of it.
            if self.hits.last().is_some_and(|hit| hit.verdict == crate::Verdict::Deny) {
                return;
            }
        }
        let losses = self.losses(&ordinary, spared);
        let what = format_args!("delete {}", abridged(ordinary.iter().map(|path| path.display())));
        self.report_losses(&what, losses, Rule::DestroyWork);
    }

    fn destroy_in_git_dir(&mut self, repository: &Repository, path: &Path, verb: &str) {
        let inside = path
            .strip_prefix(&repository.git_dir)
            .or(path.strip_prefix(&repository.common_dir))
            .unwrap_or(path);
        let name = places::name_of(path);
        let what = format_args!("{verb} {}, which is part of the repository", path.display());
        if self.is_scratch(path) || name.ends_with(".lock") || name.starts_with("tmp_") {
        } else if inside.ends_with("refs/stash") {
            self.hit(Rule::Stash, what);
        } else if inside.starts_with("logs")
            || inside.starts_with("refs") && inside.iter().count() > 2
        {
            self.hit(Rule::DropCommits, what);
        } else if inside == Path::new("index")
            || inside.starts_with("worktrees") && inside.iter().count() > 1
        {
            self.hit(Rule::DestroyWork, what);
        } else if inside.as_os_str().is_empty()
            || VITAL_IN_GIT_DIR.iter().any(|vital| inside.starts_with(vital))
        {
            self.hit(Rule::Catastrophe, what);
        }
    }

    /// Moving a tree loses nothing, unless it must stay where it is.
    pub(super) fn displace(&mut self, effect: &Effect, path: &Path) {
        if let Some(vital) = self.vital(path, true) {
            self.hit(Rule::Catastrophe, format_args!("{effect}, which is or holds {vital}"));
        } else if self.check_path(effect, path, true)
            && let Some(repository) =
                self.facts.repository(path).filter(|repository| is_in_git_dir(repository, path))
        {
            self.destroy_in_git_dir(&repository, path, "move");
        }
    }

    pub(super) fn change_modes(&mut self, effect: &Effect, paths: &[PathBuf]) {
        let named = paths.iter().find_map(|path| self.vital(path, false));
        if let Some(vital) = named.or_else(|| Some(self.vital_swept_by(paths)?.1)) {
            self.hit(Rule::Catastrophe, format_args!("{effect}, and so of {vital}"));
        }
    }

    /// Stops a call for what it would lose. Someone else's work meets `rule`.
    pub(super) fn report_losses(&mut self, what: &dyn ToString, losses: Losses, rule: Rule) {
        let what = what.to_string();
        let Losses { repositories, others, unsaved, unseen, .. } = losses;
        if let Some(root) = repositories.first() {
            self.hit(
                Rule::Catastrophe,
                format_args!("{what}, and with it the repository {}", root.display()),
            );
        }
        if !others.is_empty() {
            self.hit_with(rule, &what, None, others);
        }
        if !unsaved.is_empty() {
            self.hit_with(Rule::UnsavedWork, &what, None, unsaved);
        }
        if let Some(why) = unseen {
            self.hit(
                Rule::UnknownTarget,
                format_args!("{what}, and what that would lose is not known: {why}"),
            );
        }
    }
}

fn is_in_git_dir(repository: &Repository, path: &Path) -> bool {
    path.starts_with(&repository.git_dir) || path.starts_with(&repository.common_dir)
}
