//! The effects of each kind of tool.

use std::path::Path;

use super::flow::Streams;
use super::scope::Scope;
use super::unknown::OPAQUE;
use super::{Reader, Step};
use crate::effect::{Change, Destination, Effect};
use crate::{Action, Call, Rule, paths, programs, wildcard};

const DELETING_WORDS: &str = "delete del remove rm destroy drop purge truncate wipe erase terminate unlink flush flushall flushdb";
/// A name that starts with one of these only speaks of deletion, as `list_drop_rules` does.
const READING_WORDS: &str = "get list search read describe find show check preview is can";

impl Reader<'_> {
    pub(super) fn tool(&mut self, call: &Call) {
        let mut scope = Scope::new(paths::to_text(&call.cwd));
        match &call.action {
            Action::Shell { command } => {
                let mut printed = String::new();
                let io = &mut Streams { stdin: OPAQUE, stdout: &mut printed };
                if let Some(world) = self.shell(command, scope, io).last() {
                    self.uncalled_functions(&world.scope, io);
                }
                self.display(&printed);
                return;
            }
            Action::Read { paths } => {
                for path in paths {
                    let content = self.content(&self.file_argument(path), &scope, "");
                    self.display(&content);
                }
            }
            Action::Write { path, content } => {
                let content =
                    if content.len() > crate::shell::MAX_BYTES { OPAQUE } else { content };
                self.write_text(&self.file_argument(path), content, false, &scope);
            }
            Action::Edit { path } => {
                _ = self.write(&self.file_argument(path), Change::Edit, &scope)
            }
            Action::Delete { path } => self.delete(&[&self.file_argument(path)], true, &scope),
            Action::Patch { text } => self.patch(text, &mut scope),
            Action::Fetch { url } => self.connect(programs::network::host(url)),
            Action::Mcp { name, input, .. } => return self.mcp(name, input),
            Action::Governed { args, effects } => self.governed(args, effects),
            Action::Inert => {}
            Action::Unknown => return self.steps[0].may_write = true,
        }
        // A file tool changes exactly what it names.
        self.steps[0].may_write = false;
    }

    /// Some agents let their file tools take a `~`.
    fn file_argument(&self, path: &Path) -> String {
        paths::to_text(
            paths::rebase(path, Path::new("~"), &self.facts.places().home)
                .as_deref()
                .unwrap_or(path),
        )
    }

    /// Reads the headers of a `*** Begin Patch` document.
    pub(crate) fn patch(&mut self, text: &str, scope: &mut Scope) {
        let mut updated = "";
        // A line of content starts with a space or a sign, which a header never does. Headers may
        // be indented all the same, so both readings are taken.
        for line in text.lines() {
            let Some((header, path)) =
                line.trim().strip_prefix("*** ").and_then(|rest| rest.split_once(':'))
            else {
                continue;
            };
            let path = path.trim();
            match header {
                "Add File" => _ = self.write(path, Change::Edit, scope),
                "Update File" => {
                    updated = path;
                    self.write(path, Change::Edit, scope);
                }
                "Delete File" => self.delete(&[path], false, scope),
                "Move to" => {
                    let from = self.locate(updated, false, scope).path();
                    if let Some((from, to)) = from.zip(self.locate(path, false, scope).path()) {
                        self.rename(&from, &to, true, scope);
                    }
                }
                _ => {}
            }
        }
    }

    fn governed(&mut self, args: &[String], effects: &[Effect]) {
        let target = |effect: &Effect| match effect {
            Effect::Push { push, .. }
                if let Destination::Branch { name, .. } = &push.destination =>
            {
                Some(Some(format!("remote={} branch={name}", push.url)))
            }
            _ => None,
        };
        self.steps.push(Step {
            program: "git".into(),
            args: args.to_vec(),
            words: args.to_vec(),
            targets: effects.iter().filter_map(target).collect(),
            effects: effects.to_vec(),
            ..Step::default()
        });
    }

    fn mcp(&mut self, name: &str, input: &serde_json::Value) {
        self.steps[0].may_write = true;
        let words = words_of(name);
        let position = |list| words.iter().position(|word| wildcard::listed(list, word));
        if position(DELETING_WORDS)
            .is_some_and(|at| position(READING_WORDS).is_none_or(|reads| reads > at))
        {
            self.report(
                Rule::McpDelete,
                format!("call the MCP tool {name}, whose name says that it deletes"),
            );
        }
        if words.iter().any(|word| word == "merge")
            && words.iter().any(|word| wildcard::listed("pr mr request", word))
            && position("get list create update").is_none()
        {
            self.report(
                Rule::MergeRequest,
                format!("merge a pull request through the MCP tool {name}"),
            );
        }
        if words.iter().any(|word| wildcard::listed("sql query migration", word)) {
            let statements =
                ["sql", "query", "statement"].into_iter().filter_map(|key| input[key].as_str());
            if let Some(statement) =
                statements.filter_map(programs::database::destructive_statement).next()
            {
                self.report(Rule::Database, format!("run {statement} through the MCP tool {name}"));
            }
        }
    }
}

/// The lower-case words of a name in snake, kebab or camel case.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        previous = character;
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}
