//! What the names in a script stand for, as far as its imports and definitions tell.

use std::collections::HashMap;

use super::evaluate::{Value, unknown};
use super::tokens::Token::{self, Name, Sign, Text};

/// For each name that an import binds: the module that it is taken from, if any, and its name there.
pub fn imports<'s>(tokens: &'s [Token<'s>]) -> HashMap<&'s str, (&'s str, &'s str)> {
    let mut imports = HashMap::new();
    for statement in tokens.split(|token| matches!(token, Sign('\n' | ';'))) {
        let (module, list) = match statement {
            [Name("from"), Name(module), Name("import"), list @ ..] => (*module, list),
            [Name("import"), list @ ..] => ("", list),
            [
                ..,
                Name(name),
                Sign('='),
                Name("require"),
                Sign('('),
                Text { text, .. },
                Sign(')'),
            ] => {
                imports.insert(*name, ("", text.trim_start_matches("node:")));
                continue;
            }
            _ => continue,
        };
        for item in list.split(|token| matches!(token, Sign(',' | '(' | ')'))) {
            if let [Name(name @ bound)] | [Name(name), Name("as"), Name(bound)] = item {
                imports.insert(*bound, (module, *name));
            }
        }
    }
    imports
}

/// What the script passes to its own `function` as the argument at `index`: nothing, if it
/// never uses the function.
pub fn passed_to(function: &str, index: usize, tokens: &[Token]) -> Value {
    let mut passed = Value::new();
    for (at, pair) in tokens.windows(2).enumerate() {
        if pair[1] != Name(function) || pair[0] == Name("def") {
            continue;
        }
        let [Sign('('), arguments @ ..] = &tokens[at + 2..] else { return unknown() };
        let mut arguments = arguments.split(|token| matches!(token, Sign(',' | ')')));
        let is_literal = |argument: &[Token]| matches!(argument, [Text { opener: "", .. }]);
        match (arguments.by_ref().take(index).all(is_literal), arguments.next()) {
            (true, Some([Text { text, opener: "" }])) => passed.push(text.clone()),
            _ => return unknown(),
        }
    }
    passed
}
