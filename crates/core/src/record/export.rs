//! The record in the open format Agent Trace, version 0.1.0.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{CommitRecord, Contribution};

const LONGEST_MODEL: usize = 250;

/// One trace record, or `None` for a commit without a record. The same commit gives the same bytes.
pub fn agent_trace(commit: &CommitRecord) -> Option<Value> {
    let time = commit.sessions.iter().map(|part| part.time).max()?;
    let mut files = BTreeMap::<&str, Vec<Value>>::new();
    for part in &commit.sessions {
        for file in part.files.iter().filter(|file| file.line_count() > 0) {
            let mut ranges = [&file.verified.0[..], &file.observed.0].concat();
            ranges.retain(|&(first, last)| 0 < first && first <= last);
            ranges.sort_unstable();
            let ranges = ranges.iter().map(|it| json!({"start_line": it.0, "end_line": it.1}));
            files.entry(&file.path).or_default().push(json!({
                "url": format!("urn:toprope:session:{}", percent_encoded(&part.session)),
                "contributor": contributor(part),
                "ranges": ranges.collect::<Vec<_>>(),
            }));
        }
    }
    let files = files.iter().map(|(path, all)| json!({"path": path, "conversations": all}));
    Some(json!({
        "version": "0.1.0",
        "id": uuid_of(&commit.commit),
        "timestamp": format!("{time:.0}"),
        "vcs": {"type": "git", "revision": commit.commit},
        "tool": {"name": "toprope", "version": env!("CARGO_PKG_VERSION")},
        "files": files.collect::<Vec<_>>(),
    }))
}

fn contributor(part: &Contribution) -> Value {
    const VENDORS: [(&str, &str); 3] =
        [("claude", "anthropic/"), ("gpt", "openai/"), ("gemini", "google/")];
    let Some(model) = &part.model else { return json!({"type": "ai"}) };
    let vendor =
        VENDORS.iter().find(|(family, _)| model.starts_with(family) && !model.contains('/'));
    let id = vendor.map_or("", |it| it.1).chars().chain(model.chars()).take(LONGEST_MODEL);
    json!({"type": "ai", "model_id": id.collect::<String>()})
}

fn percent_encoded(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// A UUID of version 8, which is for those that are made from other data.
fn uuid_of(id: &str) -> String {
    format!("{}-{}-8{}-8{}-{}", &id[..8], &id[8..12], &id[12..15], &id[15..18], &id[18..30])
}
