//! Turns away, before parsing, what would take the parser too much time or memory.
//!
//! Heredocs are found by a rough scan, so that a large one is ordinary. A command that fools the
//! scan gains nothing: if the parser runs out of time or memory, the call is stopped too.

use super::{MAX_BYTES, MAX_PARAMETER_DEPTH, MAX_PARTS, Unreadable};

pub(super) fn check(source: &str) -> Result<(), Unreadable> {
    if source.len() > MAX_BYTES {
        return Err(Unreadable::TooLong);
    }
    let (mut parts, mut depth) = (0, 0_usize);
    let mut heredoc: Option<Heredoc> = None;
    for line in source.lines() {
        let starts_part: fn(&u8) -> bool = match &heredoc {
            Some(open) if line.trim_start_matches('\t') == open.delimiter => {
                heredoc = None;
                continue;
            }
            Some(open) if open.is_quoted => continue,
            Some(_) => |byte| b"$`".contains(byte),
            None => {
                heredoc = Heredoc::opened_in(line);
                parts += 1;
                |byte| b" \t$`'\"\\;&|<>(){,".contains(byte)
            }
        };
        parts += line.as_bytes().iter().filter(|byte| starts_part(byte)).count();
        for at in memchr::memchr2_iter(b'$', b'}', line.as_bytes()) {
            depth = match line.as_bytes()[at..] {
                [b'}', ..] => depth.saturating_sub(1),
                [_, b'{', ..] => depth + 1,
                _ => depth,
            };
            if depth > MAX_PARAMETER_DEPTH {
                return Err(Unreadable::TooDeep);
            }
        }
    }
    if parts > MAX_PARTS { Err(Unreadable::TooComplex) } else { Ok(()) }
}

pub(super) struct Heredoc<'a> {
    pub delimiter: &'a str,
    is_quoted: bool,
}

impl<'a> Heredoc<'a> {
    /// The first heredoc that `text` seems to open.
    pub fn opened_in(text: &'a str) -> Option<Self> {
        let word = text.split_once("<<")?.1.trim_start_matches(['-', ' ']);
        let bare = word.trim_start_matches(['\'', '"', '\\']);
        let delimiter =
            bare.split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c)).next()?;
        let starts_like_a_name = delimiter.starts_with(|c: char| c.is_alphabetic() || c == '_');
        starts_like_a_name.then_some(Self { delimiter, is_quoted: bare.len() < word.len() })
    }
}
