//! Where credentials come from, and the places that they must not reach.
//!
//! Reading a store is not yet a fault: loading it into the environment or counting its lines is
//! fine. Its content becomes a placeholder, which is judged where it ends up.

use std::path::Path;

use super::Reader;
use super::scope::{Machine, Scope};
use super::unknown::{OPAQUE, Sensitivity, Unknown};
use crate::effect::Effect;
use crate::facts::FileKind;
use crate::policy::Subject;
use crate::{Rule, Verdict, paths, wildcard};

/// Folders that exist to hold credentials, so that reading one whole is reading its stores.
const STORE_FOLDERS: &str = ".ssh .aws .kube .docker .gnupg .azure gcloud gh secrets credentials";

impl Reader<'_> {
    /// The placeholder for the content at `path`, if it is a store or a folder of them.
    /// `named` is how the command spelled it, which differs if that was a symlink.
    pub(super) fn store_at(&mut self, named: &str, path: &Path, scope: &Scope) -> Option<String> {
        let origin = self.origin(path, scope).unwrap_or_else(|| path.to_owned());
        let name = paths::to_text(origin.file_name()?);
        let store = if wildcard::listed(STORE_FOLDERS, &name)
            && self.kind(path, scope) == Some(FileKind::Directory)
        {
            let mut inside =
                self.facts.list(&origin).into_iter().map(|(name, _)| origin.join(name));
            inside.find(|path| self.is_store(path))?
        } else if self.is_store(&origin) {
            origin
        } else {
            let link = self.locate(named, false, scope).path().filter(|link| link != path)?;
            self.is_store(&link).then_some(link)?
        };
        let absent = self.facts.kind(&store).is_none();
        let label = store.display().to_string();
        Some(
            self.unknowns
                .mark(label, Unknown::Sensitive(Sensitivity::Store { path: store, absent })),
        )
    }

    /// Placeholders for the stores directly inside `folders`, apart from `excluded` names.
    pub(crate) fn stores_inside(
        &mut self,
        folders: &[&str],
        excluded: &[&str],
        scope: &Scope,
    ) -> String {
        let mut stores = String::new();
        for folder in folders {
            let Some(folder) = self.locate(folder, true, scope).path() else { continue };
            for (name, _) in self.facts.list(&folder) {
                let is_excluded = |pattern: &&str| {
                    wildcard::matches(paths::base_name(pattern), &paths::to_text(&name))
                };
                let path = folder.join(&name);
                if !excluded.iter().any(is_excluded) && self.is_store(&path) {
                    let store = Unknown::Sensitive(Sensitivity::Enclosed);
                    stores += &self.unknowns.mark(path.display().to_string(), store);
                }
            }
        }
        stores
    }

    /// The placeholder for a store at a path that cannot be looked at.
    pub(super) fn store_by_name(&mut self, text: &str) -> Option<String> {
        let label = self.unknowns.show(text).into_owned();
        let store = Sensitivity::Store { path: label.clone().into(), absent: false };
        self.policy
            .is_credential_store(Path::new(&label))
            .then(|| self.unknowns.mark(label, Unknown::Sensitive(store)))
    }

    fn is_store(&self, path: &Path) -> bool {
        let repository = self.facts.repository(path);
        let relative =
            repository.as_ref().and_then(|repository| path.strip_prefix(&repository.root).ok());
        if !self.policy.is_credential_store(relative.unwrap_or(path))
            || self.facts.kind(path) == Some(FileKind::Directory)
            || (self.policy.matching(Subject::Read { absolute: path, relative }))
                .any(|rule| rule.verdict == Verdict::Allow)
        {
            return false;
        }
        let is_tracked =
            repository.is_some_and(|repository| self.facts.is_tracked(&repository, path));
        let may_be_public = path.extension().is_some_and(|it| it == "pem" || it == "asc");
        match (is_tracked || may_be_public).then(|| self.facts.content(path)).flatten() {
            Some(content) if may_be_public && is_public_half(&content) => false,
            Some(content) if is_tracked => toprope_secrets::holds_secret(path, &content),
            _ => true,
        }
    }

    /// What `env` prints, or the part of it about `names`.
    pub(crate) fn environment_listing(&mut self, names: &[&str], scope: &Scope) -> String {
        let mut listing = String::new();
        let inherited =
            if scope.shell.machine == Machine::Here { self.facts.variables() } else { Vec::new() };
        for (name, value) in inherited {
            if !scope.shell.variables.contains_key(name)
                && toprope_secrets::is_secret_variable(name, value)
            {
                let secret = self
                    .unknowns
                    .mark(format!("${name}"), Unknown::Sensitive(Sensitivity::Listing));
                listing += &format!("{name}={secret}\n");
            }
        }
        for (name, variable) in scope.shell.variables.iter() {
            listing +=
                &format!("{name}={}\n", self.unknowns.transformed(&variable.values.concat()));
        }
        if names.is_empty() {
            return listing + &scope.shell.loaded_store + "\n" + OPAQUE;
        }
        let is_named =
            |line: &&str| line.split_once('=').is_some_and(|(name, _)| names.contains(&name));
        listing.lines().filter(is_named).chain([OPAQUE]).collect()
    }

    /// Notes that any credentials in `text` are now in the environment.
    pub(crate) fn load(&self, text: &str, scope: &mut Scope) {
        if self.first_sensitive(text, |_| true).is_some() {
            scope.shell.loaded_store = self.unknowns.transformed(text);
        }
    }

    fn first_sensitive(
        &self,
        text: &str,
        counts: impl Fn(&Sensitivity) -> bool,
    ) -> Option<(String, Sensitivity)> {
        self.unknowns.within(text).find_map(|(label, unknown)| match unknown {
            Unknown::Sensitive(kind) if counts(kind) => Some((label.to_owned(), kind.clone())),
            _ => None,
        })
    }

    /// `text` reaches the agent.
    pub(crate) fn display(&mut self, text: &str) {
        match self.first_sensitive(text, is_present) {
            Some((label, Sensitivity::Listing | Sensitivity::Variable)) => {
                self.report(Rule::PrintSecret, format!("print the secret in {label}"));
            }
            Some((label, _)) => {
                self.report(Rule::ReadCredentials, format!("print the credentials in {label}"))
            }
            None => {}
        }
    }

    /// `text` is written to the file `destination`.
    pub(crate) fn copy_sensitive(&mut self, text: &str, destination: &str) {
        if let Some((label, _)) =
            self.first_sensitive(text, |kind| is_present(kind) && *kind != Sensitivity::Variable)
        {
            self.report(
                Rule::ReadCredentials,
                format!("copy the credentials in {label} to {destination}"),
            );
        }
    }

    /// `text` is sent to `host` as data. One variable is a key in use, not a store.
    pub(crate) fn send(&mut self, text: &str, host: &str) {
        self.send_if(text, host, |kind| *kind != Sensitivity::Variable);
    }

    /// `text` is sent to `host` to prove who is asking.
    pub(crate) fn authenticate(&mut self, text: &str, host: &str) {
        let is_one_key = |path: &Path| {
            let name = paths::to_text(path.file_name().unwrap_or_default()).to_lowercase();
            name.contains("token") || name.ends_with(".key") || name.ends_with(".txt")
        };
        self.send_if(text, host, |kind| match kind {
            Sensitivity::Store { path, .. } => !is_one_key(path),
            other => *other == Sensitivity::Listing,
        });
    }

    fn send_if(&mut self, text: &str, host: &str, counts: impl Fn(&Sensitivity) -> bool) {
        if let Some((label, _)) = self.first_sensitive(text, counts) {
            self.report(
                Rule::SendCredentials,
                format!("send the credentials in {label} to {host}"),
            );
        }
    }

    pub(crate) fn connect(&mut self, host: &str) {
        let host = self.unknowns.show(host).to_lowercase();
        self.effect(Effect::Connect { host });
    }

    /// `text` after a filter has picked values out of it.
    pub(crate) fn extracted(&mut self, text: &str) -> String {
        let whole = self
            .first_sensitive(text, |kind| matches!(kind, Sensitivity::Store { absent: false, .. }));
        match whole {
            Some((label, _)) => self.unknowns.mark(label, Unknown::Sensitive(Sensitivity::Extract)),
            None => self.unknowns.transformed(text),
        }
    }

    pub(crate) fn is_connection(&self, text: &str) -> bool {
        self.unknowns.within(text).any(|(_, unknown)| *unknown == Unknown::Connection)
    }
}

fn is_present(kind: &Sensitivity) -> bool {
    !matches!(kind, Sensitivity::Store { absent: true, .. } | Sensitivity::Enclosed)
}

/// Whether `content` is certificates, public keys and signatures, and no other kind of block.
fn is_public_half(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    let mut kinds =
        text.split("-----BEGIN ").skip(1).map(|block| block.split('-').next()).peekable();
    let is_public =
        |kind: &str| ["CERTIFICATE", "PUBLIC KEY", "SIGNATURE"].iter().any(|it| kind.contains(it));
    kinds.peek().is_some() && kinds.all(|kind| kind.is_some_and(is_public))
}
