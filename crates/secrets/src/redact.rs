//! Takes secrets out of text before it is stored or sent.

use std::borrow::Cow;

use crate::{Pattern, assignments, command_line, scan};

/// What stands in for a secret.
pub const MASK: &str = "[redacted]";

/// Masks tokens, and the passwords that command lines, headers, URLs and settings carry.
///
/// This errs towards hiding: much of what it masks would be too doubtful for [`find`](crate::find).
pub fn redact(text: &str) -> Cow<'_, str> {
    redact_with(text, &[])
}

/// Like [`redact`], and also masks whatever the user's own patterns match.
pub fn redact_with<'a>(text: &'a str, patterns: &[Pattern]) -> Cow<'a, str> {
    let bytes = text.as_bytes();
    let mut places = assignments::secret_values(bytes);
    places.extend(command_line::secret_arguments(bytes));
    places.extend(scan::tokens(bytes).into_iter().map(|finding| finding.range));
    places.extend(patterns.iter().flat_map(|pattern| pattern.places(text)));
    places.retain(|place| !place.is_empty());
    if places.is_empty() {
        return Cow::Borrowed(text);
    }

    places.sort_unstable_by_key(|place| place.start);
    let mut redacted = String::with_capacity(text.len());
    let mut done = 0;
    for place in places {
        let start = text.floor_char_boundary(place.start);
        if start >= done {
            redacted.extend([&text[done..start], MASK]);
        }
        done = done.max(text.ceil_char_boundary(place.end));
    }
    redacted.push_str(&text[done..]);
    Cow::Owned(redacted)
}
