//! The paths that a `find` picks, which are worked out only if something destroys or shows them.

use std::path::Path;
use std::rc::Rc;

use regex_lite::Regex;

use super::scope::Scope;
use super::{Located, Reader};
use crate::facts::FileKind;
use crate::{paths, wildcard};

/// The paths for which one action of a `find` expression is reached.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub cwd: String,
    pub roots: Vec<String>,
    pub follows_links: bool,
    pub depths: std::ops::RangeInclusive<usize>,
    pub expression: Rc<Test>,
    pub action: usize,
    /// The `grep`s that the list has passed through, each with whether it was inverted.
    pub filters: Vec<(String, bool)>,
}

#[derive(Debug, PartialEq)]
pub enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Name {
        pattern: String,
        any_case: bool,
    },
    Path {
        pattern: String,
        any_case: bool,
    },
    Regex(String),
    Kind(Vec<FileKind>),
    /// Picks what holds no content, and so nothing that could be lost.
    Empty,
    /// Depends on age, size or another program.
    Maybe,
    Prune,
    Action(usize),
}

struct Candidate<'a> {
    path: &'a str,
    kind: FileKind,
    action: usize,
    is_picked: bool,
    is_pruned: bool,
}

impl Test {
    /// Whether the test passes, if that is known. `is_certain` says whether it is surely reached.
    fn passes(&self, candidate: &mut Candidate, is_certain: bool) -> Option<bool> {
        let glob = |pattern: &str, any_case: bool, text: &str| {
            Some(if any_case {
                wildcard::matches_any_case(pattern, text)
            } else {
                wildcard::matches(pattern, text)
            })
        };
        match self {
            Self::All(tests) | Self::Any(tests) => {
                let decisive = matches!(self, Self::Any(_));
                let mut result = Some(!decisive);
                for test in tests {
                    match test.passes(candidate, is_certain && result.is_some()) {
                        Some(passed) if passed == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Self::Not(test) if **test == Self::Empty => None,
            Self::Not(test) => test.passes(candidate, is_certain).map(|passed| !passed),
            Self::Name { pattern, any_case } => {
                glob(pattern, *any_case, paths::base_name(candidate.path))
            }
            Self::Path { pattern, any_case } => glob(pattern, *any_case, candidate.path),
            // Dialects differ, so only a literal ending is relied on.
            Self::Regex(pattern) => {
                let ending =
                    pattern.trim_end_matches('$').rsplit(|c: char| !c.is_alphanumeric()).next()?;
                (!pattern.contains('|') && !candidate.path.ends_with(ending.get(1..)?))
                    .then_some(false)
            }
            Self::Kind(kinds) => Some(kinds.contains(&candidate.kind)),
            Self::Empty => Some(false),
            Self::Maybe => None,
            Self::Prune => {
                candidate.is_pruned |= is_certain;
                Some(true)
            }
            Self::Action(action) => {
                candidate.is_picked |= *action == candidate.action;
                None
            }
        }
    }

    fn any(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::All(tests) | Self::Any(tests) => tests.iter().any(|test| test.any(wanted)),
            Self::Not(test) => test.any(wanted),
            leaf => wanted(leaf),
        }
    }
}

impl Selection {
    /// Whether nothing in it tells one file from another by name, so that it stands for its roots.
    pub fn sweeps(&self) -> bool {
        let narrows = |test: &Test| match test {
            Test::Kind(kinds) => !kinds.contains(&FileKind::File),
            Test::Maybe | Test::Action(_) => false,
            _ => true,
        };
        self.filters.is_empty()
            && *self.depths.end() == usize::MAX
            && *self.depths.start() <= 1
            && !self.expression.any(&narrows)
    }

    /// Whether it looks for credential stores on purpose.
    pub fn may_name_stores(&self) -> bool {
        let is_store = |name: &str| toprope_secrets::is_credential_store(Path::new(name));
        let names_store = |test: &Test| match test {
            Test::Name { pattern, .. } => {
                ["", "x", "rsa"].iter().any(|filler| is_store(&pattern.replace('*', filler)))
            }
            _ => false,
        };
        self.expression.any(&names_store)
            || self.roots.iter().any(|root| {
                ["id_rsa", "credentials"]
                    .iter()
                    .any(|name| root.contains("/.") && is_store(&format!("{root}/{name}")))
            })
    }
}

impl Reader<'_> {
    /// The selected paths, or `None` if they cannot be listed.
    pub(super) fn select(&mut self, selection: &Selection, scope: &Scope) -> Option<Vec<String>> {
        let filters = selection
            .filters
            .iter()
            .map(|(pattern, inverted)| Some((Regex::new(pattern).ok()?, *inverted)));
        let filters: Vec<(Regex, bool)> = filters.collect::<Option<_>>()?;
        let mut picked = Vec::new();
        for root in &selection.roots {
            let located = match self.locate(
                &super::disk::joined(&selection.cwd, root),
                selection.follows_links,
                scope,
            ) {
                Located::At(path) => path,
                Located::Nowhere => continue,
                Located::Unknown => return None,
            };
            let Some(kind) = self.kind(&located, scope) else { continue };
            if selection.sweeps() {
                picked.push(paths::to_text(located));
                continue;
            }
            let mut pending = vec![(root.clone(), located, kind, 0)];
            while let Some((path, located, kind, depth)) = pending.pop() {
                let mut candidate = Candidate {
                    path: &path,
                    kind,
                    action: selection.action,
                    is_picked: false,
                    is_pruned: false,
                };
                if selection.depths.contains(&depth) {
                    selection.expression.passes(&mut candidate, true);
                }
                if candidate.is_picked
                    && filters.iter().all(|(regex, inverted)| regex.is_match(&path) != *inverted)
                {
                    picked.push(paths::to_text(&located));
                }
                if kind == FileKind::Directory
                    && !candidate.is_pruned
                    && depth < *selection.depths.end()
                {
                    for (name, kind) in self.list(&located, scope)? {
                        let inside = format!("{}/{name}", path.trim_end_matches('/'));
                        pending.push((
                            inside,
                            located.join(paths::from_text(&name)),
                            kind,
                            depth + 1,
                        ));
                    }
                }
            }
        }
        Some(picked)
    }
}
