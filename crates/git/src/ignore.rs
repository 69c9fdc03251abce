//! Git's ignore rules, each file of them read when first needed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::{BString, ByteSlice};
use gix_glob::pattern::Case;
use gix_ignore::Search;

use crate::Repository;
use crate::scan::{as_path, join, split};
use crate::settings::{Settings, read_regular};

#[derive(Debug)]
pub(crate) struct IgnoreRules {
    root: Box<Path>,
    case: Case,
    assumed: Vec<(PathBuf, Vec<u8>)>,
    outermost: Arc<Level>,
    levels: Mutex<HashMap<BString, Arc<Level>>>,
}

/// The rules of one folder, and a link to those that they take precedence over.
#[derive(Debug, Default)]
struct Level {
    rules: Search,
    /// The length of the folder's path with its slash.
    prefix: usize,
    /// The folder itself is ignored, so no rule below can bring a file back.
    ignored: bool,
    above: Option<Arc<Level>>,
}

impl IgnoreRules {
    pub fn new(
        repository: &Repository,
        settings: &Settings,
        assumed: &[(PathBuf, Vec<u8>)],
    ) -> Self {
        let exclude = repository.common_dir().join("info/exclude");
        let files = settings.excludes_file.iter().chain([&exclude]);
        Self {
            root: repository.root().into(),
            case: if settings.ignores_case { Case::Fold } else { Case::Sensitive },
            assumed: assumed.to_vec(),
            outermost: Arc::new(Level {
                rules: parse(files.filter_map(|file| read(file, assumed))),
                ..Level::default()
            }),
            levels: Mutex::default(),
        }
    }

    /// Whether the rules ignore `path` or a folder above it, tracked or not.
    pub fn matches(&self, path: &[u8], is_folder: bool) -> bool {
        if path.is_empty() {
            return false;
        }
        let level = self.level(split(path).0);
        let mut outwards = std::iter::successors(Some(&*level), |level| level.above.as_deref());
        let decide = |level: &Level| {
            let path = path[level.prefix..].as_bstr();
            let found =
                level.rules.pattern_matching_relative_path(path, Some(is_folder), self.case);
            found.map(|found| !found.pattern.is_negative())
        };
        level.ignored || outwards.find_map(decide).unwrap_or(false)
    }

    fn level(&self, folder: &[u8]) -> Arc<Level> {
        let levels = || self.levels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(level) = levels().get(folder.as_bstr()) {
            return level.clone();
        }
        let level = Arc::new(if self.matches(folder, true) {
            Level { ignored: true, ..Level::default() }
        } else {
            let file = self.root.join(as_path(&join(folder, b".gitignore")));
            let is_root = folder.is_empty();
            Level {
                // Git does not follow a `.gitignore` that is a symlink.
                rules: parse(read(&file, &self.assumed).filter(|_| !file.is_symlink())),
                prefix: if is_root { 0 } else { folder.len() + 1 },
                ignored: false,
                above: Some(if is_root {
                    self.outermost.clone()
                } else {
                    self.level(split(folder).0)
                }),
            }
        });
        levels().insert(folder.into(), level.clone());
        level
    }
}

fn read(file: &Path, assumed: &[(PathBuf, Vec<u8>)]) -> Option<Vec<u8>> {
    let assumed = assumed.iter().find(|(path, _)| path == file);
    assumed.map(|(_, text)| text.clone()).or_else(|| read_regular(file))
}

fn parse(files: impl IntoIterator<Item = Vec<u8>>) -> Search {
    let mut rules = Search::default();
    for text in files {
        // It can only fail on a root, and none is given.
        rules.add_patterns_buffer(&text, "", None, Default::default()).ok();
    }
    rules
}
