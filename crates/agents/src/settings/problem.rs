//! Reasons why an agent would not run hooks that are in its settings.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::{Document, Extension, HookFile, Installed, Site};
use crate::Agent;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub cause: String,
    pub fix: String,
}

/// An installation, and the places that may hold a switch for it.
pub(crate) struct Surroundings<'a> {
    pub file: &'a Path,
    pub settings: Value,
    pub installed: Vec<Installed>,
    /// The project whose settings `file` is, if it is not the user's own.
    pub owner: Option<&'a Path>,
    /// The agent's user-level folder.
    pub folder: PathBuf,
    /// The project that the agent would run in.
    pub project: Option<&'a Path>,
}

impl Agent {
    /// What would keep the agent from running the hooks of `document`, the content of `file`, when
    /// it works in `project`.
    pub fn problems(
        &self,
        site: Site,
        file: &HookFile,
        document: &Document,
        project: Option<&Path>,
    ) -> Vec<Problem> {
        let rejected =
            document.extensions().into_iter().filter(|it| !self.layout.accepts.contains(it));
        let unreadable = rejected.map(|extension| {
            let what = match extension {
                Extension::ByteOrderMark => "byte-order mark",
                Extension::Comments => "comments",
                Extension::TrailingCommas => "trailing commas",
            };
            Problem {
                cause: format!(
                    "{} does not load {} because of its {what}",
                    self.title,
                    file.path.display()
                ),
                fix: format!("remove the {what}"),
            }
        });
        let surroundings = Surroundings {
            file: &file.path,
            settings: document.value(),
            installed: document.installed(self.name),
            owner: site.project,
            folder: self.folder(site.home, site.variables),
            project,
        };
        unreadable.chain((self.layout.problems)(&surroundings)).collect()
    }
}

impl Surroundings<'_> {
    /// Files in the project and then in the agent's folder.
    pub fn files(&self, in_project: &[&str], in_folder: &[&str]) -> Vec<PathBuf> {
        let project =
            self.project.iter().flat_map(|root| in_project.iter().map(|name| root.join(name)));
        project.chain(in_folder.iter().map(|name| self.folder.join(name))).collect()
    }
}

impl Problem {
    /// The problem, if the first of `files` that has the dotted `key` sets it to `off`.
    pub(crate) fn switch(files: &[PathBuf], key: &str, off: bool) -> Option<Self> {
        let lookup = |file: &Path| {
            key.split('.').fold(read_json(file), |value, name| value[name].clone()).as_bool()
        };
        let (file, value) = files.iter().find_map(|file| Some((file, lookup(file)?)))?;
        (value == off).then(|| Self::switched_off(file, key))
    }

    pub(crate) fn switched_off(file: &Path, key: &str) -> Self {
        Self {
            cause: format!("`{key}` in {} turns the hooks off", file.display()),
            fix: "remove that setting".into(),
        }
    }
}

/// A settings file's value, or null if it cannot be read.
pub(crate) fn read_json(path: &Path) -> Value {
    let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    Document::parse(&bytes).map(|document| document.value()).unwrap_or_default()
}
