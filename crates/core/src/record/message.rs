//! Puts trailers into a commit message, in whatever encoding it is.

const SCISSORS: &[u8] = b" ------------------------ >8 ------------------------";

/// `message` with the `trailers` that it lacks at the end of its trailer block, and without the
/// lines that `is_forged` picks. An empty message stays so, since that is how a commit is given up.
pub(super) fn with_trailers(
    message: &[u8],
    comment: Option<&str>,
    trailers: &[String],
    is_forged: impl Fn(&str) -> bool,
) -> Vec<u8> {
    let is_comment = |line: &[u8]| comment.is_some_and(|it| line.starts_with(it.as_bytes()));
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    let mut lines: Vec<&[u8]> = message.split_inclusive(|&byte| byte == b'\n').collect();
    let cut = lines.iter().position(|it| is_comment(it) && it.trim_ascii().ends_with(SCISSORS));
    let text = &lines[..cut.unwrap_or(lines.len())];
    let Some(last) = text.iter().rposition(|it| !is_blank(it) && !is_comment(it)) else {
        return message.into();
    };
    let rest = lines.split_off(last + 1);
    lines.retain(|line| !is_forged(String::from_utf8_lossy(line).trim_end()));
    lines.truncate(lines.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1));

    let text: Vec<&[u8]> = lines.iter().copied().filter(|line| !is_comment(line)).collect();
    let paragraphs: Vec<_> =
        text.split(|line| is_blank(line)).filter(|it| !it.is_empty()).collect();
    let block = match paragraphs[..] {
        [] => return message.into(),
        [_, .., last] if is_trailer_block(last) => last,
        _ => &[],
    };
    let missing = trailers.iter().filter(|new| !block.iter().any(|old| says_the_same(old, new)));
    let missing: String = missing.map(|trailer| format!("{trailer}\n")).collect();
    let mut result = lines.concat();
    result.extend((!result.ends_with(b"\n")).then_some(b'\n'));
    result.extend((block.is_empty() && !missing.is_empty()).then_some(b'\n'));
    [result, missing.into(), rest.concat()].concat()
}

/// By git's rule: all trailers, or a quarter of them with one that git itself writes.
fn is_trailer_block(paragraph: &[&[u8]]) -> bool {
    let is_gits =
        |it: &&[u8]| it.starts_with(b"Signed-off-by: ") || it.starts_with(b"(cherry picked from");
    let is_trailer = |line: &&&[u8]| {
        let key = line.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'-').count();
        (key > 0 && line[key..].trim_ascii_start().starts_with(b":")) || is_gits(line)
    };
    let unfolded = paragraph.iter().filter(|line| !line[0].is_ascii_whitespace());
    let (all, trailers) = (unfolded.clone().count(), unfolded.filter(is_trailer).count());
    trailers > 0 && (trailers == all || (paragraph.iter().any(is_gits) && 4 * trailers >= all))
}

/// An agent that signs for itself words its name in its own way, so an address is enough.
fn says_the_same(old: &[u8], new: &str) -> bool {
    let (old, new) = (String::from_utf8_lossy(old).trim().to_lowercase(), new.to_lowercase());
    let address = new.strip_prefix("co-authored-by:").and_then(|it| it.get(it.rfind('<')?..));
    old == new || address.is_some_and(|it| old.starts_with("co-authored-by:") && old.ends_with(it))
}

#[cfg(test)]
mod tests {
    fn add(message: &str) -> String {
        let trailers = ["Co-authored-by: A <a@b>", "Model: m"].map(String::from);
        let add =
            |text: &[u8]| super::with_trailers(text, Some("#"), &trailers, |it| it == "Model: x");
        let once = add(message.as_bytes());
        assert_eq!(add(&once), once);
        String::from_utf8(once).unwrap().replace("Co-authored-by: A <a@b>\nModel: m\n", "+")
    }

    #[test]
    fn trailers_join_the_block_that_is_there() {
        assert_eq!(add("fix: it"), "fix: it\n\n+");
        assert_eq!(add("Fix\n\nWhy.\n\n# Help\n"), "Fix\n\nWhy.\n\n+\n# Help\n");
        assert_eq!(add("Fix\n\nRefs: 1\n  and 2\n"), "Fix\n\nRefs: 1\n  and 2\n+");
        assert_eq!(add("Fix\n\nModel: x\n"), "Fix\n\n+");
        assert_eq!(
            add("Fix\n\nCo-Authored-By: A 5 <a@b>\n"),
            "Fix\n\nCo-Authored-By: A 5 <a@b>\nModel: m\n"
        );
        let diff = "# ------------------------ >8 ------------------------\ndiff\n";
        assert_eq!(add(&format!("Fix\n{diff}")), format!("Fix\n\n+{diff}"));
        assert_eq!(add(&format!("\n# Help\n{diff}")), format!("\n# Help\n{diff}"));
    }
}
