//! Bash source as a small command tree.
//!
//! `shuck-parser` finds the structure and where each substitution ends. It can report success
//! while dropping a command, so words are read again from their source text, and every
//! substitution is parsed again on its own. What cannot be read that way is [`Unreadable`].

mod bounds;
mod lower;
mod word;

use std::rc::Rc;

/// The longest command line that is read.
pub const MAX_BYTES: usize = 4 << 20;
/// How many words, quotes and expansions it may have, the text of heredocs aside.
pub const MAX_PARTS: usize = 150_000;
/// How deep substitutions, compound commands and nested shells may go.
pub const MAX_DEPTH: usize = 32;
/// The parser loses commands in `${…}` nested much deeper than this, and slows to a crawl.
pub const MAX_PARAMETER_DEPTH: usize = 8;

/// Why a command line could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("does not parse ({0})")]
    Syntax(String),
    #[error("is longer than {} MiB", MAX_BYTES >> 20)]
    TooLong,
    #[error("is nested too deeply")]
    TooDeep,
    #[error("has too many parts")]
    TooComplex,
}

pub fn parse(source: &str) -> Result<Script, Unreadable> {
    bounds::check(source)?;
    lower::Parser::new().script(source).or_else(|why| match with_heredoc_ends_apart(source) {
        Some(source) => lower::Parser::new().script(&source),
        None => Err(why),
    })
}

/// Bash takes `EOF)` for the end of a heredoc and of its substitution. The parser needs a new line.
fn with_heredoc_ends_apart(source: &str) -> Option<String> {
    let delimiter = bounds::Heredoc::opened_in(source)?.delimiter;
    let joined = format!("\n{delimiter})");
    source.contains(&joined).then(|| source.replace(&joined, &format!("\n{delimiter}\n)")))
}

/// `text` as one word of shell source.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub type Script = Vec<Statement>;

#[derive(Debug)]
pub struct Statement {
    pub command: Command,
    pub redirects: Vec<Redirect>,
    pub negated: bool,
    pub background: bool,
}

#[derive(Debug)]
pub enum Command {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export`, `local` and their kin; `words` starts with the builtin's name.
    Declare {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// Statements joined by `&&` and `||`.
    Chain(Box<Statement>, Vec<(Link, Statement)>),
    Pipeline(Vec<Statement>),
    Subshell(Script),
    Group(Script),
    If {
        arms: Vec<(Script, Script)>,
        otherwise: Script,
    },
    /// Without `words`, the loop is over the positional parameters.
    For {
        variable: String,
        words: Option<Vec<Word>>,
        body: Script,
    },
    While {
        condition: Script,
        body: Script,
    },
    Case {
        words: Vec<Word>,
        arms: Vec<Script>,
    },
    Function {
        name: String,
        body: Rc<Statement>,
    },
    /// `[[ ]]` or `(( ))`, of which only the substitutions can do anything.
    Test(Vec<Word>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    And,
    Or,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub subscript: Option<Word>,
    pub append: bool,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Scalar(Word),
    Array(Vec<Word>),
}

#[derive(Debug)]
pub struct Redirect {
    pub fd: Option<i32>,
    pub kind: RedirectKind,
    pub target: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    Read,
    ReadWrite,
    Write,
    Append,
    /// `>&` and `<&`.
    Duplicate,
    /// A heredoc or here-string, whose target is the text itself.
    Text,
}

pub type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub enum Part {
    /// Text after quote removal. Only unquoted text can be a glob, a brace list or a `~`.
    Text {
        text: String,
        quoted: bool,
    },
    Parameter {
        parameter: Rc<Parameter>,
        quoted: bool,
    },
    Substitution {
        script: Rc<Script>,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` when `receives`.
    Process {
        script: Rc<Script>,
        receives: bool,
    },
    Arithmetic(Word),
    /// Source in backticks or in a heredoc's expansion that does not parse. Bash runs none of it,
    /// unless the fault is the parser's.
    Malformed(String),
}

#[derive(Debug)]
pub struct Parameter {
    /// `#` or `!` before the name.
    pub prefix: Option<char>,
    pub name: String,
    pub subscript: Option<Word>,
    /// Such as `:-` or `%%`; empty for none.
    pub operator: &'static str,
    pub operand: Word,
}

impl From<Command> for Statement {
    fn from(command: Command) -> Self {
        Self { command, redirects: Vec::new(), negated: false, background: false }
    }
}
