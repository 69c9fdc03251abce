//! The text that an edit tool was told to put in, from which its result can be worked out.

use serde_json::Value;

use crate::fields::Fields;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
}

pub(crate) fn of_payload(payload: &Fields) -> Vec<Replacement> {
    let input = payload.find(&["tool_input", "toolArgs"]).map_or("", |(_, json)| json);
    if !input.contains("new_s") {
        return Vec::new();
    }
    let input = match serde_json::from_str(input).unwrap_or_default() {
        Value::String(nested) => serde_json::from_str(&nested).unwrap_or_default(),
        input => input,
    };
    let edits = input["edits"].as_array().into_iter().flatten().chain([&input]);
    let text = |edit: &Value, keys: &[&str]| {
        keys.iter().find_map(|key| edit[key].as_str().map(String::from))
    };
    let replacement = |edit| {
        let new = text(edit, &["new_string", "new_str", "new_source"])?;
        Some(Replacement { old: text(edit, &["old_string", "old_str"]).unwrap_or_default(), new })
    };
    edits.filter_map(replacement).collect()
}
