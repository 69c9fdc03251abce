//! Compares and merges files by line.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Lines of the old text, and those of the new that take their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// As git judges it: by a NUL near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// Each line with its ending.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}

/// `base` with the changes of both sides, or `None` if they change the same lines.
///
/// Unlike git's merge, it accepts changes to neighbouring lines: a person's next line usually
/// stands right beside the agent's.
pub(crate) fn merge(base: &[u8], sides: [&[u8]; 2]) -> Option<Vec<u8>> {
    if is_binary(base) || sides.iter().any(|side| is_binary(side)) {
        return None;
    }
    let mut edits = Vec::new();
    for side in sides {
        let lines = lines(side);
        edits
            .extend(hunks(base, side).into_iter().map(|hunk| (hunk.old, lines[hunk.new].to_vec())));
    }
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    edits.dedup();
    for [(first, first_lines), (second, second_lines)] in edits.array_windows() {
        // Side by side, two insertions have no order, and a line that both add would be doubled.
        let is_doubtful = (first.is_empty() && second.is_empty())
            || first_lines
                .iter()
                .any(|it| !it.trim_ascii().is_empty() && second_lines.contains(it));
        if first.end > second.start || (first.end == second.start && is_doubtful) {
            return None;
        }
    }

    let (base, mut kept_from) = (lines(base), 0);
    let mut merged: Vec<&[u8]> = Vec::new();
    for (old, new) in edits {
        merged.extend(&base[kept_from..old.start]);
        merged.extend(new);
        kept_from = old.end;
    }
    merged.extend(&base[kept_from..]);
    let mut text = Vec::new();
    for line in merged {
        // What was the last line, without an ending, now has another after it.
        if text.last().is_some_and(|&last| last != b'\n') {
            text.extend_from_slice(if line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" });
        }
        text.extend_from_slice(line);
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    /// Each letter is a line.
    fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let text = |letters: &str| letters.chars().flat_map(|it| [it as u8, b'\n']).collect();
        let [base, ours, theirs]: [Vec<u8>; 3] = [base, ours, theirs].map(text);
        let merged = super::merge(&base, [&ours, &theirs]);
        assert_eq!(merged, super::merge(&base, [&theirs, &ours]));
        Some(String::from_utf8(merged?).unwrap().replace('\n', ""))
    }

    #[test]
    fn keeps_changes_to_neighbouring_lines() {
        assert_eq!(merge("abc", "Abc", "aBc").unwrap(), "ABc");
        assert_eq!(merge("ax", "axp", "a").unwrap(), "ap");
        assert_eq!(merge("abc", "Abc", "AbC").unwrap(), "AbC");
        assert_eq!(super::merge(b"a\nx\n", [b"a", b"a\nx\np\n"]).unwrap(), b"a\np\n");
    }

    #[test]
    fn refuses_changes_to_the_same_lines() {
        assert_eq!(merge("abc", "aXc", "aYc"), None);
        assert_eq!(merge("abc", "aXc", "ac"), None);
        assert_eq!(merge("ac", "aXc", "aYc"), None);
        assert_eq!(merge("abcd", "ad", "abXcd"), None);
        assert_eq!(merge("ab", "aDb", "aDB"), None);
        assert_eq!(super::merge(b"\0\n1\n2\n", [b"\0\nA\n2\n", b"\0\n1\nB\n"]), None);
    }
}
