//! What `uninstall` needs to put things back byte for byte.
//!
//! Settings may hold keys, so no copy of them is kept. A receipt has only what removing the hooks
//! does not bring back by itself: spacing, and lists that were there but empty.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};
use toprope_agents::settings::Document;
use toprope_git::resolve;

use super::settings_file::replace;
use crate::Environment;

const VERSION: u32 = 1;

pub(super) struct Receipts {
    path: PathBuf,
    stored: Stored,
    /// Physical paths, each with an agent whose hooks leave it.
    leaving: Vec<(PathBuf, String)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    version: u32,
    /// By physical path.
    files: BTreeMap<PathBuf, Receipt>,
    /// The folders that `install` made.
    folders: BTreeSet<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Receipt {
    agents: BTreeSet<String>,
    /// The repository's root, for project settings.
    project: Option<PathBuf>,
    created: bool,
    /// Of the text that is left when the hooks are taken out.
    digest: String,
    /// Turn that text into the original.
    repairs: Vec<Repair>,
}

/// Replaces a range of bytes.
#[derive(Serialize, Deserialize)]
struct Repair {
    start: usize,
    end: usize,
    with: Vec<u8>,
}

impl Receipts {
    pub fn load(environment: &Environment) -> Self {
        let path = environment.state_dir().join("installed.json");
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, stored: stored.unwrap_or_default(), leaving: Vec::new() }
    }

    pub fn installed_at(&self, project: Option<&Path>) -> Vec<(String, PathBuf)> {
        let files = self.stored.files.iter().filter(|(_, it)| it.project.as_deref() == project);
        files
            .flat_map(|(path, it)| it.agents.iter().map(|agent| (agent.clone(), path.clone())))
            .collect()
    }

    /// Notes that `agent`'s hooks turn `before` into `after`. Both have been parsed once already.
    pub fn record(
        &mut self,
        target: &Path,
        project: Option<&Path>,
        agent: &str,
        before: Option<&[u8]>,
        after: &str,
    ) {
        let parsed = Document::parse(before.unwrap_or_default()).ok();
        let Some((original, bare)) = parsed.zip(Document::parse(after.as_bytes()).ok()) else {
            return;
        };
        let receipt = self.stored.files.entry(target.into()).or_default();
        // An earlier receipt holds for as long as its hooks are in the file.
        if receipt.agents.iter().all(|agent| original.installed(agent).is_empty()) {
            let was_installed = !original.installed(agent).is_empty();
            original.remove(agent);
            bare.remove(agent);
            let (original_text, bare) = (original.to_string(), bare.to_string());
            *receipt = Receipt {
                agents: BTreeSet::new(),
                project: project.map(Path::to_owned),
                created: before.is_none()
                    || (project.is_some() && was_installed && original.is_blank()),
                digest: digest(&bare),
                repairs: repairs(bare.as_bytes(), original_text.as_bytes()),
            };
        }
        receipt.agents.insert(agent.into());
    }

    /// What the file at `path` should hold, given what is left without the hooks. `None` removes it.
    pub fn restore(&self, path: &Path, bare: &Document) -> Option<Vec<u8>> {
        let receipt = self.stored.files.get(&resolve(path));
        let text = bare.to_string();
        let untouched = receipt.filter(|receipt| receipt.digest == digest(&text));
        let is_ours = receipt.map_or_else(|| !path.is_symlink(), |receipt| receipt.created);
        if is_ours && (untouched.is_some() || bare.is_blank()) {
            return None;
        }
        let mut bytes = text.into_bytes();
        for repair in untouched.iter().flat_map(|receipt| receipt.repairs.iter().rev()) {
            bytes.splice(repair.start..repair.end, repair.with.iter().copied());
        }
        Some(bytes)
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.stored.files.contains_key(&resolve(path))
    }

    pub fn forget(&mut self, path: &Path, agent: &str) {
        self.leaving.push((resolve(path), agent.into()));
    }

    pub fn note_missing_folders(&mut self, file: &Path) {
        let missing = file.ancestors().skip(1).take_while(|folder| !folder.exists());
        self.stored.folders.extend(missing.map(Path::to_owned));
    }

    pub fn save_additions(&mut self) -> io::Result<()> {
        if self.stored.files.is_empty() {
            return Ok(());
        }
        let path = self.path.clone();
        self.note_missing_folders(&path);
        self.stored.version = VERSION;
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(&path))?;
        let content = serde_json::to_vec(&self.stored)?;
        if fs::read(&path).is_ok_and(|saved| saved == content) {
            Ok(())
        } else {
            replace(&path, &content)
        }
    }

    /// Drops the receipts that are spent, and the folders that `install` made if they are empty.
    pub fn save_removals(&mut self) -> io::Result<()> {
        for (target, agent) in &self.leaving {
            self.stored.files.get_mut(target).map(|receipt| receipt.agents.remove(agent));
        }
        self.stored.files.retain(|_, receipt| !receipt.agents.is_empty());
        if self.stored.files.is_empty() {
            fs::remove_file(&self.path)?;
        }
        // A folder sorts before those in it, and only an empty one can be removed.
        let deepest_first = std::mem::take(&mut self.stored.folders).into_iter().rev();
        let stays = |folder: &PathBuf| fs::remove_dir(folder).is_err() && folder.exists();
        self.stored.folders = deepest_first.filter(stays).collect();
        self.save_additions()
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}

fn repairs(from: &[u8], to: &[u8]) -> Vec<Repair> {
    let mut repairs = Vec::new();
    let mut start = 0;
    for step in similar::capture_diff_slices(Algorithm::Myers, from, to) {
        let end = start + step.old_range().len();
        if step.tag() != DiffTag::Equal {
            repairs.push(Repair { start, end, with: to[step.new_range()].to_vec() });
        }
        start = end;
    }
    repairs
}
