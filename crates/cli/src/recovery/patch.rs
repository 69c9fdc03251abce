//! A file's change as a unified diff.

use std::fmt::Write;

use toprope_journal::text::{Hunk, hunks, is_binary, lines};
use toprope_journal::{FileChange, Store, Version};

const CONTEXT: usize = 3;

/// In git's format, with `name` for the path. `None` if no file is on either side.
pub fn of_file(store: &Store, name: &str, file: &FileChange) -> Option<String> {
    let sides = [file.before, file.after];
    let mut patch = format!("diff --git a/{name} b/{name}\n");
    if let Some(why) = sides.iter().find_map(|side| side.omission()) {
        return Some(patch + &format!("Not saved: {why}\n"));
    }
    patch += &match sides.map(mode) {
        [None, None] => return None,
        [None, Some(new)] => format!("new file mode {new:o}\n"),
        [Some(old), None] => format!("deleted file mode {old:o}\n"),
        [Some(old), Some(new)] if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    };
    let load = |side: Version| side.content().map_or(Some(Vec::new()), |id| store.load(id));
    let [Some(old), Some(new)] = sides.map(load) else {
        return Some(patch + "The saved content was pruned or is damaged\n");
    };
    let [from, to] = [("a", file.before), ("b", file.after)].map(|(letter, side)| {
        side.content().map_or("/dev/null".into(), |_| format!("{letter}/{name}"))
    });
    if old != new && (is_binary(&old) || is_binary(&new)) {
        patch += &format!("Binary files {from} and {to} differ\n");
    } else if old != new {
        patch += &format!("--- {from}\n+++ {to}\n{}", unified(&old, &new));
    }
    Some(patch)
}

fn mode(version: Version) -> Option<u32> {
    match version {
        Version::File { mode, .. } => Some(0o100000 | u32::from(mode)),
        Version::Symlink { .. } => Some(0o120000),
        _ => None,
    }
}

fn unified(old: &[u8], new: &[u8]) -> String {
    let (all, old, new) = (hunks(old, new), lines(old), lines(new));
    let mut text = String::new();
    for group in all.chunk_by(|above, below| below.old.start - above.old.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (above, below) =
            (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let span = |start: usize, end: usize| {
            let length = end + below - (start - above);
            format!("{},{length}", start - above + usize::from(length > 0))
        };
        let (from, to) = (span(first.old.start, last.old.end), span(first.new.start, last.new.end));
        _ = writeln!(text, "@@ -{from} +{to} @@");
        let mut shown = first.old.start - above;
        for Hunk { old: removed, new: added } in group {
            push(&mut text, ' ', &old[shown..removed.start]);
            push(&mut text, '-', &old[removed.clone()]);
            push(&mut text, '+', &new[added.clone()]);
            shown = removed.end;
        }
        push(&mut text, ' ', &old[shown..shown + below]);
    }
    text
}

fn push(text: &mut String, sign: char, lines: &[&[u8]]) {
    for line in lines {
        text.push(sign);
        text.push_str(&String::from_utf8_lossy(line));
        if !line.ends_with(b"\n") {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
}
