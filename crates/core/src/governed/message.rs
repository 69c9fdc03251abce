//! A commit's message, with trailers that no input can forge or hide.

use super::Error;

const LONGEST_MESSAGE: usize = 64 << 10;
const LONGEST_VALUE: usize = 200;

/// `text`, and the `trailers` as its last paragraph.
pub(super) fn compose(text: &str, trailers: &[(&str, &str)]) -> Result<String, Error> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() || text.len() > LONGEST_MESSAGE || text.contains('\0') {
        return Err(Error::Invalid("a message must be text of 1 byte to 64 KiB".into()));
    }
    let mut message = String::new();
    for line in text.replace("\r\n", "\n").split(['\n', '\r']) {
        let key = line.split_once(':').map(|(key, _)| key.trim().to_lowercase());
        let is_ours = |key: &String| {
            key == "co-authored-by" || key.starts_with("toprope-") && !key.contains(' ')
        };
        if let Some(key) = key.filter(|key| is_ours(key) && !message.is_empty()) {
            return Err(Error::Invalid(format!(
                "a message may not hold a `{key}` trailer; give the author and the model as inputs"
            )));
        }
        // Git would take a divider or a pair of scissors for the message's end.
        let ends_message = line.starts_with("---") || line.contains("-- >8 --");
        message += &format!("{}{}\n", if ends_message { " " } else { "" }, line.trim_end());
    }
    message.push('\n');
    for (key, value) in trailers {
        let breaks_line = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}');
        let value = value.trim();
        if value.is_empty() || value.len() > LONGEST_VALUE || value.contains(breaks_line) {
            return Err(Error::Invalid(format!("the value of {key} must be one short line")));
        }
        message += &format!("{key}: {value}\n");
    }
    Ok(message)
}

/// `text` with the record's trailers, each of which is one line.
pub(super) fn with_trailers(text: &str, trailers: &[String]) -> Result<String, Error> {
    Ok(format!("{}\n", (compose(text, &[])? + &trailers.join("\n")).trim_end()))
}

/// `Name <address>`, as forges want a co-author. A bare name gets an address that leads nowhere.
pub(super) fn co_author(author: &str) -> String {
    let author = author.trim();
    if author.ends_with('>') { author.into() } else { format!("{author} <agent@toprope.invalid>") }
}
