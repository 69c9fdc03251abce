//! Judges what git would discard, drop and push.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::loss::{Losses, Search};
use super::{Judge, Lost};
use crate::Rule;
use crate::effect::{Destination, Discard, Discarded, Effect, Force, Push};
use crate::facts::{Carrier, FileKind, Repository, State, Uncommitted};

impl Judge<'_> {
    pub(super) fn discard(&mut self, effect: &Effect, discard: &Discard) {
        let Discard { repository, pathspec, content, wholesale } = discard;
        if self.is_scratch(&repository.root) {
            return;
        }
        let prefixes = pathspec.prefixes(&repository.root);
        let is_spared = |path: &Path| !pathspec.matches(path);
        let mut search = Search { judge: self, is_spared: &is_spared, losses: Losses::default() };
        match self.facts.uncommitted(repository, &prefixes) {
            Err(why) => search.losses.unseen = Some(why),
            Ok(entries) => {
                let replaced = self.replaced_files(discard, &entries);
                let is_near = |entry: &&Uncommitted| {
                    pathspec.matches(&entry.path)
                        || prefixes.iter().any(|prefix| prefix.starts_with(&entry.path))
                };
                for entry in entries
                    .iter()
                    .filter(is_near)
                    .filter(|entry| self.is_discarded(discard, entry, &replaced))
                {
                    search.entry(repository, &entry.path, entry.state);
                }
            }
        }
        let mut losses = search.losses;
        // A sweep is denied whoever's work it takes, but not a `git clean` of the session's files by name.
        let is_by_name = matches!(content, Discarded::Untracked { .. })
            && prefixes.iter().all(|path| self.facts.kind(path) == Some(FileKind::File));
        if *wholesale && !is_by_name {
            losses.others.extend(losses.own.drain(..).chain(losses.unsaved.drain(..)));
        }
        self.report_losses(
            effect,
            losses,
            if *wholesale { Rule::Discard } else { Rule::DestroyWork },
        );
    }

    /// The files of the revision that is checked out, if any of them could land on an untracked one.
    fn replaced_files(&self, discard: &Discard, entries: &[Uncommitted]) -> HashSet<PathBuf> {
        match &discard.content {
            Discarded::Changes { revision }
                if revision != "HEAD"
                    && entries.iter().any(|entry| entry.state == State::Untracked) =>
            {
                self.facts
                    .files_in(&discard.repository, revision)
                    .iter()
                    .map(|path| discard.repository.root.join(path))
                    .collect()
            }
            _ => HashSet::new(),
        }
    }

    fn is_discarded(
        &self,
        discard: &Discard,
        entry: &Uncommitted,
        replaced: &HashSet<PathBuf>,
    ) -> bool {
        match (&discard.content, entry.state) {
            (Discarded::Unstaged { .. }, State::Modified) => true,
            (Discarded::Unstaged { conflicts }, State::Conflicted) => *conflicts,
            (Discarded::Changes { .. }, State::Modified | State::Staged | State::Conflicted) => {
                true
            }
            (Discarded::Changes { .. }, State::Untracked) => replaced.contains(&entry.path),
            (Discarded::Untracked { repositories, .. }, State::Nested) => {
                *repositories && !self.facts.is_tracked(&discard.repository, &entry.path)
            }
            (
                Discarded::Untracked { plain, ignored, directories, .. },
                State::Untracked | State::Ignored,
            ) => {
                // Without `-d`, git stays out of folders in which it tracks nothing.
                let is_reached = || {
                    self.facts.kind(&entry.path) != Some(FileKind::Directory)
                        && (discard.pathspec.names_folder_of(&entry.path)
                            || entry.path.parent().is_some_and(|folder| {
                                self.facts.is_tracked(&discard.repository, folder)
                            }))
                };
                (if entry.state == State::Ignored { *ignored } else { *plain })
                    && (*directories || is_reached())
            }
            _ => false,
        }
    }

    pub(super) fn drop_refs(&mut self, repository: &Repository, refs: &[String], kept: &[String]) {
        if self.is_scratch(&repository.root) {
            return;
        }
        let names = refs.join(", ").replace("refs/heads/", "");
        match self.facts.orphans(repository, refs, kept) {
            Ok(commits) if commits.is_empty() => {}
            Ok(commits) => {
                let lost = commits.into_iter().map(Lost::Commit).collect();
                self.hit_with(
                    Rule::DropCommits,
                    format_args!("drop commits that only {names} holds"),
                    None,
                    lost,
                );
            }
            Err(why) => self.hit(
                Rule::UnknownTarget,
                format_args!(
                    "move or delete {names}, and what that would lose is not known: {why}"
                ),
            ),
        }
    }

    pub(super) fn push(&mut self, push: &Push) {
        let rule = match (&push.destination, push.force) {
            (Destination::Mirror, _) => Rule::ForceProtected,
            (Destination::Tags, _) => Rule::PushTags,
            (Destination::Unknown, Force::No) => Rule::PushProtected,
            (Destination::Unknown, _) => Rule::PushForce,
            (Destination::Branch { name, is_default }, force) => {
                match (*is_default || self.policy.is_protected_branch(name), force) {
                    (true, Force::No) => Rule::PushProtected,
                    (true, _) => Rule::ForceProtected,
                    (false, Force::No | Force::WithLease) => Rule::Push,
                    (false, Force::Yes | Force::Delete) => Rule::PushForce,
                }
            }
        };
        self.hit(rule, push);
        // One scan serves all of the refs that a push changes.
        if let Some(outgoing) =
            push.outgoing.as_ref().filter(|it| self.scanned.insert(((*it).clone(), self.is_exempt)))
        {
            self.leaks(Carrier::Push(outgoing));
        }
        if !push.configured {
            self.hit(
                Rule::PushElsewhere,
                format_args!("{push}, which is not one of the repository's remotes"),
            );
        }
        if !push.explicit
            || !matches!(&push.destination, Destination::Branch { name, .. } if self.policy.in_namespace(name))
        {
            self.hit_unattended(
                Rule::UnattendedPush,
                format_args!("{push}, without naming a branch in {}", self.policy.namespace()),
            );
        }
    }
}
