//! The allowlists of a `vlx.yaml`.

use serde_json::Value;

use super::{ImportError, Merger};

pub fn convert(file: &Value, merger: &mut Merger) -> Result<(), ImportError> {
    let permissions = file["permissions"].as_object().ok_or(ImportError::Unknown)?;
    let others = file.as_object().into_iter().flatten().filter(|(key, _)| *key != "permissions");
    let nested = permissions.iter().map(|(name, value)| ("permissions.", name, value));
    for (section, name, value) in nested.chain(others.map(|(name, value)| ("", name, value))) {
        let key = format!("{section}{name}");
        if !matches!(name.as_str(), "allowed_hosts" | "allowed_registries") {
            merger.skip(&key, "a policy has no such setting");
            continue;
        }
        if value.is_array() {
            // An empty list counts too: it allows no registry, and an absent one the public ones.
            merger.list(name);
        }
        for (key, entry) in merger.items(&key, value) {
            let host = entry.as_str().map(host_of);
            if let (Some(entry), Some(host)) = (entry.as_str(), host)
                && !entry.trim_end_matches('/').ends_with(host)
            {
                merger.report.notes.push(format!("{entry} now allows all of {host}"));
            }
            merger.push(&key, name, host);
        }
    }
    merger.report.notes.push("The lists apply under `profile = \"unattended\"`".to_owned());
    Ok(())
}

/// The host in a URL, or in `host:port`.
fn host_of(entry: &str) -> &str {
    let rest = entry.split_once("://").map_or(entry, |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rsplit_once(':') {
        Some((host, _)) if host.ends_with(']') || !host.contains(':') => host,
        _ => authority,
    }
}
