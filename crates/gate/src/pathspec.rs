//! Git's pathspecs: which files a git command acts on.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{paths, wildcard};

/// A set of paths in one worktree. With no items it holds them all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct Pathspec(Vec<Item>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
struct Item {
    pattern: PathBuf,
    exclude: bool,
    ignore_case: bool,
}

impl Pathspec {
    /// Adds an argument that was given in `cwd`, in the worktree at `root`.
    pub(crate) fn add(&mut self, argument: &str, cwd: &Path, root: &Path) {
        let (magic, pattern): (Vec<&str>, &str) =
            match argument.strip_prefix(":(").and_then(|long| long.split_once(')')) {
                Some((words, pattern)) => (words.split(',').collect(), pattern),
                None if argument.starts_with(':') => {
                    let pattern = argument[1..].trim_start_matches(['/', '!', '^']);
                    let signs = argument[1..argument.len() - pattern.len()].chars();
                    let words = signs.map(|sign| if sign == '/' { "top" } else { "exclude" });
                    (words.collect(), pattern.strip_prefix(':').unwrap_or(pattern))
                }
                None => (Vec::new(), argument),
            };
        let base = if magic.contains(&"top") { root } else { cwd };
        self.0.push(Item {
            pattern: paths::normalize(&base.join(paths::from_text(pattern))),
            exclude: magic.contains(&"exclude"),
            ignore_case: magic.contains(&"icase"),
        });
    }

    fn included(&self) -> impl Iterator<Item = &Item> {
        self.0.iter().filter(|item| !item.exclude)
    }

    /// Whether it takes in all of `directory`, exclusions aside.
    pub(crate) fn sweeps(&self, directory: &Path) -> bool {
        let sweeps = |item: &Item| {
            let everything = item.pattern.ends_with("*") || item.pattern.ends_with("**");
            let base = item.pattern.parent().filter(|_| everything).unwrap_or(&item.pattern);
            directory.starts_with(base)
        };
        self.included().next().is_none() || self.included().any(sweeps)
    }

    /// The folders or files below which every match lies.
    pub fn prefixes<'a>(&'a self, root: &'a Path) -> Vec<&'a Path> {
        let prefix = |item: &'a Item| {
            let plain = |path: &&Path| !wildcard::is_pattern(&path.to_string_lossy());
            let prefix = item.pattern.ancestors().find(plain).filter(|_| !item.ignore_case);
            prefix.filter(|prefix| prefix.starts_with(root)).unwrap_or(root)
        };
        let prefixes: Vec<_> = self.included().map(prefix).collect();
        if prefixes.is_empty() { vec![root] } else { prefixes }
    }

    /// Whether `path` is named itself, rather than through a folder that holds it.
    pub(crate) fn names_folder_of(&self, path: &Path) -> bool {
        self.included().any(|item| path.parent() == Some(&item.pattern))
    }

    pub fn matches(&self, path: &Path) -> bool {
        let matches = |item: &Item| {
            let pattern = item.pattern.to_string_lossy().replace("/**/", "/*");
            let test =
                if item.ignore_case { wildcard::matches_any_case } else { wildcard::matches };
            path.starts_with(&item.pattern)
                || path.ancestors().any(|path| test(&pattern, &path.to_string_lossy()))
        };
        (self.included().next().is_none() || self.included().any(matches))
            && !self.0.iter().filter(|item| item.exclude).any(matches)
    }
}
