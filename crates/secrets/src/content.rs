//! Finds the secrets in a file's content, in whichever encoding they lie.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Pattern, encodings, find};

/// Kubernetes keeps a registry's login in base 64 within base 64.
const DEEPEST_ENCODING: usize = 3;

/// One secret in a file. It has no `Debug`, so that it cannot slip into a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    /// The id of a token rule, or `custom-N` for the user's Nth pattern.
    pub rule: Cow<'static, str>,
    /// Counted from 1. For a secret in base 64, where that starts.
    pub line: usize,
    /// Decoded and without line breaks, so that it is the same however the file was saved.
    pub text: Vec<u8>,
}

/// The secrets in `content`, by line: in its bytes as they are, in UTF-16 or UTF-32, and in base 64.
pub fn secrets_in(content: &[u8], patterns: &[Pattern]) -> Vec<Secret> {
    let mut secrets = in_any_width(content, patterns, DEEPEST_ENCODING);
    secrets.sort_by(|left, right| (left.line, &left.text).cmp(&(right.line, &right.text)));
    secrets.dedup_by(|left, right| (left.line, &left.text) == (right.line, &right.text));
    secrets
}

fn in_any_width(content: &[u8], patterns: &[Pattern], depth: usize) -> Vec<Secret> {
    let mut secrets = in_text(content, patterns, depth);
    if let Some(narrow) = encodings::narrowed(content) {
        secrets.extend(in_text(&narrow, patterns, depth));
    }
    secrets
}

fn in_text(text: &[u8], patterns: &[Pattern], depth: usize) -> Vec<Secret> {
    let at =
        |rule: Cow<'static, str>, place: Range<usize>| (place.start, rule, joined(&text[place]));
    let mut found: Vec<_> = find(text).into_iter().map(|it| at(it.rule.into(), it.range)).collect();
    // Decoding anything that could be base 64 makes noise, in which a short pattern would match.
    let is_noise = || depth < DEEPEST_ENCODING && !text.is_ascii() && str::from_utf8(text).is_err();
    if !patterns.is_empty() && !is_noise() {
        let readable = readable(text);
        for (number, pattern) in (1..).zip(patterns) {
            let places = pattern.places(&readable).filter(|place| !place.is_empty());
            found.extend(places.map(|place| at(format!("custom-{number}").into(), place)));
        }
    }
    if depth > 0 {
        encodings::each_base64(text, |start, decoded| {
            let inner = in_any_width(decoded, patterns, depth - 1).into_iter();
            found.extend(inner.map(|secret| (start, secret.rule, secret.text)));
        });
    }

    found.sort_by_key(|(start, ..)| *start);
    let (mut line, mut counted) = (1, 0);
    let numbered = found.into_iter().map(|(start, rule, secret)| {
        line += memchr::memchr_iter(b'\n', &text[counted..start]).count();
        counted = start;
        Secret { rule, line, text: secret }
    });
    numbered.collect()
}

/// `bytes` as text of the same length.
fn readable(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '\0'));
        }
        text.into()
    })
}

/// A key of several lines stays the same key when it is indented or its line endings change.
fn joined(secret: &[u8]) -> Vec<u8> {
    secret.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}
