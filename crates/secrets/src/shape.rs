//! The small language in which token rules are written: runs of an alphabet, and literals.

use std::ops::Range;

/// A set of ASCII characters.
#[derive(Clone, Copy)]
pub struct Alphabet(u128);

impl Alphabet {
    pub const fn of(characters: &str) -> Self {
        Self(0).and(characters)
    }

    pub const fn and(mut self, characters: &str) -> Self {
        let mut index = 0;
        while index < characters.len() {
            self.0 |= 1 << characters.as_bytes()[index];
            index += 1;
        }
        self
    }

    pub const fn contains(self, byte: u8) -> bool {
        byte.is_ascii() && self.0 >> byte & 1 == 1
    }

    /// How many bytes at the start of `text` belong to this alphabet, up to `limit`.
    pub fn leading(self, text: &[u8], limit: usize) -> usize {
        text.iter().take(limit).take_while(|&&byte| self.contains(byte)).count()
    }

    /// How many bytes at the end of `text` belong to this alphabet, up to `limit`.
    pub fn trailing(self, text: &[u8], limit: usize) -> usize {
        text.iter().rev().take(limit).take_while(|&&byte| self.contains(byte)).count()
    }
}

pub const DIGITS: Alphabet = Alphabet::of("0123456789");
pub const HEX: Alphabet = DIGITS.and("abcdef");
pub const BASE32: Alphabet = Alphabet::of("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567");
pub const UPPER36: Alphabet = BASE32.and("0189");
pub const BASE62: Alphabet = UPPER36.and("abcdefghijklmnopqrstuvwxyz");
pub const BASE64: Alphabet = BASE62.and("+/");
pub const BASE64_URL: Alphabet = BASE62.and("-_");

/// No upper limit on a run.
pub const MORE: usize = usize::MAX;

/// One piece of a token. Runs are greedy and never give back, which keeps a scan linear.
#[derive(Clone, Copy)]
pub enum Part {
    /// Between a least and a greatest number of characters.
    Run(Alphabet, usize, usize),
    Literal(&'static str),
}

/// How a token is recognised once one of its rule's anchors has been seen.
#[derive(Clone, Copy)]
pub enum Shape {
    /// The anchor starts a word, and these parts finish it.
    Prefixed(&'static [Part]),
    /// The anchor lies between these two runs.
    Around(Part, Part),
    /// A function of the text and the anchor's place in it, which gives the secret's place.
    Special(fn(&[u8], Range<usize>) -> Option<Range<usize>>),
}

impl Shape {
    pub fn locate(self, text: &[u8], anchor: Range<usize>) -> Option<Range<usize>> {
        let (start, parts) = match &self {
            Self::Special(locate) => return locate(text, anchor),
            Self::Prefixed(parts) => (anchor.start, *parts),
            Self::Around(before, after) => {
                (before.start_before(text, anchor.start)?, std::slice::from_ref(after))
            }
        };
        starts_word(text, start).then(|| end_of(parts, text, anchor.end))?.map(|end| start..end)
    }
}

impl Part {
    fn start_before(self, text: &[u8], end: usize) -> Option<usize> {
        let length = match self {
            Self::Run(alphabet, least, most) => {
                Some(alphabet.trailing(&text[..end], most)).filter(|length| *length >= least)
            }
            Self::Literal(word) => text[..end].ends_with(word.as_bytes()).then_some(word.len()),
        };
        Some(end - length?)
    }
}

/// Where `parts` end if they begin at `start`, provided that a word ends there too.
pub fn end_of(parts: &[Part], text: &[u8], start: usize) -> Option<usize> {
    let end = parts.iter().try_fold(start, |at, part| {
        let length = match *part {
            Part::Run(alphabet, least, most) => {
                Some(alphabet.leading(&text[at..], most)).filter(|length| *length >= least)
            }
            Part::Literal(word) => text[at..].starts_with(word.as_bytes()).then_some(word.len()),
        };
        Some(at + length?)
    })?;
    (!text.get(end).is_some_and(u8::is_ascii_alphanumeric)).then_some(end)
}

/// Whether a word starts at `at`. The letters of `\n`, `%3D` and `\u003d` end no word.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', b'0', b'0', _, _] => true,
        [.., b'%', b'0'..=b'7', low] if low.is_ascii_hexdigit() => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}
