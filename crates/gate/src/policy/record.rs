//! What the record says: the template of trailers, and how much goes into notes.

use super::Policy;
use super::error::Fault;
use super::raw::At;

const TRAILERS: [&str; 6] = [
    "Co-authored-by: {co_author}",
    "Toprope-Model: {model}",
    "Toprope-Workspace: {workspace}",
    "Toprope-Session: {session}",
    "Toprope-Finding: {finding}",
    "Toprope-Decision: {decision}",
];

const PLACEHOLDERS: &str = "{agent} {co_author} {model} {workspace} {session} {finding} {decision}";

impl Policy {
    /// Whether notes also hold free text.
    pub fn records_detail(&self) -> bool {
        self.records_detail
    }

    /// Each is `Key: value`, with placeholders such as `{model}` in the value.
    pub fn trailers(&self) -> Vec<&str> {
        match &self.trailers {
            Some(own) => own.iter().map(String::as_str).collect(),
            None => TRAILERS.into(),
        }
    }
}

pub(super) fn trailer(text: At<String>) -> Result<String, Fault> {
    let is_key = |key: &str| {
        !key.is_empty() && key.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
    };
    let parts = text.get().split_once(": ").filter(|(key, _)| is_key(key));
    let Some((_, value)) = parts.filter(|(_, value)| !value.contains(char::is_control)) else {
        return Err(text.fault("this is not a trailer", "write one line, as in `Model: {model}`"));
    };
    let rest =
        PLACEHOLDERS.split(' ').fold(value.to_owned(), |rest, known| rest.replace(known, ""));
    if rest.contains(['{', '}']) {
        return Err(text.fault("this has an unknown placeholder", format!("use {PLACEHOLDERS}")));
    }
    Ok(text.into_inner())
}
