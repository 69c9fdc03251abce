//! Which names of variables, settings and options stand for a secret.

use crate::shape::BASE62;
use crate::{scan, special, values};

/// Words before `key` that make it a secret in a setting or an option, where most keys are not.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "secret", "private", "access", "auth", "signing", "encryption", "master", "license",
    "app", "account", "client", "deploy", "service", "role", "admin", "session", "subscription",
    "openai", "anthropic", "stripe", "jwt", "hmac", "preshared",
];

/// Words before `KEY` that make it harmless in a variable, where most are a vendor's name.
#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "public", "pub", "publishable", "site", "cache", "sort", "primary", "foreign", "partition",
    "hash", "range", "routing", "idempotency", "storage", "object", "s3", "config", "project",
    "issue", "jira", "map", "row", "lock", "host", "gpg", "pgp", "hot", "prefix", "leader",
];

#[rustfmt::skip]
const HARMLESS_TOKENS: &[&str] = &[
    "max", "min", "next", "page", "eos", "bos", "pad", "unk", "sep", "mask", "per", "no",
    "cancellation", "continuation", "starting",
];

/// Whether printing a variable would show a secret, judging by its name or by its value.
/// `value` is empty when it is not known.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let value = value.as_bytes();
    let has_url_password = || {
        memchr::memmem::find_iter(value, b"://")
            .filter_map(|at| special::any_url_password(value, at + 3))
            .any(|password| values::looks_real(&value[password]))
    };
    (is_secret_name(name.as_bytes()) && (value.is_empty() || !values::is_switch(value)))
        || has_url_password()
        || !scan::find(value).is_empty()
}

/// The last word of a name says what it holds: `GITHUB_TOKEN` is a secret, `TOKEN_URL` is not.
pub fn is_secret_name(name: &[u8]) -> bool {
    let (rest, word) = last_word(name);
    let mut buffer = [0; 24];
    let word = lower_case(word, &mut buffer);
    let qualifier = |words: &[&str]| {
        let (_, before) = last_word(rest);
        words.iter().any(|word| before.eq_ignore_ascii_case(word.as_bytes()))
    };
    match word {
        b"password" | b"passwd" | b"passphrase" | b"secret" | b"apikey" | b"authtoken"
        | b"accesstoken" | b"secretkey" | b"privatekey" | b"accesskey" | b"pgpassword"
        | b"sshpass" | b"authorization" | b"cookie" | b"credential" => {
            !qualifier(&["no", "has", "is", "use", "ask", "with", "without", "require", "show"])
        }
        b"token" => !qualifier(HARMLESS_TOKENS),
        b"key" if is_variable_style(name) => !rest.is_empty() && !qualifier(HARMLESS_KEYS),
        b"key" => qualifier(SECRET_KEYS),
        b"credentials" => {
            !rest.is_empty() && !qualifier(&["application", "allow", "with", "persist"])
        }
        b"pass" => !rest.is_empty() && !qualifier(&["proxy", "first", "second", "ask", "render"]),
        b"pwd" | b"pw" | b"pat" => !rest.is_empty() && !qualifier(&["old"]),
        b"auth" => rest.ends_with(b"_") && !qualifier(&["no", "use", "skip", "always", "enable"]),
        b"string" => qualifier(&["connection"]),
        // Stages and encodings follow the word that matters, as in `API_KEY_PROD`.
        b"base" | b"b64" | b"base64" | b"value" | b"data" | b"prod" | b"production"
        | b"staging" | b"dev" | b"test" | b"live" | b"old" | b"new" => is_secret_name(rest),
        [b'0'..=b'9', ..] | [b'v', b'0'..=b'9'] => is_secret_name(rest),
        _ => word.ends_with(b"password"),
    }
}

fn is_variable_style(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// Splits the last word off a name in snake, kebab or camel case.
fn last_word(name: &[u8]) -> (&[u8], &[u8]) {
    let end = name.iter().rposition(u8::is_ascii_alphanumeric).map_or(0, |last| last + 1);
    let start = end - BASE62.trailing(&name[..end], 64);
    let hump = name[start..end]
        .windows(2)
        .rposition(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let start = hump.map_or(start, |hump| start + hump + 1);
    (&name[..start], &name[start..end])
}

/// The end of `word` that fits in `buffer`, in lower case.
fn lower_case<'a>(word: &[u8], buffer: &'a mut [u8]) -> &'a [u8] {
    let word = &word[word.len().saturating_sub(buffer.len())..];
    let lower = &mut buffer[..word.len()];
    lower.copy_from_slice(word);
    lower.make_ascii_lowercase();
    lower
}
