//! The few values of git's configuration that scanning needs, read in process.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use crate::{Git, HashKind, Repository};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub excludes_file: Option<PathBuf>,
    pub attributes_file: Option<PathBuf>,
    pub trusts_file_mode: bool,
    pub ignores_case: bool,
    pub converts_line_endings: bool,
    pub hooks_paths: Vec<PathBuf>,
    pub name: Option<String>,
    pub email: Option<String>,
    pub comment_prefix: Option<String>,
}

impl Settings {
    /// A configuration that does not parse gives git's defaults, by which more counts as work.
    pub fn read(git: &Git, repository: &Repository) -> Self {
        let path = |name| git.variable(name).map(PathBuf::from);
        let home = path("HOME");
        let user_folder = (path("XDG_CONFIG_HOME").filter(|folder| folder.is_absolute()))
            .or_else(|| Some(home.as_ref()?.join(".config")))
            .map(|folder| folder.join("git"));
        let user_file = |name| user_folder.as_ref().map(|folder| folder.join(name));

        let mut files = Vec::new();
        if git.variable("GIT_CONFIG_NOSYSTEM").is_none() {
            files.push(path("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into()));
        }
        match path("GIT_CONFIG_GLOBAL") {
            Some(global) => files.push(global),
            None => files.extend(
                user_file("config").into_iter().chain(home.iter().map(|at| at.join(".gitconfig"))),
            ),
        }
        files.push(repository.common_dir().join("config"));
        files.push(repository.git_dir().join("config.worktree"));

        let config = load(files, home.as_deref(), repository).unwrap_or_default();
        let flag = |key: &str| config.boolean(key).ok().flatten();
        let file = |key: &str, default| match config.string(key) {
            None => user_file(default),
            Some(value) => match value.strip_prefix(b"~/") {
                Some(rest) => Some(home.as_ref()?.join(rest.to_path().ok()?)),
                None => Some(repository.root().join(value.to_path().ok()?)),
            },
        };
        let text = |key: &str| config.string(key).map(|value| value.to_string());
        let hooks_paths = config.strings("core.hooksPath").unwrap_or_default().into_iter();
        let hooks_paths = hooks_paths.map(|value| match (value.strip_prefix(b"~/"), &home) {
            (Some(rest), Some(home)) => home.join(crate::scan::as_path(rest)),
            _ => crate::scan::as_path(&value).to_owned(),
        });
        Self {
            hooks_paths: hooks_paths.collect(),
            name: text("user.name"),
            email: text("user.email"),
            comment_prefix: text("core.commentString").or_else(|| text("core.commentChar")),
            excludes_file: file("core.excludesFile", "ignore"),
            attributes_file: file("core.attributesFile", "attributes"),
            trusts_file_mode: flag("core.fileMode").unwrap_or(true),
            ignores_case: flag("core.ignoreCase").unwrap_or(false),
            converts_line_endings: config.string("core.autocrlf").is_some_and(|is| is != "false"),
        }
    }
}

fn load(files: Vec<PathBuf>, home: Option<&Path>, repository: &Repository) -> Option<File> {
    let paths = gix_config::path::interpolate::Context { home_dir: home, ..Default::default() };
    let conditions =
        includes::conditional::Context { git_dir: Some(repository.git_dir()), branch_name: None };
    let options = init::Options {
        includes: includes::Options::follow(paths, conditions),
        lossy: true,
        ignore_io_errors: true,
    };
    let files = files.into_iter().filter(|file| file.is_file());
    File::from_paths_metadata(files.map(|file| Metadata::from(Source::Local).at(file)), options)
        .ok()?
}

impl Repository {
    /// The hash that names this repository's objects.
    pub fn hash_kind(&self) -> HashKind {
        // Git reads extensions from this file alone, and few files mention the word.
        let text = read_regular(&self.common_dir().join("config")).unwrap_or_default();
        let format = text.contains_str("sha256").then(|| {
            let config = File::try_from(text.as_bstr()).ok()?;
            config.string("extensions.objectFormat").map(|format| format == "sha256")
        });
        if format == Some(Some(true)) { HashKind::Sha256 } else { HashKind::Sha1 }
    }
}

/// Reads one of git's own small files. A FIFO in its place would block for ever.
pub(crate) fn read_regular(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}
