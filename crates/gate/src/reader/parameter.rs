//! The values of variables, and the operators of `${…}`.

use super::Reader;
use super::flow::Streams;
use super::scope::{Machine, Scope};
use super::unknown::{self, NUMBER, OPAQUE, Sensitivity, Unknown};
use crate::shell::Parameter;
use crate::wildcard;

/// Variables that a shell's profile does not set behind the hook's back.
const RELIABLY_UNSET: &str = "TMPDIR TMP TEMP XDG_*";
/// Pattern operators try every split of a value, so they are followed only on short ones.
const MAX_PATTERN_SUBJECT: usize = 512;

impl Reader<'_> {
    /// A variable's values, or `None` if nothing is known of it.
    pub(crate) fn variable(&mut self, name: &str, scope: &Scope) -> Option<Vec<String>> {
        let shell = &scope.shell;
        if let Ok(position @ 1..) = name.parse::<usize>() {
            let is_open = shell.positional.last().is_some_and(|last| !unknown::is_known(last));
            let missing = is_open.then(|| OPAQUE.to_owned());
            return Some(
                shell.positional.get(position - 1).cloned().or(missing).into_iter().collect(),
            );
        }
        let value = match name {
            "@" | "*" => return Some(shell.positional.to_vec()),
            "PWD" => shell.cwd.clone(),
            "$" | "!" | "?" | "#" | "RANDOM" | "PPID" | "BASHPID" | "SECONDS" | "UID" => {
                NUMBER.into()
            }
            _ if shell.variables.contains_key(name) => {
                return Some(shell.variables[name].values.clone());
            }
            _ => {
                let inherited =
                    self.facts.variable(name).filter(|_| shell.machine == Machine::Here);
                if toprope_secrets::is_secret_variable(name, inherited.unwrap_or("")) {
                    self.unknowns
                        .mark(format!("${name}"), Unknown::Sensitive(Sensitivity::Variable))
                } else {
                    inherited?.to_owned()
                }
            }
        };
        Some(vec![value])
    }

    pub(super) fn parameter(
        &mut self,
        parameter: &Parameter,
        scope: &mut Scope,
        io: &mut Streams,
    ) -> Vec<String> {
        let Parameter { prefix, name, subscript, operator, operand } = parameter;
        let subscript = subscript.as_ref().map(|word| self.expand_text(word, scope, io));
        let operand = self.expand_pattern(operand, scope, io);
        let mut values = self.variable(name, scope);
        match prefix {
            Some('#') => return vec![NUMBER.into()],
            Some(_) => {
                let target =
                    values.map(|names| names.concat()).filter(|name| unknown::is_known(name));
                values = target
                    .filter(|_| subscript.is_none())
                    .and_then(|name| self.variable(&name, scope));
            }
            None => {}
        }
        let takes_default = matches!(*operator, ":-" | "-" | ":=" | "=");
        let values = values
            .or_else(|| (takes_default && wildcard::listed(RELIABLY_UNSET, name)).then(Vec::new));
        let values =
            values.unwrap_or_else(|| vec![self.unknowns.mark(format!("${name}"), Unknown::Text)]);
        let is_list = matches!(subscript.as_deref().unwrap_or(name), "@" | "*");
        let values = match subscript.as_deref().map_or(Ok(0), str::parse::<usize>) {
            _ if is_list => values,
            Ok(index)
                if index < values.len() || values.iter().all(|value| unknown::is_known(value)) =>
            {
                values.into_iter().skip(index).take(1).collect()
            }
            _ => vec![self.unknowns.transformed(&values.concat())],
        };

        let is_missing =
            values.is_empty() || operator.starts_with(':') && values.concat().is_empty();
        let is_known = values.iter().all(|value| unknown::is_known(value));
        let values = match *operator {
            ":-" | "-" | ":=" | "=" if is_missing => {
                if operator.ends_with('=') {
                    scope.shell.set(name, vec![operand.text.clone()], false);
                }
                vec![operand.text]
            }
            "" | ":-" | "-" | ":=" | "=" | ":?" | "?" => values,
            ":+" | "+" if is_missing => Vec::new(),
            ":+" | "+" if is_known => vec![operand.text],
            ":+" | "+" => vec![operand.text + OPAQUE],
            // A few characters of a secret show which one it is, and no more.
            ":" if !is_known && is_short_slice(&operand.text) => vec![OPAQUE.into()],
            _ => {
                let apply = |value: &String| {
                    let is_plain = is_known
                        && unknown::is_known(&operand.text)
                        && value.len() <= MAX_PATTERN_SUBJECT;
                    let result =
                        is_plain.then(|| operate(value, operator, &operand.pattern)).flatten();
                    result.unwrap_or_else(|| self.unknowns.transformed(value))
                };
                values.iter().map(apply).collect()
            }
        };
        if values.is_empty() && !is_list { vec![String::new()] } else { values }
    }
}

fn is_short_slice(bounds: &str) -> bool {
    let length = bounds.rsplit(':').next().and_then(|length| length.trim().parse::<i32>().ok());
    length.is_some_and(|length| length.abs() <= 20 && (bounds.contains(':') == (length > 0)))
}

/// The result of an operator that cuts or replaces, where it is one that is followed.
fn operate(value: &str, operator: &str, pattern: &str) -> Option<String> {
    let mut splits: Vec<(&str, &str)> =
        (0..=value.len()).filter_map(|at| value.split_at_checked(at)).collect();
    if matches!(operator, "##" | "%") {
        splits.reverse();
    }
    let mut splits = splits.into_iter();
    let kept = match operator {
        "#" | "##" => {
            splits.find(|(head, _)| wildcard::matches(pattern, head)).map(|split| split.1)
        }
        "%" | "%%" => {
            splits.find(|(_, tail)| wildcard::matches(pattern, tail)).map(|split| split.0)
        }
        "/" | "//" if !wildcard::is_pattern(pattern) && !pattern.contains('\\') => {
            let (old, new) = pattern.split_once('/').unwrap_or((pattern, ""));
            return Some(value.replacen(old, new, if operator == "/" { 1 } else { usize::MAX }));
        }
        "^^" => return Some(value.to_uppercase()),
        ",," => return Some(value.to_lowercase()),
        _ => return None,
    };
    Some(kept.unwrap_or(value).to_owned())
}
