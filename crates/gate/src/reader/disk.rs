//! The disk as earlier steps of the call leave it: the real one, under what they made and moved.

use std::path::{Path, PathBuf};

use super::scope::{Machine, Scope};
use super::unknown::{self, NUMBER, Unknown};
use super::{Reader, glob};
use crate::facts::{FileKind, Repository};
use crate::paths;

/// How many things that a call makes are remembered. Past it, the call is too complex to read.
const MAX_MADE: usize = 10_000;

/// Something that an earlier step put at a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Made {
    Directory,
    /// A new folder that holds what this one does.
    Copied(PathBuf),
    Repository,
    /// A linked worktree: it holds no work yet, but shares its repository's refs and stash.
    Worktree,
    /// A file with this text.
    Text(String),
    /// What is at this path on the real disk.
    Moved(PathBuf),
    Link(PathBuf),
    /// Something from a path that could not be worked out.
    Unknown,
}

/// Where a path that a command names leads.
pub enum Located {
    At(PathBuf),
    Unknown,
    /// Inside a new container, which holds nothing of value.
    Nowhere,
}

impl Located {
    pub fn path(self) -> Option<PathBuf> {
        match self {
            Self::At(path) => Some(path),
            Self::Unknown | Self::Nowhere => None,
        }
    }
}

/// `path` as seen from `cwd`.
pub fn joined(cwd: &str, path: &str) -> String {
    let is_relative = !path.starts_with('/') && !path.starts_with(unknown::is_placeholder);
    if is_relative { format!("{}/{path}", cwd.trim_end_matches('/')) } else { path.to_owned() }
}

impl Reader<'_> {
    /// Where `text` leads. A final symlink is followed if `follow`, or if a slash comes after it.
    pub(crate) fn locate(&self, text: &str, follow: bool, scope: &Scope) -> Located {
        let whole = joined(&scope.shell.cwd, text);
        if text.is_empty() {
            return Located::Nowhere;
        }
        if !unknown::is_known(&whole) {
            let is_bare =
                matches!(&scope.shell.machine, Machine::Container(mounts) if mounts.is_empty());
            return if is_bare { Located::Nowhere } else { Located::Unknown };
        }
        let mut path = paths::from_text(&whole);
        match &scope.shell.machine {
            Machine::Here => {}
            Machine::Elsewhere => return Located::Unknown,
            Machine::Container(mounts) => {
                path = paths::normalize(&path);
                match mounts.iter().rfind(|(inside, _)| path.starts_with(inside)) {
                    Some((inside, Some(source))) => {
                        path = paths::rebase(&path, inside, source).unwrap_or(path)
                    }
                    _ if mounts.iter().any(|(inside, _)| {
                        inside.starts_with(&path) || path.starts_with(inside)
                    }) =>
                    {
                        return Located::Unknown;
                    }
                    _ => return Located::Nowhere,
                }
            }
        }
        // These are links to the hook's own descriptors, not the command's.
        if path.starts_with("/dev") || path.starts_with("/proc") {
            return Located::At(paths::normalize(&path));
        }
        let follow = follow || whole.ends_with('/') || whole.ends_with("/.");
        Located::At(paths::resolve(&path, follow, |path| match self.made_at(path) {
            Some(Made::Link(target)) => Some(target.clone()),
            _ => self.facts.link_target(path),
        }))
    }

    /// Every path that `text` may name, if that can be worked out: it may hold the output of a
    /// `find`, or a number.
    pub(crate) fn locate_all(
        &mut self,
        text: &str,
        follow: bool,
        scope: &Scope,
    ) -> Option<Vec<PathBuf>> {
        let whole = joined(&scope.shell.cwd, text);
        let selection = whole.chars().find_map(|character| match self.unknowns.get(character) {
            Some(Unknown::Paths(selection)) => Some((character, selection.clone())),
            _ => None,
        });
        let texts = match selection {
            Some((placeholder, selection)) => {
                let mut texts = Vec::new();
                for found in self.select(&selection, scope)? {
                    if crate::wildcard::is_pattern(&whole) {
                        texts.extend(
                            self.glob(&whole.replace(placeholder, &glob::escape(&found)), scope),
                        );
                    }
                    texts.push(whole.replace(placeholder, &found));
                }
                texts
            }
            None => match self.as_pattern(&whole, scope) {
                Some(pattern) => self.glob(&pattern, scope),
                None => vec![text.to_owned()],
            },
        };
        let mut located = Vec::new();
        for text in texts {
            match self.locate(&text, follow, scope) {
                Located::At(path) => located.push(path),
                Located::Nowhere => {}
                Located::Unknown => return None,
            }
        }
        Some(located)
    }

    /// A glob for a path that is only partly known, where the rest cannot lead far: it is a
    /// number, ends the name of a temporary file, or lies in a folder that does not exist.
    fn as_pattern(&self, path: &str, scope: &Scope) -> Option<String> {
        let (known, rest) = path.split_at(path.find(unknown::is_placeholder)?);
        let pattern = path.replace(NUMBER, "[0-9]*");
        if unknown::is_known(&pattern) {
            return Some(pattern);
        }
        let (folder, name) = known.rsplit_once('/').filter(|_| !rest.contains(".."))?;
        let folder = self.locate(&format!("{folder}/"), true, scope).path()?;
        let is_temporary = self.facts.places().temporary.contains(&folder) && !name.is_empty();
        (is_temporary || self.kind(&folder, scope).is_none())
            .then(|| pattern.replace(unknown::is_placeholder, "*"))
    }

    pub(crate) fn made_at(&self, path: &Path) -> Option<&Made> {
        self.made.iter().rfind(|(at, _)| at.as_os_str() == path.as_os_str()).map(|(_, made)| made)
    }

    pub(crate) fn make(&mut self, path: PathBuf, made: Made) {
        if self.made.len() >= MAX_MADE {
            self.give_up(&crate::shell::Unreadable::TooComplex);
        } else if self.made_at(&path) != Some(&made) {
            self.made.push((path, made));
        }
    }

    /// What earlier steps put at or below `path`.
    pub(super) fn made_within(&self, path: &Path) -> impl Iterator<Item = &(PathBuf, Made)> {
        self.made.iter().filter(move |(at, _)| at.starts_with(path))
    }

    /// Where things came from that earlier steps moved to a path for which `is_inside` holds.
    pub(crate) fn moved_into(&self, is_inside: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let origin = |(at, made): &(PathBuf, Made)| match made {
            Made::Moved(from) if is_inside(at) => Some(from.clone()),
            _ => None,
        };
        self.made.iter().filter_map(origin).collect()
    }

    /// Where on the real disk the content of `path` is now; `None` if it was moved away.
    pub(super) fn origin(&self, path: &Path, scope: &Scope) -> Option<PathBuf> {
        let moved = self.made.iter().rev().find_map(|(at, made)| match made {
            Made::Moved(from) => paths::rebase(path, at, from),
            _ => None,
        });
        let is_vacated = || scope.history.vacated.iter().any(|gone| path.starts_with(gone));
        moved.or_else(|| (!is_vacated()).then(|| path.to_owned()))
    }

    pub(crate) fn kind(&self, path: &Path, scope: &Scope) -> Option<FileKind> {
        let on_disk = self.origin(path, scope).and_then(|origin| self.facts.kind(&origin));
        on_disk.or_else(|| {
            self.made_within(path).last().map(|(at, made)| match made {
                Made::Text(_) | Made::Moved(_) if at == path => FileKind::File,
                Made::Link(_) if at == path => FileKind::Symlink,
                _ => FileKind::Directory,
            })
        })
    }

    /// A directory's entries, or `None` once the call has visited too many.
    pub(crate) fn list(
        &mut self,
        directory: &Path,
        scope: &Scope,
    ) -> Option<Vec<(String, FileKind)>> {
        let mut entries = Vec::new();
        if let Some(origin) = self.origin(directory, scope) {
            let vacated = &scope.history.vacated;
            let listed = self.facts.list(&origin).into_iter();
            let present = listed
                .filter(|(name, _)| vacated.is_empty() || !vacated.contains(&directory.join(name)));
            entries.extend(present.map(|(name, kind)| (paths::to_text(name), kind)));
        }
        for (at, _) in self.made_within(directory) {
            let Some(name) = at.strip_prefix(directory).ok().and_then(|rest| rest.iter().next())
            else {
                continue;
            };
            let text = paths::to_text(name);
            if entries.iter().all(|(other, _)| *other != text) {
                entries.extend(self.kind(&directory.join(name), scope).map(|kind| (text, kind)));
            }
        }
        self.visits_left = self.visits_left.checked_sub(entries.len() + 1)?;
        Some(entries)
    }

    /// The repository at `path`, unless that is one which this very call makes.
    pub(crate) fn repository(&self, path: &Path) -> Option<Repository> {
        let is_inside_new = |repository: &Repository| {
            self.made.iter().any(|(at, made)| {
                matches!(made, Made::Repository | Made::Worktree)
                    && path.starts_with(at)
                    && !repository.root.starts_with(at)
            })
        };
        self.facts.repository(path).filter(|repository| !is_inside_new(repository))
    }

    pub(crate) fn new_repository(&self, path: &Path) -> Option<&Path> {
        let holds =
            |(at, made): &&(PathBuf, Made)| *made == Made::Repository && path.starts_with(at);
        self.made.iter().rfind(holds).map(|(at, _)| at.as_path())
    }
}
