//! Edits a settings file's text, and keeps its comments, order and line ends.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::command::runs_hook;
use super::{Extension, HookFile};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// JSON, with comments and trailing commas.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A parsed settings file. Its `Display` is the file's text.
pub struct Document {
    has_mark: bool,
    root: CstRootNode,
}

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("it is not UTF-8 text; save it as UTF-8")]
    NotUtf8,
    #[error("it is not valid JSON: {0}")]
    Syntax(jsonc_parser::errors::ParseError),
    #[error("it does not hold a JSON object")]
    NotAnObject,
    #[error("its `{key}` is not {expected}")]
    Shape { key: String, expected: &'static str },
}

/// One of Toprope's hooks, as a file has it.
#[derive(Clone, Debug)]
pub struct Installed {
    pub event: String,
    pub command: String,
    /// Its place in the event's list, and in its group's.
    pub(crate) position: (usize, usize),
    pub(crate) hook: Value,
    /// Its group, or itself where there are no groups.
    pub(crate) entry: Value,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        let text = str::from_utf8(bytes).map_err(|_| DocumentError::NotUtf8)?;
        let unmarked = text.strip_prefix(BYTE_ORDER_MARK);
        let root =
            CstRootNode::parse(unmarked.unwrap_or(text), &SYNTAX).map_err(DocumentError::Syntax)?;
        if root.value().is_some_and(|value| value.as_object().is_none()) {
            return Err(DocumentError::NotAnObject);
        }
        Ok(Self { has_mark: unmarked.is_some(), root })
    }

    /// Leaves exactly the wanted entries of Toprope's for each event. One that is there keeps its
    /// place, since Codex's trust in every hook is tied to its position.
    pub fn add(&self, file: &HookFile) -> Result<(), DocumentError> {
        let top = self.root.object_value_or_set();
        if let Some(key) = file.version_key.as_deref().filter(|key| top.get(key).is_none()) {
            top.append(key, CstInputValue::Number("1".into()));
        }
        let shape = |key: &str, expected| DocumentError::Shape { key: key.into(), expected };
        let events = match file.wrapped {
            true => slot(&top, "hooks", CstInputValue::Object(Vec::new())).object_value(),
            false => Some(top),
        };
        let events = events.ok_or_else(|| shape("hooks", "an object"))?;
        for (event, wanted) in &file.entries {
            let list = slot(&events, event, CstInputValue::Array(Vec::new())).array_value();
            let list = list.ok_or_else(|| shape(event, "a list"))?;
            let found = installed_in(event, &list, &file.agent);
            if found.iter().map(|(found, _)| &found.entry).eq(wanted) {
                continue;
            }
            let length = list.elements().len();
            let first = found.first().map_or(length, |(found, _)| found.position.0);
            remove_from(found);
            let start = if list.elements().len() < length { first } else { length };
            for (offset, entry) in wanted.iter().enumerate() {
                list.insert(start + offset, input(entry));
            }
        }
        Ok(())
    }

    /// Takes out Toprope's hooks for `agent`, and the lists and objects that held nothing else.
    pub fn remove(&self, agent: &str) {
        for (event, list) in self.event_lists() {
            let found = installed_in(&event, &list, agent);
            if !found.is_empty() {
                remove_from(found);
                remove_if_empty(list.into());
            }
        }
    }

    /// Toprope's hooks for `agent`, wherever they are.
    pub fn installed(&self, agent: &str) -> Vec<Installed> {
        let lists = self.event_lists().into_iter();
        let found = lists.flat_map(|(event, list)| installed_in(&event, &list, agent));
        found.map(|(installed, _)| installed).collect()
    }

    /// Whether it says nothing but its version.
    pub fn is_blank(&self) -> bool {
        let is_version = |(key, value): (&String, &Value)| key == "version" && *value == 1;
        self.value().as_object().is_none_or(|top| top.iter().all(is_version))
            && !has_comment(&self.root.clone().into())
    }

    pub(crate) fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    pub(crate) fn extensions(&self) -> Vec<Extension> {
        let text = self.root.to_string();
        let needs = |without: ParseOptions| CstRootNode::parse(&text, &without).is_err();
        let used = [
            (Extension::ByteOrderMark, self.has_mark),
            (Extension::Comments, needs(ParseOptions { allow_comments: false, ..SYNTAX })),
            (
                Extension::TrailingCommas,
                needs(ParseOptions { allow_trailing_commas: false, ..SYNTAX }),
            ),
        ];
        used.into_iter().filter_map(|(extension, is_used)| is_used.then_some(extension)).collect()
    }

    fn event_lists(&self) -> Vec<(String, CstArray)> {
        let top = self.root.object_value();
        let wrapped = top.as_ref().and_then(|top| property(top, "hooks")?.object_value());
        let events = top.iter().chain(&wrapped).flat_map(CstObject::properties);
        events.filter_map(|event| event.decoded_name().zip(event.array_value())).collect()
    }
}

impl std::fmt::Display for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.has_mark { BYTE_ORDER_MARK } else { "" }, self.root)
    }
}

/// Of two with one name, the agents read the last.
fn property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|found| found.decoded_name().as_deref() == Some(name))
}

/// The property `name`, set to `empty` if it was absent or null.
fn slot(object: &CstObject, name: &str, empty: CstInputValue) -> CstObjectProp {
    let Some(found) = property(object, name) else { return object.append(name, empty) };
    if found.value().is_some_and(|value| value.as_null_keyword().is_some()) {
        found.set_value(empty);
    }
    found
}

fn installed_in(event: &str, list: &CstArray, agent: &str) -> Vec<(Installed, CstNode)> {
    let mut found = Vec::new();
    for (outer, element) in list.elements().into_iter().enumerate() {
        let entry = element.to_serde_value().unwrap_or_default();
        let group = element.as_object().and_then(|group| group.array_value("hooks"));
        let nodes = group.map_or_else(|| vec![element], |group| group.elements());
        for (inner, node) in nodes.into_iter().enumerate() {
            let hook = node.to_serde_value().unwrap_or_default();
            let values = hook.as_object().into_iter().flat_map(|hook| hook.values()).chain([&hook]);
            let ours = values.filter_map(Value::as_str).find(|text| runs_hook(text, agent));
            if let Some(command) = ours.map(String::from) {
                let (event, entry) = (event.into(), entry.clone());
                found.push((
                    Installed { event, command, position: (outer, inner), hook, entry },
                    node,
                ));
            }
        }
    }
    found
}

/// A group that holds a hook of the user's stays.
fn remove_from(found: Vec<(Installed, CstNode)>) {
    for (installed, node) in found {
        let siblings = node.parent().and_then(|parent| parent.as_array());
        let is_last_in_group = installed.entry != installed.hook
            && siblings.is_some_and(|siblings| siblings.elements().len() == 1);
        let group = node.ancestors().find(|above| above.is_object());
        match group.filter(|_| is_last_in_group) {
            Some(group) => group.remove(),
            None => node.remove(),
        }
    }
}

/// Removes the property that holds an empty `container`, and so on upwards.
fn remove_if_empty(container: CstNode) {
    let Some(holder) = container.parent().filter(|parent| parent.is_object_prop()) else { return };
    let holder = CstNode::from(holder);
    let is_annotated = has_comment(&holder)
        || holder.leading_comments_same_line().chain(holder.trailing_comments_same_line()).count()
            > 0;
    if container.children_exclude_trivia_and_tokens().is_empty() && !is_annotated {
        let above = holder.parent();
        holder.remove();
        above.into_iter().for_each(|above| remove_if_empty(above.into()));
    }
}

fn has_comment(node: &CstNode) -> bool {
    node.is_comment() || node.children().iter().any(has_comment)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
