//! Converts other tools' policies into ours.

mod gitvow;
mod vlx;

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table};
use toprope_gate::policy::Layer;

use super::LoadError;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A policy's text with another tool's settings added.
#[derive(Debug, Default, Serialize)]
pub struct Import {
    #[serde(rename = "policy")]
    pub text: String,
    /// The keys that were carried over, or were there already.
    pub carried: Vec<String>,
    pub not_carried: Vec<NotCarried>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct NotCarried {
    pub key: String,
    pub why: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is not valid JSON: {0}")]
    Json(jsonc_parser::errors::ParseError),
    #[error("it is not valid YAML: {0}")]
    Yaml(String),
    #[error("it is not a gitvow policy.json or redact-rules.json, nor a vlx.yaml with permissions")]
    Unknown,
    #[error(transparent)]
    Policy(LoadError),
}

/// Adds what `source` says to `policy`, the text of the policy file at `policy_path`. Its comments,
/// settings and line endings stay, and importing twice changes nothing more.
pub fn import(
    source_path: &Path,
    source: &str,
    policy_path: &Path,
    policy: &str,
) -> Result<Import, ImportError> {
    let check = |text: &str| {
        Layer::parse(text, policy_path)
            .map_err(|error| ImportError::Policy(LoadError::Invalid(error)))
    };
    check(policy)?;
    let body = policy.trim_start_matches(BYTE_ORDER_MARK);
    let mut document: DocumentMut = body.parse().expect("a policy that loads is valid TOML");
    // Comments after the top-level keys stay above any new table, so that a key which is
    // commented out there can be put back.
    let mut comments = String::new();
    if document.iter().all(|(_, item)| item.is_value()) {
        comments = document.trailing().as_str().unwrap_or_default().to_owned();
        document.set_trailing("");
    }
    let mut merger = Merger { document, report: Import::default() };
    let untouched = merger.document.to_string();

    let source = source.trim_start_matches(BYTE_ORDER_MARK);
    if source_path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
        let value = serde_saphyr::from_str(source);
        vlx::convert(&value.map_err(|error| ImportError::Yaml(error.to_string()))?, &mut merger)?;
    } else {
        let value = jsonc_parser::parse_to_serde_value(source, &Default::default());
        gitvow::convert(&value.map_err(ImportError::Json)?, &mut merger)?;
    }

    let merged = merger.document.to_string();
    let text = if merged == untouched {
        policy.to_owned()
    } else {
        in_form_of(policy, &comments, &merged)
    };
    check(&text)?;
    Ok(Import { text, ..merger.report })
}

fn in_form_of(original: &str, comments: &str, merged: &str) -> String {
    let mark = if original.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let first_table = format!("\n{merged}").find("\n[").unwrap_or(merged.len());
    let (keys, tables) = merged.split_at(first_table);
    let text = match comments.trim() {
        "" => merged.to_owned(),
        comments => [keys.trim_end(), comments, tables].join("\n\n").trim().to_owned() + "\n",
    };
    format!("{mark}{}", text.replace("\r\n", "\n").replace('\n', line_end))
}

/// Adds settings to a document. Each is first checked as a policy of its own, so that one which
/// cannot be expressed is reported and the rest go in.
struct Merger {
    document: DocumentMut,
    report: Import,
}

impl Merger {
    fn skip(&mut self, key: &str, why: impl Into<String>) {
        self.report.not_carried.push(NotCarried { key: key.to_owned(), why: why.into() });
    }

    /// Records `key` as carried if `fragment` loads, and as not carried otherwise.
    fn accepts(&mut self, key: &str, fragment: &str) -> bool {
        let result = Layer::parse(fragment, Path::new(key));
        match &result {
            Ok(_) => self.report.carried.push(key.to_owned()),
            Err(error) => self.skip(key, &error.message),
        }
        result.is_ok()
    }

    fn item(&mut self, path: &str) -> &mut Item {
        match path.split_once('.') {
            Some((table, key)) => {
                &mut self.document.entry(table).or_insert(toml_edit::table())[key]
            }
            None => &mut self.document[path],
        }
    }

    fn set(&mut self, key: &str, path: &str, value: &str) {
        match self.item(path).as_str() {
            Some(kept) if kept != value => {
                let why = format!("the policy already sets {path} to {kept}");
                self.skip(key, why);
            }
            Some(_) => self.report.carried.push(key.to_owned()),
            None => {
                *self.item(path) = toml_edit::value(value);
                self.report.carried.push(key.to_owned());
            }
        }
    }

    /// The list at `path`, which is made if it is absent or a lone string.
    fn list(&mut self, path: &str) -> &mut Array {
        let item = self.item(path);
        if !item.is_array() {
            let mut list = Array::from_iter(item.as_str());
            *list.decor_mut() = item.as_value().map(|it| it.decor().clone()).unwrap_or_default();
            *item = toml_edit::value(list);
        }
        item.as_array_mut().expect("it was made an array above")
    }

    fn push(&mut self, key: &str, path: &str, text: Option<&str>) {
        let Some(text) = text else { return self.skip(key, "it is not a string") };
        if self.accepts(key, &format!("{path} = {}", toml_edit::value(text)))
            && !self.list(path).iter().any(|item| item.as_str() == Some(text))
        {
            self.list(path).push(text);
        }
    }

    /// The items of a list, each with its key.
    fn items<'a>(&mut self, key: &str, list: &'a Value) -> Vec<(String, &'a Value)> {
        if !(list.is_array() || list.is_null()) {
            self.skip(key, "it is not a list");
        }
        let items = list.as_array().into_iter().flatten().enumerate();
        items.map(|(index, item)| (format!("{key}[{index}]"), item)).collect()
    }

    /// Adds a rule under an id made from `name`, unless the same rule is there already.
    fn rule(&mut self, key: &str, name: &str, fields: &[(&str, toml_edit::Value)]) {
        let words = name.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem = ["gitvow"].into_iter().chain(words.take(6)).collect::<Vec<_>>().join("-");
        let table = |id: &str| {
            Table::from_iter([("id", id.into())].into_iter().chain(fields.iter().cloned()))
        };
        if !self.accepts(key, &format!("[[rules]]\n{}", table(&stem))) {
            return;
        }
        let current: toml::Table = toml::from_str(&self.document.to_string()).unwrap_or_default();
        let rules = current.get("rules").and_then(toml::Value::as_array);
        let with_id = |id: &str| rules?.iter().find(|rule| rule["id"].as_str() == Some(id));
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        for id in [stem.clone()].into_iter().chain(numbered).map(|id| id.to_lowercase()) {
            let rule = table(&id);
            match with_id(&id) {
                None => return self.push_rule(rule),
                Some(taken) if toml::from_str(&rule.to_string()).as_ref() == Ok(taken) => return,
                Some(_) => {}
            }
        }
    }

    fn push_rule(&mut self, rule: Table) {
        match self.document.entry("rules").or_insert(ArrayOfTables::new().into()) {
            Item::ArrayOfTables(rules) => rules.push(rule),
            inline => inline
                .as_array_mut()
                .expect("in a policy that loads, rules are a list")
                .push(rule.into_inline_table()),
        }
    }
}
