//! Shell patterns, in which `*` also matches a slash.

use gix_glob::wildmatch::Mode;

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

pub fn matches(pattern: &str, text: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), Mode::empty())
}

pub fn matches_any_case(pattern: &str, text: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), Mode::IGNORE_CASE)
}

/// Whether `word` is among the space-separated entries of `list`, which may hold a `*`.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| fits(entry, word))
}

/// Whether `word` is `entry`, in which one `*` stands for any text. Cheaper than [`matches`].
pub fn fits(entry: &str, word: &str) -> bool {
    match entry.bytes().position(|byte| byte == b'*') {
        Some(star) => {
            word.strip_prefix(&entry[..star]).is_some_and(|rest| rest.ends_with(&entry[star + 1..]))
        }
        None => entry == word,
    }
}
