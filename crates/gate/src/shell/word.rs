//! Reads one word's source text: removes quotes and finds expansions.

use std::rc::Rc;

use shuck_ast as ast;

use super::lower::Parser;
use super::{MAX_PARAMETER_DEPTH, Parameter, Part, Unreadable, Word};
use crate::escapes;

type Result<T> = std::result::Result<T, Unreadable>;

/// Longer operators come before their prefixes.
const OPERATORS: [&str; 22] = [
    ":-", ":=", ":+", ":?", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "+", "?", "#", "%",
    "/", "^", ",", ":", "@",
];

/// What surrounds the text, which decides what quotes mean and where it ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Word,
    DoubleQuotes,
    /// Also arithmetic: quotes protect nothing.
    Heredoc,
    /// The inside of `${…}` up to `close`, which is itself within double quotes if `quoted`.
    Operand {
        close: u8,
        quoted: bool,
    },
}

/// Where the parser says that each substitution starts and ends, in order.
#[derive(Default)]
pub(super) struct Ends(Vec<(usize, usize)>);

impl Ends {
    pub fn of_word(word: &ast::Word) -> Self {
        let mut ends = Self::default();
        ends.collect(&word.parts);
        ends
    }

    pub fn of_heredoc(body: &ast::HeredocBody) -> Self {
        use ast::HeredocBodyPart::{ArithmeticExpansion, CommandSubstitution};
        let parts = body.parts.iter().filter(|part| {
            matches!(part.kind, CommandSubstitution { .. } | ArithmeticExpansion { .. })
        });
        Self(parts.map(|part| (part.span.start.offset(), part.span.end.offset())).collect())
    }

    fn collect(&mut self, parts: &[ast::WordPartNode]) {
        for part in parts {
            match &part.kind {
                ast::WordPart::DoubleQuoted { parts, .. } => self.collect(parts),
                ast::WordPart::CommandSubstitution { .. }
                | ast::WordPart::ArithmeticExpansion { .. }
                | ast::WordPart::ProcessSubstitution { .. } => {
                    self.0.push((part.span.start.offset(), part.span.end.offset()));
                }
                _ => {}
            }
        }
    }

    fn after(&self, start: usize) -> Option<usize> {
        self.0.binary_search_by_key(&start, |span| span.0).ok().map(|index| self.0[index].1)
    }
}

pub(super) struct Scanner<'a> {
    parser: &'a mut Parser,
    /// The source, up to the end of the word.
    source: &'a str,
    at: usize,
    ends: Ends,
    parameter_depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(parser: &'a mut Parser, source: &'a str, at: usize, ends: Ends) -> Self {
        Self { parser, source, at, ends, parameter_depth: 0 }
    }

    pub fn word(&mut self, context: Context) -> Result<Word> {
        let mut word = Word::new();
        self.scan(context, &mut word)?;
        Ok(word)
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken = &self.rest()[..bytes];
        self.at += bytes;
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn scan(&mut self, context: Context, word: &mut Word) -> Result<()> {
        let (close, quoted) = match context {
            Context::Word => (None, false),
            Context::DoubleQuotes => (Some(b'"'), true),
            Context::Heredoc => (None, true),
            Context::Operand { close, quoted } => (Some(close), quoted),
        };
        // An operand may be a pattern, even where the whole expansion is within quotes.
        let literal = matches!(context, Context::DoubleQuotes | Context::Heredoc);
        loop {
            let special = |byte: &u8| b"\\'\"$`<>".contains(byte) || Some(*byte) == close;
            let plain = self.rest().bytes().position(|byte| special(&byte));
            let text = self.take(plain.unwrap_or(self.rest().len()));
            if !text.is_empty() {
                push(word, text, literal);
            }
            match *self.rest().as_bytes() {
                [] if close.is_some() => return Err(unclosed()),
                [] => return Ok(()),
                [byte, ..] if Some(byte) == close => {
                    self.at += 1;
                    return Ok(());
                }
                [b'\\', ..] => self.escape(context, word),
                [b'\'', ..] if !quoted => {
                    self.at += 1;
                    let length = self.rest().find('\'').ok_or_else(unclosed)?;
                    push(word, self.take(length), true);
                    self.at += 1;
                }
                [b'"', ..] if context != Context::Heredoc => {
                    self.at += 1;
                    if self.rest().starts_with('"') {
                        push(word, "", true);
                    }
                    self.scan(Context::DoubleQuotes, word)?;
                }
                [b'$' | b'`', ..] if context == Context::Heredoc => self.heredoc_expansion(word)?,
                [b'`', ..] => self.backticks(context, quoted, word)?,
                [b'$', b'\'', ..] if !literal => push(word, &self.ansi_c_string()?, true),
                [b'$', b'"', ..] if !literal => self.at += 1,
                [b'$', ..] => match self.expansion(quoted)? {
                    Some(part) => word.push(part),
                    None => push(word, self.take(1), literal),
                },
                [direction @ (b'<' | b'>'), b'(', ..] if !quoted => {
                    let inner = self.enclosed()?;
                    let script = Rc::new(self.parser.script(inner)?);
                    word.push(Part::Process { script, receives: direction == b'>' });
                }
                _ => push(word, self.take(1), literal),
            }
        }
    }

    /// Bash looks at a heredoc's expansions only as it runs, and a malformed one runs nothing.
    /// They are common in Markdown and JavaScript, so one is taken for text and the rest is read.
    fn heredoc_expansion(&mut self, word: &mut Word) -> Result<()> {
        let before = (self.at, self.parameter_depth);
        let read = if self.rest().starts_with('`') {
            self.backticks(Context::Heredoc, true, word)
        } else {
            self.expansion(true).map(|part| match part {
                Some(part) => word.push(part),
                None => push(word, self.take(1), true),
            })
        };
        match read {
            Ok(()) => {}
            Err(Unreadable::Syntax(_)) => {
                (self.at, self.parameter_depth) = before;
                self.parser.charge(self.rest().len())?;
                if self.rest().starts_with("$(") {
                    word.push(Part::Malformed(self.rest().to_owned()));
                }
                push(word, self.take(1), true);
            }
            Err(limit) => return Err(limit),
        }
        Ok(())
    }

    fn escape(&mut self, context: Context, word: &mut Word) {
        self.at += 1;
        let next = self.rest().chars().next();
        let escapes = |next: char| match context {
            Context::DoubleQuotes => "$`\\\"".contains(next),
            Context::Heredoc => "$`\\".contains(next),
            Context::Word | Context::Operand { .. } => true,
        };
        match next {
            Some('\n') => self.at += 1,
            Some(next) if escapes(next) => push(word, self.take(next.len_utf8()), true),
            _ => push(word, "\\", true),
        }
    }

    /// The text from here to the next `close` that no backslash escapes.
    fn until_unescaped(&mut self, close: u8) -> Result<&'a str> {
        let bytes = self.rest().as_bytes();
        let mut length = 0;
        while *bytes.get(length).ok_or_else(unclosed)? != close {
            length += if bytes[length] == b'\\' { 2 } else { 1 };
        }
        let text = self.take(length);
        self.at += 1;
        Ok(text)
    }

    fn ansi_c_string(&mut self) -> Result<String> {
        self.at += 2;
        Ok(escapes::decode(self.until_unescaped(b'\'')?))
    }

    fn backticks(&mut self, context: Context, quoted: bool, word: &mut Word) -> Result<()> {
        self.at += 1;
        let escaped = if context == Context::DoubleQuotes { "$`\\\"" } else { "$`\\" };
        let mut inner = String::new();
        let mut characters = self.until_unescaped(b'`')?.chars().peekable();
        while let Some(character) = characters.next() {
            let unescaped = characters.next_if(|next| character == '\\' && escaped.contains(*next));
            inner.push(unescaped.unwrap_or(character));
        }
        // Bash parses this text as it runs it, so only the lines before a mistake have any effect.
        let mut lines = inner.as_str();
        loop {
            match self.parser.script(lines) {
                Err(Unreadable::Syntax(_)) if !lines.is_empty() => {
                    lines = lines.rsplit_once('\n').map_or("", |(before, _)| before);
                }
                script => {
                    word.push(Part::Substitution { script: Rc::new(script?), quoted });
                    let rest = &inner[lines.len()..];
                    word.extend((!rest.is_empty()).then(|| Part::Malformed(rest.to_owned())));
                    return Ok(());
                }
            }
        }
    }

    /// The expansion that starts at this `$`, if any does.
    fn expansion(&mut self, quoted: bool) -> Result<Option<Part>> {
        let parameter = match self.rest().as_bytes()[1..] {
            [b'(' | b'[', ..] => return self.substitution(quoted).map(Some),
            [b'{', ..] => self.braced_parameter(quoted)?,
            _ => {
                let length = name_length(&self.rest()[1..], false);
                if length == 0 {
                    return Ok(None);
                }
                let name = self.take(1 + length)[1..].to_owned();
                Parameter { prefix: None, name, subscript: None, operator: "", operand: vec![] }
            }
        };
        Ok(Some(Part::Parameter { parameter: Rc::new(parameter), quoted }))
    }

    fn substitution(&mut self, quoted: bool) -> Result<Part> {
        let bracketed = self.rest().starts_with("$[");
        let inner = self.enclosed()?;
        if !bracketed && !is_one_group(inner) {
            return Ok(Part::Substitution { script: Rc::new(self.parser.script(inner)?), quoted });
        }
        self.parser.descend()?;
        let word = Scanner::new(self.parser, inner, 0, Ends::default()).word(Context::Heredoc)?;
        self.parser.ascend();
        Ok(Part::Arithmetic(word))
    }

    /// The inside of the `$(…)`, `$[…]` or `<(…)` that starts here.
    fn enclosed(&mut self) -> Result<&'a str> {
        let length = match self.ends.after(self.at) {
            Some(end) => end - self.at,
            None => {
                self.parser.charge(self.rest().len())?;
                let alone = format!("${}", &self.rest()[1..]);
                let word = shuck_parser::parser::Parser::parse_word_string(&alone);
                Ends::of_word(&word).after(0).ok_or_else(unclosed)?
            }
        };
        let whole = self.rest().get(..length).ok_or_else(unclosed)?;
        self.at += length;
        whole.get(2..).and_then(|inner| inner.strip_suffix([')', ']'])).ok_or_else(unclosed)
    }

    fn braced_parameter(&mut self, quoted: bool) -> Result<Parameter> {
        self.at += 2;
        self.parameter_depth += 1;
        if self.parameter_depth > MAX_PARAMETER_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        // Newer shells run `${ command; }`.
        if self.rest().starts_with([' ', '\t', '\n', '|']) && !quoted {
            return Err(Unreadable::Syntax("a command inside `${ }`".into()));
        }
        let prefix = self
            .rest()
            .chars()
            .next()
            .filter(|first| "#!".contains(*first) && name_length(&self.rest()[1..], true) > 0);
        self.at += usize::from(prefix.is_some());
        let name = self.take(name_length(self.rest(), true)).to_owned();
        let subscript = self.eat("[").then(|| self.word(Context::Operand { close: b']', quoted }));
        let subscript = subscript.transpose()?;
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or("");
        // In a pattern, single quotes quote even when the whole expansion is in double quotes.
        let quoted = quoted && !operator.starts_with(['#', '%', '/']);
        let operand = self.word(Context::Operand { close: b'}', quoted })?;
        self.parameter_depth -= 1;
        Ok(Parameter { prefix, name, subscript, operator, operand })
    }
}

fn push(word: &mut Word, more: &str, quoted: bool) {
    match word.last_mut() {
        Some(Part::Text { text, quoted: last }) if *last == quoted => text.push_str(more),
        _ => word.push(Part::Text { text: more.to_owned(), quoted }),
    }
}

/// The length of the parameter name that `text` starts with.
fn name_length(text: &str, braced: bool) -> usize {
    match text.bytes().next() {
        Some(b'0'..=b'9') if !braced => 1,
        Some(b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}

/// Whether the first parenthesis closes at the very end: `$((1+2))` is arithmetic, while
/// `$((cd a); ls)` is a command.
fn is_one_group(text: &str) -> bool {
    let mut depth = 0;
    let closes = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    text.starts_with('(') && closes == Some(text.len() - 1)
}

fn unclosed() -> Unreadable {
    Unreadable::Syntax("a quote or an expansion is not closed".into())
}
