//! The settings with which a workspace would make plain git run a program or go elsewhere.
//!
//! Commit and push do not depend on this list, since they read none of the workspace's settings.
//! It tells the operator what a workspace tried.

use gix_glob::wildmatch::Mode;

const KEYS: &str = "include.path includeif.* core.hookspath core.fsmonitor core.pager core.editor \
    core.sshcommand core.gitproxy core.askpass core.alternaterefscommand hook.*.command filter.* \
    pager.* diff.external diff.*.command diff.*.textconv interactive.difffilter merge.*.driver \
    sequence.editor gpg.program gpg.*.program gpg.ssh.defaultkeycommand trailer.*.cmd \
    trailer.*.command gc.recentobjectshook url.*.insteadof url.*.pushinsteadof remote.*.pushurl \
    remote.*.proxy remote.*.vcs remote.*.receivepack remote.*.uploadpack remote.*.push \
    remote.*.mirror remote.*.lfsurl remote.*[/:]*.url remote.pushdefault branch.*.pushremote \
    push.followtags push.recursesubmodules push.pushoption credential.*helper http.*proxy* \
    http.*curloptresolve http.*followredirects http.*ssl* http.*extraheader http.*cookiefile \
    protocol.*allow ssh.variant fetch.bundleuri lfs.url lfs.pushurl lfs.customtransfer.* \
    lfs.standalonetransferagent lfs.extension.*";

/// Whether git would run a program, or send something elsewhere, because of this key.
pub(super) fn is_hazard(key: &str) -> bool {
    KEYS.split(' ').any(|pattern| gix_glob::wildmatch(pattern.into(), key.into(), Mode::empty()))
}

/// What git-lfs, husky and git's own file monitor set, which is not worth a report.
pub(super) fn is_ordinary(key: &str, value: &str) -> bool {
    let lfs = ["git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process", "true"];
    match key {
        "core.hookspath" => matches!(value, ".husky" | ".husky/_"),
        "core.fsmonitor" => matches!(value, "true" | "false"),
        _ => key.starts_with("filter.lfs.") && lfs.contains(&value.replace(" --skip", "").as_str()),
    }
}
