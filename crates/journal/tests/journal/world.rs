//! A repository `app`, with agents' calls played against it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use toprope_gate::{Policy, Verdict};
use toprope_git::Git;
use toprope_journal::{
    CallEntry, CallId, Ending, Event, Limits, Plan, RunningCall, Saver, Scope, StateDir, Why,
};
use toprope_testing::Scratch;

pub struct World {
    pub scratch: Scratch,
    pub limits: Limits,
    pub policy: &'static str,
}

/// Each path's mode, and its bytes or target.
pub type Tree = BTreeMap<PathBuf, (u32, BString)>;

impl World {
    pub fn new(setup: &str) -> Self {
        let world = Self { scratch: Scratch::new(), limits: Limits::default(), policy: "" };
        world.scratch.repository("app");
        world.person(setup);
        world
    }

    /// A new one each time, as every hook is a new process.
    pub fn saver(&self) -> Saver {
        let variables = self.scratch.variables();
        let git = Git::new(variables.iter().map(|(name, value)| (&**name, &**value)));
        let policy = Policy::from_toml(self.policy, self.scratch.home()).unwrap();
        Saver::new(StateDir::new(self.scratch.path("state")), git, self.limits, move |_| {
            policy.clone()
        })
    }

    pub fn path(&self, path: &str) -> PathBuf {
        toprope_git::resolve_parent(&self.scratch.path("app").join(path))
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    #[track_caller]
    pub fn person(&self, script: &str) -> String {
        self.scratch.sh("app", script)
    }

    pub fn shell_scope(&self) -> Scope {
        Scope { worktrees: vec![self.path("")], ..Scope::default() }
    }

    pub fn edit_scope(&self, path: &str) -> Scope {
        Scope { written: vec![self.path(path)], ..Scope::default() }
    }

    pub fn begin(&self, session: &str, scope: Scope) -> RunningCall {
        let (saver, key) = (self.saver(), fastrand::u64(..).to_string());
        let call = CallEntry { verdict: Verdict::Allow, ..crate::entries::call(session, &key) };
        let id = saver.state().journal(Some(&self.path(""))).unwrap().append(Event::Call(call));
        let call =
            RunningCall { id: id.unwrap(), agent: "claude".into(), session: session.into(), key };
        saver.before_call(call.clone(), scope).unwrap();
        call
    }

    pub fn end(&self, call: RunningCall) -> CallId {
        self.saver().after_call(&call.session, &call.key, Ending::Done).unwrap();
        call.id
    }

    #[track_caller]
    pub fn call(&self, session: &str, scope: Scope, script: &str) -> CallId {
        let call = self.begin(session, scope);
        self.person(script);
        self.end(call)
    }

    /// A script that the gate could not read.
    #[track_caller]
    pub fn shell(&self, session: &str, script: &str) -> CallId {
        self.call(session, self.shell_scope(), script)
    }

    /// A file tool.
    #[track_caller]
    pub fn edit(&self, session: &str, path: &str, script: &str) -> CallId {
        self.call(session, self.edit_scope(path), script)
    }

    /// A shell call that the gate saw delete `path`.
    #[track_caller]
    pub fn remove(&self, session: &str, path: &str) -> CallId {
        let scope = Scope { removed: vec![self.path(path)], ..self.shell_scope() };
        self.call(session, scope, &format!("rm -rf '{path}'"))
    }

    pub fn plan(&self, id: CallId) -> Plan {
        let saver = self.saver();
        saver.plan_undo(&saver.steps_of_call(id).unwrap(), &[], None).unwrap()
    }

    #[track_caller]
    pub fn apply(&self, plan: &Plan) -> CallId {
        assert_eq!(plan.conflicts, []);
        self.saver().apply(plan, "undo", None).unwrap()
    }

    #[track_caller]
    pub fn undo(&self, id: CallId) -> CallId {
        self.apply(&self.plan(id))
    }

    pub fn conflicts(&self, id: CallId) -> Vec<Why> {
        self.plan(id).conflicts.into_iter().map(|conflict| conflict.why).collect()
    }

    pub fn last_calls(&self) -> Vec<CallId> {
        let calls = self.saver().last_calls(&self.path(""), None).unwrap();
        calls.into_iter().map(|call| call.id).collect()
    }

    /// `path evidence`, for each file that a call is held to have changed.
    pub fn changed(&self, id: CallId) -> Vec<String> {
        let steps = self.saver().steps_of_call(id).unwrap();
        let files = steps.into_iter().flat_map(|step| step.changes.files);
        files.map(|file| format!("{} {:?}", file.path.display(), file.evidence)).collect()
    }

    /// Everything in `app` but git directories, and what git says of the index and the branches.
    pub fn state(&self) -> (Tree, String) {
        let git = "git ls-files -st; git for-each-ref refs/heads; git symbolic-ref -q HEAD || git rev-parse HEAD";
        (tree(&self.path("")), self.person(git))
    }

    /// Runs a script as a call, and checks that undoing it brings everything back.
    #[track_caller]
    pub fn assert_undoes(&self, script: &str) {
        let before = self.state();
        let id = self.shell("s", script);
        assert!(!self.plan(id).is_empty(), "{script} changed nothing");
        self.undo(id);
        assert_eq!(self.state(), before, "{script}");
    }

    /// Whether any file of the store has these bytes, however it is compressed.
    pub fn has_saved(&self, content: &str) -> bool {
        let id = toprope_git::blob_id(toprope_git::HashKind::Sha1, content.as_bytes()).unwrap();
        let hex = id.to_string();
        tree(&self.scratch.path("state")).keys().any(|path| path.ends_with(&hex[2..]))
    }
}

pub fn tree(root: &Path) -> Tree {
    let (mut found, mut pending) = (Tree::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        let stat = fs::symlink_metadata(&path).unwrap();
        let content = if stat.is_dir() {
            let entries = fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path());
            pending.extend(entries.filter(|path| !path.ends_with(".git")));
            Vec::new()
        } else if stat.is_symlink() {
            fs::read_link(&path).unwrap().into_os_string().into_encoded_bytes()
        } else if stat.is_file() {
            fs::read(&path).unwrap()
        } else {
            Vec::new()
        };
        found.insert(path.strip_prefix(root).unwrap().into(), (stat.mode(), content.into()));
    }
    found
}
