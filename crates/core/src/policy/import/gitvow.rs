//! gitvow's `policy.json` and `redact-rules.json`.

use serde_json::{Map, Value};
use toml_edit::Array;

use super::{ImportError, Merger};

type Fields = Vec<(&'static str, toml_edit::Value)>;

const NO_COUNTERPART: &str = "a policy has no such setting";

/// Any options before a verb, each with or without a value.
const LEADING_OPTIONS: &str = r"^(?:-\S+\s+(?:[^-\s]\S*\s+)?)*";

pub fn convert(file: &Value, merger: &mut Merger) -> Result<(), ImportError> {
    if let Some(rules) = [file, &file["rules"]].into_iter().find(|rules| rules.is_array()) {
        for (key, rule) in merger.items("rules", rules) {
            merger.push(&key, "redact.patterns", rule["pattern"].as_str());
        }
        merger.report.notes.push("Every match is replaced by the same mask".to_owned());
        return Ok(());
    }
    let mut is_known = false;
    for (key, value) in settings(file.as_object().ok_or(ImportError::Unknown)?) {
        is_known |= section(key, value, merger);
    }
    if is_known { Ok(()) } else { Err(ImportError::Unknown) }
}

fn settings(object: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value)> {
    object.iter().map(|(key, value)| (key.as_str(), value)).filter(|it| !it.0.starts_with("_doc"))
}

/// Converts one top-level key, and tells whether it is one of gitvow's.
fn section(key: &str, value: &Value, merger: &mut Merger) -> bool {
    match (key, value) {
        ("bash_deny" | "bash_confirm" | "path_confirm" | "mcp_deny", _) => {
            for (item_key, rule) in merger.items(key, value) {
                match fields_of(key, rule) {
                    Ok(fields) => {
                        merger.rule(&item_key, rule["reason"].as_str().unwrap_or(key), &fields);
                    }
                    Err(why) => merger.skip(&item_key, why),
                }
            }
        }
        ("mcp_allow", _) => match strings(value) {
            Some(names) if names.is_empty() => {}
            Some(names) => {
                let reason = "This MCP tool is not among the allowed ones";
                let fields = [
                    ("verdict", "ask"),
                    ("mcp", "*"),
                    ("unless", &whole(&names)),
                    ("reason", reason),
                ];
                merger.rule(key, key, &fields.map(|(name, value)| (name, value.into())));
            }
            None => merger.skip(key, "it is not a list of strings"),
        },
        ("snapshots" | "decisions", Value::Object(object)) => {
            settings(object)
                .for_each(|(name, value)| setting(&format!("{key}.{name}"), value, merger));
        }
        ("providers", _) => {
            for (key, _) in merger.items(key, value) {
                merger.skip(&key, "its protocol differs; adapt it and add it under [[providers]]");
            }
        }
        ("llm_classifier", _) if value["enabled"] != true => {}
        ("llm_classifier", _) => merger.skip(key, "name your model's endpoint under [classifier]"),
        _ => {
            merger.skip(key, NO_COUNTERPART);
            return matches!(key, "intent" | "outcomes" | "sync" | "runtime");
        }
    }
    true
}

fn setting(key: &str, value: &Value, merger: &mut Merger) {
    let path = match key {
        "snapshots.exclude" => key,
        "decisions.production_branches" => "git.protected_branches",
        "decisions.indirect_commands" => {
            return match verdict_of(value) {
                Ok(verdict) => merger.set(key, "verdicts.unread-code", verdict),
                Err(why) => merger.skip(key, why),
            };
        }
        _ => return merger.skip(key, NO_COUNTERPART),
    };
    for (key, item) in merger.items(key, value) {
        merger.push(&key, path, item.as_str());
    }
}

fn verdict_of(when: &Value) -> Result<&'static str, String> {
    match when.as_str() {
        Some("immediate") => Ok("ask"),
        Some("commit") => Ok("review"),
        Some("observe") => Ok("observe"),
        Some("allow") => Ok("allow"),
        _ => Err(format!("{when} is not a time to ask")),
    }
}

fn fields_of(list: &str, rule: &Value) -> Result<Fields, String> {
    let verdict = match (list, &rule["when"]) {
        ("bash_deny" | "mcp_deny", _) => "deny",
        ("path_confirm", Value::Null) => "review",
        (_, Value::Null) => "ask",
        // That would make an exception to the built-in rules, which gitvow has no way to say.
        (_, when) if when == "allow" => return Err("a rule cannot allow".to_owned()),
        (_, when) => verdict_of(when)?,
    };
    let mut fields: Fields = vec![("verdict", verdict.into())];
    match (list, rule.as_str().or(rule["pattern"].as_str())) {
        ("mcp_deny", Some(name)) => {
            fields.extend([("mcp", "*".into()), ("regex", whole(&[name]).into())])
        }
        ("path_confirm", Some(path)) => {
            fields.extend([("path", "**".into()), ("regex", path.into())])
        }
        (_, Some(pattern)) => fields.push(("regex", pattern.into())),
        ("bash_deny" | "bash_confirm", None) => fields.extend(program_fields(rule)?),
        _ => return Err("it has no pattern".to_owned()),
    }
    fields.extend(rule["reason"].as_str().map(|reason| ("reason", reason.into())));
    Ok(fields)
}

fn program_fields(rule: &Value) -> Result<Fields, String> {
    let (programs, verbs) = strings(&rule["program"])
        .zip(strings(&rule["verbs"]).filter(|verbs| !verbs.is_empty()))
        .ok_or("it has neither a pattern nor a program with verbs")?;
    let mut fields: Fields = vec![("program", Array::from_iter(programs).into())];
    fields.push(match verbs.iter().map(|verb| plain_verb(verb)).collect::<Option<Vec<_>>>() {
        Some(plain) => ("verbs", Array::from_iter(plain.concat()).into()),
        None => ("regex", format!(r"{LEADING_OPTIONS}(?:{})\b", verbs.join("|")).into()),
    });
    fields.extend(rule["target"].as_str().map(|target| ("target", target.into())));
    Ok(fields)
}

/// Our verbs for one of gitvow's that is only words. Theirs ends at any word boundary, so
/// `terminate` also stands for `terminate-instances`.
fn plain_verb(verb: &str) -> Option<Vec<String>> {
    let verb = verb.replace(r"\s+", " ");
    let is_plain = verb.chars().all(|it| it.is_alphanumeric() || " -_:".contains(it));
    let longer = (!verb.contains(" -")).then(|| format!("{verb}[-:]*"));
    is_plain.then(|| [verb].into_iter().chain(longer).collect())
}

fn whole(patterns: &[&str]) -> String {
    format!("^(?:{})$", patterns.join("|"))
}

fn strings(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        one => one.as_str().map(|one| vec![one]),
    }
}
