//! Puts a rule's examples through the gate, which runs nothing.

use std::path::Path;

use serde::Serialize;
use toprope_core::{Environment, Gate};
use toprope_gate::policy::{Access, CustomRule, Kind};
use toprope_gate::{Action, Call, Policy};

#[derive(Serialize)]
pub struct Example<'a> {
    pub text: &'a str,
    pub should_match: bool,
    pub holds: bool,
}

/// Relative paths and commands start from `directory`.
pub fn check<'a>(
    environment: &Environment,
    directory: &Path,
    policy: &Policy,
    rule: &'a CustomRule,
) -> Vec<Example<'a>> {
    let gate = Gate::new(environment, policy, "", directory);
    let example = |text: &'a String, should_match| {
        let action = action(rule.kind(), text, environment.home());
        let call = Call { tool: text.clone(), cwd: directory.to_owned(), action };
        let matches = gate.judge(&call).hits().iter().any(|hit| hit.rule == rule.id);
        Example { text, should_match, holds: matches == should_match }
    };
    let positive = rule.should_match.iter().map(|text| example(text, true));
    positive.chain(rule.should_not_match.iter().map(|text| example(text, false))).collect()
}

fn action(kind: Kind, text: &str, home: &Path) -> Action {
    let path = || text.strip_prefix("~/").map_or_else(|| text.into(), |rest| home.join(rest));
    match kind {
        Kind::Command => Action::Shell { command: text.to_owned() },
        Kind::Path(Access::Read) => Action::Read { paths: vec![path()] },
        Kind::Path(Access::Write | Access::Any) => Action::Edit { path: path() },
        Kind::Mcp => {
            let parts = text.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
            let (server, name) = parts.unwrap_or(("", text));
            Action::Mcp { server: server.into(), name: name.into(), input: serde_json::json!({}) }
        }
    }
}
