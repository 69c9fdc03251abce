//! Command-line options, read the way `getopt` and its kin read them.

use std::borrow::Cow;

/// A program's options, as a space-separated list such as `-f -m= --force --message=`.
///
/// Only those that take a value (`=`), that take one only if it is attached (`?`), or that may be
/// abbreviated need to be listed.
#[derive(Clone, Copy)]
pub struct Syntax {
    options: &'static str,
    abbreviates: bool,
    stops_at_operand: bool,
}

#[derive(Debug, Default)]
pub struct Arguments<'a> {
    options: Vec<(Cow<'a, str>, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands came before `--`.
    pub separator: Option<usize>,
    /// With [`Syntax::in_order`], everything from the first operand on.
    pub rest: &'a [String],
}

impl Syntax {
    pub const fn new(options: &'static str) -> Self {
        Self { options, abbreviates: false, stops_at_operand: false }
    }

    /// Accepts any prefix of a listed long option, as GNU programs and git do.
    pub const fn gnu(options: &'static str) -> Self {
        Self { abbreviates: true, ..Self::new(options) }
    }

    /// Options end at the first operand, as for a program that starts another.
    pub const fn in_order(self) -> Self {
        Self { stops_at_operand: true, ..self }
    }

    /// The listed option that `given` spells, and the sign after it.
    fn find(&self, given: &str) -> Option<(&'static str, &'static str)> {
        let entries = self.options.split_ascii_whitespace();
        let mut entries =
            entries.map(|entry| entry.split_at(entry.trim_end_matches(['=', '?']).len()));
        let abbreviates = self.abbreviates && given.starts_with("--");
        let exact = entries.clone().find(|(name, _)| *name == given);
        exact.or_else(|| entries.find(|(name, _)| abbreviates && name.starts_with(given)))
    }

    pub fn parse<'a>(&self, args: &'a [String]) -> Arguments<'a> {
        let mut parsed = Arguments::default();
        let mut remaining = args.iter();
        loop {
            let rest = remaining.as_slice();
            let Some(arg) = remaining.next() else { return parsed };
            if arg == "--" || arg == "--end-of-options" {
                parsed.separator = Some(parsed.operands.len());
                parsed.rest = remaining.as_slice();
                parsed.operands.extend(remaining.map(String::as_str));
                return parsed;
            } else if arg.starts_with("--") {
                let (given, attached) =
                    arg.split_once('=').map_or((arg.as_str(), None), |(a, b)| (a, Some(b)));
                let (name, sign) = self.find(given).unwrap_or((given, ""));
                let value = attached.or_else(|| {
                    (sign == "=").then(|| remaining.next()).flatten().map(String::as_str)
                });
                parsed.options.push((name.into(), value));
            } else if arg.len() > 1 && arg.starts_with('-') {
                for (at, letter) in arg.char_indices().skip(1).take(64) {
                    let name = format!("-{letter}");
                    let attached = &arg[at + letter.len_utf8()..];
                    let value = match self.find(&name).map(|(_, sign)| sign) {
                        Some("=") if attached.is_empty() => remaining.next().map(String::as_str),
                        Some("=" | "?") => Some(
                            attached
                                .strip_prefix('=')
                                .filter(|value| !value.is_empty())
                                .unwrap_or(attached),
                        ),
                        _ => None,
                    };
                    parsed.options.push((name.into(), value));
                    if value.is_some() {
                        break;
                    }
                }
            } else if self.stops_at_operand {
                parsed.rest = rest;
                parsed.operands.extend(rest.iter().map(String::as_str));
                return parsed;
            } else {
                parsed.operands.push(arg);
            }
        }
    }
}

impl<'a> Arguments<'a> {
    /// Whether any of the space-separated `names` is on. A later `--no-NAME` or `=false` turns it off.
    pub fn has(&self, names: &str) -> bool {
        let setting = |(given, value): &(Cow<str>, Option<&str>)| {
            names.split_ascii_whitespace().find_map(|name| {
                if given == name {
                    return Some(!matches!(*value, Some("false")));
                }
                let negated = given.strip_prefix("--no-")?;
                (name.strip_prefix("--") == Some(negated)).then_some(false)
            })
        };
        self.options.iter().rev().find_map(setting).unwrap_or(false)
    }

    pub fn count(&self, names: &str) -> usize {
        self.named(names).count()
    }

    pub fn has_options(&self) -> bool {
        !self.options.is_empty()
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.named(names).flatten().collect()
    }

    /// The last value given, which is the one that counts.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.named(names).flatten().last()
    }

    pub fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).copied().unwrap_or("")
    }

    /// The operands from `index` on.
    pub fn operands_from(&self, index: usize) -> &[&'a str] {
        self.operands.get(index..).unwrap_or(&[])
    }

    pub fn asks_for_help(&self) -> bool {
        self.has("--help --version")
    }

    fn named(&self, names: &str) -> impl Iterator<Item = Option<&'a str>> {
        let is_named = |given: &str| names.split_ascii_whitespace().any(|name| name == given);
        self.options.iter().filter(move |(given, _)| is_named(given)).map(|(_, value)| *value)
    }
}
