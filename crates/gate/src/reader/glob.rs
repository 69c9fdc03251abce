//! Matches a glob against the disk as earlier steps leave it.

use std::borrow::Cow;

use super::scope::Scope;
use super::unknown::OPAQUE;
use super::{Located, Reader};
use crate::facts::FileKind;
use crate::wildcard;

const SPECIAL: [char; 6] = ['*', '?', '[', '\\', '(', '|'];

pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(SPECIAL) {
        return text.into();
    }
    text.chars().flat_map(|c| SPECIAL.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

/// The name that `pattern` spells, unless it has a wildcard.
fn literal(pattern: &str) -> Option<String> {
    let mut name = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => name.extend(characters.next()),
            '*' | '?' | '(' => return None,
            '[' if characters.as_str().contains(']') => return None,
            _ => name.push(character),
        }
    }
    Some(name)
}

impl Reader<'_> {
    /// The paths that match, spelled as the pattern is. One unknown path, if they cannot be listed.
    pub(crate) fn glob(&mut self, pattern: &str, scope: &Scope) -> Vec<String> {
        let components: Vec<&str> = pattern.split('/').collect();
        let Some(first_wildcard) = components.iter().position(|part| literal(part).is_none())
        else {
            return Vec::new();
        };
        // Agents use the person's shell where it is zsh, in which `**` needs no option.
        let deep = scope.shell.globs_deep
            || self.facts.variable("SHELL").is_some_and(|s| s.ends_with("zsh"));
        let mut found = vec![String::new()];
        for (index, component) in components.iter().enumerate() {
            let slash = if index + 1 < components.len() { "/" } else { "" };
            if let Some(name) = literal(component) {
                found.iter_mut().for_each(|path| path.extend([&name, slash]));
                if index > first_wildcard {
                    found.retain(|path| {
                        self.locate(path, false, scope)
                            .path()
                            .is_some_and(|path| self.kind(&path, scope).is_some())
                    });
                }
                continue;
            }
            let descends = deep && *component == "**";
            let mut pending = std::mem::take(&mut found);
            pending.reverse();
            while let Some(parent) = pending.pop() {
                let entries = match self.locate(&format!("{parent}."), true, scope) {
                    Located::At(directory) => self.list(&directory, scope),
                    Located::Nowhere => continue,
                    Located::Unknown => None,
                };
                let Some(entries) = entries else { return vec![format!("{OPAQUE}{pattern}")] };
                if descends && !slash.is_empty() {
                    found.push(parent.clone());
                }
                for (name, kind) in entries {
                    let is_hidden = name.starts_with('.')
                        && !component.starts_with('.')
                        && !scope.shell.globs_hidden;
                    if is_hidden || !matches(component, &name) {
                        continue;
                    }
                    if descends && kind == FileKind::Directory {
                        pending.push(format!("{parent}{name}/"));
                    }
                    if slash.is_empty() || !descends && kind != FileKind::File {
                        found.push(format!("{parent}{name}{slash}"));
                    }
                }
            }
        }
        found
    }
}

/// Matches one name, with bash's `!(a|b)`, `@(…)`, `?(…)`, `*(…)` and `+(…)`.
fn matches(pattern: &str, name: &str) -> bool {
    let bytes = pattern.as_bytes();
    let open = (1..bytes.len()).find(|at| bytes[*at] == b'(' && b"!@?*+".contains(&bytes[at - 1]));
    let Some((open, close)) = open.zip(pattern.rfind(')')).filter(|(open, close)| open < close)
    else {
        return wildcard::matches(pattern, name);
    };
    let (before, choices, after) =
        (&pattern[..open - 1], &pattern[open + 1..close], &pattern[close + 1..]);
    // Several or nested groups, and repetition, are taken to match anything: more, never less.
    let is_loose = choices.contains('(') || b"*+".contains(&bytes[open - 1]);
    let inner_matches = |inner: &str| {
        let chosen = choices.split('|').any(|choice| wildcard::matches(choice, inner));
        is_loose
            || if bytes[open - 1] == b'!' {
                !chosen
            } else {
                chosen || bytes[open - 1] == b'?' && inner.is_empty()
            }
    };
    let splits = |text| (0..=str::len(text)).filter_map(move |at| str::split_at_checked(text, at));
    splits(name).filter(|(head, _)| wildcard::matches(before, head)).any(|(_, rest)| {
        splits(rest).any(|(inner, tail)| wildcard::matches(after, tail) && inner_matches(inner))
    })
}
