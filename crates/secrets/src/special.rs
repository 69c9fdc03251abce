//! The token formats that a row of runs cannot describe.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use memchr::memmem;

use crate::shape::Part::{Literal, Run};
use crate::shape::{
    Alphabet, BASE62, BASE64, BASE64_URL, DIGITS, MORE, Shape, UPPER36, end_of, starts_word,
};
use crate::values;

type Place = Range<usize>;

const AWS_SECRET_LENGTH: usize = 40;

/// The value of a name that has `secret` in it.
pub fn aws_secret_key(text: &[u8], anchor: Place) -> Option<Place> {
    let name_end = anchor.end + BASE64_URL.leading(&text[anchor.end..], 24);
    let gap = Alphabet::of(" \t\"'`\\:=>,(]").leading(&text[name_end..], 24);
    aws_secret_at(text, name_end + gap).filter(|_| gap > 0)
}

/// A secret key with no name, which is known only by the key id beside it.
pub fn aws_secret_beside(text: &[u8], id: &Place) -> Option<Place> {
    let nearby = id.start.saturating_sub(160)..text.len().min(id.end + 160);
    nearby
        .filter(|&at| at == 0 || !BASE64.contains(text[at - 1]))
        .filter_map(|at| aws_secret_at(text, at))
        .find(|place| values::is_scrambled(&text[place.clone()]))
}

fn aws_secret_at(text: &[u8], start: usize) -> Option<Place> {
    let length = BASE64.and("=").leading(&text[start..], AWS_SECRET_LENGTH + 1);
    let key = &text[start..start + length];
    (length == AWS_SECRET_LENGTH && !key.contains(&b'=') && values::has_both_cases(key))
        .then_some(start..start + length)
}

pub fn entra_secret(text: &[u8], anchor: Place) -> Option<Place> {
    const BODY: Alphabet = BASE64_URL.and(".~");
    let found = Shape::Around(Run(BODY, 4, 4), Run(BODY, 31, 34)).locate(text, anchor)?;
    text[found.start + 3].is_ascii_digit().then_some(found)
}

/// A PEM or PGP block, also with escaped line breaks or with its end cut off.
pub fn private_key(text: &[u8], anchor: Place) -> Option<Place> {
    const LABEL: Alphabet = UPPER36.and(" ");
    const DASHES: &[u8] = b"-----";
    let label = &text[anchor.end..][..LABEL.leading(&text[anchor.end..], 40)];
    memmem::find(label, b"PRIVATE KEY")?;
    let rest = text[anchor.end + label.len()..].strip_prefix(DASHES)?;
    let body = &rest[..memmem::find(rest, DASHES).unwrap_or(rest.len())];

    // Code that merely names the markers has no line of base 64 after them.
    let opening = &body[..body.len().min(400)];
    let mut lines = opening.split(|&byte| !BASE64.contains(byte));
    let first_line = lines.find(|line| line.len() >= 40 && values::has_both_cases(line))?;

    let length = match rest[body.len()..].strip_prefix(b"-----END ") {
        Some(closing) => {
            body.len() + b"-----END ".len() + LABEL.and("-").leading(closing, label.len() + 5)
        }
        None => {
            let start = memmem::find(body, first_line)?;
            start + BASE64.and("=\\\r\n").leading(&body[start..], MORE)
        }
    };
    Some(anchor.start..text.len() - rest.len() + length)
}

/// The prefix is so short that base 64 data and long identifiers can hold it.
pub fn crates_io_token(text: &[u8], anchor: Place) -> Option<Place> {
    let found = Shape::Prefixed(&[Run(BASE62, 32, 32)]).locate(text, anchor)?;
    let neighbours = [text[..found.start].last(), text.get(found.end)];
    let is_embedded = neighbours.into_iter().flatten().any(|byte| b"+/-_".contains(byte));
    (!is_embedded && values::is_scrambled(&text[found.clone()])).then_some(found)
}

/// In the API's addresses the digits follow `bot` directly, so no word starts there.
pub fn telegram_token(text: &[u8], anchor: Place) -> Option<Place> {
    let digits = DIGITS.trailing(&text[..anchor.start], 16);
    if digits < 5 {
        return None;
    }
    Some(anchor.start - digits..end_of(&[Run(BASE64_URL, 35, 35)], text, anchor.start + 1)?)
}

pub fn discord_token(text: &[u8], anchor: Place) -> Option<Place> {
    const DOT: crate::shape::Part = Literal(".");
    const SHAPE: Shape = Shape::Prefixed(&[
        Run(BASE64_URL, 22, 24),
        DOT,
        Run(BASE64_URL, 6, 6),
        DOT,
        Run(BASE64_URL, 27, 38),
    ]);
    let found = SHAPE.locate(text, anchor)?;
    let user = URL_SAFE_NO_PAD.decode(&text[found.start..][..20]).ok()?;
    user.iter().all(u8::is_ascii_digit).then_some(found)
}

pub fn json_web_token(text: &[u8], anchor: Place) -> Option<Place> {
    if !starts_word(text, anchor.start) {
        return None;
    }
    // Within a run of its own alphabet a short header must do, or the run is read over and over.
    let longest = if BASE64_URL.trailing(&text[..anchor.start], 1) == 0 { MORE } else { 128 };
    let header_end = anchor.start + BASE64_URL.leading(&text[anchor.start..], longest);
    let rest = [Literal("."), Run(BASE64_URL, 3, MORE), Literal("."), Run(BASE64_URL, 20, MORE)];
    let end = end_of(&rest, text, header_end)?;
    let whole_groups = (header_end - anchor.start) / 4 * 4;
    let header = URL_SAFE_NO_PAD.decode(&text[anchor.start..][..whole_groups]).ok()?;
    memmem::find(&header, b"\"alg\"").map(|_| anchor.start..end)
}

/// A password that looks real, for a host that is neither local nor made up.
pub fn url_password(text: &[u8], anchor: Place) -> Option<Place> {
    let password = any_url_password(text, anchor.end)?;
    let host = &text[password.end + 1..];
    let host = &host[..BASE62.and(".-").leading(host, 255)];
    let is_real_host = host.contains(&b'.')
        && !host.starts_with(b"127.")
        && !host.split(|&byte| byte == b'.').any(|label| {
            matches!(label, b"example" | b"localhost" | b"test" | b"invalid" | b"host" | b"domain")
        });
    (is_real_host && values::looks_generated(&text[password.clone()])).then_some(password)
}

/// The password in the `user:password@host` that starts at `start`.
pub fn any_url_password(text: &[u8], start: usize) -> Option<Place> {
    let is_inside = |byte: &&u8| !byte.is_ascii_whitespace() && !b"/\"'`".contains(byte);
    let authority = &text[start..][..text[start..].iter().take(2048).take_while(is_inside).count()];
    let user_info = &authority[..memchr::memrchr(b'@', authority)?];
    let colon = memchr::memchr(b':', user_info)?;
    Some(start + colon + 1..start + user_info.len()).filter(|place| !place.is_empty())
}
