//! What programs do to files: read, write, delete, copy and move.

use std::path::{Path, PathBuf};

use super::scope::Scope;
use super::unknown::{self, OPAQUE, Unknown};
use super::{Made, Reader};
use crate::effect::{Change, Effect};
use crate::facts::FileKind;
use crate::{Rule, paths};

/// The host of one of bash's `/dev/tcp/HOST/PORT` paths.
pub fn socket_host(path: &str) -> Option<&str> {
    path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"))?.split('/').next()
}

impl Reader<'_> {
    /// The content of the file that `text` names, as far as it is known.
    pub(crate) fn content(&mut self, text: &str, scope: &Scope, stdin: &str) -> String {
        match (text, self.unknowns.only(text)) {
            ("-" | "/dev/stdin" | "/dev/fd/0", _) => return stdin.to_owned(),
            ("/dev/null", _) => return String::new(),
            (_, Some(Unknown::Pipe(content))) => return content.clone(),
            // Walking the tree for every `find | xargs grep` would cost more than the command.
            (_, Some(Unknown::Paths(selection))) if !selection.may_name_stores() => {
                return OPAQUE.into();
            }
            _ => {}
        }
        if let Some(host) = socket_host(text) {
            return self.unknowns.mark(host, Unknown::Connection);
        }
        if text.starts_with("/proc/") && text.ends_with("/environ") {
            return self.environment_listing(&[], scope);
        }
        let Some(located) = self.locate_all(text, true, scope) else {
            return self.store_by_name(text).unwrap_or_else(|| OPAQUE.into());
        };
        let mut content = String::new();
        for path in located {
            self.effect(Effect::Read { path: path.clone() });
            let written = match self.made_at(&path) {
                Some(Made::Text(written)) => Some(written.clone()),
                _ => None,
            };
            let known = written.or_else(|| self.store_at(text, &path, scope));
            content += &known.unwrap_or_else(|| self.unknowns.mark("…", Unknown::Copy(Some(path))));
        }
        if self.spend_bytes(content.len()) { content } else { OPAQUE.into() }
    }

    /// Writes a program's output to the file that `text` names.
    pub(crate) fn write_text(&mut self, text: &str, output: &str, append: bool, scope: &Scope) {
        match (text, socket_host(text)) {
            ("/dev/null", _) => return,
            ("/dev/stdout" | "/dev/stderr" | "/dev/tty" | "/dev/fd/2", _) => {
                return self.display(output);
            }
            (_, Some(host)) => return self.send(output, host),
            _ if matches!(self.unknowns.only(text), Some(Unknown::Pipe(_))) => return,
            _ => {}
        }
        self.copy_sensitive(output, text);
        let change =
            if append || self.is_new_text(output) { Change::Edit } else { Change::Replace };
        for path in self.write(text, change, scope) {
            let before = match self.made_at(&path) {
                Some(Made::Text(before)) if append => before.clone(),
                _ if append && self.kind(&path, scope).is_some() => format!("{OPAQUE}\n"),
                _ => String::new(),
            };
            self.check_git_config(&path, output);
            if self.spend_bytes(before.len() + output.len()) {
                self.make(path, Made::Text(before + output));
            }
        }
    }

    /// Whether writing `output` is an edit, as against emptying a file or copying another over it.
    fn is_new_text(&self, output: &str) -> bool {
        !output.trim().is_empty() && !self.unknowns.is_copy(output)
    }

    /// What putting `from` in the place of `to` does. It is an edit if this call has written it as
    /// a new version, or as a backup of that very file.
    fn change_by_copy(&self, from: &Path, to: &Path) -> Change {
        let Some(Made::Text(text)) = self.made_at(from) else { return Change::Replace };
        let is_backup =
            matches!(self.unknowns.only(text), Some(Unknown::Copy(Some(of))) if of == to);
        if is_backup || self.is_new_text(text) { Change::Edit } else { Change::Replace }
    }

    fn check_git_config(&mut self, path: &Path, text: &str) {
        let is_config =
            [".git/config", ".gitconfig", "git/config"].iter().any(|name| path.ends_with(name));
        if is_config && text.to_lowercase().contains("hookspath") {
            self.report(Rule::GitHooks, format!("set core.hooksPath in {}", path.display()));
        }
    }

    /// Changes the files that `text` names, and returns those that are known.
    pub(crate) fn write(&mut self, text: &str, change: Change, scope: &Scope) -> Vec<PathBuf> {
        self.steps[self.current].may_write = true;
        let selection = self.unknowns.within(text).find_map(|(_, unknown)| match unknown {
            Unknown::Paths(selection) => Some(selection.clone()),
            _ => None,
        });
        if let Some(selection) = selection {
            // To empty or replace what a `find` picks loses the same as to delete it.
            if change == Change::Replace {
                self.delete(&[text], false, scope);
            } else if self.unknowns.only(text).is_some() {
                // Without a walk of the tree, the rules about guarded folders still see its roots.
                for root in &selection.roots {
                    let root = super::disk::joined(&selection.cwd, root);
                    if let Some(root) = self.locate(&root, true, scope).path() {
                        self.write_at(&root, Change::Touch, scope);
                    }
                }
            }
            return Vec::new();
        }
        let Some(located) = self.locate_all(text, true, scope) else {
            if text.starts_with("/dev/") && unknown::is_known(text) {
                self.effect(Effect::Write { path: text.into(), change });
            } else if matches!(change, Change::Edit | Change::Replace) {
                self.report(
                    Rule::CreateOutside,
                    format!("write {text}, which cannot be worked out"),
                );
            }
            return Vec::new();
        };
        for path in &located {
            self.write_at(path, change, scope);
        }
        located
    }

    fn write_at(&mut self, path: &Path, change: Change, scope: &Scope) {
        let origin = self.origin(path, scope);
        let here = if origin.as_deref() == Some(path) { change } else { Change::Create };
        self.effect(Effect::Write { path: path.to_owned(), change: here });
        if let Some(origin) = origin.filter(|origin| origin != path && change == Change::Replace) {
            self.effect(Effect::Write { path: origin, change });
        }
    }

    /// Deletes what `texts` name; directories only if `recursive`.
    pub(crate) fn delete(&mut self, texts: &[&str], recursive: bool, scope: &Scope) {
        self.steps[self.current].may_write = true;
        let mut doomed = Vec::new();
        for text in texts {
            // A `find` that picks everything empties its folders even if it deletes file by file.
            let sweeps = matches!(self.unknowns.only(text), Some(Unknown::Paths(selection)) if selection.sweeps());
            match self.locate_all(text, false, scope) {
                Some(located) => doomed.extend(located.into_iter().filter(|path| {
                    recursive || sweeps || self.kind(path, scope) != Some(FileKind::Directory)
                })),
                None => self.report(
                    Rule::UnknownTarget,
                    format!("delete {text}, which cannot be worked out"),
                ),
            }
        }
        self.delete_paths(doomed, scope);
    }

    pub(crate) fn delete_paths(&mut self, doomed: Vec<PathBuf>, scope: &Scope) {
        let mut paths: Vec<PathBuf> =
            doomed.iter().filter_map(|path| self.origin(path, scope)).collect();
        let is_inside = |at: &Path| doomed.iter().any(|path| at.starts_with(path) && at != path);
        paths.extend(self.moved_into(is_inside));
        if self.made.iter().any(|(at, made)| *made == Made::Unknown && is_inside(at)) {
            self.report(
                Rule::UnknownTarget,
                "delete what an earlier step moved from a path that cannot be worked out",
            );
        }
        let lies_inside = |gone: &&PathBuf| !paths.iter().any(|path| path.starts_with(gone));
        let spared = scope.history.vacated.iter().filter(lies_inside).cloned().collect();
        if !paths.is_empty() {
            self.effect(Effect::Delete { paths, spared });
        }
    }

    /// Puts the file or tree at `from` at `to`, merging folders as `cp -r` does.
    pub(crate) fn copy(&mut self, from: &Path, to: &Path, overwrite: bool, scope: &Scope) {
        if self.kind(from, scope) == Some(FileKind::Directory) {
            if self.kind(to, scope) != Some(FileKind::Directory) {
                self.write_at(to, Change::Create, scope);
                return self.make(to.to_owned(), Made::Copied(from.to_owned()));
            }
            let Some(entries) = self.list(from, scope) else {
                return self.report(
                    Rule::UnknownTarget,
                    format!("copy too many files over {}", to.display()),
                );
            };
            for (name, kind) in entries {
                let (from, to) =
                    (from.join(paths::from_text(&name)), to.join(paths::from_text(&name)));
                if kind == FileKind::Directory || self.kind(&to, scope).is_some() {
                    self.copy(&from, &to, overwrite, scope);
                } else {
                    self.write_at(&to, Change::Create, scope);
                }
            }
        } else if from != to && (overwrite || self.kind(to, scope).is_none()) {
            let content = self.content(&paths::to_text(from), scope, "");
            self.write_at(to, self.change_by_copy(from, to), scope);
            self.make(to.to_owned(), Made::Text(content));
        }
    }

    /// Renames `from` to `to`.
    pub(crate) fn rename(&mut self, from: &Path, to: &Path, overwrite: bool, scope: &mut Scope) {
        self.steps[self.current].may_write = true;
        if from == to || !overwrite && self.kind(to, scope).is_some() {
            return;
        }
        if to == Path::new("/dev/null") {
            return self.delete_paths(vec![from.to_owned()], scope);
        }
        let origin = self.origin(from, scope).filter(|origin| self.facts.kind(origin).is_some());
        let change = match self.kind(to, scope) {
            Some(FileKind::Directory) => Change::Create,
            _ => self.change_by_copy(from, to),
        };
        self.write_at(to, change, scope);
        self.effect(Effect::Displace { path: from.to_owned() });
        let carried: Vec<(PathBuf, Made)> = self.made_within(from).cloned().collect();
        if let Some(origin) = origin {
            self.make(to.to_owned(), Made::Moved(origin));
            scope.history_mut().vacated.push(from.to_owned());
        }
        for (at, made) in carried {
            self.make(paths::rebase(&at, from, to).unwrap_or(at), made);
        }
    }
}
