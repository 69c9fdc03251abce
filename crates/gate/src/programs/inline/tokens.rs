//! Splits a script into names, strings and signs, and drops its comments.

use super::Language;
use crate::escapes;

/// How far the end of a `%x(…)` is looked for, so that many unclosed ones stay cheap.
const MAX_QUOTED: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A string; `opener` starts an interpolation in it, unless that is empty.
    Text {
        text: String,
        opener: &'static str,
    },
    /// A command in backticks.
    Command(String),
    Sign(char),
}

pub fn split(code: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
        let is_slash_comment = language == Language::JavaScript && first == '/';
        let length = match first {
            '#' if language != Language::JavaScript => rest.find('\n').unwrap_or(rest.len()),
            _ if is_slash_comment && rest.starts_with("//") => {
                rest.find('\n').unwrap_or(rest.len())
            }
            _ if is_slash_comment && rest.starts_with("/*") => {
                rest.find("*/").map_or(rest.len(), |end| end + 2)
            }
            '%' | 'q' if let Some(length) = quote_operator(rest, language, &mut tokens) => length,
            '\'' | '"' | '`' => string(rest, language, &mut tokens),
            _ if is_name(first) => {
                let length = rest.find(|c| !is_name(c)).unwrap_or(rest.len());
                tokens.push(Token::Name(&rest[..length]));
                length
            }
            // `::` and `->` join names as a dot does.
            _ if rest.starts_with("::") || rest.starts_with("->") => {
                tokens.push(Token::Sign('.'));
                2
            }
            _ => {
                tokens.extend(
                    (first == '\n' || !first.is_whitespace()).then_some(Token::Sign(first)),
                );
                first.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    tokens
}

/// Reads Ruby's `%x(…)` and `%w[…]`, or Perl's `qx{…}` and `qw(…)`, and returns its length.
fn quote_operator(code: &str, language: Language, tokens: &mut Vec<Token>) -> Option<usize> {
    let (kind, open) = match (language, code.as_bytes()) {
        (Language::Ruby, [b'%', kind @ (b'x' | b'w'), open, ..])
        | (Language::Perl, [b'q', kind @ (b'x' | b'w'), open, ..]) => (*kind, char::from(*open)),
        _ => return None,
    };
    let close = char::from(b")]}/"["([{/".find(open)?]);
    let (inner, _) = code[3..code.floor_char_boundary(MAX_QUOTED)].split_once(close)?;
    if kind == b'x' {
        tokens.push(Token::Command(inner.to_owned()));
    } else {
        tokens.push(Token::Sign('['));
        for word in inner.split_whitespace() {
            tokens.extend([Token::Text { text: word.to_owned(), opener: "" }, Token::Sign(',')]);
        }
        tokens.push(Token::Sign(']'));
    }
    Some(inner.len() + 4)
}

/// Reads the string that `code` starts with, and returns its length.
fn string<'a>(code: &'a str, language: Language, tokens: &mut Vec<Token<'a>>) -> usize {
    let is_triple =
        language == Language::Python && (code.starts_with("'''") || code.starts_with("\"\"\""));
    let quote = &code[..if is_triple { 3 } else { 1 }];
    // A quote inside a regular expression opens no string, so one that is not closed ends with its line.
    let ends_with_line =
        !is_triple && quote != "`" && matches!(language, Language::Python | Language::JavaScript);
    let (bytes, mut end) = (code.as_bytes(), quote.len());
    while end < bytes.len()
        && !bytes[end..].starts_with(quote.as_bytes())
        && !(ends_with_line && bytes[end] == b'\n')
    {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    let end = end.min(code.len());
    let prefix = match tokens.last() {
        Some(Token::Name(name))
            if language == Language::Python
                && name.len() <= 2
                && name.chars().all(|c| "rbfuRBFU".contains(c)) =>
        {
            let prefix = name.to_lowercase();
            tokens.pop();
            prefix
        }
        _ => String::new(),
    };
    let raw = &code[quote.len()..end];
    let text = if prefix.contains('r') { raw.to_owned() } else { escapes::decode(raw) };
    tokens.push(match (language, quote) {
        (Language::Ruby | Language::Perl, "`") => Token::Command(text),
        (Language::Python, _) if prefix.contains('f') => Token::Text { text, opener: "{" },
        (Language::JavaScript, "`") => Token::Text { text, opener: "${" },
        (Language::Ruby, "\"") => Token::Text { text, opener: "#{" },
        (Language::Perl, "\"") => Token::Text { text, opener: "$" },
        _ => Token::Text { text, opener: "" },
    });
    if code[end..].starts_with(quote) { end + quote.len() } else { end }
}
