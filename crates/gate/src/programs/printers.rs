//! Programs that change nothing, and those whose output a later step may use as a path or as code.

use super::options::Syntax;
use super::{Program, harmless};
use crate::effect::Change;
use crate::reader::unknown::{self, NUMBER, OPAQUE};
use crate::reader::{Made, Process};
use crate::{escapes, paths};

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "echo" => echo,
        "printf" => printf,
        "whoami" => |process| answer(process, &process.variable("USER").unwrap_or(OPAQUE.into())),
        "pwd" => |process| answer(process, &process.scope.shell.cwd.clone()),
        "ls" => ls,
        "which" | "type" | "whereis" => which,
        "basename" | "dirname" | "realpath" | "readlink" => path_part,
        "mktemp" => mktemp,
        "date" | "nproc" | "seq" | "expr" => number,
        "printenv" => |process| {
            let names = Syntax::new("").parse(process.args).operands;
            print_environment(process, &names);
        },
        "test" | "[" | "wc" | "stat" | "file" | "du" | "df" | "sleep" | "wait" | "id"
        | "groups" | "uname" | "hostname" | "uptime" | "free" | "ps" | "pgrep" | "pidof"
        | "lsof" | "ss" | "netstat" | "lscpu" | "lsblk" | "cmp" | "md5sum" | "sha1sum"
        | "sha256sum" | "sha512sum" | "shasum" | "cksum" | "b2sum" | "md5" | "man" | "help"
        | "info" | "whatis" | "tldr" | "locale" | "getconf" | "ulimit" | "umask" | "jobs"
        | "disown" | "hash" | "tty" | "clear" | "yes" | "dirs" | "history" | "kill" | "pkill"
        | "killall" | "ldd" | "nm" | "readelf" | "true" | "false" => harmless,
        "tree" => |process| {
            if !process.args.iter().any(|arg| arg.starts_with("-o")) {
                harmless(process);
            }
        },
        _ => return None,
    })
}

fn answer(process: &mut Process, line: &str) {
    process.only_reads();
    process.answer(line);
}

fn which(process: &mut Process) {
    // Searching the disk is worth it only where a later step uses the answer.
    let search = process.variable("PATH").filter(|_| process.reader.is_substituting());
    for name in Syntax::new("").parse(process.args).operands {
        let folders = search.iter().flat_map(|search| search.split(':'));
        let found = folders
            .map(|folder| format!("{folder}/{name}"))
            .find(|path| process.kind(path).is_some());
        process.print(&(found.unwrap_or_else(|| name.to_owned()) + "\n"));
    }
    process.only_reads();
}

fn echo(process: &mut Process) {
    let is_option = |arg: &&String| {
        arg.strip_prefix('-').is_some_and(|l| !l.is_empty() && l.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) = process.args.split_at(process.args.iter().take_while(is_option).count());
    let text = words.join(" ");
    answer(process, &if options.concat().contains('e') { escapes::decode(&text) } else { text });
}

fn printf(process: &mut Process) {
    let args = Syntax::new("").in_order().parse(process.args);
    let format = escapes::decode(args.operand(0));
    let mut values = args.operands_from(1).iter();
    let mut text = String::new();
    loop {
        let before = values.len();
        let mut rest = format.as_str();
        while let Some((literal, directive)) = rest.split_once('%') {
            text += literal;
            let end = directive
                .find(|c: char| c.is_ascii_alphabetic() || c == '%')
                .map_or(directive.len(), |at| at + 1);
            match directive[..end].chars().last() {
                Some('%') => text.push('%'),
                Some('b') => text += &escapes::decode(values.next().unwrap_or(&"")),
                _ => text += values.next().unwrap_or(&""),
            }
            rest = &directive[end..];
        }
        text += rest;
        if values.len() == 0 || values.len() == before {
            break;
        }
        if text.len() > crate::shell::MAX_BYTES {
            text += OPAQUE;
            break;
        }
    }
    process.only_reads();
    process.print(&text);
}

/// Prints the files that it is given, so that `ls *.log | xargs rm` is understood.
fn ls(process: &mut Process) {
    let args = Syntax::new("").parse(process.args);
    let is_plain = args.count("-1 -d -t -r -a -A") == process.args.len() - args.operands.len();
    let is_file = |path: &&str| {
        unknown::is_known(path) && process.kind(path) != Some(crate::facts::FileKind::Directory)
    };
    if is_plain
        && !args.operands.is_empty()
        && (args.has("-d") || args.operands.iter().all(is_file))
    {
        process.only_reads();
        process.print(&(args.operands.join("\n") + "\n"));
    } else {
        harmless(process);
    }
}

fn path_part(process: &mut Process) {
    let args = Syntax::new("").parse(process.args);
    let path = args.operand(0);
    let is_plain = unknown::is_known(path) && args.operands.len() <= 2;
    let part = match process.name {
        "basename" if is_plain && !args.has_options() => {
            let name = paths::base_name(path);
            Some(name.strip_suffix(args.operand(1)).unwrap_or(name).to_owned())
        }
        "dirname" if is_plain => Some(match path.trim_end_matches('/').rsplit_once('/') {
            Some(("", _)) => "/".into(),
            Some((folder, _)) => folder.into(),
            None => ".".into(),
        }),
        "realpath" if !args.has("--relative-to") => process.path(path).map(paths::to_text),
        "readlink" if args.has("-f -e -m") => process.path(path).map(paths::to_text),
        _ => None,
    };
    answer(process, part.as_deref().unwrap_or(OPAQUE));
}

fn mktemp(process: &mut Process) {
    let args = Syntax::gnu("-p= --tmpdir? --suffix= --directory").parse(process.args);
    let template = args.operands.first().copied().unwrap_or("tmp");
    let in_temporary = args.operands.is_empty() || args.has("-t --tmpdir");
    let folder = args
        .value("-p --tmpdir")
        .map(String::from)
        .or_else(|| in_temporary.then(|| temporary_folder(process)));
    let name = fresh_path(process, folder.as_deref(), template);
    for path in process.write(&name, Change::Create) {
        let made =
            if args.has("-d --directory") { Made::Directory } else { Made::Text(String::new()) };
        process.reader.make(path, made);
    }
    process.answer(&name);
}

pub fn temporary_folder(process: &Process) -> String {
    let default = process.reader.facts.places().temporary.first();
    process
        .scope
        .shell
        .assigned("TMPDIR")
        .map(String::from)
        .or(default.map(paths::to_text))
        .unwrap_or(OPAQUE.into())
}

/// A name like `template` at which nothing is.
pub fn fresh_path(process: &Process, folder: Option<&str>, template: &str) -> String {
    let stem = folder.map_or(template.to_owned(), |folder| format!("{folder}/{template}"));
    let mut names = (0..).map(|number| format!("{stem}.new-{number}"));
    names.find(|name| process.kind(name).is_none()).unwrap_or(stem)
}

fn number(process: &mut Process) {
    let is_plain = |arg: &String| {
        arg.strip_prefix("+%").is_some_and(|format| {
            format.starts_with(['Y', 'F', 's', 'H', 'm', 'd', 'y', 'N'])
                && !format.contains(['/', ' ', 'D'])
        })
    };
    let is_number = process.name != "date" || process.args.iter().any(is_plain);
    answer(process, if is_number { NUMBER } else { OPAQUE });
}

/// Prints all of the environment, or the variables in `names`.
pub fn print_environment(process: &mut Process, names: &[&str]) {
    let mut text = String::new();
    if names.is_empty() {
        text = process.reader.environment_listing(&[], &process.scope);
    }
    for name in names {
        text += &process
            .reader
            .variable(name, &process.scope)
            .map_or(OPAQUE.into(), |values| values.concat());
        text.push('\n');
    }
    process.only_reads();
    process.print(&text);
}
