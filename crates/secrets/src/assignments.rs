//! Finds `NAME=value`, `name: value` and `"name": "value"` where the name stands for a secret.

use std::ops::Range;

use crate::names::is_secret_name;
use crate::shape::{Alphabet, BASE64_URL, MORE};
use crate::{special, values};

const BLANKS: Alphabet = Alphabet::of(" \t");
const LONGEST_HEADER: usize = 8192;

/// A longer word is masked whatever it looks like, so that no part of it is read twice.
const LONGEST_CODE: usize = 256;

/// The places of the values that are given to secret names, and of passwords in URLs.
pub fn secret_values(text: &[u8]) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for sign in memchr::memchr2_iter(b'=', b':', text) {
        if places.last().is_some_and(|last| sign < last.end) {
            continue;
        }
        places.extend(if text[sign..].starts_with(b"://") {
            special::any_url_password(text, sign + 3).filter(|place| is_literal(text, place))
        } else {
            assigned(text, sign)
        });
    }
    places
}

fn assigned(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let operator = match text[sign..] {
        [b':', b':', ..] | [b'=', b'=' | b'~', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => 2,
        _ => 1,
    };
    let name_end = sign - BLANKS.and("\"'\\]").trailing(&text[..sign], 40);
    let name = &text[name_end - BASE64_URL.trailing(&text[..name_end], 80)..name_end];
    let is_quoted_name = matches!(text[name_end], b'"' | b'\'' | b'\\');
    // Docker keeps `user:password` under the key "auth".
    if !(is_secret_name(name) || (name == b"auth" && is_quoted_name)) {
        return None;
    }
    let before_name = &text[..name_end - name.len()];
    if before_name.ends_with(b"${") || before_name.ends_with(b"://") {
        return None;
    }

    let gap = BLANKS.leading(&text[sign + operator..], MORE);
    let start = sign + operator + gap;
    if name.eq_ignore_ascii_case(b"cookie") || values::mentions(name, &["authorization"]) {
        return header_value(text, start);
    }
    let is_shell_style = text[sign] == b'=' && name_end == sign;
    let is_quoted = matches!(text.get(start), Some(b'"' | b'\'' | b'\\'));
    // In `grep "token=" file` the quote closes, and in `TOKEN= make` the value is empty.
    let closes_quote = name_end == sign && gap == 0 && before_name.last() == text.get(start);
    if (is_quoted && closes_quote) || (is_shell_style && gap > 0 && !is_quoted) {
        return None;
    }
    let place = value_at(text, start)?;
    (is_quoted || place.len() > LONGEST_CODE || !is_code(text, &place, is_shell_style))
        .then_some(place)
}

/// Whether an unquoted value is an expression or a type, as in `token = lexer.next();`.
fn is_code(text: &[u8], place: &Range<usize>, is_shell_style: bool) -> bool {
    let (value, after) = (&text[place.clone()], text.get(place.end));
    after == Some(&b'(')
        || matches!(value, [b'{' | b'[', ..])
        || (!is_shell_style
            && (matches!(after, Some(b';' | b')' | b'<'))
                || value.ends_with(b",")
                || matches!(value, b"str" | b"string" | b"String")))
}

/// What follows a header's name and scheme, up to the end of the line or the quotation.
fn header_value(text: &[u8], start: usize) -> Option<Range<usize>> {
    let start = start + Alphabet::of("\\\"'").leading(&text[start..], 2);
    let scheme = ["bearer ", "basic ", "token ", "bot ", "apikey "].iter().find(|scheme| {
        text[start..]
            .get(..scheme.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(scheme.as_bytes()))
    });
    if let Some(scheme) = scheme {
        return value_at(text, start + scheme.len());
    }
    let rest = text[start..].iter().take(LONGEST_HEADER);
    let length = rest.take_while(|byte| !b"\"'`\\\r\n".contains(byte)).count();
    let is_in_quotes = matches!(text.get(start + length), Some(b'"' | b'\'' | b'\\'));
    let place = Some(start..start + length).filter(|place| is_literal(text, place));
    if is_in_quotes { place } else { value_at(text, start) }
}

/// The word or quotation that starts at `start`, without its quotes, if it spells out a value.
pub fn value_at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let place = match rest {
        [b'\\', b'"', inside @ ..] => start + 2..start + 2 + memchr::memmem::find(inside, b"\\\"")?,
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let is_escaped = |at: usize| *quote == b'"' && inside[..at].ends_with(b"\\");
            let end = memchr::memchr2_iter(*quote, b'\n', inside).find(|&at| !is_escaped(at));
            start + 1..start + 1 + end.unwrap_or(inside.len())
        }
        _ => {
            let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b"\"'`;&|<>()".contains(byte);
            let word = &rest[..rest.iter().position(ends_word).unwrap_or(rest.len())];
            if word.len() > LONGEST_CODE {
                return Some(start..start + word.len());
            }
            let is_before_escape = word.ends_with(b"\\");
            start..start + word.len() - usize::from(is_before_escape)
        }
    };
    is_literal(text, &place).then_some(place)
}

/// A reference is no secret, and a substitution must stay in sight of whoever reads the command.
fn is_literal(text: &[u8], place: &Range<usize>) -> bool {
    let value = &text[place.clone()];
    !(values::is_switch(value)
        || values::is_reference(value)
        || value == crate::MASK.as_bytes()
        || values::mentions(value, &["$("]))
}
