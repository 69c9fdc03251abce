//! Backslash escapes, as `$'…'`, `printf` and most languages' string literals share them.

pub fn decode(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let (character, length) = escape(after).unwrap_or(('\\', 0));
        decoded.push(character);
        rest = &after[length..];
    }
    decoded + rest
}

/// The character that `text` spells after a backslash, and how many bytes spell it.
fn escape(text: &str) -> Option<(char, usize)> {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = text[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&text[skip..skip + digits], radix).ok()?;
        Some((char::from_u32(code)?, skip + digits))
    };
    let character = match text.chars().next()? {
        'x' => return number(1, 16, 2),
        'u' => return number(1, 16, 4),
        'U' => return number(1, 16, 8),
        '0'..='7' => return number(0, 8, 3),
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        'e' | 'E' => '\x1b',
        same @ ('\\' | '\'' | '"') => same,
        _ => return None,
    };
    Some((character, 1))
}
