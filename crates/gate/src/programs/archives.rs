//! Archivers and compressors, which can copy credentials and delete what they pack.

use super::Program;
use super::options::Syntax;
use crate::effect::Change;
use crate::reader::Process;
use crate::reader::unknown::OPAQUE;

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "tar" | "gtar" | "bsdtar" => tar,
        "zip" => zip,
        "7z" | "7za" | "7zz" => |process| {
            let args = Syntax::new("-p? -x?").parse(process.args);
            if args.operand(0) == "a" {
                pack(process, args.operand(1), args.operands_from(2), &[], false);
            }
        },
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "zstd" => |process| {
            let args = Syntax::new("").parse(process.args);
            if args.operands.is_empty() || args.has("-c --stdout") {
                let input = process.input(&args.operands);
                let output = process.reader.unknowns.transformed(&input);
                process.only_reads();
                process.print(&output);
            }
        },
        _ => return None,
    })
}

fn tar(process: &mut Process) {
    let mut words = process.args.to_vec();
    // In `tar czf a.tgz`, the letters need no dash and the archive follows all of them.
    if let Some(letters) = words.first_mut().filter(|letters| !letters.starts_with('-')) {
        *letters = format!(
            "-{}{}",
            letters.replace('f', ""),
            if letters.contains('f') { "f" } else { "" }
        );
    }
    let args = Syntax::gnu(
        "-f= -C= -T= -X= --file= --directory= --exclude= --create --remove-files --list",
    )
    .parse(&words);
    let archive = process.absolute(args.value("-f --file").unwrap_or("-"));
    let archive = if archive.ends_with("/-") { "-" } else { &archive };
    if let Some(directory) = args.value("-C --directory") {
        process.enter(directory);
    }
    if args.has("-c -r -u --create") {
        let excluded = if args.has("-X --exclude-from --exclude-vcs-ignores") {
            vec!["*"]
        } else {
            args.values("--exclude")
        };
        pack(process, archive, &args.operands, &excluded, args.has("--remove-files"));
    } else if args.has("-t --list") {
        super::harmless(process);
    } else {
        process.write(".", Change::Create);
    }
}

fn zip(process: &mut Process) {
    let mut groups = process.args.split(|arg| arg == "-x" || arg == "--exclude");
    let args = Syntax::new("-P=").parse(groups.next().unwrap_or_default());
    let excluded: Vec<&str> = groups.flatten().map(String::as_str).collect();
    pack(process, args.operand(0), args.operands_from(1), &excluded, args.has("-m --move"));
}

fn pack(process: &mut Process, archive: &str, members: &[&str], excluded: &[&str], removes: bool) {
    let mut content = if members.is_empty() { OPAQUE.into() } else { process.input(members) };
    content += &process.reader.stores_inside(members, excluded, &process.scope);
    let packed = process.reader.unknowns.transformed(&content);
    process.print(if archive == "-" { &packed } else { "" });
    if archive != "-" {
        process.write_text(archive, &packed, false);
    }
    if removes {
        process.delete(members, true);
    }
}
