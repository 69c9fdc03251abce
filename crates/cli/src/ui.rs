//! The terminal. Commands print through a [`Ui`], and pass users' text through [`visible`].

use std::io::{self, BufRead, IsTerminal, Write};

use anstream::AutoStream;
use serde::Serialize;

use crate::error::CommandError;

pub mod style {
    use anstyle::{AnsiColor, Style};
    use toprope_gate::Verdict;

    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
    pub const BAD: Style = AnsiColor::Red.on_default().bold();
    pub const STRONG: Style = Style::new().bold();
    pub const QUIET: Style = Style::new().dimmed();

    pub fn of_verdict(verdict: Verdict) -> Style {
        match verdict {
            Verdict::Allow | Verdict::Observe => GOOD,
            Verdict::Review | Verdict::Ask => WARNING,
            Verdict::Deny => BAD,
        }
    }
}

/// Standard output, which drops colour where it is not wanted.
pub struct Ui {
    out: AutoStream<io::Stdout>,
}

impl Ui {
    pub fn new() -> Self {
        Self { out: anstream::stdout() }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<(), CommandError> {
        // Not through `out`, whose filter for colour codes would also drop characters from strings.
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
    }

    /// Asks a yes-or-no question, unless `--yes` has answered it.
    pub fn confirm(&mut self, question: &str, yes: bool) -> Result<bool, CommandError> {
        if yes {
            return Ok(true);
        }
        if !io::stdin().is_terminal() {
            return Err(CommandError::new("this needs confirmation, and there is no terminal")
                .hint("pass --yes to go ahead"));
        }
        write!(self, "{question} [y/N] ")?;
        self.flush()?;
        let mut answer = String::new();
        io::stdin().lock().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

impl Write for Ui {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Spells out the characters that could move the cursor, or hide or reorder text.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let hides = matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}');
        if hides || character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Like [`visible`], but keeps line breaks.
pub fn visible_lines(text: &str) -> String {
    text.split('\n').map(visible).collect::<Vec<_>>().join("\n")
}
