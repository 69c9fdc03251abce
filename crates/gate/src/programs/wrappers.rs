//! Programs that start another program.

use super::options::Syntax;
use super::{Program, printers};
use crate::reader::Process;
use crate::reader::unknown::{self, OPAQUE};
use crate::{paths, wildcard};

/// A wrapper's names, its options that take a value, and how many operands precede the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    (
        "sudo doas pkexec",
        "-u= -g= -h= -p= -C= -D= -R= -T= -U= --user= --group= --chdir= --prompt=",
        0,
    ),
    ("timeout gtimeout", "-s= -k= --signal= --kill-after=", 1),
    ("time gtime", "-f= -o= --format= --output=", 0),
    ("nice", "-n= --adjustment=", 0),
    ("ionice", "-c= -n= --class=", 0),
    ("stdbuf", "-i= -o= -e=", 0),
    ("nohup setsid chronic unbuffer caffeinate busybox toybox noglob command exec fakeroot", "", 0),
    ("taskset chrt faketime gosu su-exec", "", 1),
    ("strace ltrace", "-e= -o= -p= -s= -u= -E= -P=", 0),
    ("xvfb-run", "-s= -n= -f= -e= --server-args=", 0),
    ("proxychains proxychains4 torsocks", "-f=", 0),
    ("sshpass", "-p= -f= -d=", 0),
    ("valgrind unshare systemd-run shx", "", 0),
    ("dotenv env-cmd", "-e= -f= -v= -c= --file=", 0),
];

/// Programs whose arguments name tests, targets or topics, never a command to run.
const NOT_WRAPPERS: &str = "make just task cmake ninja pytest jest vitest mocha tsc eslint prettier ruff mypy black \
    gcc g++ cc clang clang++ rustc javac java dvc svn hg jj claude codex gemini copilot tmux code open";

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "env" | "genv" | "cross-env" => env,
        "su" | "runuser" | "sg" | "script" | "flock" | "watch" | "nix-shell" | "hyperfine"
        | "concurrently" | "entr" => shell_wrapper,
        "tmux" | "screen" => multiplexer,
        _ if WRAPPERS.iter().any(|(names, ..)| wildcard::listed(names, name)) => wrapper,
        _ => return None,
    })
}

fn wrapper(process: &mut Process) {
    let Some((_, options, skipped)) =
        WRAPPERS.iter().find(|(names, ..)| wildcard::listed(names, process.name))
    else {
        return;
    };
    let args = Syntax::new(options).in_order().parse(process.args);
    let mut command = args.rest.get(*skipped..).unwrap_or(&[]);
    if command.first().is_some_and(|word| word == "--" || word == "run" && process.name == "dotenv")
    {
        command = &command[1..];
    }
    if !args.has("-o --output") && process.name != "nohup" {
        process.only_reads();
    }
    if let Some(directory) = args.value("-D --chdir") {
        process.enter(directory);
    }
    if process.name == "sudo" && args.has("-s -i --shell --login") && command.is_empty() {
        return process.exec(&["sh".into()]);
    }
    let command = assign(process, command);
    process.exec(command);
}

/// Sets the `NAME=value` arguments at the start, and returns the rest.
fn assign<'a>(process: &mut Process, mut command: &'a [String]) -> &'a [String] {
    while let Some(first) = command.first() {
        match first.split_once('=') {
            Some((name, value)) => process.scope.shell.set(name, vec![value.into()], true),
            // `env $(cat .env) program` loads a store.
            None if !unknown::is_known(first) && command.len() > 1 && process.name == "env" => {
                process.reader.load(first, &mut process.scope);
            }
            None => break,
        }
        command = &command[1..];
    }
    command
}

fn env(process: &mut Process) {
    let args = Syntax::gnu("-u= -C= -S= --unset= --chdir= --split-string= --ignore-environment")
        .in_order()
        .parse(process.args);
    process.only_reads();
    for name in args.values("-u --unset") {
        process.scope.shell.set(name, Vec::new(), true);
    }
    if let Some(directory) = args.value("-C --chdir") {
        process.enter(directory);
    }
    let rest = args.rest.strip_prefix(&["-".to_owned()]).unwrap_or(args.rest);
    match (args.value("-S --split-string"), assign(process, rest)) {
        (Some(line), rest) => {
            process.shell(&format!("{line} {}", super::quoted(rest)), &[], process.stdin)
        }
        (None, []) if args.has("-i --ignore-environment") => process.print(OPAQUE),
        (None, []) => printers::print_environment(process, &[]),
        (None, command) => process.exec(command),
    }
}

/// Wrappers that hand a line of text to a shell.
fn shell_wrapper(process: &mut Process) {
    let options = match process.name {
        "watch" => Syntax::new("-n= --interval=").in_order(),
        "entr" => Syntax::new("").in_order(),
        "flock" => Syntax::new("-w= -E= --timeout=").in_order(),
        "hyperfine" => Syntax::new(
            "-w= -r= -m= -M= -n= -S= -p= -s= -c= --warmup= --runs= --prepare= --setup= --cleanup=",
        ),
        _ => Syntax::new("-c= -u= -s= -n= --command= --run= --user="),
    };
    let args = options.parse(process.args);
    let lines = match process.name {
        "watch" | "entr" => vec![args.operands.join(" ")],
        "flock" if args.operand(1) == "-c" => vec![args.operand(2).to_owned()],
        "flock" => vec![super::quoted(args.rest.get(1..).unwrap_or(&[]))],
        "hyperfine" => super::owned(
            &[args.values("-p -s -c --prepare --setup --cleanup"), args.operands].concat(),
        ),
        "concurrently" => super::owned(&args.operands),
        _ => vec![
            args.value("-c --command --run").map_or_else(|| super::quoted(args.rest), String::from),
        ],
    };
    for line in lines {
        process.shell(&line, &[], process.stdin);
    }
}

/// Starts a command in a new window, or types one into a shell that is already there.
fn multiplexer(process: &mut Process) {
    if process.name == "screen" {
        return guess(process);
    }
    let global = Syntax::new("-L= -S= -f=").in_order().parse(process.args);
    let Some((verb, rest)) = global.rest.split_first() else { return };
    let args = Syntax::new("-t= -s= -n= -c= -e= -x= -y= -l= -F=").in_order().parse(rest);
    let line = match verb.as_str() {
        "new" | "new-session" | "new-window" | "neww" | "split-window" | "run-shell" => {
            args.operands.join(" ")
        }
        "send" | "send-keys" => args.operand(0).to_owned(),
        _ => return,
    };
    // Keys that are not shell may be meant for another program.
    if crate::shell::parse(&line).is_ok() {
        process.shell(&line, &[], OPAQUE);
    }
}

/// A program that the gate does not know may be a wrapper. If a program that it does know stands
/// where a wrapper would take one, the arguments are read from there.
pub fn guess(process: &mut Process) {
    if wildcard::listed(NOT_WRAPPERS, process.name) {
        return;
    }
    let mut other_words = 0;
    for (index, arg) in process.args.iter().enumerate().take(32) {
        let previous = index.checked_sub(1).map_or("", |index| process.args[index].as_str());
        let name = if arg.contains("bin/") { paths::base_name(arg) } else { arg };
        let is_expected = other_words == 0 && !previous.starts_with('-')
            || wildcard::listed("-- run exec x proxy -c --command", previous);
        // These have names that ordinary words and subcommands do not.
        let is_unmistakable = wildcard::listed("git sudo bash sh kubectl terraform psql", name)
            || name == "rm"
                && process.args.get(index + 1).is_some_and(|next| next.starts_with('-'));
        let is_program =
            name != "install" && (super::lookup(name).is_some() || super::services::knows(name));
        if is_program && (is_expected || is_unmistakable) {
            return process.exec(&process.args[index..]);
        }
        let is_word = !arg.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && !arg.contains('=')
            && !previous.starts_with('-');
        other_words += usize::from(is_word);
    }
}
