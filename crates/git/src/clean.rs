//! Tells, without reading a file, that git holds exactly its bytes.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use gix_attributes::StateRef;
use gix_attributes::parse::Kind;
use gix_glob::pattern::Case;
use gix_glob::{Pattern, wildmatch};

use crate::index::Index;
use crate::scan::{Stat, as_path, join, split};
use crate::settings::read_regular;
use crate::{ObjectId, Objects, ReadError, Worktree};

/// Up to this many files, every blob's size is checked: the settings that a file was checked out
/// with may be gone.
const ALWAYS_MEASURED: usize = 10_000;

/// The tracked files of a worktree that are on disk as they are in git.
pub struct CleanFiles<'a> {
    worktree: &'a Worktree,
    index: &'a Index,
    objects: &'a Objects,
    /// For each folder, the paths that git may rewrite at checkout. Later lines that take an
    /// attribute back are not followed, which only costs a read.
    rewritten: HashMap<BString, Vec<Pattern>>,
    /// The attributes that rewrite, and the macros that set them.
    rewriting: Vec<String>,
    /// Line endings may be converted, which always shows in the size.
    measures: bool,
}

impl Worktree {
    pub fn clean_files(&self) -> Result<CleanFiles<'_>, ReadError> {
        let (index, settings) = (self.index()?, self.settings());
        let mut clean = CleanFiles {
            worktree: self,
            index,
            objects: self.objects()?,
            rewritten: HashMap::new(),
            rewriting: ["filter", "ident", "working-tree-encoding"].map(String::from).into(),
            measures: settings.converts_line_endings || index.below(b"").len() <= ALWAYS_MEASURED,
        };
        let repository = self.repository();
        let files = [
            settings.attributes_file.clone(),
            Some(repository.common_dir().join("info/attributes")),
            Some(repository.root().join(".gitattributes")),
        ];
        let texts = files.into_iter().filter_map(|file| read_regular(&file?));
        let patterns = texts.flat_map(|text| clean.parse(&text)).collect();
        clean.rewritten.insert(BString::default(), patterns);
        Ok(clean)
    }
}

impl CleanFiles<'_> {
    /// The blob that has the bytes of the file at `path`, if its `stat` proves that there is one.
    pub fn blob_of(&mut self, path: &[u8], stat: &Stat) -> Option<ObjectId> {
        let [entry] = self.index.at(path) else { return None };
        let is_clean = self.index.vouches_for(entry, stat)
            && !self.may_be_rewritten(path)
            && (!self.measures || self.objects.size(entry.id) == Some(stat.size));
        is_clean.then_some(entry.id)
    }

    /// Whether the index has the blob `id` at `path`, and git has that blob.
    pub fn holds(&self, path: &[u8], id: ObjectId) -> bool {
        self.index.at(path).iter().any(|entry| entry.id == id) && self.objects.size(id).is_some()
    }

    fn may_be_rewritten(&mut self, path: &[u8]) -> bool {
        let mut folder = path;
        while !folder.is_empty() {
            folder = split(folder).0;
            if !self.rewritten.contains_key(folder.as_bstr()) {
                let file = join(folder, b".gitattributes");
                let text = read_regular(&self.worktree.repository().root().join(as_path(&file)));
                let patterns = self.parse(&text.unwrap_or_default());
                self.rewritten.insert(folder.into(), patterns);
            }
            let below = if folder.is_empty() { path } else { &path[folder.len() + 1..] }.as_bstr();
            let name = below.rfind_byte(b'/').map(|slash| slash + 1);
            let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
            if self.rewritten[folder.as_bstr()].iter().any(|pattern| {
                pattern.matches_repo_relative_path(below, name, Some(false), Case::Sensitive, mode)
            }) {
                return true;
            }
        }
        false
    }

    fn parse(&mut self, text: &[u8]) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        for (kind, attributes, _) in gix_attributes::parse(text).flatten() {
            let mut rewrites = false;
            for attribute in attributes.flatten() {
                if matches!(attribute.state, StateRef::Set | StateRef::Value(_)) {
                    let name = attribute.name.as_str();
                    self.measures |= matches!(name, "text" | "eol" | "crlf");
                    rewrites |= self.rewriting.iter().any(|known| known == name);
                }
            }
            match kind {
                Kind::Pattern(pattern) if rewrites => patterns.push(pattern),
                Kind::Macro(name) if rewrites => self.rewriting.push(name.as_str().to_owned()),
                _ => {}
            }
        }
        patterns
    }
}
