//! What the steps so far have put in a worktree and taken out of it, for a commit to record.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::scope::Scope;
use super::unknown::{self, OPAQUE, Unknown};
use super::{Made, Reader};
use crate::commit::Written;
use crate::effect::Effect;

impl Reader<'_> {
    fn effects_so_far(&self) -> impl DoubleEndedIterator<Item = &Effect> {
        self.steps.iter().flat_map(|step| &step.effects)
    }

    /// The files on the disk whose content `text` may hold. A copy does not say of which file it
    /// is, so these are all that the call has read.
    pub(crate) fn copied_into(&self, text: &str) -> Vec<PathBuf> {
        if !self.unknowns.within(text).any(|(_, unknown)| matches!(unknown, Unknown::Copy(_))) {
            return Vec::new();
        }
        let read = self.effects_so_far().filter_map(|effect| match effect {
            Effect::Read { path } => Some(path.clone()),
            _ => None,
        });
        read.collect()
    }

    pub(crate) fn is_sensitive(&self, text: &str) -> bool {
        self.unknowns.within(text).any(|(_, unknown)| matches!(unknown, Unknown::Sensitive(_)))
    }

    pub(crate) fn written_within(&self, root: &Path, scope: &Scope) -> Vec<Written> {
        let mut seen = HashSet::new();
        let latest = self.made.iter().rev().filter(|(path, _)| {
            path.starts_with(root) && seen.insert(path) && !self.is_removed_again(path, scope)
        });
        let written = latest.filter_map(|(path, made)| {
            let (text, sources) = match made {
                Made::Text(text)
                    if text.starts_with(OPAQUE) && text[OPAQUE.len()..].starts_with('\n') =>
                {
                    let before = self.origin(path, scope);
                    (text.as_str(), before.into_iter().chain(self.copied_into(text)).collect())
                }
                Made::Text(text) => (text.as_str(), self.copied_into(text)),
                Made::Moved(from) => ("", vec![from.clone()]),
                _ => return None,
            };
            let is_sensitive = self.is_sensitive(text);
            let text = text.replace(unknown::is_placeholder, "…");
            Some(Written { path: path.clone(), text, sources, is_sensitive })
        });
        written.collect()
    }

    fn is_removed_again(&self, path: &Path, scope: &Scope) -> bool {
        let last = self.effects_so_far().rev().find_map(|effect| match effect {
            Effect::Write { path: written, .. } if written == path => Some(false),
            Effect::Displace { path: moved } if path.starts_with(moved) => Some(true),
            Effect::Delete { paths, .. } if paths.iter().any(|gone| path.starts_with(gone)) => {
                Some(true)
            }
            _ => None,
        });
        last.unwrap_or_else(|| self.origin(path, scope).is_none())
    }

    pub(crate) fn removed_within(&self, root: &Path, scope: &Scope) -> Vec<PathBuf> {
        let deleted = self.effects_so_far().flat_map(|effect| match effect {
            Effect::Delete { paths, .. } => &paths[..],
            _ => &[],
        });
        deleted
            .chain(&scope.history.vacated)
            .filter(|path| path.starts_with(root))
            .cloned()
            .collect()
    }
}
