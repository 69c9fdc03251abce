//! Runs a real agent CLI against a scripted model, in namespaces that have only loopback.
//!
//! ```no_run
//! use toprope_testing::{Scratch, Step};
//!
//! let scratch = Scratch::new();
//! scratch.repository("project");
//! let seen = scratch.agent("codex", "project").run(&[Step::Shell("echo hello")]);
//! assert!(seen.result(0).contains("hello"), "{seen}");
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::{Scratch, run};

/// The agents that can be driven.
pub const REAL_AGENTS: [&str; 4] = ["claude", "codex", "gemini", "copilot"];

/// The pinned CLIs, which the first use installs.
static AGENTS_DIR: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-agents");
    run(&mut Command::new(script), "").success().trim().into()
});

/// The program of one of [`REAL_AGENTS`].
pub fn agent_program(agent: &str) -> PathBuf {
    AGENTS_DIR.join("node_modules/.bin").join(agent)
}

/// One reply of the model. Paths start from the agent's directory.
#[derive(Clone, Debug)]
pub enum Step<'a> {
    Shell(&'a str),
    Read(&'a str),
    /// A new file's path and content.
    Write(&'a str, &'a str),
    /// A path, and whole lines before and after. Claude Code edits only a file that it has read.
    Edit(&'a str, &'a str, &'a str),
    /// Any tool, by the agent's name for it, and its input.
    Tool(&'a str, Value),
    /// Ends the turn. A subagent takes its steps from the same list, and ends with this.
    Say(&'a str),
    /// Not a reply: a script that a person runs in another terminal while the agent waits.
    Person(&'a str),
}

/// A run that is being set up. The agent's tools are approved, and its folder is trusted.
pub struct AgentRun {
    script: Value,
}

/// What a run showed.
#[must_use = "assert on it"]
pub struct Seen {
    results: Vec<Option<String>>,
    /// The agent's output, or its screens. After a failure it ends with `--- exit` and the cause.
    pub shown: String,
}

impl Scratch {
    /// A headless run of one of [`REAL_AGENTS`] in the repository `project`.
    pub fn agent(&self, agent: &str, project: impl AsRef<Path>) -> AgentRun {
        let variables = self.variables().into_iter();
        let variables: BTreeMap<_, _> = variables
            .map(|(name, value)| (name.into_string().unwrap(), value.into_string().unwrap()))
            .collect();
        let project = self.path(project);
        let script = json!({"agent": agent, "agents_dir": *AGENTS_DIR, "home": self.home(),
            "project": project, "cwd": project, "variables": variables});
        AgentRun { script }
    }
}

impl AgentRun {
    /// More arguments for the agent.
    pub fn args(self, args: &[&str]) -> Self {
        self.with("args", json!(args))
    }

    pub fn model(self, model: &str) -> Self {
        self.with("model", json!(model))
    }

    /// Starts the agent in a folder of the project.
    pub fn start_in(self, folder: &str) -> Self {
        let cwd = Path::new(self.script["project"].as_str().unwrap()).join(folder);
        self.with("cwd", json!(cwd))
    }

    /// Sets a variable for the agent and the person.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.script["variables"][name] = value.into();
        self
    }

    /// Has Codex run only the hooks that its user has trusted.
    pub fn without_trusting_hooks(self) -> Self {
        self.with("trust_hooks", json!(false))
    }

    /// Runs the interactive program. Each turn waits for a text and then presses keys, by tmux's
    /// names for them. The run ends after the last turn; the model's last word is `Done.`.
    pub fn in_terminal(self, turns: &[(&str, &[&str])]) -> Self {
        let turns = turns.iter().map(|(wait, keys)| json!({"wait": wait, "keys": keys}));
        self.with("terminal", turns.collect())
    }

    #[track_caller]
    pub fn run(self, steps: &[Step]) -> Seen {
        let script = self.with("steps", steps.iter().map(Step::to_json).collect()).script;
        let mut driver = Command::new("unshare");
        driver.args(["--user", "--map-root-user", "--net"]);
        // Whatever the agent leaves running ends with the driver.
        driver.args(["--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec"]);
        driver.arg(r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up; python3 -B -m driver"#);
        driver.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let output = run(driver.current_dir(env!("CARGO_MANIFEST_DIR")), script.to_string());
        assert_eq!(output.code, Some(0), "the driver failed; scripts/test sets it up\n{output}");
        let mut report = output.json();
        Seen {
            results: serde_json::from_value(report["results"].take()).unwrap(),
            shown: serde_json::from_value(report["shown"].take()).unwrap(),
        }
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.script[key] = value;
        self
    }
}

impl Step<'_> {
    fn to_json(&self) -> Value {
        match self {
            Self::Shell(command) => json!({"shell": command}),
            Self::Read(path) => json!({"read": path}),
            Self::Write(path, content) => json!({"write": path, "content": content}),
            Self::Edit(path, old, new) => json!({"edit": path, "old": old, "new": new}),
            Self::Tool(name, input) => json!({"tool": name, "input": input}),
            Self::Say(text) => json!({"say": text}),
            Self::Person(script) => json!({"person": script}),
        }
    }
}

impl Seen {
    /// What the model was told of a step, or what a person's script printed.
    #[track_caller]
    pub fn result(&self, step: usize) -> &str {
        let Some(result) = &self.results[step] else { panic!("step {step} has no result\n{self}") };
        result
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (step, result) in self.results.iter().enumerate() {
            writeln!(f, "--- step {step}\n{}", result.as_deref().unwrap_or("(no result)"))?;
        }
        write!(f, "--- shown\n{}", self.shown)
    }
}
