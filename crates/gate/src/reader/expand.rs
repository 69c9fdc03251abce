//! Expands words into arguments: `~`, parameters, substitutions, splitting and globs.

use super::flow::Streams;
use super::scope::Scope;
use super::unknown::{self, NUMBER, OPAQUE, Unknown};
use super::{Reader, braces, glob};
use crate::programs;
use crate::shell::{Part, Unreadable, Word};

/// What one argument costs against the limit on expansion, beside its text.
const ARGUMENT_BYTES: usize = 32;

/// One argument in the making.
#[derive(Default)]
pub(super) struct Field {
    pub text: String,
    /// The same text, with the quoted wildcards escaped.
    pub pattern: String,
    has_wildcard: bool,
    /// Quotes keep an empty argument.
    is_quoted: bool,
}

impl Field {
    fn push(&mut self, text: &str, quoted: bool) {
        self.text.push_str(text);
        self.is_quoted |= quoted;
        if quoted {
            self.pattern.push_str(&glob::escape(text));
        } else {
            self.pattern.push_str(text);
            self.has_wildcard |= text.contains(['*', '?', '[', '(']);
        }
    }
}

/// The arguments that one word has produced so far.
struct Fields {
    done: Vec<Field>,
    open: Field,
    /// What unquoted expansions are split at; `None` where there is no splitting.
    separators: Option<String>,
}

impl Fields {
    fn close(&mut self) {
        let field = std::mem::take(&mut self.open);
        if field.is_quoted || !field.text.is_empty() {
            self.done.push(field);
        }
    }

    fn push_values(&mut self, values: &[String], quoted: bool) {
        let separators = self.separators.clone();
        for (index, value) in values.iter().enumerate() {
            match &separators {
                Some(_) if index > 0 => self.close(),
                None if index > 0 => self.open.push(" ", true),
                _ => {}
            }
            let splits = |c| !quoted && separators.as_ref().is_some_and(|all| all.contains(c));
            for (index, piece) in value.split(splits).enumerate() {
                if index > 0 {
                    self.close();
                }
                self.open.push(piece, quoted);
            }
        }
    }
}

impl Reader<'_> {
    pub(super) fn expand_words(
        &mut self,
        words: &[Word],
        scope: &mut Scope,
        io: &mut Streams,
    ) -> Vec<String> {
        let mut argv = Vec::with_capacity(words.len());
        for word in words {
            let first = argv.len();
            let alternatives = braces::expand(word);
            for word in alternatives.as_deref().unwrap_or(std::slice::from_ref(word)) {
                let separators = Some(scope.shell.assigned("IFS").unwrap_or(" \t\n").to_owned());
                let mut fields = self.fields(word, separators, scope, io);
                fields.close();
                for field in fields.done {
                    let globs = field.has_wildcard && unknown::is_known(&field.text);
                    let matches = if globs { self.glob(&field.pattern, scope) } else { Vec::new() };
                    if matches.is_empty() {
                        argv.push(field.text);
                    }
                    argv.extend(matches);
                }
            }
            if !self.spend_bytes(argv[first..].iter().map(|arg| arg.len() + ARGUMENT_BYTES).sum()) {
                return Vec::new();
            }
        }
        argv
    }

    /// Expands a word that stays one piece of text, such as the value of an assignment.
    pub(super) fn expand_text(
        &mut self,
        word: &Word,
        scope: &mut Scope,
        io: &mut Streams,
    ) -> String {
        match word.as_slice() {
            [Part::Text { text, quoted: true }] if self.spend_bytes(text.len()) => text.clone(),
            _ => self.expand_pattern(word, scope, io).text,
        }
    }

    pub(super) fn expand_pattern(
        &mut self,
        word: &Word,
        scope: &mut Scope,
        io: &mut Streams,
    ) -> Field {
        self.fields(word, None, scope, io).open
    }

    fn fields(
        &mut self,
        word: &Word,
        separators: Option<String>,
        scope: &mut Scope,
        io: &mut Streams,
    ) -> Fields {
        let mut fields = Fields { done: Vec::new(), open: Field::default(), separators };
        for (index, part) in word.iter().enumerate() {
            let (values, quoted) = match part {
                Part::Text { text, quoted: false } if index == 0 && text.contains('~') => {
                    self.push_with_tilde(text, word.len() == 1, &mut fields.open, scope);
                    continue;
                }
                Part::Text { text, quoted } => {
                    fields.open.push(text, *quoted);
                    continue;
                }
                Part::Parameter { parameter, quoted } => {
                    (self.parameter(parameter, scope, io), *quoted)
                }
                Part::Substitution { script, quoted } => {
                    self.substitutions += 1;
                    let output = self.captured(scope, io.stdin, |reader, scope, io| {
                        reader.script(script, scope, io)
                    });
                    self.substitutions -= 1;
                    (vec![output.trim_end_matches('\n').to_owned()], *quoted)
                }
                Part::Process { script, receives } => {
                    let output = self.captured(scope, io.stdin, |reader, scope, io| {
                        reader.script(script, scope, io)
                    });
                    if *receives {
                        io.stdout.push_str(&output);
                    }
                    (vec![self.unknowns.mark("<(…)", Unknown::Pipe(output))], true)
                }
                // Only what names no program of consequence may be taken for a slip in prose or code.
                Part::Malformed(source) => {
                    if source
                        .split(|c: char| !c.is_alphanumeric() && c != '-')
                        .any(programs::can_do_harm)
                    {
                        self.unreadable(&Unreadable::Syntax("inside a substitution".into()));
                    }
                    self.steps[0].may_write = true;
                    continue;
                }
                Part::Arithmetic(expression) => {
                    for name in assigned_in(&self.expand_text(expression, scope, io)) {
                        scope.shell.set(name, vec![NUMBER.into()], false);
                    }
                    (vec![NUMBER.into()], true)
                }
            };
            // Each piece of a split value becomes an argument, so the cost is counted beforehand.
            let cost = |value: &String| {
                let pieces = if quoted || fields.separators.is_none() {
                    0
                } else {
                    value.split_whitespace().count()
                };
                value.len() + pieces * ARGUMENT_BYTES
            };
            if !self.spend_bytes(values.iter().map(cost).sum()) {
                break;
            }
            fields.push_values(&values, quoted);
        }
        fields
    }

    /// Bash expands a `~` at the start of a word, and after the `=` of one shaped like an assignment.
    fn push_with_tilde(&mut self, text: &str, is_whole: bool, field: &mut Field, scope: &Scope) {
        let start = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(0);
        let start = if start > 0 && text[start..].starts_with("=~") { start + 1 } else { 0 };
        let end =
            text[start..].find('/').map(|slash| start + slash).or(is_whole.then_some(text.len()));
        let Some((end, user)) =
            end.and_then(|end| Some((end, text[start..end].strip_prefix('~')?)))
        else {
            return field.push(text, false);
        };
        let is_own = self.facts.variable("USER") == Some(user);
        let directory = match user {
            "+" => Some(scope.shell.cwd.clone()),
            "-" => scope.shell.assigned("OLDPWD").map(String::from),
            _ if user.is_empty() || is_own => {
                self.variable("HOME", scope).map(|home| home.concat())
            }
            "root" => Some("/root".into()),
            _ => Some(format!("/home/{user}")),
        };
        field.push(&text[..start], false);
        field.push(directory.as_deref().unwrap_or(OPAQUE), true);
        field.push(&text[end..], false);
    }
}

/// The variables that an arithmetic expression changes.
fn assigned_in(expression: &str) -> impl Iterator<Item = &str> {
    expression.split([',', '(']).filter_map(|term| {
        let term = term.trim();
        let changes = term.contains("++")
            || term.contains("--")
            || term.contains('=') && !["==", "!=", "<=", ">="].iter().any(|it| term.contains(it));
        let mut names = term.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        names.find(|name| name.starts_with(|c: char| !c.is_ascii_digit())).filter(|_| changes)
    })
}
