//! Programs that delete, copy, move, empty and link files.

use std::path::PathBuf;

use super::Program;
use super::options::{Arguments, Syntax};
use crate::effect::{Change, Effect};
use crate::facts::FileKind;
use crate::reader::unknown::{self, OPAQUE, Unknown};
use crate::reader::{Located, Made, Process};
use crate::{Rule, paths};

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "rm" | "grm" => rm,
        "unlink" | "shred" | "srm" | "wipe" | "rimraf" | "del-cli" | "trash" | "trash-put" => {
            |process| {
                let args = Syntax::gnu("-n= -s= --iterations= --size=").parse(process.args);
                if !args.has("--help --dry-run") {
                    process.delete(&args.operands, !matches!(process.name, "unlink" | "shred"));
                }
            }
        }
        "mv" | "cp" | "install" | "gmv" | "gcp" => transfer,
        "ln" => link,
        "mkdir" | "touch" | "rmdir" | "mkfifo" => create,
        "truncate" => truncate,
        "dd" => dd,
        "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => change_mode,
        "vi" | "vim" | "nvim" | "nano" | "ed" | "ex" | "emacs" | "dos2unix" | "unix2dos" | "sd" => {
            edit
        }
        "patch" => patch,
        "apply_patch" | "applypatch" => |process| {
            let text = process.args.first().map_or(process.stdin, String::as_str);
            process.reader.patch(text, &mut process.scope);
        },
        _ => return None,
    })
}

fn rm(process: &mut Process) {
    let args = Syntax::gnu("--recursive --force --dir --help --version --verbose --interactive?")
        .parse(process.args);
    if !args.asks_for_help() {
        // An unknown argument could be `-r`, but it is then an unknown target as well.
        process.delete(&args.operands, args.has("-r -R --recursive"));
    }
}

fn edit(process: &mut Process) {
    let args = Syntax::new("-c=").parse(process.args);
    let files = args.operands_from(if process.name == "sd" { 2 } else { 0 });
    for file in files.iter().filter(|file| !file.starts_with('+')) {
        process.write(file, Change::Edit);
    }
}

fn patch(process: &mut Process) {
    let args = Syntax::gnu("-i= -p= -d= -o= --input= --reverse --dry-run").parse(process.args);
    if args.has("--dry-run") {
        return;
    }
    process.write(args.operand(0), Change::Edit);
    let patch = process.content(args.value("-i --input").unwrap_or("-"));
    super::git::apply_patch(process, &patch, args.has("-R --reverse"));
}

const TRANSFER: Syntax = Syntax::gnu(
    "-t= -S= --target-directory= --suffix= --no-clobber --no-target-directory --backup? --recursive \
     --archive --force --update? --parents --symbolic --symbolic-link --directory --help",
);

/// Each source with where it would land. A source or destination that is unknown is `None`.
pub fn destinations(
    process: &mut Process,
    sources: &[&str],
    target: &str,
    into_folder: bool,
) -> Vec<(Option<PathBuf>, Option<PathBuf>)> {
    let folder = process.path(target);
    let mut pairs = Vec::new();
    for source in sources {
        let Some(located) = process.reader.locate_all(source, false, &process.scope) else {
            pairs.push((None, folder.clone().filter(|_| !into_folder)));
            continue;
        };
        for from in located {
            let name = from.file_name().filter(|_| into_folder && paths::base_name(source) != ".");
            let to =
                folder.as_ref().map(|folder| name.map_or(folder.clone(), |name| folder.join(name)));
            pairs.push((Some(from), to));
        }
    }
    pairs
}

/// The sources, the target, and whether the sources go inside the target.
fn split_operands<'a>(
    process: &Process,
    args: &'a Arguments,
) -> Option<(&'a [&'a str], &'a str, bool)> {
    if let Some(folder) = args.value("-t --target-directory") {
        return Some((&args.operands, folder, true));
    }
    let (target, sources) = args.operands.split_last()?;
    let is_folder = process.kind(target) == Some(FileKind::Directory) || sources.len() > 1;
    let is_made_folder = target.ends_with('/')
        && sources.iter().any(|source| process.kind(source) != Some(FileKind::Directory));
    Some((sources, target, (is_folder || is_made_folder) && !args.has("-T --no-target-directory")))
}

fn transfer(process: &mut Process) {
    let syntax = if process.name == "install" {
        Syntax::gnu("-t= -m= -o= -g= --target-directory= --mode= --owner= --group=")
    } else {
        TRANSFER
    };
    let args = syntax.parse(process.args);
    if process.name == "install" && args.has("-d --directory") {
        return args.operands.iter().for_each(|folder| _ = process.write(folder, Change::Create));
    }
    let Some((sources, target, into_folder)) =
        split_operands(process, &args).filter(|_| !args.asks_for_help())
    else {
        return;
    };
    let overwrite =
        !args.has("-n --no-clobber -b --backup") && args.value("--update") != Some("none");
    process.print("");
    if process.name.ends_with("mv") {
        rename(process, sources, target, into_folder, overwrite);
    } else {
        copy(process, sources, target, into_folder, overwrite);
    }
}

pub fn copy(
    process: &mut Process,
    sources: &[&str],
    target: &str,
    into_folder: bool,
    overwrite: bool,
) {
    let content = process.input(sources);
    if matches!(target, "/dev/stdout" | "/dev/stderr" | "/dev/tty") {
        return process.print(&content);
    }
    process.reader.copy_sensitive(&content, target);
    for pair in destinations(process, sources, target, into_folder) {
        match pair {
            (Some(from), Some(to)) => {
                let from = process.path(&paths::to_text(&from)).unwrap_or(from);
                process.reader.copy(&from, &to, overwrite, &process.scope);
            }
            _ if overwrite && !into_folder => _ = process.write(target, Change::Replace),
            _ => _ = process.write(target, Change::Create),
        }
    }
}

pub fn rename(
    process: &mut Process,
    sources: &[&str],
    target: &str,
    into_folder: bool,
    overwrite: bool,
) {
    for source in sources {
        // Renaming a store makes it an ordinary file, which anything may then print.
        let content = process.content(source);
        let stays_store =
            into_folder || process.reader.policy.is_credential_store(&paths::from_text(target));
        if !stays_store && process.kind(source) == Some(FileKind::File) {
            process.reader.copy_sensitive(&content, target);
        }
    }
    for pair in destinations(process, sources, target, into_folder) {
        match pair {
            (Some(from), Some(to)) => {
                // A symlink at the destination is replaced, not written through.
                let to = if into_folder {
                    None
                } else {
                    process.reader.locate(target, false, &process.scope).path()
                }
                .unwrap_or(to);
                process.reader.rename(&from, &to, overwrite, &mut process.scope);
            }
            (Some(path), None) => process.reader.effect(Effect::Displace { path }),
            (None, Some(_)) if overwrite => _ = process.write(target, Change::Replace),
            (None, _) => {
                for folder in process.write(target, Change::Create) {
                    process.reader.make(folder.join("…"), Made::Unknown);
                }
            }
        }
    }
}

fn link(process: &mut Process) {
    let args = TRANSFER.parse(process.args);
    let (sources, target, mut into_folder) = match args.operands.len() {
        1 if !args.has("-t --target-directory") => (&args.operands[..], ".", true),
        _ => split_operands(process, &args).unwrap_or_default(),
    };
    let is_link = |text: &str| {
        let path = process.reader.locate(text, false, &process.scope).path();
        path.is_some_and(|path| {
            process.reader.kind(&path, &process.scope) == Some(FileKind::Symlink)
        })
    };
    into_folder &= !(args.has("-n --no-dereference") && is_link(target));
    for source in sources {
        let name = if into_folder {
            format!("{target}/{}", paths::base_name(source))
        } else {
            target.to_owned()
        };
        let Located::At(path) = process.reader.locate(&name, false, &process.scope) else {
            continue;
        };
        let replaces = args.has("-f --force")
            && process.reader.kind(&path, &process.scope) == Some(FileKind::File);
        process.reader.effect(Effect::Write {
            path: path.clone(),
            change: if replaces { Change::Replace } else { Change::Create },
        });
        let leads_to = if args.has("-s --symbolic") {
            Some(paths::from_text(source))
        } else {
            process.path(source)
        };
        if let Some(leads_to) = leads_to.filter(|_| unknown::is_known(source)) {
            process.reader.make(path, Made::Link(leads_to));
        }
    }
}

fn create(process: &mut Process) {
    let args = Syntax::gnu("-m= -d= -r= -t= --mode= --date= --reference=").parse(process.args);
    process.print("");
    for name in &args.operands {
        let is_new = process.kind(name).is_none();
        for path in process.write(name, Change::Create).into_iter().filter(|_| is_new) {
            match process.name {
                "mkdir" => process.reader.make(path, Made::Directory),
                "touch" => process.reader.make(path, Made::Text(String::new())),
                _ => {}
            }
        }
    }
}

fn truncate(process: &mut Process) {
    let args = Syntax::gnu("-s= -r= --size= --reference=").parse(process.args);
    let only_grows = args.value("-s --size").is_some_and(|size| size.starts_with(['+', '>']));
    for file in &args.operands {
        if process.reader.locate_all(file, true, &process.scope).is_none() && !only_grows {
            process
                .report(Rule::UnknownTarget, format!("empty {file}, which cannot be worked out"));
        }
        process.write(file, if only_grows { Change::Edit } else { Change::Replace });
    }
}

fn dd(process: &mut Process) {
    let operand = |name: &str| process.args.iter().rev().find_map(|arg| arg.strip_prefix(name));
    let (source, target) = (operand("if="), operand("of="));
    let keeps_rest = operand("conv=").is_some_and(|list| list.contains("notrunc"));
    let mut content = process.content(source.unwrap_or("-"));
    if source.is_some() && !keeps_rest && content == OPAQUE {
        content = process.reader.unknowns.mark("…", Unknown::Copy(None));
    }
    process.only_reads();
    process.print(if target.is_some() { "" } else { &content });
    if let Some(target) = target {
        process.write_text(
            target,
            &content,
            keeps_rest && operand("oflag=").is_some_and(|flags| flags.contains("append")),
        );
    }
}

fn change_mode(process: &mut Process) {
    let args = Syntax::gnu("-m= --recursive --reference=").parse(process.args);
    // A mode such as `-x` looks like an option, and then every operand is a file.
    let has_mode_operand = !args.has("-x -w -r -i -m --reference");
    let files = args.operands_from(usize::from(has_mode_operand));
    let paths: Vec<_> = files.iter().flat_map(|file| process.write(file, Change::Touch)).collect();
    if args.has("-R --recursive") && !paths.is_empty() {
        process.reader.effect(Effect::ChangeModes { paths });
    }
}
