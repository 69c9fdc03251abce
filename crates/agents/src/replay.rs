//! The tool calls in an agent's past transcript, whichever agent wrote it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toprope_gate::Call;

use crate::fields::Fields;
use crate::{AGENTS, EventError};

/// One use of a tool, as a transcript's row records it.
pub(crate) struct PastUse {
    pub id: Value,
    pub name: Value,
    pub input: Value,
}

/// Reads a transcript row by row.
pub struct Replay {
    here: PathBuf,
    /// The directory that the transcript last named.
    cwd: Option<String>,
    /// The first that it named and that is gone, or on another machine. `here` stands in for it.
    replaced: Option<String>,
    seen: HashSet<String>,
}

impl Replay {
    pub fn new(here: &Path) -> Self {
        Self { here: here.to_owned(), cwd: None, replaced: None, seen: HashSet::new() }
    }

    /// The calls of each use of a tool that `row` is the first to record.
    pub fn read(&mut self, row: &Value) -> Vec<Result<Vec<Call>, EventError>> {
        let places = ["/payload/item/cwd", "/payload/cwd", "/data/context/cwd", "/cwd"];
        if let Some(cwd) = places.iter().find_map(|place| row.pointer(place)?.as_str()) {
            let cwd = cwd.trim_start_matches("file://");
            if self.replaced.is_none() && !Path::new(cwd).is_dir() {
                self.replaced = Some(cwd.to_owned());
            }
            self.cwd = Some(cwd.to_owned());
        }
        let mut calls = Vec::new();
        for agent in AGENTS {
            for PastUse { id, name, input } in (agent.past_uses)(row) {
                if id.is_null() || self.seen.insert(id.to_string()) {
                    let payload =
                        self.relocated(json!({"tool_name": name, "tool_input": input}).to_string());
                    let cwd = self
                        .cwd
                        .clone()
                        .map_or(self.here.clone(), |cwd| self.relocated(cwd).into());
                    calls.push(
                        Fields::of_payload(payload.as_bytes())
                            .and_then(|fields| (agent.calls)(&fields, &cwd)),
                    );
                }
            }
        }
        calls
    }

    fn relocated(&self, text: String) -> String {
        match &self.replaced {
            Some(gone) => text.replace(gone, &self.here.to_string_lossy()),
            None => text,
        }
    }
}

/// The `tool_use` blocks of a message in Anthropic's form, in a row whose `key` is `value`.
pub(crate) fn blocks(row: &Value, key: &str, value: &str) -> Vec<PastUse> {
    let blocks =
        row["message"]["content"].as_array().filter(|_| row[key] == value).into_iter().flatten();
    let uses = blocks.filter(|block| block["type"] == "tool_use");
    uses.map(|block| PastUse {
        id: block["id"].clone(),
        name: block["name"].clone(),
        input: block["input"].clone(),
    })
    .collect()
}
