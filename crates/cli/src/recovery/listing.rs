//! Changes as lines for a terminal, and as JSON.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use toprope_journal::{Changes, Evidence, FileChange, Omission, RefChange, StagedChange, Version};

use crate::commands::Context;
use crate::ui::style::{QUIET, WARNING};
use crate::ui::visible;

/// One changed thing.
#[derive(Debug, Serialize)]
pub struct Item {
    kind: Kind,
    /// A path from the root of its worktree, or the name of a ref.
    pub path: String,
    root: String,
    pub change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_saved: Option<Omission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    File,
    Folder,
    Staged,
    Ref,
    Repository,
}

/// The words for something that is made, deleted and changed.
pub type Verbs = [&'static str; 3];
pub const DONE: Verbs = ["created", "deleted", "modified"];

fn verb([made, deleted, changed]: Verbs, was_there: bool, is_there: bool) -> &'static str {
    match (was_there, is_there) {
        (false, _) => made,
        (_, false) => deleted,
        _ => changed,
    }
}

impl Item {
    fn new(kind: Kind, root: &Path, path: &Path, change: &'static str) -> Self {
        Self {
            kind,
            path: path.to_string_lossy().into_owned(),
            root: root.to_string_lossy().into_owned(),
            change,
            evidence: None,
            not_saved: None,
            from: None,
            to: None,
            patch: None,
        }
    }

    pub fn file(root: &Path, file: &FileChange, verbs: Verbs) -> Self {
        let sides = [file.before, file.after];
        let is_folder = sides.iter().all(|side| side.is_folder() || *side == Version::Absent);
        let change = verb(verbs, file.before != Version::Absent, file.after != Version::Absent);
        Self {
            evidence: Some(file.evidence),
            not_saved: file.before.omission().or(file.after.omission()),
            ..Self::new(if is_folder { Kind::Folder } else { Kind::File }, root, &file.path, change)
        }
    }

    pub fn staged(root: &Path, staged: &StagedChange, verbs: Verbs) -> Self {
        let change = verb(verbs, !staged.before.is_empty(), !staged.after.is_empty());
        Self::new(Kind::Staged, root, &staged.path, change)
    }

    pub fn reference(root: &Path, moved: &RefChange, verbs: Verbs) -> Self {
        let change = verb(verbs, moved.before.is_some(), moved.after.is_some());
        Self {
            evidence: Some(moved.evidence),
            from: moved.before.clone(),
            to: moved.after.clone(),
            ..Self::new(Kind::Ref, root, moved.name.as_ref(), change)
        }
    }

    pub fn with_patch(self, patch: Option<String>) -> Self {
        Self { patch, ..self }
    }

    pub fn repository(root: &Path, change: &'static str) -> Self {
        Self::new(Kind::Repository, root, ".git".as_ref(), change)
    }

    /// All but the files of a recorded change.
    pub fn beyond_files(root: &Path, changes: &Changes) -> impl Iterator<Item = Self> {
        let lost = changes.lost_repository.iter().map(|_| Self::repository(root, DONE[1]));
        lost.chain(changes.refs.iter().map(|moved| Self::reference(root, moved, DONE)))
            .chain(changes.staged.iter().map(|staged| Self::staged(root, staged, DONE)))
    }

    fn subject(&self, context: &Context) -> String {
        let path = || context.shown(&Path::new(&self.root).join(&self.path));
        let short = |tip: &String| match tip.strip_prefix("refs/heads/") {
            Some(branch) => visible(branch),
            None => visible(tip.get(..10).unwrap_or(tip)),
        };
        match self.kind {
            Kind::File | Kind::Repository => path(),
            Kind::Folder => path() + "/",
            Kind::Staged => path() + " in the index",
            Kind::Ref => {
                let tips: Vec<_> = self.from.iter().chain(&self.to).map(short).collect();
                let name = visible(&self.path).replacen("refs/heads/", "branch ", 1);
                format!("{name}: {}", tips.join(" → "))
            }
        }
    }
}

/// Writes up to `most` items, one on each line, and how many more there are.
pub fn write(
    out: &mut impl Write,
    context: &Context,
    items: &[Item],
    most: usize,
) -> io::Result<()> {
    for item in items.iter().take(most) {
        write!(out, "    {:<8} {}", item.change, item.subject(context))?;
        match item.evidence {
            Some(Evidence::Observed) => write!(out, " {QUIET}(observed){QUIET:#}")?,
            Some(Evidence::Ambiguous) => write!(out, " {WARNING}(ambiguous){WARNING:#}")?,
            _ => {}
        }
        if let Some(why) = item.not_saved {
            write!(out, " {WARNING}(not saved: {why}){WARNING:#}")?;
        }
        writeln!(out)?;
    }
    if items.len() > most {
        writeln!(out, "    {QUIET}and {} more{QUIET:#}", items.len() - most)?;
    }
    Ok(())
}
