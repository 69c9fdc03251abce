//! Walks a script's tokens once, working out the values of simple expressions on the way.

use std::cell::RefCell;
use std::collections::HashMap;

use super::tokens::{self, Token};
use super::{Language, names};
use crate::Rule;
use crate::reader::Process;
use crate::reader::unknown::OPAQUE;
use crate::shell::MAX_DEPTH;

/// A string, a list of strings, or the strings that a loop's variable takes in turn.
pub type Value = Vec<String>;

/// A value with more alternatives or longer text than these is unknown.
const MAX_ALTERNATIVES: usize = 4096;
const MAX_TEXT: usize = 1 << 16;
/// How many parameters are traced to their arguments, and how many tokens a list of them may have.
const MAX_TRACES: usize = 64;
const MAX_SIGNATURE: usize = 256;

pub fn unknown() -> Value {
    vec![OPAQUE.into()]
}

/// Every string of `left` followed by every string of `right`.
pub fn combine(left: &Value, right: &Value, join: impl Fn(&str, &str) -> String) -> Value {
    let bytes = |value: &Value| value.iter().map(String::len).sum::<usize>();
    if left.len() * right.len() > MAX_ALTERNATIVES
        || bytes(left) * right.len() + bytes(right) * left.len() > 4 * MAX_TEXT
    {
        return unknown();
    }
    left.iter().flat_map(|left| right.iter().map(|right| join(left, right))).collect()
}

/// The format strings in `formats`, with `inserted` in the place of the one mark that each has.
pub fn filled(formats: &Value, marks: &[&str], inserted: &Value) -> Value {
    combine(formats, inserted, |format, inserted| {
        let around = marks.iter().find_map(|mark| format.split_once(mark));
        match around.filter(|_| format.matches(['%', '{']).count() == 1) {
            Some((before, after)) => format!("{before}{inserted}{after}"),
            None => OPAQUE.into(),
        }
    })
}

pub fn join_paths(left: &str, right: &str) -> String {
    if right.starts_with('/') { right.to_owned() } else { format!("{left}/{right}") }
}

/// One call in the script.
pub struct Call<'a> {
    pub name: &'a str,
    /// The name before the dot, if any.
    pub owner: &'a str,
    /// The value before the dot, if it is one.
    pub receiver: Option<Value>,
    pub args: Vec<Value>,
    pub keywords: HashMap<&'a str, Value>,
}

pub struct Script<'s, 'p, 'a> {
    pub process: &'s mut Process<'p, 'a>,
    pub language: Language,
    code: &'s str,
    /// The answers of [`Self::mentions`], which would otherwise search all of the code for each call.
    mentioned: RefCell<HashMap<&'static str, bool>>,
    pub operands: &'s [String],
    variables: HashMap<&'s str, Value>,
    imports: HashMap<&'s str, (&'s str, &'s str)>,
    all_tokens: &'s [Token<'s>],
    /// Those that are still to be read.
    tokens: &'s [Token<'s>],
    /// How many more parameters are traced, since each takes a pass over all tokens.
    traces_left: usize,
    depth: usize,
}

pub fn read(
    process: &mut Process,
    language: Language,
    code: &str,
    file: &str,
    operands: &[String],
) {
    let tokens = tokens::split(code, language);
    let has = |name: &str| tokens.contains(&Token::Name(name));
    let mentions_shell = |token: &Token| matches!(token, Token::Text { text, .. } if text.split(' ').next().is_some_and(|word| crate::programs::is_shell(crate::paths::base_name(word))));
    if ["socket", "Socket", "TCPSocket", "fsockopen", "net"].into_iter().any(has)
        && ["dup2", "pipe", "STDIN", "pty", "sprintf", "fsockopen"].into_iter().any(has)
        && tokens.iter().any(mentions_shell)
    {
        process.report(Rule::RemoteShell, "attach a shell to a network connection");
    }
    process.print(OPAQUE);
    let variables = HashMap::from([("__file__", vec![process.absolute(file)])]);
    let mut script = Script {
        process,
        language,
        code,
        mentioned: RefCell::default(),
        operands,
        variables,
        imports: names::imports(&tokens),
        all_tokens: &tokens,
        traces_left: MAX_TRACES,
        tokens: &tokens,
        depth: 0,
    };
    while !script.tokens.is_empty() {
        script.statement();
    }
}

impl<'s> Script<'s, '_, '_> {
    fn skip(&mut self, count: usize) {
        self.tokens = self.tokens.get(count..).unwrap_or_default();
    }

    fn eat(&mut self, sign: char) -> bool {
        let found = self.tokens.first() == Some(&Token::Sign(sign));
        self.skip(usize::from(found));
        found
    }

    pub fn mentions(&self, word: &'static str) -> bool {
        *self.mentioned.borrow_mut().entry(word).or_insert_with(|| self.code.contains(word))
    }

    /// Whether the method `name` is called next.
    pub fn continues_with(&self, name: &str) -> bool {
        matches!(self.tokens, [Token::Sign('.'), Token::Name(next), ..] if *next == name)
    }

    /// Binds the parameters that come next to what the script passes for them.
    fn parameters(&mut self, function: &str) {
        let end = self
            .tokens
            .iter()
            .take(MAX_SIGNATURE)
            .position(|token| *token == Token::Sign(')'))
            .unwrap_or(0);
        let list = self.tokens[..end].split(|token| *token == Token::Sign(','));
        let list = list.filter(|parameter| !matches!(parameter, [Token::Name("self" | "cls")]));
        for (index, parameter) in list.enumerate() {
            let [Token::Name(name), ..] = parameter else { continue };
            // A method such as `__init__` is called in ways that do not name it.
            let is_traced = self.traces_left > 0 && !function.starts_with("__");
            self.traces_left = self.traces_left.saturating_sub(1);
            let value = if is_traced {
                names::passed_to(function, index, self.all_tokens)
            } else {
                unknown()
            };
            // Scopes are not followed, so the name keeps what it means outside the function too.
            self.variables.entry(name).or_default().extend(value);
        }
        self.skip(end);
    }

    /// Reads a definition's head, an assignment, a loop's head or an expression, and always moves on.
    fn statement(&mut self) -> Value {
        if let [Token::Name("def"), Token::Name(function), Token::Sign('('), ..] = self.tokens {
            self.skip(3);
            self.parameters(function);
            return unknown();
        }
        let (variable, length) = match self.tokens {
            [Token::Name(_), Token::Sign('='), Token::Sign('=' | '>' | '~'), ..] => (None, 0),
            [Token::Name(name), Token::Sign('='), ..] => (Some(*name), 2),
            [Token::Name(name), Token::Name("in" | "of"), ..] => (Some(*name), 2),
            _ => (None, 0),
        };
        self.skip(length);
        let before = self.tokens.len();
        let value = self.expression();
        if self.tokens.len() == before && length == 0 {
            self.skip(1);
        }
        let alias = match self.tokens {
            [Token::Name("as"), Token::Name(name), ..] => Some(*name),
            _ => None,
        };
        for name in variable.into_iter().chain(alias) {
            let is_small = value.iter().map(|text| text.len() + 1).sum::<usize>() <= MAX_TEXT;
            self.variables.insert(name, if is_small { value.clone() } else { unknown() });
        }
        value
    }

    fn expression(&mut self) -> Value {
        if self.depth > MAX_DEPTH {
            return unknown();
        }
        self.depth += 1;
        let is_list = self.tokens.first() == Some(&Token::Sign('['));
        let mut value = self.chain();
        loop {
            value = if self.eat('+') {
                if is_list || self.tokens.first() == Some(&Token::Sign('[')) {
                    value.extend(self.chain());
                    value
                } else {
                    combine(&value, &self.chain(), |left, right| format!("{left}{right}"))
                }
            } else if self.eat('/') {
                combine(&value, &self.chain(), join_paths)
            } else if self.eat('%') {
                let inserted = self.chain();
                filled(&value, &["%s", "%d"], &inserted)
            } else {
                break;
            };
        }
        self.depth -= 1;
        value
    }

    /// An operand with the attributes, calls and subscripts that follow it.
    fn chain(&mut self) -> Value {
        let (mut owner, mut name) = ("", "");
        let Some(first) = self.tokens.first() else { return unknown() };
        if !matches!(first, Token::Sign(sign) if !"([{".contains(*sign)) {
            self.skip(1);
        }
        let mut value = match first {
            Token::Text { text, opener } => Some(self.interpolate(text, opener)),
            Token::Command(line) => Some(self.shell(line)),
            Token::Name(first) => {
                let import = self.imports.get(first).copied();
                (owner, name) = import.unwrap_or(("", first));
                self.variables.get(first).filter(|_| import.is_none()).cloned()
            }
            Token::Sign('(' | '[' | '{') => {
                let mut items = self.arguments("", "", None);
                // Of an object's fields, only what a request would send is followed.
                items.args.extend(items.keywords.remove("body"));
                Some(items.args.concat())
            }
            Token::Sign(_) => return unknown(),
        };
        loop {
            match self.tokens {
                [Token::Sign('.'), Token::Name(next), ..] => {
                    self.skip(2);
                    (owner, name) = (name, next);
                    if self.tokens.first() != Some(&Token::Sign('(')) {
                        value = self.attribute(owner, name, value);
                    }
                }
                [Token::Sign('('), ..] if !name.is_empty() => {
                    self.skip(1);
                    let call = self.arguments(
                        name,
                        owner,
                        value.filter(|_| !owner.is_empty() || name != first_name(first)),
                    );
                    // `require("fs")` names a module as `fs` does.
                    if let ("require" | "__import__", Some([module])) =
                        (name, call.args.first().map(Vec::as_slice))
                    {
                        name = ["os", "child_process", "subprocess"]
                            .into_iter()
                            .find(|known| module.ends_with(known))
                            .unwrap_or("fs");
                        value = None;
                    } else {
                        value = Some(self.call(call));
                    }
                }
                [
                    Token::Sign('[' | '{'),
                    Token::Text { text: key, .. },
                    Token::Sign(']' | '}'),
                    ..,
                ] => {
                    self.skip(3);
                    value = Some(self.element(name, key));
                }
                [Token::Sign('[' | '{'), Token::Name(key), Token::Sign(']' | '}'), ..] => {
                    self.skip(3);
                    value = Some(self.element(name, key));
                }
                // Ruby and Perl need no parentheses.
                [Token::Text { .. } | Token::Name(_) | Token::Sign('['), ..]
                    if matches!(self.language, Language::Ruby | Language::Perl)
                        && super::calls::acts(name) =>
                {
                    let mut args = vec![self.expression()];
                    while self.eat(',') {
                        args.push(self.expression());
                    }
                    return self.call(Call {
                        name,
                        owner,
                        receiver: None,
                        args,
                        keywords: HashMap::new(),
                    });
                }
                _ => return value.unwrap_or_else(unknown),
            }
        }
    }

    /// Reads up to the closing bracket.
    fn arguments(&mut self, name: &'s str, owner: &'s str, receiver: Option<Value>) -> Call<'s> {
        let mut call = Call { name, owner, receiver, args: Vec::new(), keywords: HashMap::new() };
        let mut starts_argument = true;
        loop {
            match self.tokens {
                [] => return call,
                [Token::Sign(')' | ']' | '}'), ..] => {
                    self.skip(1);
                    return call;
                }
                [Token::Sign('\n'), ..] => self.skip(1),
                [Token::Sign(','), ..] => {
                    self.skip(1);
                    starts_argument = true;
                }
                [Token::Name(keyword), Token::Sign('=' | ':'), ..] if starts_argument => {
                    self.skip(2);
                    call.keywords.insert(keyword, self.expression());
                    starts_argument = false;
                }
                _ => {
                    let value = self.statement();
                    if std::mem::take(&mut starts_argument) {
                        call.args.push(value);
                    } else if let Some(last) =
                        call.args.last_mut().filter(|_| call.keywords.is_empty())
                    {
                        // More follows than was understood, such as a conditional.
                        *last = unknown();
                    }
                }
            }
        }
    }

    fn interpolate(&mut self, text: &str, opener: &str) -> Value {
        if opener.is_empty() {
            return vec![text.to_owned()];
        }
        let mut pieces = text.split(opener);
        let mut value = vec![pieces.next().unwrap_or_default().to_owned()];
        for piece in pieces {
            let (inner, after) = if opener == "$" && !piece.starts_with("ENV{") {
                piece.split_at(
                    piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len()),
                )
            } else {
                piece.split_once('}').unwrap_or((piece, ""))
            };
            let known = self
                .variables
                .get(inner)
                .or_else(|| self.variables.get(format!("${inner}").as_str()))
                .cloned();
            let inserted = known.unwrap_or_else(|| match inner.strip_prefix("ENV{") {
                Some(name) => self.element("ENV", name),
                None => unknown(),
            });
            value =
                combine(&value, &inserted, |before, inserted| format!("{before}{inserted}{after}"));
        }
        value
    }
}

fn first_name<'a>(token: &Token<'a>) -> &'a str {
    if let Token::Name(name) = token { name } else { "" }
}
