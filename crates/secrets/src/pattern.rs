//! A user's regular expression that costs nothing until a text could match it.

use std::ops::Range;
use std::sync::OnceLock;

use regex_lite::Regex;
use regex_syntax::ast::{self, Ast, RepetitionKind};
use serde::{Deserialize, Serialize};

use crate::values::find_ignoring_case;

/// A regular expression that is known to be valid.
///
/// It can be serialized. One that is read back is compiled only when a text holds one of the
/// literals that every match must hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern {
    source: String,
    /// Empty if the expression has no such literals.
    literals: Vec<String>,
    #[serde(skip)]
    regex: OnceLock<Box<Regex>>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, regex_lite::Error> {
        let regex = Box::new(Regex::new(source)?).into();
        let syntax = ast::parse::Parser::new().parse(source).ok();
        let literals = syntax.and_then(|syntax| required(&syntax)).unwrap_or_default();
        Ok(Self { source: source.to_owned(), literals, regex })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex_for(text).is_some_and(|regex| regex.is_match(text))
    }

    pub(crate) fn places(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.regex_for(text)
            .into_iter()
            .flat_map(|regex| regex.find_iter(text))
            .map(|it| it.range())
    }

    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let occurs = |word: &String| find_ignoring_case(text.as_bytes(), word.as_bytes()).is_some();
        (self.literals.is_empty() || self.literals.iter().any(occurs)).then(|| {
            let compile = || Regex::new(&self.source).expect("`new` has compiled this source");
            &**self.regex.get_or_init(|| Box::new(compile()))
        })
    }
}

/// Literals of which every match holds at least one, if case is ignored.
fn required(syntax: &Ast) -> Option<Vec<String>> {
    match syntax {
        Ast::Literal(literal) => Some(vec![literal.c.into()]),
        Ast::Group(group) => required(&group.ast),
        Ast::Repetition(repeated) if repeated.op.kind == RepetitionKind::OneOrMore => {
            required(&repeated.ast)
        }
        Ast::Alternation(branches) => {
            Some(branches.asts.iter().map(required).collect::<Option<Vec<_>>>()?.concat())
        }
        Ast::Concat(sequence) => {
            let character = |part: &Ast| match part {
                Ast::Literal(literal) => Some(literal.c),
                _ => None,
            };
            sequence
                .asts
                .chunk_by(|left, right| character(left).and(character(right)).is_some())
                .filter_map(|run| match run {
                    [part] => required(part),
                    _ => Some(vec![run.iter().filter_map(character).collect()]),
                })
                .max_by_key(|literals| literals.iter().map(String::len).min())
        }
        _ => None,
    }
}
