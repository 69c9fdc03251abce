//! The changes that an installation or its removal makes.

use std::path::{Path, PathBuf};

use serde::Serialize;
use toprope_agents::settings::{Document, HookFile, HookProgram, Problem};
use toprope_agents::{Agent, find_program};

use super::receipts::Receipts;
use super::settings_file::{SettingsFile, read_settings};
use super::{Setup, SetupError};

/// Changes that have been checked and not yet made.
pub struct Plan<'a> {
    setup: &'a Setup<'a>,
    files: Vec<SettingsFile>,
    receipts: Receipts,
    pub changes: Vec<Change>,
}

/// What happens to one agent's settings file.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub agent: String,
    pub title: String,
    pub path: PathBuf,
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    /// What will still keep the agent from running the hooks.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Created,
    Updated,
    Unchanged,
    Removed,
}

impl<'a> Plan<'a> {
    pub(super) fn new(setup: &'a Setup<'a>) -> Self {
        let receipts = Receipts::load(setup.environment);
        Self { setup, files: Vec::new(), receipts, changes: Vec::new() }
    }

    pub fn apply(mut self) -> Result<Vec<Change>, SetupError> {
        for file in self.files.iter().filter(|file| file.content.is_some()) {
            self.receipts.note_missing_folders(file.target());
        }
        // First, so that no change is ever made without the means to take it back. Without the
        // receipts the hooks can still be removed, so a failure is no reason to go unguarded.
        self.receipts.save_additions().ok();
        self.files.iter().try_for_each(SettingsFile::write)?;
        self.receipts.save_removals().ok();
        Ok(self.changes)
    }

    pub(super) fn add(&mut self, wanted: &HookFile) -> Result<(), SetupError> {
        let site = self.setup.site();
        let index = self.open(&wanted.path)?;
        let file = &mut self.files[index];
        let document = parse(&wanted.path, file.content.as_deref())?;
        document
            .add(wanted)
            .map_err(|cause| SetupError::Settings { path: wanted.path.clone(), cause })?;
        let text = document.to_string();
        self.receipts.record(
            file.target(),
            site.project,
            &wanted.agent,
            file.content.as_deref(),
            &text,
        );
        let kind = file.set(Some(text.into()))?;

        let built_in = Agent::named(&wanted.agent);
        let mut problems = built_in
            .map(|agent| agent.problems(site, wanted, &document, site.project))
            .unwrap_or_default();
        if site.project.is_some() && find_program(HookProgram::NAME, site.variables).is_none() {
            problems.push(Problem {
                cause: "toprope-hook is not on PATH, so every call will be stopped".into(),
                fix: format!("add the folder of {} to PATH", self.setup.hook_path.display()),
            });
        }
        self.report(&wanted.agent, &wanted.path, kind, problems);
        Ok(())
    }

    pub(super) fn remove(&mut self, agent: &str, path: &Path) -> Result<(), SetupError> {
        // A file that is not ours to change may be broken, or lead anywhere.
        let bytes = match read_settings(path) {
            Err(error) if self.receipts.covers(path) => return Err(error),
            result => result.unwrap_or_default(),
        };
        if !String::from_utf8_lossy(&bytes.unwrap_or_default()).contains(HookProgram::NAME) {
            self.receipts.forget(path, agent);
            return Ok(());
        }
        let index = self.open(path)?;
        let file = &mut self.files[index];
        let document = parse(path, file.content.as_deref())?;
        if document.installed(agent).is_empty() {
            return Ok(());
        }
        document.remove(agent);
        let kind = file.set(self.receipts.restore(path, &document))?;
        self.receipts.forget(path, agent);
        self.report(agent, path, kind, Vec::new());
        Ok(())
    }

    /// Two agents may share a file, and the second must then build on the first's change.
    fn open(&mut self, path: &Path) -> Result<usize, SetupError> {
        let file = SettingsFile::open(path, self.setup.repository)?;
        let known = self.files.iter().position(|known| known.target() == file.target());
        Ok(known.unwrap_or_else(|| {
            self.files.push(file);
            self.files.len() - 1
        }))
    }

    fn report(&mut self, agent: &str, path: &Path, kind: ChangeKind, problems: Vec<Problem>) {
        let title = Agent::named(agent).map_or(agent, |agent| agent.title).into();
        self.changes.push(Change { agent: agent.into(), title, path: path.into(), kind, problems });
    }
}

fn parse(path: &Path, content: Option<&[u8]>) -> Result<Document, SetupError> {
    Document::parse(content.unwrap_or_default())
        .map_err(|cause| SetupError::Settings { path: path.into(), cause })
}
