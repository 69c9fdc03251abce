//! `toprope serve`, through the official TypeScript SDK's client and through a real agent.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use toprope_testing::Step;

use super::world::{TOOLS, TOPROPE, World, secret, text};

struct Client {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    tools: Vec<Value>,
}

impl Client {
    fn start(world: &World, args: &[&str]) -> Self {
        let mut node = world.command("node", "app");
        node.env("PATH", std::env::var_os("PATH").unwrap());
        node.arg(TOOLS.join("mcp/client.mjs")).args([TOPROPE, "serve"]).args(args);
        let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self { child, lines, tools: Vec::new() };
        client.tools = client.read()["tools"].as_array().unwrap().clone();
        assert!(client.tools.iter().all(|tool| tool["outputSchema"]["type"] == "object"));
        client
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn writing_tools(&self) -> Vec<String> {
        let writing = self.tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] != true);
        writing.map(|tool| text(&tool["name"])).collect()
    }

    /// The tool's output, or its error.
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        writeln!(
            self.child.stdin.as_ref().unwrap(),
            "{}",
            json!({"name": name, "arguments": arguments})
        )
        .unwrap();
        let result = self.read();
        match result["isError"].as_bool() {
            Some(true) => serde_json::from_str(&text(&result["content"][0]["text"])).unwrap(),
            Some(false) => result["structuredContent"].clone(),
            None => result,
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

#[test]
fn by_default_it_only_reads() {
    let world = World::new();
    world.sh("app", "echo 1 >>README.md");
    for is_journalled in [false, true] {
        let before = world.fingerprint(".");
        let mut client = Client::start(&world, &[]);
        assert!(client.writing_tools().is_empty());
        assert_eq!(client.call("git_status", json!({}))["dirty"][0]["path"], "README.md");
        assert_eq!(client.call("check", json!({"command": "git reset --hard"}))["verdict"], "deny");
        assert_eq!(
            client.call("log", json!({}))["entries"][0]["phase"] == "completed",
            is_journalled
        );
        assert_eq!(client.call("show", json!({}))["record"], "none");
        assert_eq!(client.call("report", json!({"range": "HEAD^!"}))["summary"]["commits"], 1);
        assert_eq!(client.call("blame", json!({"path": "README.md"}))["lines"][0]["line"], 1);
        assert_eq!(client.call("log", json!({"path": "../seed"}))["error"], "failed");
        assert_eq!(client.call("git_status", json!({"repo": "../seed"}))["error"], "invalid");
        assert!(
            text(&client.call("git_branch", json!({"name": "a"}))["thrown"]).contains("no tool")
        );
        drop(client);
        assert_eq!(world.fingerprint("."), before);
        world.done("app", &["status"]);
    }
}

#[test]
fn with_git_it_has_the_tools_that_are_configured() {
    let world = World::new();
    let offered = || Client::start(&world, &["--git"]).writing_tools();
    world.configure("");
    assert_eq!(offered(), ["git_branch", "git_commit"]);
    world.pin("[git]\ntools = [\"push\", \"clone\"]");
    assert_eq!(offered(), ["git_push"]);

    world.pin("[git.clone]\nroot = \"~/clones\"\nallow = [{ url = \"~/remote.git\", credential = \"none\" }]");
    let mut client = Client::start(&world, &["--git"]);
    let made = client.call("git_branch", json!({"name": "mcp", "worktree": true}));
    let (token, file) = (text(&made["token"]), text(&made["worktree"]) + "/file");
    let commit = json!({"token": token, "message": "Add", "paths": ["file"], "model": "m-1"});
    world.scratch.write(&file, secret());
    assert_eq!(client.call("git_commit", commit.clone())["error"], "secret");
    world.scratch.write(&file, "fine");
    let sha = text(&client.call("git_commit", commit)["sha"]);
    assert_eq!(client.call("git_push", json!({"token": token, "level": "L0"}))["error"], "invalid");
    let request = text(&client.call("git_push", json!({"token": token}))["request"]);
    world.toprope(".", &["approve", &request]).success();
    assert_eq!(client.call("git_push", json!({"token": token}))["schema"], "git.push@1");
    assert_eq!(world.remote_tip("agent/mcp"), sha);
    let clone = json!({"url": world.scratch.path("remote.git"), "destination": "copy"});
    assert_eq!(client.call("git_clone", clone)["untrusted"], true);
}

#[test]
fn claude_code_uses_the_tools_and_the_commands_behind_the_gate() {
    let world = World::new();
    world.toprope(".", &["install", "--agent", "claude"]).success();
    let servers =
        json!({"mcpServers": {"toprope": {"command": TOPROPE, "args": ["serve", "--git"]}}});
    let shell = format!(
        r#"export TOPROPE_TOKEN=$({TOPROPE} git branch shell --json | sed -n 's/.*"token": "\(.*\)".*/\1/p')
        echo 1 >file && {TOPROPE} git commit -am approve && {TOPROPE} git push --token "$TOPROPE_TOKEN""#
    );
    let agent = world.scratch.agent("claude", "app");
    let seen = agent
        .args(&["--mcp-config", &servers.to_string(), "--allowedTools", "mcp__toprope"])
        .run(&[
            Step::Tool("mcp__toprope__git_branch", json!({"name": "tool"})),
            Step::Tool("mcp__toprope__git_status", json!({})),
            Step::Shell(&shell),
        ]);
    assert!(seen.result(0).contains("trc_") && seen.result(1).contains("On agent/tool"), "{seen}");
    assert!(seen.result(2).contains("Pushed agent/shell"), "{seen}");
    assert_eq!(world.remote_tip("agent/shell"), world.sh("app", "git rev-parse HEAD"));
}
