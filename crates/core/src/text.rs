//! Errors and effects in the forms in which they are shown.

use std::error::Error;

use serde_json::{Value, json};
use toprope_gate::{Effect, Judgement, Policy};

/// An error and its causes, in one line.
pub fn explain(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Each effect's fields and its `text`, redacted.
pub fn effects_as_json(judgement: &Judgement, policy: &Policy) -> Vec<Value> {
    let as_json = |effect: &Effect| {
        // JSON cannot hold a path that is not UTF-8, and then the text alone says it.
        let mut value = serde_json::to_value(effect).unwrap_or_else(|_| json!({}));
        value["text"] = effect.to_string().into();
        redact_strings(&mut value, policy);
        value
    };
    judgement.effects.iter().map(as_json).collect()
}

/// Redacts every string in `value`.
pub fn redact_strings(value: &mut Value, policy: &Policy) {
    match value {
        Value::String(text) => *text = policy.redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_strings(item, policy)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| redact_strings(field, policy))
        }
        _ => {}
    }
}
