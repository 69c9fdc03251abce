//! Runs the token rules over bytes.

use std::ops::Range;

use crate::rules::{AWS_KEY_ID, AWS_SECRET_KEY, RULES, Rule};
use crate::{special, values};

/// A secret, by its place and never by its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The id of the token rule, such as `github-token`.
    pub rule: &'static str,
    pub range: Range<usize>,
}

/// The secrets in `text`, in order and without overlap. Placeholders in documentation are not
/// secrets. The bytes are read as they are: [`secrets_in`](crate::secrets_in) decodes them.
pub fn find(text: &[u8]) -> Vec<Finding> {
    let mut findings = tokens(text);
    findings.retain(|finding| !values::is_sample_token(&text[finding.range.clone()]));
    findings
}

/// Everything shaped like a token, placeholders included.
pub fn tokens(text: &[u8]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut from = 0;
    while let Some((at, buckets)) = next_candidate(text, from) {
        from = at + 1;
        let Some(finding) = confirm(text, at, buckets) else { continue };
        from = from.max(finding.range.end);
        if finding.rule == AWS_KEY_ID
            && let Some(range) = special::aws_secret_beside(text, &finding.range)
        {
            findings.push(Finding { rule: AWS_SECRET_KEY, range });
        }
        findings.push(finding);
    }
    findings.sort_by_key(|finding| finding.range.start);
    findings.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
        }
        overlaps
    });
    findings
}

const BUCKETS: usize = u64::BITS as usize;
const WINDOW: usize = 4;

/// For each of an anchor's first bytes, the buckets of rules that allow a given byte there.
/// Built by the compiler, so that a process pays nothing before it scans. Bytes past ASCII share
/// the entries of ASCII, which halves the pages to load and costs only a failed confirmation.
static FILTER: [[u64; 128]; WINDOW] = {
    let mut filter = [[0; 128]; WINDOW];
    let mut index = 0;
    while index < RULES.len() {
        let mut anchors = RULES[index].anchors;
        while let [anchor, rest @ ..] = anchors {
            let mut cell = 0;
            while cell < WINDOW * 128 {
                let (offset, byte) = (cell / 128, cell % 128);
                if offset >= anchor.len() || anchor.as_bytes()[offset] as usize == byte {
                    filter[offset][byte] |= 1 << (index % BUCKETS);
                }
                cell += 1;
            }
            anchors = rest;
        }
        index += 1;
    }
    filter
};

/// The next place where an anchor may start. Every token goes on for a window's length from there.
fn next_candidate(text: &[u8], from: usize) -> Option<(usize, u64)> {
    text[from..].array_windows::<WINDOW>().enumerate().find_map(|(offset, window)| {
        let allowed = |index: usize| FILTER[index][usize::from(window[index] & 0x7f)];
        let buckets = allowed(0) & allowed(1) & allowed(2) & allowed(3);
        (buckets != 0).then_some((from + offset, buckets))
    })
}

fn confirm(text: &[u8], at: usize, buckets: u64) -> Option<Finding> {
    RULES.chunks(BUCKETS).find_map(|rules| {
        let remaining = std::iter::successors(Some(buckets), |bits| {
            Some(bits & (bits - 1)).filter(|bits| *bits != 0)
        });
        remaining
            .filter_map(|bits| rules.get(bits.trailing_zeros() as usize))
            .find_map(|rule| apply(rule, text, at))
    })
}

fn apply(rule: &Rule, text: &[u8], at: usize) -> Option<Finding> {
    let anchors = rule.anchors.iter().filter(|anchor| text[at..].starts_with(anchor.as_bytes()));
    let mut range =
        anchors.into_iter().find_map(|anchor| rule.shape.locate(text, at..at + anchor.len()))?;
    // A full stop after a token belongs to the sentence.
    range.end -= usize::from(text[range.end - 1] == b'.');
    let nearby = &text[range.start.saturating_sub(100)..text.len().min(range.end + 100)];
    (rule.context.is_empty() || values::mentions(nearby, rule.context))
        .then_some(Finding { rule: rule.id, range })
}
