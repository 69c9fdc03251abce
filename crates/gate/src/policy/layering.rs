//! Lays one file over the policy so far. This is the only place that decides what loosens.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::layer::BuiltIn;
use super::{Layer, Policy};

/// Whether a person stands behind a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The user's own file, or a repository's whose bytes they have pinned.
    Trusted,
    Untrusted,
}

/// A part of a file that lets more through or names a program, and so applies only with trust.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Loosening {
    /// Where it stands, such as `verdicts.stash`.
    pub key: String,
    /// What it does, such as `lowers deny to allow`.
    pub effect: String,
}

impl fmt::Display for Loosening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.key, self.effect)
    }
}

struct Loosenings {
    trust: Trust,
    found: Vec<Loosening>,
}

impl Loosenings {
    /// Notes a loosening, and tells whether it applies.
    fn admit(&mut self, key: impl Into<String>, effect: impl Into<String>) -> bool {
        self.found.push(Loosening { key: key.into(), effect: effect.into() });
        self.trust == Trust::Trusted
    }
}

impl Policy {
    /// Lays `layer` over this policy, and returns the parts of it that loosen. They have been left
    /// out unless it is trusted. `home` stands for `~` in paths.
    pub fn apply(&mut self, mut layer: Layer, trust: Trust, home: &Path) -> Vec<Loosening> {
        layer.expand_home(home);
        let mut loosenings = Loosenings { trust, found: Vec::new() };
        self.screen_settings(&mut layer, &mut loosenings);
        self.screen_lists(&mut layer, &mut loosenings);

        // Naming every field makes a new one an error here, until it has been screened or cleared.
        let Layer {
            verdicts,
            unattended,
            never_discards,
            mut protected_branches,
            namespace,
            allowed_hosts,
            allowed_registries,
            build_output,
            credential_stores,
            snapshot_excludes,
            redactions,
            allowed_findings,
            rules,
            approval_wait,
            records_detail,
            trailers,
            providers,
            classifier,
        } = layer;
        self.verdicts.extend(verdicts.into_iter().map(|(BuiltIn(rule), verdict)| (rule, verdict)));
        replace(&mut self.unattended, unattended);
        replace(&mut self.never_discards, never_discards);
        replace(&mut self.namespace, namespace.map(Some));
        replace(&mut self.allowed_hosts, allowed_hosts);
        replace(&mut self.allowed_registries, allowed_registries.map(Some));
        replace(&mut self.approval_wait, approval_wait.map(Some));
        replace(&mut self.classifier, classifier);
        replace(&mut self.records_detail, records_detail);
        replace(&mut self.trailers, trailers.map(Some));
        protected_branches.retain(|new| !self.protected_branches().any(|known| known == new));
        append(&mut self.protected_branches, protected_branches);
        append(&mut self.build_output, build_output);
        append(&mut self.credential_stores, credential_stores);
        append(&mut self.snapshot_excludes, snapshot_excludes);
        append(&mut self.redactions, redactions);
        append(&mut self.allowed_findings, allowed_findings);
        append(&mut self.rules, rules);
        append(&mut self.providers, providers);
        loosenings.found
    }

    fn screen_settings(&self, layer: &mut Layer, loosenings: &mut Loosenings) {
        layer.verdicts.retain(|&(BuiltIn(rule), verdict)| {
            let before = self.verdict(rule);
            verdict >= before
                || loosenings.admit(
                    format!("verdicts.{}", rule.id()),
                    format!("lowers {before} to {verdict}"),
                )
        });
        layer.unattended = layer.unattended.filter(|&unattended| {
            unattended >= self.unattended
                || loosenings.admit("profile", "leaves the unattended profile")
        });
        layer.never_discards = layer.never_discards.filter(|&never| {
            never >= self.never_discards
                || loosenings
                    .admit("git.discard", "lets discarding commands run in a clean worktree")
        });
        layer.records_detail = layer.records_detail.filter(|&detail| {
            detail <= self.records_detail
                || loosenings.admit("record.detail", "puts commands and plans into notes")
        });
        layer.namespace = layer.namespace.take().filter(|namespace| {
            let stem = self.namespace().strip_suffix('*').unwrap_or(self.namespace());
            (self.namespace().ends_with('*') && namespace.starts_with(stem))
                || namespace == self.namespace()
                || loosenings
                    .admit("git.namespace", format!("gives agents the branches {namespace}"))
        });
        layer.classifier = layer.classifier.take().filter(|classifier| match classifier {
            Some(it) => loosenings.admit(
                "classifier",
                format!("sends commands and the key in {} to {}", it.key_variable, it.url),
            ),
            None => self.classifier.is_none() || loosenings.admit("classifier", "turns it off"),
        });
    }

    fn screen_lists(&self, layer: &mut Layer, loosenings: &mut Loosenings) {
        // A wildcard is already allowed only if one at least as wide is, as `*` is no host's label.
        if let Some(hosts) = &mut layer.allowed_hosts {
            hosts.retain(|host| {
                self.allows_host(host) || loosenings.admit("allowed_hosts", format!("adds {host}"))
            });
        }
        if let Some(hosts) = &mut layer.allowed_registries {
            hosts.retain(|host| {
                self.allows_registry(host)
                    || loosenings.admit("allowed_registries", format!("adds {host}"))
            });
        }
        layer.build_output.retain(|name| {
            loosenings.admit("build_output", format!("lets ignored {name} be deleted"))
        });
        layer.snapshot_excludes.retain(|glob| {
            loosenings.admit("snapshots.exclude", format!("keeps {} from undo", glob.as_str()))
        });
        layer.allowed_findings.retain(|fingerprint| {
            loosenings.admit("scan.allow", format!("lets the finding {fingerprint} be committed"))
        });
        layer.rules.retain(|rule| {
            !rule.is_exception()
                || loosenings.admit(
                    format!("rules.{}", rule.id),
                    format!("exempts {} from the built-in rules", rule.matcher),
                )
        });
        layer.providers.retain(|provider| {
            loosenings.admit(
                format!("providers.{}", provider.name),
                format!("runs {:?}", provider.command),
            )
        });
    }
}

impl Layer {
    fn expand_home(&mut self, home: &Path) {
        self.credential_stores.iter_mut().for_each(|glob| glob.expand_home(home));
        self.rules.iter_mut().for_each(|rule| rule.matcher.expand_home(home));
        for provider in &mut self.providers {
            provider.matcher.iter_mut().for_each(|matcher| matcher.expand_home(home));
            if let Some(rest) = provider.command[0].strip_prefix("~/") {
                provider.command[0] = home.join(rest).to_string_lossy().into_owned();
            }
        }
    }
}

fn replace<T>(setting: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *setting = value;
    }
}

/// Takes over the buffer where it can: copying 200 rules would touch a dozen fresh pages.
fn append<T>(list: &mut Vec<T>, items: Vec<T>) {
    if list.is_empty() {
        *list = items;
    } else {
        list.extend(items);
    }
}
