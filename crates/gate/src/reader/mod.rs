//! Reads a call as effects, by following it the way a shell would, without running anything.
//!
//! Values are plain strings. What cannot be known is a placeholder character inside the string
//! (see [`unknown`]), so it travels through variables, pipes and nested shells by itself.

mod braces;
mod builtins;
mod disk;
mod expand;
mod files;
mod flow;
mod glob;
mod parameter;
mod process;
mod redirect;
pub(crate) mod scope;
pub(crate) mod selection;
mod sensitive;
mod tools;
pub(crate) mod unknown;
mod written;

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::effect::Effect;
use crate::facts::Facts;
use crate::shell::{Statement, Unreadable};
use crate::{Call, Policy, Rule};
pub(crate) use disk::{Located, Made};
pub(crate) use process::Process;
use unknown::Unknowns;

/// How many commands one call may run, counting each turn of a loop.
pub const MAX_COMMANDS: usize = 50_000;
/// How much text expansions may produce in one call.
const MAX_EXPANDED_BYTES: usize = 32 << 20;
/// How many directory entries globs and `find` may visit in one call.
pub const MAX_VISITED: usize = 500_000;

/// One program that a call would run, or one of its redirections or file operations.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The base name; empty where the shell or a file tool acts by itself.
    pub program: String,
    pub args: Vec<String>,
    /// The arguments without options.
    pub words: Vec<String>,
    /// Where it lands: `None` if the program has no target, `Some(None)` if it is not known.
    pub targets: Vec<Option<String>>,
    pub effects: Vec<Effect>,
    /// For a program that edits files, its arguments and input, which may end up in them.
    pub supplied: String,
    /// Whether it may change files that its effects do not name.
    pub may_write: bool,
    pub git: crate::GitActs,
    /// Where it does so, if that is known.
    pub directory: Option<std::path::PathBuf>,
}

pub(crate) fn read(call: &Call, policy: &Policy, facts: &dyn Facts) -> Vec<Step> {
    let mut reader = Reader {
        facts,
        policy,
        steps: vec![Step::default()],
        current: 0,
        unknowns: Unknowns::default(),
        made: Vec::new(),
        staged_at: Default::default(),
        functions: BTreeMap::new(),
        aliases: BTreeMap::new(),
        call_stack: Vec::new(),
        traps: Vec::new(),
        depth: 0,
        substitutions: 0,
        repeats: 1,
        commands_left: MAX_COMMANDS,
        bytes_left: MAX_EXPANDED_BYTES,
        visits_left: MAX_VISITED,
        gave_up: false,
    };
    reader.tool(call);
    reader.steps
}

pub(crate) struct Reader<'a> {
    pub facts: &'a dyn Facts,
    pub policy: &'a Policy,
    pub unknowns: Unknowns,
    steps: Vec<Step>,
    /// The step that effects are added to. The first stands for the shell itself.
    current: usize,
    /// What earlier steps may have put on the disk, oldest first.
    made: Vec<(std::path::PathBuf, Made)>,
    /// How far the call had come when it last staged anything.
    staged_at: written::Moment,
    functions: BTreeMap<String, Function>,
    aliases: BTreeMap<String, String>,
    call_stack: Vec<String>,
    /// Commands that the shell runs as it ends.
    traps: Vec<String>,
    depth: usize,
    /// How many command substitutions enclose the present statement.
    substitutions: usize,
    /// How often the enclosing loops repeat the present statement.
    repeats: usize,
    commands_left: usize,
    bytes_left: usize,
    visits_left: usize,
    gave_up: bool,
}

struct Function {
    body: Rc<Statement>,
    called: bool,
}

impl Reader<'_> {
    pub fn effect(&mut self, effect: Effect) {
        let effects = &mut self.steps[self.current].effects;
        if effects.last() != Some(&effect) {
            effects.push(effect);
        }
    }

    /// Adds an effect that needs no facts to judge. `what` may hold placeholders.
    pub fn report(&mut self, rule: Rule, what: impl AsRef<str>) {
        let what = self.unknowns.show(what.as_ref()).into_owned();
        self.effect(Effect::Other { rule, what });
    }

    /// Whether the present output becomes part of another command.
    pub fn is_substituting(&self) -> bool {
        self.substitutions > 0
    }

    fn unreadable(&mut self, why: &Unreadable) {
        self.report(Rule::Unreadable, format!("run a command that {why}"));
        self.steps[0].may_write = true;
    }

    /// Stops reading, once a limit is passed.
    fn give_up(&mut self, why: &Unreadable) {
        if !std::mem::replace(&mut self.gave_up, true) {
            let step = std::mem::take(&mut self.current);
            self.unreadable(why);
            self.current = step;
        }
    }

    /// Accounts for text that expansion has produced. False once reading has stopped.
    fn spend_bytes(&mut self, bytes: usize) -> bool {
        match self.bytes_left.checked_sub(bytes) {
            Some(left) => self.bytes_left = left,
            None => self.give_up(&Unreadable::TooComplex),
        }
        !self.gave_up
    }
}
