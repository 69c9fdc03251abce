//! Judges calls in a scratch home.

use std::path::Path;

use toprope_core::{Environment, Gate, load_policy};
use toprope_gate::{Action, Call, Judgement};
use toprope_testing::Scratch;

pub struct Home {
    pub scratch: Scratch,
    pub variables: Vec<(String, String)>,
}

impl Home {
    pub fn new() -> Self {
        Self { scratch: Scratch::with_fixture(), variables: Vec::new() }
    }

    /// `directory` is relative to `~/work`.
    pub fn judge(&self, directory: &str, action: Action) -> Judgement {
        let more = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
        let environment =
            Environment::new(self.scratch.variables().into_iter().chain(more)).unwrap();
        let cwd = self.scratch.path(Path::new("work").join(directory)).canonicalize().unwrap();
        let policy = load_policy(&environment, Some(&cwd)).unwrap();
        let call = Call { tool: "Test".into(), cwd: cwd.clone(), action };
        Gate::new(&environment, &policy, "", &cwd).decide(&call).unwrap()
    }

    pub fn shell(&self, directory: &str, command: &str) -> Judgement {
        let root = self.scratch.path("work").join(directory);
        self.judge(
            directory,
            Action::Shell { command: command.replace("{repo}", root.to_str().unwrap()) },
        )
    }
}
