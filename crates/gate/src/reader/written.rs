//! What the steps so far have put in a worktree and taken out of it, for a commit to record.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use toprope_secrets::secrets_in;

use super::scope::Scope;
use super::unknown::{self, OPAQUE, Unknown};
use super::{Made, Reader, Step};
use crate::commit::Written;
use crate::effect::{Change, Effect};

/// How many steps there had been, and how many things they had made.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    steps: usize,
    made: usize,
}

impl Step {
    pub(super) fn edited(&self) -> impl Iterator<Item = &PathBuf> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Write { path, change: Change::Edit } => Some(path),
            _ => None,
        })
    }
}

impl Reader<'_> {
    /// The files on the disk whose content `text` holds.
    fn copied_into(&self, text: &str) -> Vec<PathBuf> {
        let copied = self.unknowns.within(text).filter_map(|(_, unknown)| match unknown {
            Unknown::Copy(path) => path.clone(),
            _ => None,
        });
        copied.collect()
    }

    pub(crate) fn is_sensitive(&self, text: &str) -> bool {
        self.unknowns.within(text).any(|(_, unknown)| matches!(unknown, Unknown::Sensitive(_)))
    }

    pub(crate) fn note_staging(&mut self) {
        self.staged_at = Moment { steps: self.steps.len(), made: self.made.len() };
    }

    /// What had been written below `root` when files were last staged, and what had been removed.
    pub(crate) fn staged_within(
        &mut self,
        root: &Path,
        scope: &Scope,
    ) -> (Vec<Written>, Vec<PathBuf>) {
        // For each path, when it was last written or removed, and whether it was removed.
        let mut fates: HashMap<&Path, (usize, bool)> = HashMap::new();
        let effects = self.steps[..self.staged_at.steps].iter().flat_map(|step| &step.effects);
        for (time, effect) in effects.enumerate() {
            match effect {
                Effect::Write { path, .. } => _ = fates.insert(path, (time, false)),
                Effect::Displace { path } => _ = fates.insert(path, (time, true)),
                Effect::Delete { paths, .. } => {
                    fates.extend(paths.iter().map(|path| (path.as_path(), (time, true))));
                }
                _ => {}
            }
        }
        let is_gone = |path: &Path| {
            path.ancestors().filter_map(|path| fates.get(path)).max().is_some_and(|(_, gone)| *gone)
        };
        let mut seen = HashSet::new();
        let latest = self.made[..self.staged_at.made].iter().rev();
        let mut written: Vec<Written> = latest
            .filter(|(path, _)| path.starts_with(root) && seen.insert(path) && !is_gone(path))
            .filter_map(|(path, made)| self.written(path, made, scope))
            .collect();
        // What `sed -i` and its like make of a file is not known, but any secret they are given is.
        for step in &self.steps[..self.staged_at.steps] {
            let secrets = secrets_in(step.supplied.as_bytes(), self.policy.secret_patterns());
            let given: String = secrets
                .iter()
                .map(|it| format!("\n{}", String::from_utf8_lossy(&it.text)))
                .collect();
            let is_kept =
                |path: &&PathBuf| !given.is_empty() && path.starts_with(root) && !is_gone(path);
            for path in step.edited().filter(is_kept) {
                match written.iter_mut().find(|file| file.path == *path) {
                    Some(file) => file.text += &given,
                    None => written.push(Written {
                        path: path.clone(),
                        text: given.clone(),
                        sources: Vec::from_iter(self.origin(path, scope)),
                        is_sensitive: false,
                    }),
                }
            }
        }
        let removed = fates.iter().filter(|(path, (_, gone))| *gone && path.starts_with(root));
        let mut removed: Vec<PathBuf> = removed.map(|(path, _)| path.to_path_buf()).collect();
        removed.sort_unstable();
        // A loop of commits would do all this over and over.
        let size: usize = written.iter().map(|it| it.text.len() + it.sources.len()).sum();
        let supplied: usize = self.steps.iter().map(|step| step.supplied.len() + 1).sum();
        self.spend_bytes(size + supplied + fates.len());
        (written, removed)
    }

    fn written(&self, path: &Path, made: &Made, scope: &Scope) -> Option<Written> {
        let (text, sources) = match made {
            Made::Text(text) => {
                match text.strip_prefix(OPAQUE).and_then(|it| it.strip_prefix('\n')) {
                    Some(appended) => {
                        let before = self.origin(path, scope).into_iter();
                        (appended, before.chain(self.copied_into(text)).collect())
                    }
                    None => (text.as_str(), self.copied_into(text)),
                }
            }
            Made::Moved(from) | Made::Copied(from) => ("", vec![from.clone()]),
            _ => return None,
        };
        let is_sensitive = self.is_sensitive(text);
        let is_copy = self.unknowns.is_copy(text);
        let text =
            if is_copy { String::new() } else { text.replace(unknown::is_placeholder, "…") };
        Some(Written { path: path.to_owned(), text, sources, is_sensitive })
    }
}
