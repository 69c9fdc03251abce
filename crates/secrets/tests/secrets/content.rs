use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use toprope_secrets::{Pattern, secrets_in};

use crate::{mint, minted};

fn found(content: impl AsRef<[u8]>) -> Vec<(usize, String)> {
    let secrets = secrets_in(content.as_ref(), &[]).into_iter();
    secrets.map(|secret| (secret.line, String::from_utf8(secret.text).unwrap())).collect()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn wide_text_gives_the_same_secret_and_line() {
    let token = minted("ghp_<b62 36>");
    for text in [format!("a\r\n上一\r\n键{token}上\r\n"), format!("a\n\nkey={token}")] {
        let marked = format!("\u{feff}{text}");
        let utf32 = |to_bytes: fn(u32) -> [u8; 4]| {
            marked.chars().map(u32::from).flat_map(to_bytes).collect()
        };
        for content in [
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(&text, u16::to_be_bytes),
            utf32(u32::to_le_bytes),
            utf32(u32::to_be_bytes),
        ] {
            let found = found(&content);
            assert_eq!(found.iter().map(|it| &it.1).collect::<Vec<_>>(), [&token], "{content:?}");
            assert!(found[0].0 == 3 || content[0] == 0 && content[1] != 0, "{content:?}");
        }
    }
    let appended =
        [&b"odd\nline\n"[..], &utf16(&format!("key={token}\r\n"), u16::to_le_bytes)].concat();
    assert_eq!(found(appended), [(3, token)]);
}

#[test]
fn base64_hides_nothing_at_any_offset_or_width() {
    let rng = &mut fastrand::Rng::with_seed(5);
    for padding in 0..120 {
        let token = mint(["ghp_<b62 36>", "AKIA<b32 16>"][padding % 2], rng);
        let plain = format!("{}{token}", &"a setting? ".repeat(12)[132 - padding..]);
        let encoded = STANDARD.encode(&plain);
        let wrapped = |width, gap: &str| {
            let lines = encoded.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
            lines.collect::<Vec<_>>().join(gap)
        };
        for form in [
            encoded.clone(),
            wrapped(76, "\r\n"),
            wrapped(64, "\n    "),
            wrapped(60, "\\n"),
            format!("https://host/path/{}", URL_SAFE_NO_PAD.encode(&plain)),
            STANDARD.encode(format!("{{\"auth\": \"{encoded}\"}}")),
            STANDARD.encode(utf16(&plain, u16::to_le_bytes)),
        ] {
            assert_eq!(
                found(format!("# title\nkey: {form}\ndata: more\n")),
                [(2, token.clone())],
                "{form}"
            );
        }
    }
}

#[test]
fn random_data_holds_nothing() {
    let rng = &mut fastrand::Rng::with_seed(6);
    let noise: Vec<u8> = (0..200_000).map(|_| rng.u8(..)).collect();
    assert_eq!(found(&noise), []);
    assert_eq!(found(STANDARD.encode(&noise)), []);
}

#[test]
fn a_users_pattern_is_found_in_every_encoding() {
    let patterns = [Pattern::new("acme_[0-9a-f]{32}").unwrap()];
    let text = minted("first\nkey = acme_<hex 32>");
    let binary = [b"\xFF\0", text.as_bytes()].concat();
    for content in
        [binary, utf16(&text, u16::to_le_bytes), format!("\n{}", STANDARD.encode(&text)).into()]
    {
        let secrets = secrets_in(&content, &patterns);
        let places: Vec<_> = secrets.iter().map(|it| (&*it.rule, it.line)).collect();
        assert_eq!(places, [("custom-1", 2)]);
    }
}
