//! Tokens are made while the tests run, so that none is committed.

#![allow(clippy::unwrap_used, reason = "this is test code")]

mod content;
mod patterns;
mod redaction;
mod stores;
mod tokens;

/// Fills each `<ALPHABET LENGTH>` in a template with random characters.
fn mint(template: &str, rng: &mut fastrand::Rng) -> String {
    const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let mut pieces = template.split('<');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (run, rest) = piece.split_once('>').unwrap();
        let (name, length) = run.split_once(' ').unwrap();
        let alphabet = match name {
            "b62" => BASE62.to_owned(),
            "b64" => format!("{BASE62}+/"),
            "b64u" => format!("{BASE62}-_"),
            "b32" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".to_owned(),
            "b36" => "abcdefghijklmnopqrstuvwxyz0123456789".to_owned(),
            "hex" => "0123456789abcdef".to_owned(),
            "digits" => "0123456789".to_owned(),
            _ => panic!("unknown alphabet {name}"),
        };
        let length: usize = length.parse().unwrap();
        text.extend(
            (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])),
        );
        text.push_str(rest);
    }
    text
}

fn minted(template: &str) -> String {
    mint(template, &mut fastrand::Rng::with_seed(1))
}
