//! `rsync` and `scp`, which copy between folders and hosts.

use std::path::Path;

use super::options::Syntax;
use super::{Program, files, network};
use crate::effect::Change;
use crate::facts::FileKind;
use crate::reader::Process;
use crate::{Rule, paths, wildcard};

pub fn lookup(name: &str) -> Option<Program> {
    matches!(name, "rsync" | "scp").then_some(sync)
}

const RSYNC: Syntax = Syntax::new(
    "-e= -f= -B= -T= --rsh= --exclude= --include= --filter= --exclude-from= --include-from= --files-from= \
     --chmod= --chown= --rsync-path= --bwlimit= --timeout= --port= --link-dest= --backup-dir=",
);
const SCP: Syntax = Syntax::new("-P= -i= -o= -F= -J= -l= -c= -S=");

fn remote_host(operand: &str) -> Option<&str> {
    operand
        .split_once(':')
        .is_some_and(|(before, _)| !before.contains('/'))
        .then(|| network::host(operand))
}

fn sync(process: &mut Process) {
    let is_rsync = process.name == "rsync";
    let args = if is_rsync { RSYNC } else { SCP }.parse(process.args);
    let Some((target, sources)) =
        args.operands.split_last().filter(|(_, sources)| !sources.is_empty())
    else {
        return;
    };
    if is_rsync && args.has("-n --dry-run --list-only") {
        return super::harmless(process);
    }
    let deletes = process.args.iter().any(|arg| arg.starts_with("--del"));
    let (remote, local): (Vec<&str>, Vec<&str>) =
        sources.iter().partition(|source| remote_host(source).is_some());
    if args.has("--remove-source-files") && remote_host(target).is_some() {
        process.delete(&local, true);
    }
    if let Some(host) = remote_host(target) {
        process.reader.connect(host);
        let mut content = if local.is_empty() { String::new() } else { process.input(&local) };
        // With rules that are not followed here, any file may be left out.
        if !args.has("-f -F --filter --exclude-from --files-from") {
            content +=
                &process.reader.stores_inside(&local, &args.values("--exclude"), &process.scope);
        }
        process.reader.send(&content, host);
        if deletes {
            process.report(
                Rule::UnknownTarget,
                format!("delete files in {target}, which cannot be seen from here"),
            );
        }
        return;
    }
    let is_folder = process.kind(target) == Some(FileKind::Directory) || target.ends_with('/');
    for source in remote {
        process.reader.connect(network::host(source));
        let name = paths::base_name(source.rsplit(':').next().unwrap_or(source));
        let landing = if is_folder && !source.ends_with('/') {
            format!("{target}/{name}")
        } else {
            (*target).to_owned()
        };
        if deletes {
            process.delete(&[&landing], true);
        } else if process.kind(&landing) == Some(FileKind::Directory) {
            process.write(&landing, Change::Create);
        } else {
            let content = process.fetched();
            process.write(&landing, Change::Replace);
            process.write_text(&landing, &content, false);
        }
    }
    let excluded =
        if args.has("--delete-excluded") { Vec::new() } else { args.values("--exclude") };
    let overwrite = !args.has("--ignore-existing -b --backup");
    for source in local {
        // To rsync, `folder/` means what is in the folder.
        let source = if is_rsync && source.ends_with('/') {
            format!("{source}.")
        } else {
            source.to_owned()
        };
        let into_folder =
            is_folder || is_rsync && process.kind(&source) == Some(FileKind::Directory);
        files::copy(process, &[&source], target, into_folder, overwrite);
        for pair in files::destinations(process, &[&source], target, into_folder)
            .into_iter()
            .filter(|_| deletes)
        {
            match pair {
                (Some(from), Some(to)) => delete_extras(process, &from, &to, &excluded),
                _ => process.delete(&[target], true),
            }
        }
    }
}

/// Deletes what is in `to` and not in `from`.
fn delete_extras(process: &mut Process, from: &Path, to: &Path, excluded: &[&str]) {
    let mut doomed = Vec::new();
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = pending.pop() {
        let Some(entries) = process.reader.list(&to, &process.scope) else {
            return process.report(
                Rule::UnknownTarget,
                format!("delete from {}, which holds too many files to list", to.display()),
            );
        };
        for (name, kind) in entries {
            if excluded.iter().any(|pattern| wildcard::matches(pattern.trim_matches('/'), &name)) {
                continue;
            }
            let (from, to) = (from.join(paths::from_text(&name)), to.join(paths::from_text(&name)));
            match process.reader.kind(&from, &process.scope) {
                None => doomed.push(to),
                Some(FileKind::Directory) if kind == FileKind::Directory => {
                    pending.push((from, to))
                }
                Some(_) => {}
            }
        }
    }
    process.reader.delete_paths(doomed, &process.scope);
}
