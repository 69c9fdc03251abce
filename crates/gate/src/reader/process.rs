//! One run of one program, as the modules that know programs see it.

use std::path::PathBuf;
use std::rc::Rc;

use super::flow::Streams;
use super::scope::{self, Machine, Scope, Status, World};
use super::unknown::{self, OPAQUE, Sensitivity, Unknown};
use super::{Reader, Step, disk};
use crate::effect::{Change, Effect};
use crate::facts::FileKind;
use crate::{Rule, paths, programs};

pub struct Process<'p, 'a> {
    pub reader: &'p mut Reader<'a>,
    /// Of changes to it, only those to its history outlive the program.
    pub scope: Scope,
    /// The program's base name.
    pub name: &'p str,
    pub args: &'p [String],
    pub stdin: &'p str,
    /// Unless it is set, the output is unknown and may hold whatever the input did.
    stdout: Option<String>,
    pub status: Status,
    /// Whether the changes to the history are lost if the program fails.
    pub may_fail: bool,
}

impl<'a> Reader<'a> {
    /// Runs the program that `argv` names.
    pub(super) fn run(&mut self, argv: &[String], scope: Scope, io: &mut Streams) -> Vec<World> {
        let Some((path, args)) = argv.split_first().filter(|_| self.descend()) else {
            return vec![scope.ending(Status::Either)];
        };
        let name = paths::base_name(path);
        let mut step = Step {
            program: self.unknowns.show(name).into_owned(),
            may_write: true,
            git: crate::GitActs::of_program(name, args),
            ..Step::default()
        };
        if self.policy.has_custom_rules() || !self.policy.providers().is_empty() {
            step.args = args.iter().map(|arg| self.unknowns.show(arg).into_owned()).collect();
            step.words = step.args.iter().filter(|arg| !arg.starts_with('-')).cloned().collect();
        }
        let caller = std::mem::replace(&mut self.current, self.steps.len());
        self.steps.push(step);
        let mut process = Process {
            reader: self,
            scope: scope.clone(),
            name,
            args,
            stdin: io.stdin,
            stdout: None,
            status: Status::Either,
            may_fail: false,
        };
        programs::read(&mut process, path);
        if process.step().edited().next().is_some() {
            process.step().supplied = format!("{}\n{}", args.join("\n"), io.stdin);
        }
        if process.step().may_write {
            process.step().directory = process.path(".");
        }
        let Process { scope: after, stdout, status, may_fail, .. } = process;
        io.stdout.push_str(&stdout.unwrap_or_else(|| self.unknowns.transformed(io.stdin)));
        self.current = caller;
        self.depth -= 1;

        let after = Scope { shell: scope.shell.clone(), history: after.history };
        if may_fail {
            vec![scope.ending(Status::Failure), after.ending(Status::Success)]
        } else {
            vec![after.ending(status)]
        }
    }
}

impl Process<'_, '_> {
    fn step(&mut self) -> &mut Step {
        &mut self.reader.steps[self.reader.current]
    }

    /// Says that the program itself changes no file, beyond any that it goes on to name.
    pub fn only_reads(&mut self) {
        self.step().may_write = false;
    }

    pub fn set_git_acts(&mut self, acts: crate::GitActs) {
        self.step().git = acts;
    }

    pub fn may_write(&mut self) {
        self.step().may_write = true;
    }

    /// Gives users' rules the operands, where this program's options are known.
    pub fn set_words(&mut self, words: &[&str]) {
        if !self.step().args.is_empty() {
            self.step().words =
                words.iter().map(|word| self.reader.unknowns.show(word).into_owned()).collect();
        }
    }

    /// Tells users' rules where the program's action lands.
    pub fn add_target(&mut self, target: String) {
        self.step().targets.push(unknown::is_known(&target).then_some(target));
    }

    pub fn print(&mut self, text: &str) {
        self.stdout.get_or_insert_default().push_str(text);
    }

    /// Prints a line, and surely succeeds.
    pub fn answer(&mut self, line: &str) {
        self.print(line);
        self.print("\n");
        self.status = Status::Success;
    }

    /// Prints a credential, which comes from `source`.
    pub fn print_credential(&mut self, source: &str) {
        let credential =
            self.reader.unknowns.mark(source, Unknown::Sensitive(Sensitivity::Extract));
        self.print(&credential);
    }

    pub fn report(&mut self, rule: Rule, what: impl AsRef<str>) {
        self.reader.report(rule, what);
    }

    /// The start of the command, for a message.
    pub fn spelled(&self) -> String {
        let words = std::iter::once(self.name).chain(self.args.iter().map(String::as_str));
        let text: String = words.flat_map(|word| word.chars().chain([' '])).take(4096).collect();
        // Redacted before it is cut, so that no half of a secret is left.
        let text = self.reader.policy.redact(text.trim_end());
        let cut = text.char_indices().nth(120).map_or(text.len(), |(at, _)| at);
        format!("`{}{}`", &text[..cut], if cut < text.len() { "…" } else { "" })
    }

    /// A variable in the program's environment.
    pub fn variable(&self, name: &str) -> Option<String> {
        let inherited = || {
            self.reader.facts.variable(name).filter(|_| self.scope.shell.machine == Machine::Here)
        };
        self.scope
            .shell
            .assigned(name)
            .or_else(inherited)
            .filter(|value| !value.is_empty())
            .map(String::from)
    }

    pub fn absolute(&self, path: &str) -> String {
        disk::joined(&self.scope.shell.cwd, path)
    }

    pub fn enter(&mut self, directory: &str) {
        self.scope.shell.cwd = self.absolute(directory);
    }

    /// Goes on in another machine, of which no variable is known.
    pub fn move_to(&mut self, machine: Machine, cwd: &str) {
        self.scope.shell = scope::Shell { machine, cwd: cwd.to_owned(), ..scope::Shell::default() };
    }

    /// Where `text` leads, following symlinks, if that is known.
    pub fn path(&self, text: &str) -> Option<PathBuf> {
        self.reader.locate(text, true, &self.scope).path()
    }

    pub fn kind(&self, text: &str) -> Option<FileKind> {
        self.reader.kind(&self.path(text)?, &self.scope)
    }

    pub fn content(&mut self, file: &str) -> String {
        self.reader.content(file, &self.scope, self.stdin)
    }

    /// The content of `files`, or the input if there are none.
    pub fn input(&mut self, files: &[&str]) -> String {
        if files.is_empty() {
            self.stdin.to_owned()
        } else {
            files.iter().map(|file| self.content(file)).collect()
        }
    }

    pub fn write_text(&mut self, file: &str, text: &str, append: bool) {
        self.reader.write_text(file, text, append, &self.scope);
    }

    pub fn write(&mut self, file: &str, change: Change) -> Vec<PathBuf> {
        self.reader.write(file, change, &self.scope)
    }

    pub fn delete(&mut self, files: &[&str], recursive: bool) {
        self.reader.delete(files, recursive, &self.scope);
    }

    /// A placeholder for what this program downloads or decodes.
    pub fn fetched(&mut self) -> String {
        self.reader.unknowns.mark(format!("the output of {}", self.name), Unknown::Fetched)
    }

    /// Starts another program, which shares this one's input and output.
    pub fn exec(&mut self, argv: &[String]) {
        self.exec_with(argv, self.stdin);
    }

    /// Starts another program, and returns whether that provably only reads.
    pub fn exec_reading(&mut self, argv: &[String]) -> bool {
        let first = self.reader.steps.len();
        self.exec(argv);
        self.reader.steps[first..].iter().all(|step| !step.may_write)
    }

    pub fn exec_with(&mut self, argv: &[String], stdin: &str) {
        let output = self
            .reader
            .captured(&mut self.scope, stdin, |reader, scope, io| reader.run(argv, scope, io));
        self.print(&output);
    }

    /// Starts a shell that runs `source`, with `positional` as `$1` and on.
    pub fn shell(&mut self, source: &str, positional: &[String], stdin: &str) {
        let shell = &mut self.scope.shell;
        shell.positional = Rc::new(positional.to_vec());
        shell.exits_on_error = false;
        for variable in
            Rc::make_mut(&mut shell.variables).values_mut().filter(|variable| !variable.exported)
        {
            variable.values = vec![OPAQUE.into()];
        }
        let output = self
            .reader
            .captured(&mut self.scope, stdin, |reader, scope, io| reader.shell(source, scope, io));
        self.print(&output);
    }

    /// Judges running `code`, if all of it is something that cannot be read.
    /// Returns whether it was.
    pub fn runs_unknown(&mut self, code: &str) -> bool {
        if code.chars().any(|c| !c.is_whitespace() && !unknown::is_placeholder(c))
            || code.trim().is_empty()
        {
            return false;
        }
        let other = |rule, what: String| Effect::Other { rule, what };
        let effect = self.reader.unknowns.within(code).find_map(|(label, unknown)| match unknown {
            Unknown::Fetched => Some(other(Rule::DownloadAndRun, format!("run {label} as code"))),
            Unknown::Connection => {
                Some(other(Rule::RemoteShell, format!("run whatever {label} sends")))
            }
            _ => None,
        });
        let effect = effect.unwrap_or_else(|| match self.reader.unknowns.only(code) {
            Some(Unknown::Copy(Some(path))) => Effect::RunScript { path: path.clone() },
            _ => other(Rule::UnreadCode, "run code that cannot be read beforehand".into()),
        });
        self.reader.effect(effect);
        self.may_write();
        self.print(OPAQUE);
        true
    }
}
