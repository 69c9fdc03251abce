//! Follows lists, conditionals, loops, functions and pipelines.
//!
//! Where the way depends on what a program returns, each way is followed with its own state.
//! Code that no way reaches is still read, so a wrong guess about a status hides nothing.

use std::rc::Rc;

use super::scope::{self, Scope, Status, World};
use super::unknown::OPAQUE;
use super::{Function, Reader};
use crate::Rule;
use crate::shell::{self, Command, Link, Part, Script, Statement, Unreadable, Word};

/// Loops are followed item by item up to this many turns in all, and beyond it with one unknown item.
const MAX_TURNS: usize = 5_000;

/// A statement's standard input, and where its output collects.
pub(super) struct Streams<'s> {
    pub stdin: &'s str,
    pub stdout: &'s mut String,
}

impl Reader<'_> {
    /// Reads `source` as a whole shell would run it, and returns how that shell may end.
    pub(super) fn shell(&mut self, source: &str, scope: Scope, io: &mut Streams) -> Vec<World> {
        let outer_traps = std::mem::take(&mut self.traps);
        let worlds = self.source(source, scope, io);
        for trap in std::mem::replace(&mut self.traps, outer_traps) {
            // A trap is written for the way on which everything ran, which is the last.
            if let Some(world) = worlds.last() {
                self.source(&trap, world.scope.clone(), io);
            }
        }
        worlds
    }

    /// Reads `source` within the present shell, as `eval` does.
    pub(super) fn source(&mut self, source: &str, scope: Scope, io: &mut Streams) -> Vec<World> {
        match self.spend_bytes(source.len()).then(|| shell::parse(source)) {
            Some(Ok(script)) => return self.script(&script, scope, io),
            Some(Err(why)) => self.unreadable(&why),
            None => {}
        }
        vec![scope.ending(Status::Either)]
    }

    /// Reads the functions that nothing called by name: something unread may call them.
    pub(super) fn uncalled_functions(&mut self, scope: &Scope, io: &mut Streams) {
        while let Some((name, _)) = self.functions.iter().find(|(_, function)| !function.called) {
            self.call(&name.clone(), vec![OPAQUE.into(); 9], scope.clone(), io);
        }
    }

    pub(super) fn script(&mut self, script: &Script, scope: Scope, io: &mut Streams) -> Vec<World> {
        self.continued(script, vec![scope.ending(Status::Success)], io)
    }

    fn continued(
        &mut self,
        script: &Script,
        mut worlds: Vec<World>,
        io: &mut Streams,
    ) -> Vec<World> {
        for statement in script {
            let may_fail = statement.negated || matches!(statement.command, Command::Chain(..));
            worlds = self
                .when(worlds, None, io, |reader, scope, io| reader.statement(statement, scope, io));
            for world in &mut worlds {
                if world.status == Status::Failure && world.scope.shell.exits_on_error && !may_fail
                {
                    world.status = Status::Exited;
                }
            }
        }
        worlds
    }

    /// Runs `body` in the worlds that may have the `wanted` status, and passes on the others.
    fn when(
        &mut self,
        mut worlds: Vec<World>,
        wanted: Option<Status>,
        io: &mut Streams,
        mut body: impl FnMut(&mut Self, Scope, &mut Streams) -> Vec<World>,
    ) -> Vec<World> {
        let enters = |world: &World| {
            world.status.goes_on() && wanted.is_none_or(|wanted| world.status != wanted.negated())
        };
        if !worlds.iter().any(enters) {
            if let Some(world) = worlds.last() {
                let mut printed = String::new();
                body(
                    self,
                    world.scope.clone(),
                    &mut Streams { stdin: io.stdin, stdout: &mut printed },
                );
                self.display(&printed);
            }
            return worlds;
        }
        let is_certain =
            worlds.len() == 1 && (wanted.is_none() || worlds[0].status != Status::Either);
        let printed = io.stdout.len();
        let entering: Vec<World> = worlds.extract_if(.., |world| enters(world)).collect();
        for world in entering {
            if let Some(wanted) = wanted.filter(|_| world.status == Status::Either) {
                worlds.push(world.scope.clone().ending(wanted.negated()));
            }
            worlds.extend(body(self, world.scope, io));
        }
        if !is_certain {
            doubt(io, printed);
        }
        scope::condense(worlds)
    }

    pub(super) fn statement(
        &mut self,
        statement: &Statement,
        scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        if !self.descend() {
            return vec![scope.ending(Status::Either)];
        }
        let before = statement.background.then(|| scope.shell.clone());
        let mut worlds = if statement.redirects.is_empty() {
            self.command(&statement.command, scope, io)
        } else {
            self.redirected(statement, scope, io)
        };
        for world in &mut worlds {
            if let Some(shell) = &before {
                (world.scope.shell, world.status) = (shell.clone(), Status::Success);
            } else if statement.negated {
                world.status = world.status.negated();
            }
        }
        self.depth -= 1;
        worlds
    }

    /// Enters one more level, unless that or one more command would pass a limit.
    pub(super) fn descend(&mut self) -> bool {
        self.commands_left = self.commands_left.saturating_sub(1);
        if self.commands_left == 0 || self.unknowns.are_exhausted() {
            self.give_up(&Unreadable::TooComplex);
        } else if self.depth > 3 * shell::MAX_DEPTH {
            self.give_up(&Unreadable::TooDeep);
        }
        self.depth += usize::from(!self.gave_up);
        !self.gave_up
    }

    pub(super) fn command(
        &mut self,
        command: &Command,
        mut scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        match command {
            Command::Simple { assignments, words } => self.simple(assignments, words, scope, io),
            Command::Declare { assignments, words } => self.declare(assignments, words, scope, io),
            Command::Chain(first, rest) => {
                let mut worlds = self.statement(first, scope, io);
                for (link, statement) in rest {
                    let wanted = if *link == Link::And { Status::Success } else { Status::Failure };
                    worlds = self.when(worlds, Some(wanted), io, |reader, scope, io| {
                        reader.statement(statement, scope, io)
                    });
                }
                worlds
            }
            Command::Pipeline(stages) => {
                let mut carried = io.stdin.to_owned();
                for stage in stages {
                    carried = self.captured(&mut scope, &carried, |reader, scope, io| {
                        reader.statement(stage, scope, io)
                    });
                }
                io.stdout.push_str(&carried);
                vec![scope.ending(Status::Either)]
            }
            Command::Subshell(body) => {
                let shell = scope.shell.clone();
                let mut worlds = self.script(body, scope, io);
                for world in &mut worlds {
                    world.scope.shell = shell.clone();
                    resume(world, Status::Exited);
                }
                scope::condense(worlds)
            }
            Command::Group(body) => self.script(body, scope, io),
            Command::If { arms, otherwise } => self.conditional(arms, otherwise, scope, io),
            Command::Case { words, arms } => {
                self.expand_for_effects(words, &mut scope, io);
                let printed = io.stdout.len();
                let mut worlds = vec![scope.clone().ending(Status::Either)];
                for arm in arms {
                    worlds.extend(self.script(arm, scope.clone(), io));
                    worlds = scope::condense(worlds);
                }
                doubt(io, printed);
                worlds
            }
            Command::For { variable, words, body } => {
                let items = match words {
                    Some(words) => self.expand_words(words, &mut scope, io),
                    None => scope.shell.positional.to_vec(),
                };
                self.repeat(items, scope, io, |reader, item, mut scope, io| {
                    scope.shell.set(variable, vec![item.to_owned()], false);
                    reader.script(body, scope, io)
                })
            }
            Command::While { condition, body } => self.while_loop(condition, body, scope, io),
            Command::Function { name, body } => {
                self.functions.insert(name.clone(), Function { body: body.clone(), called: false });
                vec![scope.ending(Status::Success)]
            }
            Command::Test(words) => {
                self.expand_for_effects(words, &mut scope, io);
                vec![scope.ending(Status::Either)]
            }
        }
    }

    fn expand_for_effects(&mut self, words: &[Word], scope: &mut Scope, io: &mut Streams) {
        for word in words {
            self.expand_text(word, scope, io);
        }
    }

    /// Runs `body` in a subshell and returns what it prints.
    pub(super) fn captured(
        &mut self,
        scope: &mut Scope,
        stdin: &str,
        body: impl FnOnce(&mut Self, Scope, &mut Streams) -> Vec<World>,
    ) -> String {
        let mut stdout = String::new();
        let worlds = body(self, scope.clone(), &mut Streams { stdin, stdout: &mut stdout });
        if let Some(after) = scope::merged(worlds) {
            scope.history = after.history;
        }
        if self.spend_bytes(stdout.len()) { stdout } else { OPAQUE.into() }
    }

    fn conditional(
        &mut self,
        arms: &[(Script, Script)],
        otherwise: &Script,
        scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let printed = io.stdout.len();
        let mut undecided = vec![scope.ending(Status::Failure)];
        let mut decided = Vec::new();
        for (condition, body) in arms {
            let tested = self.when(undecided, Some(Status::Failure), io, |reader, scope, io| {
                reader.test(condition, scope, io)
            });
            undecided = self.when(tested, Some(Status::Success), io, |reader, scope, io| {
                decided.extend(reader.script(body, scope, io));
                Vec::new()
            });
            // Later arms are read even if this one is certain.
            if undecided.is_empty() {
                undecided.extend(decided.last().map(|w| w.scope.clone().ending(Status::Failure)));
            }
        }
        decided.extend(self.continued(otherwise, undecided, io));
        for world in decided.iter_mut().filter(|world| world.status.goes_on()) {
            world.status = Status::Either;
        }
        doubt(io, printed);
        scope::condense(decided)
    }

    /// Runs a condition, whose failure does not end the shell.
    fn test(&mut self, condition: &Script, mut scope: Scope, io: &mut Streams) -> Vec<World> {
        let exits_on_error = std::mem::take(&mut scope.shell.exits_on_error);
        let mut worlds = self.script(condition, scope, io);
        worlds.iter_mut().for_each(|world| world.scope.shell.exits_on_error = exits_on_error);
        worlds
    }

    fn while_loop(
        &mut self,
        condition: &Script,
        body: &Script,
        scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let turn = |reader: &mut Self, stdin: &str, scope: Scope, io: &mut Streams| {
            let io = &mut Streams { stdin, stdout: io.stdout };
            let tested = reader.test(condition, scope, io);
            reader.continued(body, tested, io)
        };
        if reads_lines(condition) {
            let lines = io.stdin.split_terminator(['\n', '\0']).map(String::from).collect();
            return self.repeat(lines, scope, io, turn);
        }
        // A second turn, with whatever the first one changed made unknown, stands for all later ones.
        let stdin = io.stdin;
        let mut worlds = turn(self, stdin, scope.clone(), io);
        worlds.push(scope.clone().ending(Status::Either));
        worlds.iter_mut().for_each(|world| resume(world, Status::LeftLoop));
        let widened =
            scope::merged(worlds.iter().filter(|w| w.status.goes_on()).cloned().collect());
        if let Some(widened) = widened.filter(|widened| *widened != scope) {
            worlds.extend(turn(self, stdin, widened, io));
            worlds.iter_mut().for_each(|world| resume(world, Status::LeftLoop));
        }
        scope::condense(worlds)
    }

    fn repeat(
        &mut self,
        mut items: Vec<String>,
        scope: Scope,
        io: &mut Streams,
        mut turn: impl FnMut(&mut Self, &str, Scope, &mut Streams) -> Vec<World>,
    ) -> Vec<World> {
        if items.is_empty() || items.len() * self.repeats > MAX_TURNS {
            items = vec![self.unknowns.transformed(&items.concat())];
        }
        let repeats = self.repeats;
        self.repeats *= items.len();
        let mut worlds = vec![scope.ending(Status::Success)];
        for item in &items {
            worlds = self.when(worlds, None, io, |reader, scope, io| turn(reader, item, scope, io));
            worlds.iter_mut().for_each(|world| resume(world, Status::LeftLoop));
        }
        self.repeats = repeats;
        worlds
    }

    /// Calls a function that the command line has defined.
    pub(super) fn call(
        &mut self,
        name: &str,
        args: Vec<String>,
        mut scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let Some(function) = self.functions.get_mut(name) else { return Vec::new() };
        function.called = true;
        let body = Rc::clone(&function.body);
        // One level of recursion, with unknown arguments, stands for all deeper ones.
        let args = match self.call_stack.iter().filter(|caller| *caller == name).count() {
            0 => args,
            1 => vec![OPAQUE.into(); args.len()],
            _ => return vec![scope.ending(Status::Either)],
        };
        if multiplies(name, &body, false) {
            self.report(Rule::ForkBomb, "start a fork bomb");
        }
        let positional = std::mem::replace(&mut scope.shell.positional, Rc::new(args));
        let before = Rc::clone(&scope.shell.variables);
        self.call_stack.push(name.to_owned());
        let mut worlds = self.statement(&body, scope, io);
        self.call_stack.pop();
        for world in &mut worlds {
            world.scope.shell.positional = Rc::clone(&positional);
            super::builtins::drop_locals(
                &mut world.scope.shell,
                &before,
                self.call_stack.len() + 1,
            );
            resume(world, Status::Returned);
        }
        scope::condense(worlds)
    }
}

/// Marks what was printed since `from` as only possibly printed.
fn doubt(io: &mut Streams, from: usize) {
    if io.stdout.len() > from && !io.stdout.ends_with(OPAQUE) {
        io.stdout.push_str(OPAQUE);
    }
}

fn resume(world: &mut World, after: Status) {
    if world.status == after {
        world.status = Status::Either;
    }
}

fn names(command: &Command, name: &str) -> bool {
    let Command::Simple { words, .. } = command else { return false };
    matches!(words.first().map(Vec::as_slice), Some([Part::Text { text, .. }]) if text == name)
}

fn reads_lines(condition: &Script) -> bool {
    condition.iter().any(|statement| match &statement.command {
        Command::Chain(first, _) => names(&first.command, "read"),
        command => names(command, "read"),
    })
}

/// Whether a function's body starts the function again, unconditionally, in a process of its own.
fn multiplies(name: &str, statement: &Statement, forked: bool) -> bool {
    let forked = forked || statement.background;
    match &statement.command {
        Command::Group(body) | Command::Subshell(body) => {
            let leaves =
                body.iter().any(|s| matches!(s.command, Command::If { .. } | Command::Chain(..)));
            !leaves && body.iter().any(|inner| multiplies(name, inner, forked))
        }
        Command::Pipeline(stages) => stages.iter().any(|stage| multiplies(name, stage, true)),
        command => forked && names(command, name),
    }
}
