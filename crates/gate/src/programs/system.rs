//! Programs that wipe devices and volumes, and Toprope's own commands.

use super::options::Syntax;
use super::{Program, verbs};
use crate::effect::Change;
use crate::reader::Process;
use crate::{Rule, wildcard};

/// Programs that write over the devices or files that they are given.
const FORMATTERS: &str = "mkfs mkfs.* mke2fs mkswap mkdosfs newfs* blkdiscard";

/// Programs, and the pattern with which they destroy a device or a volume.
const DESTROYERS: &[(&str, &str)] = &[
    ("wipefs", "** -a|--all|-o"),
    ("sgdisk", "** -Z|-z|-o|-d|--zap-all|--zap|--clear|--delete"),
    ("sfdisk", "** --delete"),
    ("parted", "** mklabel|mktable|rm"),
    ("lvremove vgremove pvremove", "*"),
    ("zfs zpool", "destroy"),
    ("btrfs", "subvolume delete"),
    ("cryptsetup", "luksFormat|erase|luksErase"),
    ("mdadm", "** --zero-superblock"),
    ("nvme", "format|sanitize"),
    (
        "diskutil",
        "** erase*|zeroDisk|secureErase|partitionDisk|deleteVolume|deleteContainer|reformat",
    ),
    ("userdel deluser", "** -r|--remove|--remove-home"),
];

/// Toprope's subcommands that are a person's to run.
const FOR_PEOPLE: [&str; 4] = [
    "approve|decline|pause|uninstall|install|ui",
    "policy trust|init|import",
    "lessons accept",
    "vault add|remove",
];

pub fn lookup(name: &str) -> Option<Program> {
    match name {
        "toprope" => Some(toprope),
        "toprope-hook" => {
            Some(|process| process.report(Rule::Tamper, "send Toprope's hook an event by hand"))
        }
        _ if wildcard::listed(FORMATTERS, name) => Some(|process| {
            let args = Syntax::new("-t= -L= -b= -U= -O= -E= -m= -d=").parse(process.args);
            args.operands.iter().for_each(|device| _ = process.write(device, Change::Replace));
        }),
        _ => DESTROYERS.iter().any(|(names, _)| wildcard::listed(names, name)).then_some(destroyer),
    }
}

fn destroyer(process: &mut Process) {
    let destroys = |(names, pattern): &(&str, &str)| {
        wildcard::listed(names, process.name) && verbs::find(pattern, process.args).is_some()
    };
    if DESTROYERS.iter().any(destroys)
        && !verbs::is_rehearsal(process.args)
        && !verbs::has_option("-n|--no-act|--test", process.args)
    {
        process.report(
            Rule::Catastrophe,
            format!("destroy a device, a volume or a home with {}", process.spelled()),
        );
    }
}

fn toprope(process: &mut Process) {
    let own = process.args.split(|arg| arg == "--").next().unwrap_or_default();
    if FOR_PEOPLE.iter().any(|pattern| verbs::find(pattern, own).is_some())
        && !verbs::is_rehearsal(own)
    {
        process
            .report(Rule::Tamper, format!("run {}, which only a person may do", process.spelled()));
    } else if verbs::find("check|log|diff|show|blame|report|export|pending|policy", own).is_some() {
        super::harmless(process);
    }
}
