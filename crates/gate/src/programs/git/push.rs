//! `git push`: which refs it would change, on which remote.

use super::settings::is_false;
use super::{Git, Place};
use crate::effect::{Destination, Effect, Force, Push};
use crate::facts::Repository;
use crate::programs::options::Syntax;
use crate::reader::unknown::{self, OPAQUE};
use crate::wildcard;

pub(super) const PUSH: Syntax = Syntax::gnu(
    "-o= --push-option= --repo= --receive-pack= --exec= --force --force-with-lease? --force-if-includes --delete \
     --dry-run --mirror --tags --follow-tags --all --branches --prune --set-upstream --no-verify --verify --verbose",
);

impl Git<'_, '_, '_> {
    pub(super) fn push(&mut self, args: &[String]) {
        let args = PUSH.parse(args);
        if args.has("-n --dry-run") {
            return;
        }
        let repository = match self.place() {
            Place::In(repository) => Some(repository),
            _ => None,
        };
        let repository = repository.as_ref();
        let branch = repository.and_then(|repository| self.current_branch(repository));
        let of_branch = |key: &str| self.setting(&format!("branch.{}.{key}", branch.as_ref()?));
        let remote = args.operands.first().copied().or(args.value("--repo")).map(String::from);
        let remote = remote.or_else(|| {
            of_branch("pushremote")
                .or_else(|| self.setting("remote.pushdefault"))
                .or_else(|| of_branch("remote"))
        });
        let remote = remote.unwrap_or("origin".into());
        let (url, configured) = self.push_url(&remote);
        let follows_upstream = self
            .setting("push.default")
            .is_some_and(|mode| mode == "upstream" || mode == "tracking");
        let upstream = of_branch("merge").filter(|_| follows_upstream);

        let mut refspecs = named_refspecs(args.operands_from(1));
        let explicit = !refspecs.is_empty();
        let mirrors = args.has("--mirror")
            || self
                .setting(&format!("remote.{remote}.mirror"))
                .is_some_and(|value| !is_false(&value));
        if args.has("--all --branches")
            || !explicit && self.setting("push.default").as_deref() == Some("matching")
        {
            refspecs.push(":".into());
        } else if !explicit && !args.has("--tags") && !mirrors {
            refspecs = self.settings(&format!("remote.{remote}.push"));
            if refspecs.is_empty() {
                refspecs
                    .push(upstream.map_or("HEAD".into(), |upstream| format!("HEAD:{upstream}")));
            }
        }
        let force = match () {
            () if args.has("-d --delete") => Force::Delete,
            () if args.has("-f --force") => Force::Yes,
            () if args.has("--force-with-lease") => Force::WithLease,
            () => Force::No,
        };
        let mut updates = Vec::new();
        updates.extend(mirrors.then_some((Destination::Mirror, Force::Yes)));
        updates.extend(args.has("--tags --follow-tags").then_some((Destination::Tags, force)));
        updates.extend(args.has("--prune").then_some((Destination::Unknown, Force::Delete)));
        for refspec in &refspecs {
            let force =
                if refspec.starts_with('+') && force != Force::Delete { Force::Yes } else { force };
            let refspec = refspec.trim_start_matches('+');
            let force =
                if refspec.starts_with(':') && refspec != ":" { Force::Delete } else { force };
            let names = self.destination_refs(repository, refspec, branch.as_deref());
            updates.extend(
                names.iter().map(|name| (self.destination(repository, &remote, name), force)),
            );
        }
        let outgoing = self.outgoing(&args, &remote, &refspecs, mirrors);
        let directory = self
            .process
            .path(url.strip_prefix("file://").unwrap_or(&url))
            .filter(|_| !url.contains(':') || url.starts_with("file://"));
        let directory = directory.filter(|_| url.contains('/'));
        let is_new =
            self.cwd().is_some_and(|cwd| self.process.reader.new_repository(&cwd).is_some());
        for (destination, force) in updates {
            let name =
                if let Destination::Branch { name, .. } = &destination { name } else { OPAQUE };
            self.process.add_target(format!("remote={url} branch={name}"));
            let url = self.process.reader.unknowns.show(&url).into_owned();
            let outgoing = outgoing.clone().filter(|_| force != Force::Delete);
            let push = Push { url, configured, destination, force, explicit, outgoing };
            // Trying git out between two scratch repositories reaches nobody.
            let from = self.cwd().filter(|_| !is_new);
            let between = directory
                .clone()
                .map(|to| from.into_iter().chain([to]).collect())
                .unwrap_or_default();
            self.process.reader.effect(Effect::Push { push, between });
        }
    }

    /// Where a push to `remote` goes, and whether the repository was set up to push there.
    fn push_url(&self, remote: &str) -> (String, bool) {
        let keys = [format!("remote.{remote}.pushurl"), format!("remote.{remote}.url")];
        let is_rewritten = self.written_settings().iter().any(|(key, _)| {
            key.ends_with("insteadof") || keys.iter().any(|ours| ours.eq_ignore_ascii_case(key))
        });
        if let Some(url) = keys.iter().find_map(|key| self.setting(key)) {
            return (url, !is_rewritten);
        }
        let is_url = remote.contains([':', '/'])
            || remote.starts_with('.')
            || !unknown::is_known(remote)
            || self.process.kind(remote).is_some();
        let is_listed = self
            .stored_settings()
            .iter()
            .any(|(key, url)| wildcard::fits("remote.*url", key) && url == remote);
        (remote.to_owned(), !is_url || is_listed || remote == ".")
    }

    /// The remote refs that one refspec changes.
    fn destination_refs(
        &self,
        repository: Option<&Repository>,
        refspec: &str,
        branch: Option<&str>,
    ) -> Vec<String> {
        let (source, destination) = refspec.split_once(':').unwrap_or((refspec, refspec));
        if refspec == ":" || destination.contains('*') && !destination.starts_with("refs/tags/") {
            let Some(repository) = repository else { return vec![OPAQUE.into()] };
            let pattern = |side: &str| {
                side.trim_start_matches("refs/heads/").trim_start_matches("refs/").to_owned()
            };
            let (source, destination) = if refspec == ":" {
                ("*".into(), "*".into())
            } else {
                (pattern(source), pattern(destination))
            };
            let (before, after) = source.split_once('*').unwrap_or((&source, ""));
            let branches = self.process.reader.facts.branches(repository);
            let matched =
                branches.iter().filter_map(|name| name.strip_prefix(before)?.strip_suffix(after));
            return matched.map(|middle| destination.replace('*', middle)).collect();
        }
        if wildcard::listed("HEAD @", destination) {
            return vec![branch.unwrap_or(OPAQUE).to_owned()];
        }
        let is_tag = |repository: &Repository| {
            self.progress(repository).tags.iter().any(|tag| tag == destination)
                || self
                    .process
                    .reader
                    .facts
                    .ref_name(repository, destination)
                    .is_some_and(|name| name.starts_with("refs/tags/"))
        };
        let is_tag = !destination.starts_with("refs/")
            && unknown::is_known(destination)
            && repository.is_some_and(is_tag);
        vec![if is_tag { format!("refs/tags/{destination}") } else { destination.to_owned() }]
    }

    fn destination(
        &self,
        repository: Option<&Repository>,
        remote: &str,
        name: &str,
    ) -> Destination {
        if name.starts_with("refs/tags/") || name.starts_with("tags/") {
            return Destination::Tags;
        }
        let name = name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name);
        // `topic/$(date +%s)` is not a protected branch, whatever the date.
        if !unknown::is_known(name.split('/').next().unwrap_or(name)) {
            return Destination::Unknown;
        }
        let default = repository.and_then(|repository| {
            self.process.reader.facts.ref_name(repository, &format!("refs/remotes/{remote}/HEAD"))
        });
        let is_default =
            default.is_some_and(|default| default == format!("refs/remotes/{remote}/{name}"));
        Destination::Branch {
            name: self.process.reader.unknowns.show(name).into_owned(),
            is_default,
        }
    }
}

/// The refspecs on the command line, with `tag NAME` spelled out.
fn named_refspecs(operands: &[&str]) -> Vec<String> {
    let mut operands = operands.iter();
    let mut refspecs = Vec::new();
    while let Some(operand) = operands.next() {
        let tag = (*operand == "tag").then(|| operands.next()).flatten();
        refspecs.push(tag.map_or((*operand).to_owned(), |tag| format!("refs/tags/{tag}")));
    }
    refspecs
}
