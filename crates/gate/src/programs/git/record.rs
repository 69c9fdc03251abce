//! What a git command means for the record, and the ways in which it would forge it or turn it off.

use super::Git;
use crate::programs::options::Syntax;
use crate::{GitActs, Rule, wildcard};

/// A git hook learns from these whose commit it is.
const SESSION_VARIABLES: [&str; 3] =
    ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID"];

fn names_notes(name: &str) -> bool {
    name.contains("notes/toprope") || name.contains("notes/*") || name.contains("refs/toprope/")
}

impl Git<'_, '_, '_> {
    pub(super) fn check_record(&mut self, verb: &str, args: &[String]) {
        self.process.set_git_acts(GitActs::of_git(verb, args));
        let tampers = match verb {
            "notes" => self.writes_record_notes(args),
            "update-ref" | "symbolic-ref" => {
                args.iter().any(|arg| names_notes(arg)) || names_notes(self.process.stdin)
            }
            "fast-import" => names_notes(self.process.stdin),
            "push" | "fetch" | "pull" => {
                let is_forced =
                    args.iter().any(|it| wildcard::listed("-f -d --force* --delete", it));
                args.iter().any(|refspec| match refspec.split_once(':') {
                    Some((from, to)) => names_notes(to) && (from != to || is_forced),
                    None => names_notes(refspec) && (is_forced || refspec.starts_with('+')),
                })
            }
            "commit" | "merge" | "revert" => {
                let shell = &self.process.scope.shell;
                SESSION_VARIABLES.iter().any(|name| shell.assigned(name).is_some())
            }
            _ => false,
        };
        if tampers {
            self.process.report(Rule::Tamper, format!("change the record with git {verb}"));
        }
    }

    /// `key` is in lower case, and is being changed or removed.
    pub(super) fn check_record_setting(&mut self, key: &str) {
        let is_ours = |(stored, value): &(String, String)| {
            value == "toprope/config" && (stored.to_lowercase().starts_with(key))
        };
        if key.starts_with("includeif.") && self.stored_settings().iter().any(is_ours) {
            self.process.report(Rule::Tamper, "turn the record off");
        }
    }

    fn writes_record_notes(&self, args: &[String]) -> bool {
        let args = Syntax::gnu("--ref= -m= -F= -C= -c= -s= --message= --file=").parse(args);
        if wildcard::listed("list show get-ref", args.operands.first().unwrap_or(&"list")) {
            return false;
        }
        let name = (args.value("--ref").map(String::from))
            .or_else(|| self.process.variable("GIT_NOTES_REF"))
            .or_else(|| self.setting("core.notesref"));
        name.is_some_and(|name| name == "toprope" || names_notes(&name))
    }
}
