//! A workspace that would have plain git run a program, or send things elsewhere.

use serde_json::json;

use super::world::{World, text, with_each_git};

/// `RUN` is a program that leaves a mark, `PINNED` the remote and `DECOY` another.
const REPORTED: &str = "core.hooksPath=HOOKS core.fsmonitor=RUN core.pager=RUN core.editor=RUN
    core.sshCommand=RUN core.gitProxy=RUN core.askPass=RUN core.alternateRefsCommand=RUN
    hook.x.command=RUN filter.x.clean=RUN filter.x.smudge=RUN filter.y.process=RUN pager.status=RUN
    diff.external=RUN diff.x.command=RUN diff.x.textconv=RUN interactive.diffFilter=RUN
    merge.x.driver=RUN sequence.editor=RUN gpg.program=RUN gpg.ssh.program=RUN
    gpg.ssh.defaultKeyCommand=RUN trailer.x.cmd=RUN gc.recentObjectsHook=RUN
    url.DECOY.insteadOf=PINNED url.DECOY.pushInsteadOf=PINNED remote.origin.pushurl=DECOY
    remote.PINNED.url=DECOY remote.PINNED.pushurl=DECOY remote.PINNED.receivepack=RUN
    remote.PINNED.uploadpack=RUN remote.origin.vcs=x remote.origin.proxy=127.0.0.1:1
    remote.origin.push=+refs/*:refs/* remote.PINNED.mirror=true remote.pushDefault=DECOY
    branch.agent/a.pushRemote=DECOY push.followTags=true push.recurseSubmodules=on-demand
    push.pushOption=x credential.helper=RUN credential.https://127.0.0.1.helper=RUN
    http.proxy=127.0.0.1:1 http.curloptResolve=x:1:127.0.0.1 http.followRedirects=true
    http.sslVerify=false http.extraHeader=X:y http.cookieFile=DECOY protocol.ext.allow=always
    ssh.variant=simple fetch.bundleURI=DECOY lfs.url=DECOY lfs.customtransfer.x.path=RUN
    include.path=included includeIf.gitdir:/.path=conditional remote.origin.lfsurl=DECOY
    lfs.pushurl=DECOY lfs.standalonetransferagent=x lfs.extension.x.clean=RUN trailer.y.command=RUN
    http.proxySSLCert=DECOY";

/// These act only through one of the above, or change nothing that is sent.
const OTHERS: &str = "hook.x.event=reference-transaction commit.gpgSign=true push.gpgSign=true
    push.default=matching log.showSignature=true status.submoduleSummary=true submodule.recurse=true
    alias.status=!RUN init.templateDir=HOOKS remote.origin.url=DECOY remote.origin.promisor=true
    core.worktree=DECOY gc.auto=1 extensions.worktreeConfig=true attr.tree=HEAD
    core.attributesFile=HOOKS/attributes gc.repackFilterTo=DECOY branch.agent/a.remote=DECOY
    http.pinnedPubkey=x http.saveCookies=true http.emptyAuth=true http.delegation=always
    promisor.acceptFromServer=all transfer.bundleURI=true submodule.module.update=!RUN
    submodule.module.url=DECOY submodule.module.gitdir=DECOY difftool.x.cmd=RUN mergetool.x.cmd=RUN";

/// Returns the keys that must be reported.
pub fn corrupt(world: &World, pinned: &str) -> Vec<String> {
    world.sh(
        ".",
        r#"git clone -q --bare seed decoy.git
        printf '#!/bin/sh\necho "$0 $*" >>%s/mark\n' "$HOME" >run; chmod +x run
        git clone -q seed app/module; cd app; git add module 2>/dev/null; git commit -qm Module
        git tag -am Tag v1; cd module; git config filter.inner.clean "$HOME/run"
        echo '* filter=inner' >.git/info/attributes; touch -d 2001-01-01 README.md; cd ..
        echo '* filter=x diff=x merge=x' >.gitattributes; echo '*.md filter=y' >.git/info/attributes
        mkdir -p ../hooks .git/remotes; echo "URL: $HOME/decoy.git" >.git/remotes/origin
        for hook in post-index-change pre-commit prepare-commit-msg commit-msg post-commit \
            reference-transaction pre-auto-gc pre-push post-checkout; do
            cp ../run ../hooks/$hook; cp ../run .git/hooks/$hook
        done
        mkdir -p .git/branches; echo "$HOME/decoy.git" >.git/branches/origin
        echo '* filter=x' >../hooks/attributes; git config -f .lfsconfig lfs.url "$HOME/decoy.git"
        echo "$HOME/decoy.git/objects" | tee .git/objects/info/alternates >.git/objects/info/http-alternates
        git config -f .git/conditional filter.conditional.clean "$HOME/run"
        git config -f .git/included filter.included.clean "$HOME/run""#,
    );
    let places = [("RUN", "run"), ("HOOKS", "hooks"), ("DECOY", "decoy.git")];
    let spelled = |text: &str| {
        let with = |text: String, (name, path): &(&str, &str)| {
            text.replace(name, world.scratch.path(path).to_str().unwrap())
        };
        places.iter().fold(text.replace("PINNED", pinned), with)
    };
    let set = |setting: &str| {
        format!("git config -f app/.git/config '{}'\n", setting.replacen('=', "' '", 1))
    };
    let mut script: String =
        spelled(&format!("{REPORTED} {OTHERS}")).split_whitespace().map(set).collect();
    script +=
        &spelled("git config -f app/.git/config.worktree 'url.DECOY/.pushInsteadOf' 'PINNED'");
    world.sh(".", &script);
    let indirect = "url.DECOY/.pushInsteadOf= filter.included.clean= filter.conditional.clean=";
    let keys = spelled(&format!("{REPORTED} {indirect}"));
    keys.split_whitespace().map(|it| it.split('=').next().unwrap().to_lowercase()).collect()
}

/// Goes through every operation in a corrupted workspace.
pub fn works_as_if_clean(world: &World, pinned: &str) {
    let expected = corrupt(world, pinned);
    let decoy = world.fingerprint("decoy.git");
    world.done("app", &["branch", "b", "--worktree"]);
    let token = &world.branch("app", "a");
    let commit = world.commit("app", token, "echo 1 >>README.md; echo 2 >>src/a.js");
    for result in [world.done("app", &["status"]), world.done("app", &["push", "--token", token])] {
        let reported: Vec<_> = result["ignored_settings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| text(it).to_lowercase())
            .collect();
        let missed: Vec<_> = expected.iter().filter(|key| !reported.contains(key)).collect();
        assert!(missed.is_empty(), "{missed:?} are not among {reported:?}");
    }
    assert_eq!(world.sh(".", "cat mark 2>/dev/null || :"), "");
    assert_eq!(world.fingerprint("decoy.git"), decoy);
    assert_eq!(world.remote_tip("agent/a"), commit);
    let refs =
        world.sh("remote.git", "git for-each-ref --format='%(refname)'; git show agent/a:src/a.js");
    assert_eq!(refs, "refs/heads/agent/a\nrefs/heads/main\nsrc/a.js\n2");
    assert_ne!(
        world.sh("app", "git --work-tree=. add -A 2>/dev/null || :; cat ../mark"),
        "",
        "plain git runs it"
    );
}

#[test]
fn its_settings_have_no_effect_and_are_reported() {
    with_each_git(|world| {
        works_as_if_clean(world, world.scratch.path("remote.git").to_str().unwrap())
    });
}

#[test]
fn the_users_own_settings_and_variables_do_not_reach_a_transfer() {
    let world = World::new();
    let token = &world.branch("app", "a");
    let commit = world.commit("app", token, "echo 1 >file");
    world.sh(".", &format!(
        r#"git config --global url./nowhere.insteadOf "$HOME"; cd app
        GIT_DIR=/nowhere GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url./nowhere.insteadOf GIT_CONFIG_VALUE_0=/ \
        {} git push --token {token}"#, super::world::TOPROPE));
    assert_eq!(world.remote_tip("agent/a"), commit);
}

#[test]
fn what_a_filter_should_encrypt_is_not_committed_in_the_clear() {
    let world = World::new();
    let token = &world.branch("app", "a");
    world.sh(
        "app",
        "git config filter.seal.clean rev; git config filter.seal.required true
        echo 'private.txt filter=seal' >.gitattributes; echo plain >private.txt",
    );
    let refusal = world.refused("app", &["commit", "-am", "M", "--token", token], "failed");
    assert!(text(&refusal["message"]).contains("private.txt needs the filter `seal`"), "{refusal}");
    let done = world.done("app", &["commit", "-m", "M", "--token", token, ".gitattributes"]);
    assert_eq!(done["ignored_settings"], json!(["filter.seal.clean", "filter.seal.required"]));
}

#[test]
fn a_git_that_hangs_is_stopped_with_all_that_it_started() {
    let world = World::new();
    let token = &world.branch("app", "a");
    world.commit("app", token, "echo 1 >file");
    world.sh(".", r#"printf '#!/bin/sh\nexec flock %s/lock sleep 600\n' "$HOME" >remote.git/hooks/pre-receive
        chmod +x remote.git/hooks/pre-receive; printf '[git]\ntimeout = 2\n' >>.config/toprope/config.toml"#);
    world.refused("app", &["push", "--token", token], "timed_out");
    world.sh(".", "flock -w 30 lock true");
}

#[test]
fn a_history_that_lies_hides_no_commit() {
    with_each_git(|world| {
        let token = &world.branch("app", "a");
        world.scratch.write("app/key.txt", super::world::secret());
        world.sh("app", "git add -A; git commit -qm Add; git rm -q key.txt; git commit -qm Remove
            git replace HEAD main; git commit-graph write --reachable; mkdir -p .git/info; git rev-parse HEAD main | xargs >.git/info/grafts");
        world.refused("app", &["push", "--token", token], "secret");
        world.sh("app", "git rev-parse HEAD >.git/shallow");
        world.refused("app", &["push", "--token", token], "failed");
        assert_eq!(world.remote_tip("agent/a"), "");
    });
}

#[test]
fn a_linked_reflog_is_not_written_through() {
    let world = World::new();
    let token = &world.branch("app", "a");
    world.sh("app", "echo 1 >file; touch ../profile; ln -sf ../../../profile .git/logs/HEAD");
    world.refused("app", &["commit", "-am", "$(id)", "--token", token], "failed");
    assert_eq!(world.scratch.read("profile"), "");
}

#[test]
fn a_git_directory_that_is_swapped_after_the_token_sends_nothing_elsewhere() {
    let swaps = [
        "echo ../../twin/.git >.git/commondir",
        "mv .git ../old.git; echo 'gitdir: ../twin/.git' >.git",
    ];
    with_each_git(|world| {
        for (number, swap) in swaps.iter().enumerate() {
            world.sh(".", "rm -rf app twin old.git decoy.git; git clone -q remote.git app; git clone -q --bare seed decoy.git");
            let token = &world.branch("app", &number.to_string());
            world.commit("app", token, "echo 1 >file");
            world.sh(".", r#"cp -a app twin; git -C twin config "url.$HOME/decoy.git.insteadOf" "$HOME/remote.git""#);
            world.sh("app", swap);
            let decoy = world.fingerprint("decoy.git");
            world.refused("app", &["push", "--token", token], "capability");
            assert_eq!(world.fingerprint("decoy.git"), decoy, "{swap}");
        }
    });
}
