//! The encodings in which a token does not show as plain bytes.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

use crate::shape::BASE64;
use crate::values;

/// The ASCII characters that `content` holds in UTF-16 or UTF-32, with a space for anything else.
///
/// They need no byte order mark and may start anywhere, as in a program, or in a file to which
/// PowerShell has appended. `None` if there can be none.
pub fn narrowed(content: &[u8]) -> Option<Vec<u8>> {
    memchr::memchr(0, content)?;
    let (width, offset) = match content {
        [0xFF, 0xFE, 0, 0, ..] => (4, 0),
        [0, 0, 0xFE, 0xFF, ..] => (4, 3),
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, ..] => (2, 1),
        _ => (2, 0),
    };
    let is_marked = matches!(content, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 0, 0xFE, 0xFF, ..]);
    let mut narrow = Vec::new();
    let mut rest = content;
    while let Some(unit) = rest.get(..width) {
        let character = unit[offset];
        let is_ascii = (1..0x80).contains(&character)
            && unit.iter().filter(|byte| **byte == 0).count() == width - 1;
        if is_ascii || !is_marked && character == b'\n' {
            narrow.push(character);
        } else if narrow.last() != Some(&b' ') {
            narrow.push(b' ');
        }
        rest = &rest[if is_ascii || is_marked { width } else { 1 }..];
    }
    Some(narrow)
}

/// What the shortest token takes in base 64.
const SHORTEST: usize = 24;

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

static IS_DIGIT: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = BASE64.and("-_").contains(byte);
        byte += 1;
    }
    table
};

fn is_digit(byte: &u8) -> bool {
    IS_DIGIT[usize::from(*byte)]
}

fn leading_digits(text: &[u8]) -> &[u8] {
    &text[..text.iter().position(|byte| !is_digit(byte)).unwrap_or(text.len())]
}

/// Calls `visit` with the start and the decoded bytes of everything that may be base 64, in either
/// alphabet and wrapped or not.
pub fn each_base64(text: &[u8], mut visit: impl FnMut(usize, &[u8])) {
    let (mut digits, mut decoded) = (Vec::new(), Vec::new());
    let mut start = 0;
    while let Some(window) = text.get(start..start + SHORTEST) {
        // Looking from the window's end passes over most text unread.
        if let Some(gap) = window.iter().rposition(|byte| !is_digit(byte)) {
            start += gap + 1;
            continue;
        }
        let first = leading_digits(&text[start..]);
        let mut end = start + first.len();
        if values::has_both_cases(first) {
            digits.clear();
            digits.extend(first);
            let mut last = first;
            while last.len() == first.len()
                && let Some((gap, line)) = next_line(&text[end..], first.len())
            {
                digits.extend(line);
                (end, last) = (end + gap + line.len(), line);
            }
            for digit in &mut digits {
                *digit = match *digit {
                    b'-' => b'+',
                    b'_' => b'/',
                    other => other,
                };
            }
            // A path or a prefix may stand right before it, so its first digit could be any.
            for skipped in 0..4 {
                let digits = &digits[skipped..];
                let whole = digits.len() - usize::from(digits.len() % 4 == 1);
                decoded.clear();
                if LENIENT.decode_vec(&digits[..whole], &mut decoded).is_ok()
                    && holds_text(&decoded)
                {
                    visit(start, &decoded);
                }
            }
        }
        start = end;
    }
}

/// Whether `bytes` have room for a token. What a long identifier decodes to has none.
fn holds_text(bytes: &[u8]) -> bool {
    bytes.split(|byte| !byte.is_ascii()).any(|run| run.len() >= 16)
}

/// The length of the line break at the start of `text`, and the digits after it, if they go on with
/// base 64 that is wrapped at `width`.
fn next_line(text: &[u8], width: usize) -> Option<(usize, &[u8])> {
    let breaks: [&[u8]; 4] = [b"\n", b"\r\n", b"\\n", b"\\r\\n"];
    let rest = breaks.iter().find_map(|it| text.strip_prefix(*it))?.trim_ascii_start();
    let line = leading_digits(rest);
    let padded = line.len() + rest[line.len()..].iter().take_while(|byte| **byte == b'=').count();
    let ends_line = rest.get(padded).is_none_or(|byte| b"\r\n\\\"'<".contains(byte));
    let fits = width.is_multiple_of(4) && padded.is_multiple_of(4) && (1..=width).contains(&padded);
    (fits && ends_line).then_some((text.len() - rest.len(), line))
}
