//! How a command ends: one type for errors, and one place that picks the exit code.

use std::error::Error;
use std::io;
use std::process::ExitCode;

use crate::ui::{self, style};

pub type CommandResult = Result<Outcome, CommandError>;

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fine,
    /// A call that would be stopped, a conflict, a failed check.
    Finding,
}

/// What went wrong, and what to do next.
#[derive(Debug)]
pub struct CommandError {
    cause: Box<dyn Error>,
    hints: Vec<String>,
}

impl CommandError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { cause: message.into().into(), hints: Vec::new() }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    fn is_closed_pipe(&self) -> bool {
        self.cause.downcast_ref::<io::Error>().map(io::Error::kind)
            == Some(io::ErrorKind::BrokenPipe)
    }
}

impl<E: Error + 'static> From<E> for CommandError {
    fn from(cause: E) -> Self {
        Self { cause: Box::new(cause), hints: Vec::new() }
    }
}

/// Prints an error with its causes and hints, and returns the exit code.
pub fn report(result: CommandResult) -> ExitCode {
    let error = match result {
        Ok(Outcome::Fine) => return ExitCode::SUCCESS,
        Ok(Outcome::Finding) => return ExitCode::from(1),
        Err(error) if error.is_closed_pipe() => return ExitCode::SUCCESS,
        Err(error) => error,
    };
    let (bad, quiet) = (style::BAD, style::QUIET);
    anstream::eprintln!("{bad}error:{bad:#} {}", ui::visible_lines(&error.cause.to_string()));
    for cause in std::iter::successors(error.cause.source(), |cause| (*cause).source()) {
        anstream::eprintln!("{quiet}cause:{quiet:#} {}", ui::visible_lines(&cause.to_string()));
    }
    for hint in &error.hints {
        anstream::eprintln!("{quiet}hint:{quiet:#} {}", ui::visible_lines(hint));
    }
    ExitCode::from(2)
}
