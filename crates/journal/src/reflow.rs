//! Which lines of a new text are lines of an old one, however they were indented, wrapped or moved.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::text::{Hunk, lines};

/// A larger hunk is not searched for rewrapped lines.
const MOST_REWRAPPED: usize = 20_000;

/// What became of an old text's lines.
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    /// For each new line, the old lines that it consists of. `None` if something in it is new.
    pub origins: Vec<Option<Range<usize>>>,
    /// Where the texts differ in more than the whitespace within lines.
    pub hunks: Vec<Hunk>,
}

/// Whether a line, such as `}` or a blank one, says too little to be told from its like.
pub fn is_trivial(line: &[u8]) -> bool {
    !line.iter().any(is_word) || matches!(line.trim_ascii(), b"end" | b"fi" | b"done" | b"} else {")
}

/// Stands for a line whatever its whitespace. It is stored in notes, so it never changes.
pub fn fingerprint(line: &[u8]) -> u32 {
    crc32fast::hash(&squeezed(line))
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

fn squeezed(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

/// The differences between two sequences.
pub fn differences<T: Hash + Eq + Default>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}

/// The positions, old and new, of what lies between the hunks of a new sequence of this length.
pub fn unchanged(hunks: &[Hunk], length: usize) -> impl Iterator<Item = (usize, usize)> {
    let starts = [(0, 0)].into_iter().chain(hunks.iter().map(|it| (it.old.end, it.new.end)));
    let ends = hunks.iter().map(|hunk| hunk.new.start).chain([length]);
    starts.zip(ends).flat_map(|((old, new), end)| (old..).zip(new..end))
}

pub fn align(old: &[u8], new: &[u8]) -> Alignment {
    let (old, new) = (lines(old), lines(new));
    let [old_keys, new_keys] =
        [&old, &new].map(|lines| lines.iter().map(|line| squeezed(line)).collect::<Vec<_>>());
    let hunks = differences(old_keys.iter().map(Vec::as_slice), new_keys.iter().map(Vec::as_slice));
    let mut origins = vec![None; new.len()];
    for (from, to) in unchanged(&hunks, new.len()) {
        origins[to] = Some(from..from + 1);
    }

    let mut places = HashMap::<&[u8], [Vec<usize>; 2]>::new();
    for hunk in &hunks {
        hunk.old.clone().for_each(|at| places.entry(&old_keys[at]).or_default()[0].push(at));
        hunk.new.clone().for_each(|at| places.entry(&new_keys[at]).or_default()[1].push(at));
    }
    for [from, to] in places.values() {
        let (&[from], &[to]) = (&from[..], &to[..]) else { continue };
        if !is_trivial(new[to]) {
            origins[to] = Some(from..from + 1);
        }
    }
    // A moved line takes its equal neighbours along.
    for to in hunks.iter().flat_map(|hunk| hunk.new.clone()).filter(|&to| to > 0) {
        let next = origins[to - 1].as_ref().map(|from| from.end);
        if let Some(from) = next.filter(|&from| old_keys.get(from) == Some(&new_keys[to])) {
            origins[to].get_or_insert(from..from + 1);
        }
    }

    // Rewrapping can leave a brace matched in the midst of it, so near hunks count as one.
    let is_near = |a: &Hunk, b: &Hunk| new[a.new.end..b.new.start].iter().all(|it| is_trivial(it));
    for group in hunks.chunk_by(is_near) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (from, to) = (first.old.start..last.old.end, first.new.start..last.new.end);
        let is_open = origins[to.clone()].contains(&None);
        if is_open && !from.is_empty() && from.len() + to.len() <= MOST_REWRAPPED {
            find_rewrapped(&tokens(&old, from), &tokens(&new, to), &mut origins);
        }
    }
    Alignment { origins, hunks }
}

/// Words and signs, each with its line. Formatters add and drop commas and semicolons, and change
/// the kind of quotes.
fn tokens<'a>(lines: &[&'a [u8]], range: Range<usize>) -> Vec<(&'a [u8], usize)> {
    let of_line = |at: usize| {
        let tokens = lines[at].chunk_by(|a, b| is_word(a) && is_word(b));
        let tokens = tokens.filter(|it| !it[0].is_ascii_whitespace() && !b",;".contains(&it[0]));
        tokens.map(move |token| (if token == b"'" { &b"\""[..] } else { token }, at))
    };
    range.flat_map(of_line).collect()
}

/// A new line is rewrapped if all of it comes from old lines of which nothing has gone.
fn find_rewrapped(
    old: &[(&[u8], usize)],
    new: &[(&[u8], usize)],
    origins: &mut [Option<Range<usize>>],
) {
    let hunks = differences(old.iter().map(|it| it.0), new.iter().map(|it| it.0));
    let mut damaged: Vec<usize> =
        hunks.iter().flat_map(|hunk| &old[hunk.old.clone()]).map(|it| it.1).collect();
    // So is one into whose midst something has come.
    let cuts = hunks.iter().filter_map(|it| old.get(it.old.start.checked_sub(1)?..=it.old.start));
    damaged.extend(cuts.filter(|pair| pair[0].1 == pair[1].1).map(|pair| pair[0].1));
    damaged.sort_unstable();
    let mut sources: Vec<(usize, Option<usize>)> = new.iter().map(|it| (it.1, None)).collect();
    for (from, to) in unchanged(&hunks, new.len()) {
        sources[to].1 = Some(old[from].1).filter(|line| damaged.binary_search(line).is_err());
    }
    for line in sources.chunk_by(|a, b| a.0 == b.0) {
        if let Some(from) = line.iter().map(|it| it.1).collect::<Option<Vec<_>>>() {
            origins[line[0].0].get_or_insert(from[0]..from[from.len() - 1] + 1);
        }
    }
}

impl Alignment {
    /// The owners of the new lines. A line that joins several keeps an owner only if they had the
    /// same one, and a trivial line only beside another of that owner's or away from any change.
    pub fn carry<T: Clone + PartialEq>(&self, owners: &[Option<T>], new: &[u8]) -> Vec<Option<T>> {
        let owner = |from: &Option<Range<usize>>| {
            let (first, rest) = owners.get(from.clone()?)?.split_first()?;
            first.clone().filter(|_| rest.iter().all(|other| other == first))
        };
        let mut carried: Vec<_> = self.origins.iter().map(owner).collect();
        let (new, mut start) = (lines(new), 0);
        let runs: Vec<usize> = carried.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
        for length in runs {
            let (run, end) = (start..start + length, start + length);
            // A diff pairs the brace of a block that has gone with that of the one in its place.
            let follows_replacement =
                |hunk: &Hunk| hunk.new.end == start && !hunk.old.is_empty() && !hunk.new.is_empty();
            let is_orphan = || {
                let gone = |hunk: &Hunk| owners.get(hunk.old.clone()).unwrap_or_default();
                let was_all = |hunk: &Hunk| gone(hunk).contains(&carried[start]);
                let has_kin = |hunk: &Hunk| {
                    hunk.new.start > 0 && carried[hunk.new.start - 1] == carried[start]
                };
                self.hunks.iter().any(|it| follows_replacement(it) && was_all(it) && !has_kin(it))
            };
            if carried[start].is_some()
                && new[run.clone()].iter().all(|it| is_trivial(it))
                && is_orphan()
            {
                carried[run].fill(None);
            }
            start = end;
        }
        carried
    }

    /// The new lines that git's blame lays on this change.
    pub fn changed(&self) -> impl Iterator<Item = usize> {
        self.hunks.iter().flat_map(|hunk| hunk.new.clone())
    }

    /// The old lines of which nothing is left.
    pub fn removed(&self) -> Vec<usize> {
        let kept: std::collections::HashSet<usize> =
            self.changed().filter_map(|to| self.origins[to].clone()).flatten().collect();
        self.hunks.iter().flat_map(|it| it.old.clone()).filter(|at| !kept.contains(at)).collect()
    }
}

#[cfg(test)]
mod tests {
    /// `owners` has a letter for each line of `old`; in the result a dot is a line without one.
    fn carry(old: &str, owners: &str, new: &str) -> String {
        let [old, new] = [old, new].map(|text| text.replace('|', "\n") + "\n");
        let owners: Vec<_> = owners.chars().map(Some).collect();
        let carried = super::align(old.as_bytes(), new.as_bytes()).carry(&owners, new.as_bytes());
        carried.into_iter().map(|owner| owner.unwrap_or('.')).collect()
    }

    #[test]
    fn owners_survive_formatting_and_moves() {
        assert_eq!(carry("one|two", "ab", "  one\r|new|\ttwo"), "a.b");
        assert_eq!(carry("f(x, 'y')|g()", "ab", "f(|x,|\"y\",|);|g()"), "aaaab");
        assert_eq!(carry("f(|x|)|g(|y)", "aaaab", "f(x)|g(y)"), "a.");
        assert_eq!(carry("a {|}|b|c|d", "aabbb", "b|c|d|a {|}"), "bbbaa");
    }

    #[test]
    fn an_edited_line_loses_its_owner() {
        assert_eq!(carry("if !ready {|go()|}", "aaa", "if ready {|go()|}"), ".aa");
        assert_eq!(carry("x = a + b", "a", "x = a + b + c"), ".");
        assert_eq!(carry("fn a() {|x|}", "aaa", "fn a() {|y|}"), "a.a");
        assert_eq!(carry("fn a() {|x|}", "aaa", "fn b() {|y|}"), "...");
    }
}
