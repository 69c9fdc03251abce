//! Nested shells, and script files.

use super::Program;
use super::options::Syntax;
use crate::paths;
use crate::reader::unknown::{OPAQUE, Unknown};
use crate::reader::{Made, Process};

pub fn is_shell(name: &str) -> bool {
    matches!(
        name,
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "mksh" | "fish" | "csh" | "tcsh"
    )
}

pub fn lookup(name: &str) -> Option<Program> {
    is_shell(name).then_some(shell)
}

fn shell(process: &mut Process) {
    let args =
        Syntax::new("-o= -O= --rcfile= --init-file= --command=").in_order().parse(process.args);
    let plus_options = args.rest.iter().take_while(|arg| arg.starts_with('+')).count();
    let rest = &args.rest[plus_options..];
    if args.has("-n --help --version") {
        return super::harmless(process);
    }
    let name = rest.get(usize::from(args.has("-c"))).map_or(process.name, String::as_str);
    for variable in ["0", "BASH_SOURCE"] {
        process.scope.shell.set(variable, vec![name.into()], true);
    }
    let (source, positional, stdin) = match (args.value("--command"), rest.split_first()) {
        (Some(source), _) => (source.to_owned(), rest, process.stdin),
        (None, Some((source, rest))) if args.has("-c") => {
            (source.clone(), rest.get(1..).unwrap_or(&[]), process.stdin)
        }
        (None, Some((file, rest))) if !args.has("-s") => {
            (process.content(file), rest, process.stdin)
        }
        _ => (process.stdin.to_owned(), rest, OPAQUE),
    };
    // A login or interactive shell first runs the person's profile, which is not the agent's doing.
    process.only_reads();
    if !process.runs_unknown(&source) {
        process.shell(&source, positional, stdin);
    } else if args.has("-i") {
        let session = process.reader.unknowns.mark("…", Unknown::Session);
        process.print(&session);
    }
}

/// Runs the file at `path` by its text, if this very call wrote it. Returns whether it did.
pub fn run_written_file(process: &mut Process, path: &str) -> bool {
    let written = process.path(path).and_then(|path| match process.reader.made_at(&path) {
        Some(Made::Text(text)) => Some(text.clone()),
        _ => None,
    });
    let Some(text) = written else { return false };
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("sh");
    let mut words = interpreter
        .split_whitespace()
        .filter(|word| paths::base_name(word) != "env" && !word.starts_with('-'));
    let interpreter = paths::base_name(words.next().unwrap_or("sh"));
    process.exec(&[&[interpreter.to_owned(), path.to_owned()], process.args].concat());
    true
}
