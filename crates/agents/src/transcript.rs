//! The model, token counts and last stated plan in a transcript. Nothing else is taken from it.

use std::io::{self, BufRead};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Tokens that were read from a cache, or written to one, are part of `input`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// What has been read of one transcript, from which reading can go on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Where the next row starts.
    pub offset: u64,
    pub model: Option<String>,
    /// The last thing that the model said on its way to a tool. The caller redacts it.
    pub plan: Option<String>,
    settled: Tokens,
    /// The latest messages, which Claude Code and Gemini CLI write more than once.
    recent: Vec<(String, Tokens)>,
}

/// A row that holds none of these tells nothing, and is not parsed.
const MARKS: [&str; 5] = [
    r#""assistant"#,
    r#""gemini""#,
    r#""turn_context""#,
    r#""token_count""#,
    "session.usage_record",
];

impl Tokens {
    fn plus(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
        }
    }

    fn from_fields(usage: &Value, [input, cached, output]: [&[&str]; 3]) -> Self {
        let sum = |keys: &[&str]| {
            keys.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add)
        };
        Self { input: sum(input), cached: sum(cached), output: sum(output) }
    }
}

impl Reading {
    pub fn tokens(&self) -> Option<Tokens> {
        let total = self.recent.iter().map(|it| it.1).fold(self.settled, Tokens::plus);
        Some(total).filter(|total| *total != Tokens::default())
    }

    /// Reads on from [`Self::offset`], where `rows` stands. A row that is still being written waits.
    pub fn advance(&mut self, mut rows: impl BufRead) -> io::Result<()> {
        let marks = MARKS.map(memchr::memmem::Finder::new);
        let mut row = Vec::new();
        while rows.read_until(b'\n', &mut row)? > 0 && row.ends_with(b"\n") {
            self.offset += row.len() as u64;
            if marks.iter().any(|mark| mark.find(&row).is_some()) {
                self.take(&serde_json::from_slice(&row).unwrap_or_default());
            }
            row.clear();
        }
        Ok(())
    }

    fn take(&mut self, row: &Value) {
        let (message, payload, data) = (&row["message"], &row["payload"], &row["data"]);
        match row["type"].as_str().unwrap_or_default() {
            "assistant" => {
                let input =
                    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
                let keys = [&input[..], &["cache_read_input_tokens"], &["output_tokens"]];
                self.count(&message["id"], Tokens::from_fields(&message["usage"], keys));
                self.learn(&message["model"], &message["content"][0]["text"]);
            }
            "gemini" => {
                let keys = [&["input"][..], &["cached"], &["output", "thoughts"]];
                self.count(&row["id"], Tokens::from_fields(&row["tokens"], keys));
                self.learn(&row["model"], &row["content"]);
            }
            "turn_context" => self.learn(&payload["model"], &Value::Null),
            "response_item" if payload["role"] == "assistant" => {
                self.learn(&Value::Null, &payload["content"][0]["text"]);
            }
            "event_msg" if payload["type"] == "token_count" && !payload["info"].is_null() => {
                let keys = [&["input_tokens"][..], &["cached_input_tokens"], &["output_tokens"]];
                self.settled = Tokens::from_fields(&payload["info"]["total_token_usage"], keys);
            }
            "assistant.message" => self.learn(&data["model"], &data["content"]),
            "session.usage_record" => {
                let keys = [&["inputTokens"][..], &["cacheReadTokens"], &["outputTokens"]];
                self.settled = self.settled.plus(Tokens::from_fields(&data["usage"], keys));
                self.learn(&data["usage"]["model"], &Value::Null);
            }
            _ => {}
        }
    }

    fn count(&mut self, id: &Value, tokens: Tokens) {
        const REMEMBERED: usize = 8;
        let id = id.as_str().unwrap_or_default();
        self.recent.retain(|(known, _)| known != id);
        self.recent.push((id.into(), tokens));
        if self.recent.len() > REMEMBERED {
            self.settled = self.settled.plus(self.recent.remove(0).1);
        }
    }

    fn learn(&mut self, model: &Value, text: &Value) {
        // Claude Code's own error messages have the model `<synthetic>`.
        if let Some(model) = model.as_str().filter(|it| !it.is_empty() && !it.starts_with('<')) {
            self.model = Some(model.into());
        }
        if let Some(text) = text.as_str().filter(|text| !text.trim().is_empty()) {
            self.plan = Some(text.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_a_repeated_message_once_and_waits_for_half_a_row() {
        let row = |id: u32| {
            let usage =
                r#""usage":{"input_tokens":100,"cache_read_input_tokens":40,"output_tokens":20}"#;
            format!(r#"{{"type":"assistant","message":{{"id":"{id}","model":"m",{usage}}}}}"#)
                + "\n"
        };
        let text: String = (0..40).map(|number| row(number / 2)).collect();
        let mut reading = Reading::default();
        reading.advance(&text.as_bytes()[..1000]).unwrap();
        reading.advance(&text.as_bytes()[reading.offset as usize..]).unwrap();
        assert_eq!(reading.tokens(), Some(Tokens { input: 2800, cached: 800, output: 400 }));
        assert_eq!(reading.model.as_deref(), Some("m"));
    }
}
