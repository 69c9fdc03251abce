//! Placeholders for text that is known only when the command runs.
//!
//! Each is one character from an unassigned part of Unicode, and indexes a table of what is
//! known about it. A command that holds such a character itself only makes itself less readable.

use std::borrow::Cow;
use std::path::PathBuf;
use std::rc::Rc;

use super::selection::Selection;

const FIRST: u32 = 0xE_1000;
const LAST: u32 = 0xE_FFFD;

/// Text of which nothing is known.
pub const OPAQUE: &str = "\u{E1000}";
/// A process id, a date or a sum: it starts with a digit and holds no slash.
pub const NUMBER: &str = "\u{E1001}";
const RESERVED: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Unknown {
    Text,
    /// Downloaded or decoded by this very call.
    Fetched,
    /// What a network connection sends.
    Connection,
    /// What an interactive shell prints.
    Session,
    /// A patch of the uncommitted changes in `paths`, or in all of the worktree.
    Changes {
        paths: Vec<String>,
        reversed: bool,
    },
    Sensitive(Sensitivity),
    /// The content of the file at a path, or of something that is not on the disk as a file.
    Copy(Option<PathBuf>),
    /// The paths that a `find` prints.
    Paths(Rc<Selection>),
    /// The name of a pipe that delivers this text, from `<(…)`.
    Pipe(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sensitivity {
    /// All of a credential store. One that is `absent` prints nothing, but must not be sent either.
    Store { path: PathBuf, absent: bool },
    /// A folder with a store among its files, which may be copied but not sent.
    Enclosed,
    /// A value picked out of a store, or printed by a command such as `gh auth token`.
    Extract,
    /// A secret in a listing of the environment.
    Listing,
    /// One variable, asked for by name.
    Variable,
}

#[derive(Default)]
pub struct Unknowns(Vec<(String, Unknown)>);

pub fn is_placeholder(character: char) -> bool {
    (FIRST..=LAST).contains(&u32::from(character))
}

pub fn is_known(text: &str) -> bool {
    // Every placeholder starts with this byte, and almost no text holds it.
    !text.as_bytes().contains(&0xF3) || !text.contains(is_placeholder)
}

impl Unknowns {
    /// A placeholder that messages show as `label`.
    pub fn mark(&mut self, label: impl Into<String>, unknown: Unknown) -> String {
        let entry = (label.into(), unknown);
        // Loops ask for the same few again and again, and equal text keeps their states equal.
        let recent = self.0.iter().enumerate().rev().take(64).find(|(_, other)| **other == entry);
        let index = recent.map(|(index, _)| index).unwrap_or_else(|| {
            self.0.push(entry);
            self.0.len() - 1
        });
        let code = u32::try_from(index).map_or(u32::MAX, |index| FIRST + RESERVED + index);
        char::from_u32(code).filter(|c| is_placeholder(*c)).map_or(OPAQUE.into(), String::from)
    }

    /// Whether placeholders have run out, so that later ones have lost their meaning.
    pub fn are_exhausted(&self) -> bool {
        self.0.len() > (LAST - FIRST - RESERVED) as usize
    }

    fn entry(&self, character: char) -> Option<&(String, Unknown)> {
        self.0.get(u32::from(character).checked_sub(FIRST + RESERVED)? as usize)
    }

    pub fn get(&self, character: char) -> Option<&Unknown> {
        self.entry(character).map(|entry| &entry.1)
    }

    /// The placeholders in `text`, each with its label.
    pub fn within<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (&'a str, &'a Unknown)> {
        let text = if is_known(text) { "" } else { text };
        text.chars().filter_map(|c| self.entry(c)).map(|(label, unknown)| (label.as_str(), unknown))
    }

    /// What `text` stands for, if it is one placeholder and nothing else.
    pub fn only(&self, text: &str) -> Option<&Unknown> {
        self.get(text.trim().parse().ok()?)
    }

    /// Whether `text` is all of some other content, unchanged.
    pub fn is_copy(&self, text: &str) -> bool {
        matches!(self.only(text), Some(Unknown::Copy(_)))
    }

    /// What is still known of `text` once a program has changed it in some way: where it came from.
    pub fn transformed(&self, text: &str) -> String {
        let lasts = |character: &char| {
            matches!(
                self.get(*character),
                Some(Unknown::Fetched | Unknown::Connection | Unknown::Sensitive(_))
            )
        };
        let text = if is_known(text) { "" } else { text };
        text.chars().filter(lasts).chain(OPAQUE.chars()).collect()
    }

    /// `text` with each placeholder spelled out.
    pub fn show<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if is_known(text) {
            return text.into();
        }
        let mut shown = String::new();
        for character in text.chars() {
            match self.entry(character) {
                Some((label, _)) => shown.push_str(label),
                None if is_placeholder(character) => shown.push('…'),
                None => shown.push(character),
            }
        }
        shown.into()
    }
}
