//! The record, with real git and the hook's real payloads.

mod attribution;
mod hooks;
mod property;
mod reading;
mod real_agents;
mod review;
mod rewrites;
mod sharing;

use serde_json::{Value, json};
use toprope_testing::{Output, Scratch, run};

use crate::programs::Programs;

/// A worktree whose record is on. Sessions are named by one letter.
#[derive(Clone, Copy)]
struct Project<'a> {
    scratch: &'a Scratch,
    path: &'a str,
}

impl<'a> Project<'a> {
    fn new(scratch: &'a Scratch) -> Self {
        scratch.repository("app");
        Self { scratch, path: "app" }.with_record()
    }

    fn with_record(self) -> Self {
        self.toprope("install --record").success();
        self
    }

    /// A clone of the bare repository `remote.git`.
    fn cloned(scratch: &'a Scratch, path: &'a str) -> Self {
        scratch.sh(".", &format!("git clone -q --no-local remote.git {path}"));
        Self { scratch, path }
    }

    fn with_remote(self) -> Self {
        self.person("git clone -q --bare . ../remote.git; git remote add origin ../remote.git");
        self
    }

    fn toprope(self, args: &str) -> Output {
        self.scratch.toprope(self.path, &args.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    fn person(self, script: &str) -> String {
        self.scratch.sh(self.path, script)
    }

    fn file(self, name: &str) -> String {
        format!("{}/{name}", self.path)
    }

    fn payload(self, session: &str, tool: &str, input: Value) -> Value {
        let mut payload = self.scratch.claude_payload(self.path, session, tool, input);
        payload["model"] = format!("model-{session}").into();
        payload["transcript_path"] = json!(self.scratch.path(format!("{session}.jsonl")));
        payload
    }

    #[track_caller]
    fn during<T>(self, payload: &Value, action: impl FnOnce() -> T) -> T {
        assert_eq!(self.scratch.hook("claude", "PreToolUse", payload).success(), "");
        let result = action();
        self.scratch.hook("claude", "PostToolUse", payload).success();
        result
    }

    fn write(self, session: &str, name: &str, content: &str) {
        let input = json!({"file_path": self.scratch.path(self.file(name)), "content": content});
        let payload = self.payload(session, "Write", input);
        self.during(&payload, || self.scratch.write(self.file(name), content));
    }

    fn edit_payload(self, session: &str, name: &str, old: &str, new: &str) -> Value {
        let path = self.scratch.path(self.file(name));
        self.payload(
            session,
            "Edit",
            json!({"file_path": path, "old_string": old, "new_string": new}),
        )
    }

    fn replace(self, name: &str, old: &str, new: &str) {
        let text = self.scratch.read(self.file(name)).replacen(old, new, 1);
        self.scratch.write(self.file(name), text);
    }

    fn edit(self, session: &str, name: &str, old: &str, new: &str) {
        self.during(&self.edit_payload(session, name, old, new), || self.replace(name, old, new));
    }

    /// Runs a script in the agent's shell, without the hooks around it.
    fn in_shell(self, session: &str, script: &str) -> Output {
        let mut shell = self.scratch.command("sh", self.path);
        run(shell.args(["-ec", script]).env("CLAUDE_CODE_SESSION_ID", session), "")
    }

    #[track_caller]
    fn shell(self, session: &str, script: &str) {
        let payload = self.payload(session, "Bash", json!({"command": script}));
        let output = self.during(&payload, || self.in_shell(session, script));
        assert!(output.code == Some(0) && !output.stderr.contains("toprope:"), "{output}");
    }

    fn commit(self, session: &str, subject: &str) {
        self.shell(session, &format!("git add -A && git commit -qm '{subject}'"));
    }

    fn blame(self, name: &str) -> Vec<Value> {
        serde_json::from_value(self.toprope(&format!("blame --json {name}")).json()).unwrap()
    }

    /// Each line's session, or a dot.
    #[track_caller]
    fn owners(self, name: &str) -> String {
        self.blame(name).iter().map(|line| line["session"].as_str().unwrap_or(".")).collect()
    }

    fn parts(self, revision: &str) -> Vec<Value> {
        let mut shown = self.toprope(&format!("show --json {revision}")).json();
        serde_json::from_value(shown["sessions"].take()).unwrap()
    }

    fn sessions(self, revision: &str) -> String {
        self.parts(revision).iter().map(|part| part["session"].as_str().unwrap()).collect()
    }

    /// As git parses them.
    fn trailers(self) -> String {
        self.person("git log -1 --format='%(trailers:only)'").trim_end().into()
    }
}
