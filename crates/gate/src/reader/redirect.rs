//! Redirections: which files a statement reads and writes through the shell.

use super::Reader;
use super::flow::Streams;
use super::scope::{self, Scope, World};
use super::unknown::OPAQUE;
use crate::shell::{Command, Part, Redirect, RedirectKind, Script, Statement};
use crate::{Effect, Rule};

/// Where one of a statement's outputs goes.
enum Sink<'r> {
    Terminal,
    File { path: String, append: bool },
    Process(&'r Script),
}

impl Reader<'_> {
    pub(super) fn redirected(
        &mut self,
        statement: &Statement,
        mut scope: Scope,
        io: &mut Streams,
    ) -> Vec<World> {
        let mut stdin = None;
        let mut sinks = Vec::new();
        for Redirect { fd, kind, target } in &statement.redirects {
            let is_stdout = fd.is_none_or(|fd| fd == 1);
            if let [Part::Process { script, receives: true }] = target.as_slice() {
                sinks.push((is_stdout, Sink::Process(script)));
                continue;
            }
            let text = match kind {
                RedirectKind::Text => self.expand_text(target, &mut scope, io),
                _ => self.expand_words(std::slice::from_ref(target), &mut scope, io).join(" "),
            };
            if let Some(host) =
                super::files::socket_host(&text).filter(|_| *kind != RedirectKind::Text)
            {
                self.connect(host);
                if is_bare_shell(&statement.command) {
                    self.report(Rule::RemoteShell, format!("attach a shell to {host}"));
                }
            }
            let is_descriptor =
                text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
            match kind {
                RedirectKind::Text => stdin = Some(text),
                RedirectKind::Read | RedirectKind::ReadWrite => {
                    stdin = Some(self.content(&text, &scope, io.stdin));
                    self.steps[0].may_write |= *kind == RedirectKind::ReadWrite;
                }
                RedirectKind::Duplicate if is_descriptor => {
                    if *fd == Some(0) {
                        stdin = Some(self.open_connection(&scope).unwrap_or_else(|| OPAQUE.into()));
                    } else if is_stdout && text != "1" {
                        sinks.push((true, Sink::Terminal));
                    }
                }
                _ if matches!(text.as_str(), "/dev/stdout" | "/dev/fd/1") => {}
                _ => sinks.push((
                    is_stdout,
                    Sink::File { path: text, append: *kind == RedirectKind::Append },
                )),
            }
        }
        if let Some(connection) = stdin.as_deref().filter(|text| self.is_connection(text)) {
            scope.shell.set(CONNECTION, vec![connection.into()], false);
        }

        let mut printed = String::new();
        let inner =
            &mut Streams { stdin: stdin.as_deref().unwrap_or(io.stdin), stdout: &mut printed };
        let first_step = self.steps.len();
        let worlds = self.command(&statement.command, scope.clone(), inner);
        let last_stdout = sinks.iter().rposition(|(is_stdout, _)| *is_stdout);
        if last_stdout.is_none() {
            // `$(< file)` prints the file.
            let is_bare =
                matches!(&statement.command, Command::Simple { words, .. } if words.is_empty());
            io.stdout.push_str(stdin.as_deref().filter(|_| is_bare).unwrap_or(&printed));
        }
        // Files are opened before the command can change the directory.
        scope.history = scope::merged(worlds.clone()).map_or(scope.history, |after| after.history);
        for (index, (_, sink)) in sinks.into_iter().enumerate() {
            let text = if Some(index) == last_stdout { printed.as_str() } else { OPAQUE };
            match sink {
                Sink::Terminal => self.display(text),
                // The shell empties the file before the program gets to read it.
                Sink::File { path, append: false } if self.was_read(&path, first_step, &scope) => {
                    self.write_text(&path, "", false, &scope);
                }
                Sink::File { path, append } => self.write_text(&path, text, append, &scope),
                Sink::Process(script) => {
                    let output = self.captured(&mut scope, text, |reader, scope, io| {
                        reader.script(script, scope, io)
                    });
                    io.stdout.push_str(&output);
                }
            }
        }
        worlds
    }

    /// Whether the latest program, if it is one from `first_step` on, reads `file`.
    fn was_read(&self, file: &str, first_step: usize, scope: &Scope) -> bool {
        let mut effects =
            self.steps[first_step..].last().into_iter().flat_map(|step| &step.effects);
        effects.any(|effect| {
            matches!(effect, Effect::Read { path } if self.locate(file, true, scope).path().as_ref() == Some(path))
        })
    }

    fn open_connection(&self, scope: &Scope) -> Option<String> {
        scope.shell.assigned(CONNECTION).map(String::from)
    }
}

/// Not a variable's name: notes that `exec 3<>/dev/tcp/…` left a descriptor open.
const CONNECTION: &str = "open connection";

/// Whether this is a shell that takes its commands from its input.
fn is_bare_shell(command: &Command) -> bool {
    let Command::Simple { words, .. } = command else { return false };
    let mut texts = words.iter().map(|word| match word.as_slice() {
        [Part::Text { text, .. }] => text.as_str(),
        _ => "",
    });
    let program = texts.find(|text| *text != "exec").map(crate::paths::base_name);
    program.is_some_and(crate::programs::is_shell)
        && texts.all(|text| text.starts_with('-') && !text.contains('c'))
}
