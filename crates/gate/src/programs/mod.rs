//! What the gate knows of programs: one module per family, and tables where a table will do.

mod archives;
mod cluster;
mod containers;
pub(crate) mod database;
mod files;
mod filters;
mod find;
mod forge;
pub(crate) mod git;
mod inline;
pub(crate) mod network;
pub(crate) mod options;
mod packages;
mod printers;
mod services;
mod shells;
mod sync;
mod system;
mod verbs;
mod wrappers;

use crate::reader::Process;
use crate::reader::unknown::{self, OPAQUE};
use crate::{Rule, paths, wildcard};
pub(crate) use shells::is_shell;

/// Reads one run of a program.
type Program = fn(&mut Process);

/// Each family says which programs it knows. The commonest come first.
const FAMILIES: [fn(&str) -> Option<Program>; 16] = [
    printers::lookup,
    git::lookup,
    filters::lookup,
    files::lookup,
    find::lookup,
    shells::lookup,
    inline::lookup,
    wrappers::lookup,
    packages::lookup,
    network::lookup,
    sync::lookup,
    archives::lookup,
    cluster::lookup,
    containers::lookup,
    database::lookup,
    system::lookup,
];

const SYSTEM_FOLDERS: [&str; 6] =
    ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

/// Variables that make even a program that only reads run other code.
const CODE_VARIABLES: [&str; 6] =
    ["PATH", "LD_PRELOAD", "PAGER", "GIT_PAGER", "GIT_EXTERNAL_DIFF", "LESSOPEN"];

fn lookup(name: &str) -> Option<Program> {
    FAMILIES.iter().find_map(|family| family(name))
}

/// Whether `name` is a known program that does more than print.
pub(crate) fn can_do_harm(name: &str) -> bool {
    name == "eval"
        || services::knows(name)
        || printers::lookup(name).is_none() && lookup(name).is_some()
}

/// Reads the program that the command line names as `path`.
pub(crate) fn read(process: &mut Process, path: &str) {
    if !unknown::is_known(process.name) {
        if !process.runs_unknown(path) {
            process.report(Rule::UnreadCode, format!("run {path}, whose name is not known"));
        }
        return wrappers::guess(process);
    }
    let folder = path.rsplit_once('/').map(|(folder, _)| folder);
    let is_installed = folder.is_none_or(|folder| SYSTEM_FOLDERS.contains(&folder));
    if !is_installed && shells::run_written_file(process, path) {
        return;
    }
    // A project's own `scripts/test` or `./install` is not the program of that name.
    let is_named_truly = process.name == "toprope"
        || folder.is_none_or(|folder| wildcard::listed("*bin shims", paths::base_name(folder)));
    let is_service = services::read(process);
    match lookup(process.name).filter(|_| is_named_truly) {
        Some(program) => program(process),
        None if is_service => {}
        None => wrappers::guess(process),
    }
    if !is_installed {
        match process.path(path) {
            Some(path) => process.reader.effect(crate::Effect::RunScript { path }),
            None => process.report(Rule::UnreadCode, format!("run the file {path}")),
        }
    }
    if !is_installed
        || CODE_VARIABLES.iter().any(|name| process.scope.shell.assigned(name).is_some())
    {
        process.may_write();
    }
}

/// Arguments as shell source that gives them back unchanged.
pub(crate) fn quoted(args: &[String]) -> String {
    args.iter().map(|arg| crate::shell::quote(arg)).collect::<Vec<_>>().join(" ")
}

fn owned(args: &[&str]) -> Vec<String> {
    args.iter().map(|arg| (*arg).to_owned()).collect()
}

/// For a program that changes nothing and shows no file's content.
fn harmless(process: &mut Process) {
    process.only_reads();
    process.print(OPAQUE);
}
