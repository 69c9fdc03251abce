//! Says where a policy file is wrong, and what was probably meant.

use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A policy file that does not load. It displays with the file, the line and a snippet.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}\n{snippet}")]
pub struct PolicyError {
    pub path: PathBuf,
    pub line: usize,
    pub message: String,
    snippet: String,
}

/// A fault at a place in a text.
pub struct Fault {
    span: Range<usize>,
    message: String,
    help: Option<String>,
}

impl Fault {
    pub fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: Some(help.into()) }
    }

    pub fn into_error(self, text: &str, path: &Path) -> PolicyError {
        let span =
            text.floor_char_boundary(self.span.start)..text.ceil_char_boundary(self.span.end);
        let line = text[..span.start].matches('\n').count() + 1;
        let source = Snippet::source(text)
            .path(path.to_string_lossy())
            .annotation(AnnotationKind::Primary.span(span));
        let report = annotate_snippets::Group::with_level(Level::ERROR)
            .element(source)
            .elements(self.help.map(|help| Level::HELP.message(help)));
        // The agent reads this, and a key may have been pasted where its variable's name belongs.
        let snippet = toprope_secrets::redact(&Renderer::plain().render(&[report])).into_owned();
        PolicyError { path: path.to_owned(), line, message: self.message, snippet }
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        let (span, message) = (error.span().unwrap_or_default(), error.message());
        // Serde writes "unknown field `a`, expected one of `b`, `c`".
        let mut names = message.split('`').skip(1).step_by(2);
        let kinds = [("unknown field", "key"), ("unknown variant", "value")];
        match (kinds.iter().find(|(start, _)| message.starts_with(start)), names.next()) {
            (Some((_, kind)), Some(name)) => {
                let known: Vec<&str> = names.collect();
                let help = suggest(name, known.iter().copied())
                    .unwrap_or_else(|| format!("use one of `{}`", known.join("`, `")));
                Self::new(span, format!("unknown {kind} `{name}`"), help)
            }
            _ => {
                let help = if message.contains("escape") {
                    Some("write a regular expression in single quotes, as in '\\bdrop\\b'")
                } else if message.contains("map, expected a sequence") {
                    Some("write each rule or provider under its own `[[rules]]` or `[[providers]]`")
                } else {
                    None
                };
                Self { span, message: message.replace("field", "key"), help: help.map(Into::into) }
            }
        }
    }
}

/// "did you mean …?", if one of `known` is close to `name`.
pub fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let name = name.to_lowercase();
    known
        .map(|candidate| (strsim::jaro_winkler(&name, candidate), candidate))
        .filter(|(likeness, it)| *likeness > 0.8 || strsim::damerau_levenshtein(&name, it) == 1)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, candidate)| format!("did you mean `{candidate}`?"))
}
