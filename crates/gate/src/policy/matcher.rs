//! What a custom rule or a provider applies to.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toprope_secrets::Pattern;

use super::glob::{self, PathGlob};
use super::{Subject, Target};

/// Which uses of a path a rule is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Showing or copying its content.
    Read,
    /// Writing, moving or deleting it.
    Write,
    /// Both.
    Any,
}

/// The sort of thing that a rule matches, and that its examples are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Command,
    Path(Access),
    Mcp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matcher {
    pub selector: Selector,
    pub regex: Option<Pattern>,
    pub unless: Option<Pattern>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Selector {
    Program { names: Vec<String>, verbs: Vec<String>, target: Option<Pattern> },
    Path { globs: Vec<PathGlob>, access: Access },
    Mcp(Vec<String>),
    CommandLine,
}

/// Which way to lean where a call can be read in two ways. Both lean towards stopping it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// For what tightens: match if it might.
    Broad,
    /// For an exception: match only if it must.
    Narrow,
}

impl Matcher {
    pub fn kind(&self) -> Kind {
        match self.selector {
            Selector::Program { .. } | Selector::CommandLine => Kind::Command,
            Selector::Path { access, .. } => Kind::Path(access),
            Selector::Mcp(_) => Kind::Mcp,
        }
    }

    pub fn expand_home(&mut self, home: &Path) {
        if let Selector::Path { globs, .. } = &mut self.selector {
            globs.iter_mut().for_each(|glob| glob.expand_home(home));
        }
    }

    pub fn matches(&self, subject: Subject, reading: Reading) -> bool {
        self.selector.matches(subject, reading)
            && self.regex.as_ref().is_none_or(|regex| occurs_in(regex, subject))
            && !self.unless.as_ref().is_some_and(|regex| occurs_in(regex, subject))
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.selector {
            Selector::Program { names, verbs, target } => {
                write!(f, "running {}", names.join("|"))?;
                if !verbs.is_empty() {
                    write!(f, " {}", verbs.join("|"))?;
                }
                if let Some(target) = target {
                    write!(f, " on /{}/", target.as_str())?;
                }
            }
            Selector::Path { globs, access } => {
                let doing = match access {
                    Access::Read => "reading",
                    Access::Write => "writing",
                    Access::Any => "reading or writing",
                };
                let globs: Vec<&str> = globs.iter().map(PathGlob::as_str).collect();
                write!(f, "{doing} {}", globs.join(", "))?;
            }
            Selector::Mcp(names) => write!(f, "calling {}", names.join(", "))?,
            Selector::CommandLine => f.write_str("a command line")?,
        }
        for (word, pattern) in [("with", &self.regex), ("without", &self.unless)] {
            if let Some(pattern) = pattern {
                write!(f, " {word} /{}/", pattern.as_str())?;
            }
        }
        Ok(())
    }
}

/// A path in a worktree is tried with and without a leading slash, so that both `^docs/` and
/// `/docs/` find a folder at its root.
fn occurs_in(pattern: &Pattern, subject: Subject) -> bool {
    let text = text_of(subject);
    let is_relative = matches!(
        subject,
        Subject::Read { relative: Some(_), .. } | Subject::Write { relative: Some(_), .. }
    );
    pattern.is_match(&text) || (is_relative && pattern.is_match(&format!("/{text}")))
}

/// The text that `regex` and `unless` search.
fn text_of(subject: Subject<'_>) -> Cow<'_, str> {
    match subject {
        Subject::Program { args, .. } => args.join(" ").into(),
        Subject::Read { absolute, relative } | Subject::Write { absolute, relative } => {
            relative.unwrap_or(absolute).to_string_lossy()
        }
        Subject::Mcp { server, name, .. } if !server.is_empty() => {
            format!("mcp__{server}__{name}").into()
        }
        Subject::Mcp { full: text, .. } | Subject::CommandLine(text) => text.into(),
    }
}

impl Selector {
    fn matches(&self, subject: Subject, reading: Reading) -> bool {
        match (self, subject) {
            (
                Self::Program { names, verbs, target: wanted },
                Subject::Program { name, args, words, target },
            ) => {
                let has_verb = |verb: &String| has_verb(verb, args, words, reading);
                names.iter().any(|pattern| glob::matches(pattern, name))
                    && (verbs.is_empty() || verbs.iter().any(has_verb))
                    && wanted.as_ref().is_none_or(|wanted| match target {
                        Target::Known(target) => wanted.is_match(target),
                        Target::Unknown => reading == Reading::Broad,
                        Target::None => wanted.is_match(&text_of(subject)),
                    })
            }
            (Self::Path { globs, access }, Subject::Read { absolute, relative }) => {
                *access != Access::Write && globs.iter().any(|it| covers(it, absolute, relative))
            }
            (Self::Path { globs, access }, Subject::Write { absolute, relative }) => {
                let is_taken_along = |glob: &PathGlob| {
                    reading == Reading::Broad
                        && relative.into_iter().chain([absolute]).any(|it| glob.lies_under(it))
                };
                *access != Access::Read
                    && globs.iter().any(|it| covers(it, absolute, relative) || is_taken_along(it))
            }
            (Self::Mcp(patterns), Subject::Mcp { full, name, .. }) => {
                let names = [full, name, &text_of(subject)];
                patterns.iter().any(|pattern| names.iter().any(|it| glob::matches(pattern, it)))
            }
            (Self::CommandLine, Subject::CommandLine(_)) => true,
            _ => false,
        }
    }
}

/// The folders above a worktree count only for a pattern that spells them out.
fn covers(glob: &PathGlob, absolute: &Path, relative: Option<&Path>) -> bool {
    glob.covers(relative.unwrap_or(absolute))
        || (glob.as_str().starts_with('/') && glob.covers(absolute))
}

/// Whether the arguments start with the verb's words, and hold its options anywhere.
fn has_verb(verb: &str, args: &[String], words: &[String], reading: Reading) -> bool {
    let parts =
        |options: bool| verb.split_whitespace().filter(move |it| it.starts_with('-') == options);
    // In `tool --env prod deploy`, `prod` is a word unless the gate knows the option.
    let may_be_value = |word: &&String| {
        reading == Reading::Broad
            && args
                .windows(2)
                .any(|pair| pair[1] == **word && pair[0].starts_with('-') && !pair[0].contains('='))
    };
    let mut words = words.iter();
    let has_words = parts(false).all(|part| {
        let next = words.find(|word| glob::matches(part, word) || !may_be_value(word));
        next.is_some_and(|word| glob::matches(part, word))
    });
    has_words && parts(true).all(|option| args.iter().any(|arg| is_option(option, arg, reading)))
}

fn is_option(option: &str, arg: &str, reading: Reading) -> bool {
    let is_bundled = || match (option.as_bytes(), arg.as_bytes()) {
        ([b'-', letter], [b'-', bundle @ ..]) => {
            bundle.contains(letter) && bundle.iter().all(u8::is_ascii_alphanumeric)
        }
        _ => false,
    };
    let has_value = || arg.split_once('=').is_some_and(|(name, _)| name == option);
    glob::matches(option, arg) || (reading == Reading::Broad && (has_value() || is_bundled()))
}
