//! The trailers that a commit's contributions make, by the policy's template.

use toprope_gate::Policy;

use super::Contribution;

/// The name and address under which each agent signs a commit.
const CO_AUTHORS: [(&str, &str, &str); 6] = [
    ("claude", "Claude", "noreply@anthropic.com"),
    ("codex", "Codex", "noreply@openai.com"),
    ("gemini", "Gemini", "gemini-cli@google.com"),
    ("copilot", "Copilot", "223556219+Copilot@users.noreply.github.com"),
    ("cursor", "Cursor Agent", "cursoragent@cursor.com"),
    ("droid", "Droid", "138933559+factory-droid[bot]@users.noreply.github.com"),
];

const LONGEST_VALUE: usize = 300;

/// A line of the template gives one trailer for each value that its placeholders have.
pub(super) fn of(parts: &[Contribution], policy: &Policy) -> Vec<String> {
    let mut trailers = Vec::new();
    for template in policy.trailers() {
        for trailer in parts.iter().flat_map(|part| fill(template, part)) {
            if !trailers.contains(&trailer) {
                trailers.push(trailer);
            }
        }
    }
    trailers
}

fn fill(template: &str, part: &Contribution) -> Vec<String> {
    let about = |path: &Option<String>| path.iter().map(|it| format!(" {it}")).collect::<String>();
    let findings =
        part.findings.iter().map(|it| format!("{} {}{}", it.verdict, it.rule, about(&it.path)));
    let decisions = part.decisions.iter().map(|it| {
        let answer = if it.approved { "approved" } else { "declined" };
        format!("{answer} {}{} by {}", it.rule, about(&it.path), it.by)
    });
    let values: [(&str, Vec<String>); 7] = [
        ("{agent}", vec![part.agent.clone()]),
        ("{co_author}", vec![co_author(&part.agent)]),
        ("{model}", vec![part.model.clone().unwrap_or("unknown".into())]),
        ("{workspace}", vec![part.workspace.clone()]),
        ("{session}", Vec::from_iter(Some(part.session.clone()).filter(|it| !it.is_empty()))),
        ("{finding}", findings.collect()),
        ("{decision}", decisions.collect()),
    ];
    let mut filled = vec![template.to_owned()];
    for (name, values) in values.iter().filter(|(name, _)| template.contains(name)) {
        let each = |text: &String| {
            values.iter().map(|it| text.replace(name, &one_line(it))).collect::<Vec<_>>()
        };
        filled = filled.iter().flat_map(each).collect();
    }
    filled
}

/// A value can add no line, and no placeholder.
fn one_line(value: &str) -> String {
    let plain =
        |it: char| if it.is_control() || "{}\u{2028}\u{2029}".contains(it) { ' ' } else { it };
    value.chars().take(LONGEST_VALUE).map(plain).collect::<String>().trim().into()
}

pub(super) fn co_author(agent: &str) -> String {
    match CO_AUTHORS.iter().find(|(name, ..)| *name == agent) {
        Some((_, name, address)) => format!("{name} <{address}>"),
        None => format!("{agent} <{}@agent.invalid>", agent.replace(['<', '>', ' '], "")),
    }
}

/// Whether only the record may write a line like this one.
pub(super) fn is_reserved(line: &str, policy: &Policy) -> bool {
    let Some((key, _)) = line.split_once(':').filter(|(key, _)| !key.contains(' ')) else {
        return false;
    };
    let is_key_of = |template: &&str| {
        template.split_once(": ").is_some_and(|(own, value)| {
            own.eq_ignore_ascii_case(key) && value.contains('{') && !value.contains("{co_author}")
        })
    };
    key.to_ascii_lowercase().starts_with("toprope-") || policy.trailers().iter().any(is_key_of)
}

/// Whether a message says that an agent had a part, wherever a squash has moved its trailers.
pub(super) fn names_an_agent(message: &str, policy: &Policy) -> bool {
    message.lines().map(str::trim).any(|line| {
        let is_co_author = line.to_ascii_lowercase().starts_with("co-authored-by:");
        let is_agent = || CO_AUTHORS.iter().any(|(.., address)| line.contains(address));
        (is_co_author && is_agent()) || is_reserved(line, policy)
    })
}
