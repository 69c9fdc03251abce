//! Tells a real secret from what stands in for one.

/// Where `word` first occurs in `text`, ignoring ASCII case.
pub fn find_ignoring_case(text: &[u8], word: &[u8]) -> Option<usize> {
    let first = word.first()?;
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text)
        .find(|&at| text[at..].get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word)))
}

pub fn mentions(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| find_ignoring_case(text, word.as_bytes()).is_some())
}

pub fn has_both_cases(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_lowercase) && text.iter().any(u8::is_ascii_uppercase)
}

/// Whether letters change case and give way to digits more often than in names and paths.
pub fn is_scrambled(text: &[u8]) -> bool {
    let kind = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let changes = text.windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
    has_both_cases(text) && changes * 10 >= text.len() * 3
}

/// Whether something shaped like a token is a sample from documentation, or an identifier.
pub fn is_sample_token(token: &[u8]) -> bool {
    // A long block of random text holds any short word sooner or later.
    let opening = &token[..token.len().min(200)];
    let pieces = || token.split(|byte| b"-_.".contains(byte));
    let is_words = pieces().count() >= 3
        && pieces().all(|piece| piece.len() <= 16)
        && !pieces().any(|piece| piece.len() > 3 && is_scrambled(piece));
    is_words || mentions(opening, &["example", "xxxxxxx", "0000000000", "placeholder", "redacted"])
}

/// Whether a value names where the secret is kept, as `${TOKEN}` and `{{ token }}` do.
pub fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', name @ ..] if name.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'_') => true,
        [b'$', b'{' | b'(', ..] | [b'{', .., b'}'] | [b'{', b'{', ..] | [b'`', ..] => true,
        [b'<', .., b'>'] | [b'<', b'%' | b'<' | b'(', ..] | [b'%', .., b'%'] => true,
        [b'\\', rest @ ..] => rest.starts_with(b"$"),
        _ => false,
    }
}

/// Whether a setting's value is a switch or says that there is none.
pub fn is_switch(value: &[u8]) -> bool {
    ["", "0", "1", "true", "false", "yes", "no", "on", "off", "null", "none", "nil", "undefined"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether the value of a secret's name could be the secret itself.
pub fn looks_real(value: &[u8]) -> bool {
    #[rustfmt::skip]
    const STAND_INS: &[&str] = &[
        "example", "placeholder", "redacted", "changeme", "change-me", "change_me", "replace",
        "your-", "your_", "your ", "yourp", "yourt", "yours", "-here", "_here", "dummy", "sample",
        "xxxx", "****", "...", "${", "{{", "process.env", "os.environ",
    ];
    #[rustfmt::skip]
    const STOCK: &[&str] = &[
        "password", "passwd", "secret", "token", "test", "testing", "postgres", "mysql", "redis",
        "root", "admin", "guest", "user", "pass", "default", "development", "local", "todo", "fake",
        "string", "required", "optional", "unset", "empty", "api", "key", "my", "dev", "the", "",
    ];
    let is_stock = value
        .split(|byte| b"-_ ".contains(byte))
        .all(|word| STOCK.iter().any(|stock| word.eq_ignore_ascii_case(stock.as_bytes())));
    // SOPS, Ansible and dotenvx keep ciphertext in these forms, and 1Password a pointer.
    let is_sealed = ["ENC[", "ENC(", "!vault", "encrypted:", "op://", "vault:"]
        .iter()
        .any(|mark| value.starts_with(mark.as_bytes()));
    value.len() >= 6
        && !(is_stock || is_sealed || is_switch(value) || is_reference(value))
        && !mentions(value, STAND_INS)
}

/// Whether a password looks made by a machine or a careful person, not by a manual's author.
pub fn looks_generated(value: &[u8]) -> bool {
    let is_mixed = value.iter().any(u8::is_ascii_digit) || is_scrambled(value);
    value.len() >= 8
        && is_mixed
        && looks_real(value)
        && !value.iter().any(|byte| b"{}<>".contains(byte))
        && !mentions(value, &["passw", "secret", "12345"])
}
