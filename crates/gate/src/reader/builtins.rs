//! Simple commands, and the builtins that change the shell itself.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Reader;
use super::flow::Streams;
use super::scope::{Machine, Scope, Shell, Status, Variable, World};
use super::unknown::{self, NUMBER, OPAQUE, Unknown};
use crate::facts::FileKind;
use crate::programs::options::Syntax;
use crate::shell::{Assignment, Value, Word};
use crate::{paths, programs};

impl Reader<'_> {
    pub(super) fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        mut scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let argv = self.expand_words(words, &mut scope, io);
        let before = Rc::clone(&scope.shell.variables);
        for assignment in assignments {
            self.assign(assignment, !argv.is_empty(), &mut scope, io);
        }
        if argv.is_empty() {
            return vec![scope.ending(Status::Either)];
        }
        let mut worlds = self.dispatch(&argv, true, scope, io);
        for world in &mut worlds {
            for assignment in assignments {
                restore(&mut world.scope.shell, &before, &assignment.name);
            }
        }
        worlds
    }

    fn assign(
        &mut self,
        assignment: &Assignment,
        export: bool,
        scope: &mut Scope,
        io: &mut Streams,
    ) {
        let name = &assignment.name;
        let mut values = match &assignment.value {
            Value::Scalar(word) => vec![self.expand_text(word, scope, io)],
            Value::Array(words) => self.expand_words(words, scope, io),
        };
        if let Some(subscript) = &assignment.subscript {
            self.expand_text(subscript, scope, io);
            values = vec![self.unknowns.transformed(&values.concat())];
        } else if assignment.append {
            let old = self.variable(name, scope).unwrap_or_default();
            values = match assignment.value {
                Value::Scalar(_) => vec![old.concat() + &values.concat()],
                Value::Array(_) => [old, values].concat(),
            };
        }
        if self.spend_bytes(values.iter().map(String::len).sum()) {
            scope.shell.set(name, values, export || self.facts.variable(name).is_some());
        }
    }

    pub(super) fn declare(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        mut scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let argv = self.expand_words(words, &mut scope, io);
        let Some((builtin, args)) = argv.split_first() else {
            return vec![scope.ending(Status::Either)];
        };
        let args = Syntax::new("").parse(args);
        let export = builtin == "export" || args.has("-x");
        let is_local = !matches!(builtin.as_str(), "export" | "readonly") && !args.has("-g");
        if is_local && !self.call_stack.is_empty() {
            let names = assignments.iter().map(|assignment| assignment.name.as_str());
            for name in names.chain(args.operands.iter().copied()) {
                scope.shell.set(&local_mark(self.call_stack.len(), name), Vec::new(), false);
            }
        }
        for assignment in assignments {
            self.assign(assignment, export, &mut scope, io);
            if args.has("-n") {
                scope.shell.set(&assignment.name, vec![OPAQUE.into()], export);
            }
        }
        if assignments.is_empty()
            && (args.operands.is_empty() || args.has("-p"))
            && !args.has("-f -F")
        {
            io.stdout.push_str(&self.environment_listing(&args.operands, &scope));
        }
        for operand in &args.operands {
            self.load(operand, &mut scope);
            match (operand.split_once('='), scope.shell.variables.get(*operand)) {
                (Some((name, value)), _) => scope.shell.set(name, vec![value.into()], export),
                (None, Some(old)) => scope.shell.set(operand, old.values.clone(), export),
                (None, None) => {}
            }
        }
        vec![scope.ending(Status::Success)]
    }

    /// Runs a function, a builtin or a program.
    fn dispatch(
        &mut self,
        argv: &[String],
        functions: bool,
        mut scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let Some((name, args)) = argv.split_first() else {
            return vec![scope.ending(Status::Success)];
        };
        if functions && self.functions.contains_key(name) {
            return self.call(name, args.to_vec(), scope, io);
        }
        if let Some((name, text)) = self.aliases.remove_entry(name) {
            let worlds = self.source(&format!("{text} {}", programs::quoted(args)), scope, io);
            self.aliases.insert(name, text);
            return worlds;
        }
        let status = match name.as_str() {
            ":" | "true" => Status::Success,
            "false" => Status::Failure,
            "exit" | "logout" => Status::Exited,
            "return" => Status::Returned,
            "break" | "continue" => Status::LeftLoop,
            "cd" | "pushd" | "popd" => return self.change_directory(name, args, scope),
            "eval" => return self.source(&args.join(" "), scope, io),
            "source" | "." => return self.source_file(args, scope, io),
            "command" | "builtin" | "exec" => {
                let parsed = Syntax::new("-a=").in_order().parse(args);
                if !parsed.has("-v -V") && self.descend() {
                    let worlds = self.dispatch(parsed.rest, false, scope, io);
                    self.depth -= 1;
                    return worlds;
                }
                io.stdout.push_str(&parsed.rest.join("\n"));
                Status::Either
            }
            "set" if args.is_empty() => {
                io.stdout.push_str(&self.environment_listing(&[], &scope));
                Status::Success
            }
            "printf"
                if let [option, variable, rest @ ..] = args
                    && option == "-v" =>
            {
                let argv = [std::slice::from_ref(name), rest].concat();
                let text =
                    self.captured(&mut scope, "", |reader, scope, io| reader.run(&argv, scope, io));
                scope.shell.set(variable, vec![text], false);
                Status::Success
            }
            "trap" => {
                self.traps
                    .extend(Syntax::new("").parse(args).operands.first().map(|a| a.to_string()));
                Status::Success
            }
            "alias" => {
                let pairs = args.iter().filter_map(|arg| arg.split_once('='));
                self.aliases.extend(pairs.map(|(name, text)| (name.into(), text.into())));
                Status::Success
            }
            "read" | "mapfile" | "readarray" => {
                self.read_input(name, args, &mut scope.shell, io.stdin)
            }
            "set" | "shopt" | "shift" | "unset" | "let" | "getopts" => {
                configure(name, args, &mut scope.shell)
            }
            _ => return self.run(argv, scope, io),
        };
        vec![scope.ending(status)]
    }

    fn change_directory(&mut self, builtin: &str, args: &[String], mut scope: Scope) -> Vec<World> {
        let args = Syntax::new("").parse(args);
        let failed = scope.clone().ending(Status::Failure);
        let target = match (builtin, args.operands.first().copied()) {
            ("popd", _) => scope.shell.directory_stack.pop(),
            ("cd", None) => self.variable("HOME", &scope).map(|home| home.concat()),
            ("cd", Some("-")) => scope.shell.assigned("OLDPWD").map(String::from),
            (_, target) => target.map(String::from),
        };
        let mut cwd = super::disk::joined(&scope.shell.cwd, target.as_deref().unwrap_or(OPAQUE));
        if unknown::is_known(&cwd) {
            cwd = match self.locate(&cwd, true, &scope).path().filter(|_| args.has("-P")) {
                Some(physical) => paths::to_text(physical),
                None => paths::to_text(paths::normalize(&paths::from_text(&cwd))),
            };
        }
        let may_fail = scope.shell.machine == Machine::Here
            && (self.locate(&cwd, true, &scope).path())
                .is_some_and(|path| self.kind(&path, &scope) != Some(FileKind::Directory));
        let old = std::mem::replace(&mut scope.shell.cwd, cwd);
        if builtin == "pushd" {
            scope.shell.directory_stack.push(old.clone());
        }
        scope.shell.set("OLDPWD", vec![old], false);
        // An earlier program may make a directory that is missing now, so that way stays open too.
        may_fail.then_some(failed).into_iter().chain([scope.ending(Status::Success)]).collect()
    }

    fn source_file(&mut self, args: &[String], mut scope: Scope, io: &mut Streams) -> Vec<World> {
        let Some(file) = args.first() else { return vec![scope.ending(Status::Failure)] };
        let text = self.content(file, &scope, io.stdin);
        self.load(&text, &mut scope);
        self.source(&text, scope, io)
    }

    fn read_input(
        &mut self,
        builtin: &str,
        args: &[String],
        shell: &mut Shell,
        stdin: &str,
    ) -> Status {
        let valued =
            if builtin == "read" { "-a= -d= -i= -n= -N= -p= -t= -u=" } else { "-d= -n= -u=" };
        let args = Syntax::new(valued).parse(args);
        let mut lines = stdin.split_terminator(['\n', '\0']);
        if builtin != "read" {
            let name = args.operands.first().unwrap_or(&"MAPFILE");
            shell.set(name, lines.map(String::from).collect(), false);
            return Status::Success;
        }
        let is_plain = !args.has("-a -n -N -u") && lines.clone().count() == 1;
        let line = lines.next().filter(|_| is_plain);
        let separators = shell.assigned("IFS").unwrap_or(" \t").to_owned();
        let names: Vec<&str> = args.value("-a").into_iter().chain(args.operands.clone()).collect();
        let names = if names.is_empty() { vec!["REPLY"] } else { names };
        let mut fields = line.unwrap_or("").splitn(names.len(), |c| separators.contains(c));
        let is_whole = |line: &&str| {
            unknown::is_known(line) || matches!(self.unknowns.only(line), Some(Unknown::Paths(_)))
        };
        for name in names {
            let field = line.filter(is_whole).and_then(|_| fields.next());
            let value = field.map_or_else(|| self.unknowns.transformed(stdin), String::from);
            shell.set(name, vec![value], false);
        }
        Status::Either
    }
}

fn configure(builtin: &str, args: &[String], shell: &mut Shell) -> Status {
    let parsed = Syntax::new("-o=").in_order().parse(args);
    let mentions = |word: &str| args.iter().any(|arg| arg == word);
    match builtin {
        "set" if args[0].starts_with('+') => shell.exits_on_error &= !args[0].contains('e'),
        "set" => {
            shell.exits_on_error |= parsed.has("-e") || mentions("errexit");
            if mentions("--") || !parsed.rest.is_empty() {
                shell.positional = Rc::new(parsed.rest.to_vec());
            }
        }
        "shopt" => {
            shell.globs_hidden |= parsed.has("-s") && mentions("dotglob");
            shell.globs_deep |= parsed.has("-s") && mentions("globstar");
        }
        "shift" => {
            let count = args.first().and_then(|count| count.parse().ok()).unwrap_or(1);
            shell.positional = Rc::new(shell.positional.iter().skip(count).cloned().collect());
        }
        "unset" => parsed.rest.iter().for_each(|name| shell.set(name, Vec::new(), false)),
        "let" => {
            let names = args.iter().filter_map(|arg| arg.split(['=', '+', '-']).next());
            names.for_each(|name| shell.set(name.trim(), vec![NUMBER.into()], false));
        }
        _ => {
            args.iter().skip(1).take(1).for_each(|name| shell.set(name, vec![OPAQUE.into()], false))
        }
    }
    Status::Success
}

fn restore(shell: &mut Shell, before: &BTreeMap<String, Variable>, name: &str) {
    let variables = Rc::make_mut(&mut shell.variables);
    match before.get(name) {
        Some(old) => variables.insert(name.to_owned(), old.clone()),
        None => variables.remove(name),
    };
}

/// A name that no variable can have, which notes that `name` is local at this depth of calls.
fn local_mark(depth: usize, name: &str) -> String {
    format!("{depth} {name}")
}

/// Gives a returning function's local variables the values that they had `before` the call.
pub(super) fn drop_locals(shell: &mut Shell, before: &BTreeMap<String, Variable>, depth: usize) {
    let prefix = local_mark(depth, "");
    for mark in Rc::clone(&shell.variables).keys() {
        if let Some(name) = mark.strip_prefix(&prefix) {
            restore(shell, before, name);
            restore(shell, before, mark);
        }
    }
}
