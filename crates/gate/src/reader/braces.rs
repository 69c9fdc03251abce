//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::unknown::{NUMBER, OPAQUE};
use crate::shell::{Part, Word};

/// A word with more alternatives than this, or with more characters, is unknown.
const MAX_ALTERNATIVES: usize = 4096;
/// A longer range of numbers is one unknown number.
const MAX_RANGE: u64 = 1000;

#[derive(Clone)]
enum Token<'w> {
    /// Unquoted.
    Character(char),
    Other(&'w Part),
}

/// The words that `word` stands for, or `None` if it has no braces.
pub fn expand(word: &Word) -> Option<Vec<Word>> {
    let opens =
        |part: &Part| matches!(part, Part::Text { text, quoted: false } if text.contains('{'));
    if !word.iter().any(opens) {
        return None;
    }
    let mut tokens = Vec::new();
    for part in word {
        match part {
            Part::Text { text, quoted: false } => tokens.extend(text.chars().map(Token::Character)),
            other => tokens.push(Token::Other(other)),
        }
    }
    let (mut pending, mut words) = (vec![tokens], Vec::new());
    while let Some(tokens) = pending.pop() {
        if pending.len() + words.len() > MAX_ALTERNATIVES || tokens.len() > MAX_ALTERNATIVES {
            // The word's substitutions are kept, so that they are still read.
            let unknown = Part::Text { text: OPAQUE.into(), quoted: true };
            return Some(vec![word.iter().cloned().chain([unknown]).collect()]);
        }
        match first_group(&tokens) {
            Some((open, close, choices)) => pending.extend(
                choices
                    .iter()
                    .rev()
                    .map(|choice| [&tokens[..open], choice, &tokens[close + 1..]].concat()),
            ),
            None => words.push(assemble(&tokens)),
        }
    }
    Some(words)
}

/// Where the first group that expands opens and closes, and its alternatives.
fn first_group<'w>(tokens: &[Token<'w>]) -> Option<(usize, usize, Vec<Vec<Token<'w>>>)> {
    let mut open_groups: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<(usize, usize, _)> = None;
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Character('{') => open_groups.push(vec![at]),
            Token::Character(',') => {
                open_groups.last_mut().into_iter().for_each(|marks| marks.push(at))
            }
            Token::Character('}') => {
                let Some(mut marks) = open_groups.pop() else { continue };
                let open = marks[0];
                if first.as_ref().is_some_and(|(earlier, ..)| *earlier < open) {
                    continue;
                }
                marks.push(at);
                let choices = match marks.len() {
                    2 => range(&tokens[open + 1..at]),
                    _ => Some(
                        marks
                            .windows(2)
                            .map(|ends| tokens[ends[0] + 1..ends[1]].to_vec())
                            .collect(),
                    ),
                };
                first = choices.map(|choices| (open, at, choices)).or(first);
            }
            _ => {}
        }
    }
    first
}

fn range<'w>(tokens: &[Token]) -> Option<Vec<Vec<Token<'w>>>> {
    let characters = tokens.iter().map(|token| match token {
        Token::Character(character)
            if character.is_ascii_alphanumeric() || ".-".contains(*character) =>
        {
            Some(*character)
        }
        _ => None,
    });
    let text: String = characters.collect::<Option<_>>()?;
    let mut bounds = text.split("..");
    let (from, to) = (bounds.next()?, bounds.next()?);
    let step =
        bounds.next().map_or(Some(1), |step| step.trim_start_matches('-').parse().ok())?.max(1);
    let items: Vec<String> = match (from.parse::<i64>(), to.parse::<i64>()) {
        (Ok(from), Ok(to)) if from.abs_diff(to) > MAX_RANGE => vec![NUMBER.into()],
        (Ok(first), Ok(last)) => {
            let padded = [from, to].iter().any(|bound| bound.len() > 1 && bound.starts_with('0'));
            let width = if padded { from.len().max(to.len()) } else { 0 };
            let numbers = (0..=(last - first).abs()).map(|n| first + n * (last - first).signum());
            numbers.step_by(step).map(|number| format!("{number:0width$}")).collect()
        }
        _ => {
            let (from, to) = (from.parse::<char>().ok()?, to.parse::<char>().ok()?);
            (from.min(to)..=from.max(to)).step_by(step).map(String::from).collect()
        }
    };
    Some(items.iter().map(|item| item.chars().map(Token::Character).collect()).collect())
}

fn assemble(tokens: &[Token]) -> Word {
    let mut word = Word::new();
    for token in tokens {
        match (token, word.last_mut()) {
            (Token::Character(character), Some(Part::Text { text, quoted: false })) => {
                text.push(*character)
            }
            (Token::Character(character), _) => {
                word.push(Part::Text { text: character.to_string(), quoted: false })
            }
            (Token::Other(part), _) => word.push((*part).clone()),
        }
    }
    word
}
