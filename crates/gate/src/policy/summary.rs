//! A policy's settings as text, for a person to read.

use super::Policy;

impl Policy {
    /// Everything in force but the rules: each key of a policy file, with its values.
    pub fn settings(&self) -> Vec<(String, Vec<String>)> {
        fn row(key: &str, values: impl IntoIterator<Item: ToString>) -> (String, Vec<String>) {
            (key.to_owned(), values.into_iter().map(|value| value.to_string()).collect())
        }
        let registries = match &self.allowed_registries {
            None => vec!["the public registries".to_owned()],
            Some(hosts) if hosts.is_empty() => vec!["none".to_owned()],
            Some(hosts) => hosts.clone(),
        };
        let mut rows = vec![
            row("profile", [if self.unattended { "unattended" } else { "default" }]),
            row("allowed_hosts", self.allowed_hosts()),
            row("allowed_registries", registries),
            row("build_output", &self.build_output),
            row("credential_stores", self.credential_stores.iter().map(|it| it.as_str())),
            row("git.discard", [if self.never_discards { "never" } else { "when-clean" }]),
            row("git.protected_branches", self.protected_branches()),
            row("git.namespace", [self.namespace()]),
            row("redact.patterns", self.redactions.iter().map(|it| it.as_str())),
            row("scan.allow", &self.allowed_findings),
            row("snapshots.exclude", self.snapshot_excludes.iter().map(|it| it.as_str())),
            row("approvals.wait", self.approval_wait().map(|wait| format!("{wait:?}"))),
            row("record.detail", self.records_detail.then_some(true)),
            row("record.trailers", self.trailers.iter().flatten()),
            row("classifier", self.classifier().map(|it| format!("{} at {}", it.model, it.url))),
        ];
        rows.extend(self.providers.iter().map(|provider| {
            row(&format!("providers.{}", provider.name), [provider.command.join(" ")])
        }));
        rows
    }
}
