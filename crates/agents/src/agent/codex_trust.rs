//! Codex skips, in silence, a hook that its user has not reviewed in its present form.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::settings::{Installed, Problem, Surroundings};

pub(super) fn problems(found: &Surroundings) -> Vec<Problem> {
    let config = read_toml(&found.folder.join("config.toml"));
    let mut problems = Vec::new();

    let keys = found.settings.as_object().into_iter().flat_map(|top| top.keys());
    problems.extend(keys.filter(|key| !["hooks", "description"].contains(&key.as_str())).map(
        |key| Problem {
            cause: format!(
                "Codex does not load {} because of its key `{key}`",
                found.file.display()
            ),
            fix: "remove that key".into(),
        },
    ));
    for file in found.files(&[".codex/config.toml"], &["config.toml"]) {
        let features = read_toml(&file)["features"].clone();
        let off = ["hooks", "codex_hooks"].into_iter().filter(|name| features[name] == false);
        problems.extend(off.map(|name| Problem::switched_off(&file, &format!("features.{name}"))));
    }
    if let Some(project) = found.owner
        && config["projects"][&*project.to_string_lossy()]["trust_level"] != "trusted"
    {
        problems.push(Problem {
            cause: "Codex has not yet trusted this folder, and skips its hooks".into(),
            fix: "start `codex` here and trust the folder".into(),
        });
    }
    let is_trusted = |hook| {
        // Codex names the file by its folder's physical path when CODEX_HOME has moved it.
        let folder = found.file.parent().and_then(|folder| folder.canonicalize().ok());
        let physical = folder.unwrap_or_default().join("hooks.json");
        [found.file, &physical].into_iter().any(|file| {
            let state = &config["hooks"]["state"][key(file, hook)];
            state["trusted_hash"] == hash(hook) && state["enabled"] != false
        })
    };
    if !found.installed.iter().all(is_trusted) {
        problems.push(Problem {
            cause: "Codex has not yet trusted the hooks, and skips them until it has".into(),
            fix: "start `codex` and trust them under \"Hooks need review\", or with /hooks".into(),
        });
    }
    problems
}

fn read_toml(path: &Path) -> Value {
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten();
    toml::from_str(&text.unwrap_or_default()).unwrap_or_default()
}

fn key(file: &Path, installed: &Installed) -> String {
    let (group, place) = installed.position;
    format!("{}:{}:{group}:{place}", file.display(), snake_case(&installed.event))
}

/// Codex hashes the hook with its defaults filled in, as compact JSON with sorted keys.
fn hash(installed: &Installed) -> String {
    let mut hook = installed.hook.clone();
    if let Some(fields) = hook.as_object_mut() {
        fields.entry("async").or_insert(false.into());
    }
    let mut identity = json!({"event_name": snake_case(&installed.event), "hooks": [hook]});
    if let Some(matcher) = installed.entry.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string());
    digest.iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
