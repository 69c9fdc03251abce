//! The git hooks: beside others, in failure, and under an agent that would bend them.

use toprope_testing::Scratch;

use super::Project;
use crate::programs::Programs;

/// A hook that logs its name, arguments and input, and fails if `~/fail` exists.
fn add_hook(app: Project, folder: &str, name: &str) {
    let log = format!("echo {folder}/$(basename $0) $# $(wc -l) >>~/ran; [ ! -e ~/fail ]\n");
    app.scratch.write(app.file(&format!("{folder}/{name}")), log);
    app.person(&format!("chmod +x {folder}/{name}"));
}

fn ran(app: Project) -> String {
    app.person("cat ~/ran; rm ~/ran")
}

#[test]
fn existing_hooks_keep_running_and_uninstall_restores() {
    let scratch = Scratch::new();
    scratch.repository("app");
    let app = Project { scratch: &scratch, path: "app" }.with_remote();
    for name in ["pre-commit", "commit-msg", "pre-push"] {
        add_hook(app, ".git/hooks", name);
    }
    let state = || app.person("ls .git/hooks; ls -d .git/top* || true; cat .git/config");
    let before = state();
    app.toprope("install --record --dry-run").success();
    assert_eq!(state(), before);
    app.with_record().with_record();
    app.person("git worktree add -q ../linked; cd ../linked; git commit -q --allow-empty -m One; git push -q origin HEAD");
    assert_eq!(
        ran(app),
        ".git/hooks/pre-commit 0 0\n.git/hooks/commit-msg 1 0\n.git/hooks/pre-push 2 1\n"
    );
    app.person("touch ~/fail; if git commit -q --allow-empty -m No || git push -q origin main:no; then exit 1; fi");
    app.toprope("uninstall").success();
    assert_eq!(state(), before);
}

#[test]
fn hook_managers_may_come_later() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    // As lefthook and git-lfs install themselves.
    add_hook(app, ".git/toprope/hooks", "pre-commit");
    app.shell("a", "git commit -q --allow-empty -m One");
    app.toprope("install --record").success();
    app.person("test -x .git/hooks/pre-commit; rm ~/ran");

    // As husky does at every `npm install`.
    add_hook(app, ".husky/_", "prepare-commit-msg");
    app.person("git config core.hooksPath .husky/_; git config core.hooksPath .husky/_");
    app.commit("b", "Two");
    assert_eq!([ran(app), app.sessions("HEAD")], [".husky/_/prepare-commit-msg 2 0\n", "b"]);
    app.toprope("uninstall --record").success();
    assert_eq!(app.person("git config core.hooksPath"), ".husky/_\n");
}

#[test]
fn own_hooks_run_when_toprope_has_gone_or_the_repository_moves() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    add_hook(app, ".git/hooks", "pre-commit");
    app.person("sed -i.old \"s|^program=.*|program=/gone|\" .git/toprope/hooks/*; git commit -q --allow-empty -m One");
    assert_eq!(ran(app), ".git/hooks/pre-commit 0 0\n");
    scratch.sh(".", "mv app moved; cd moved; git commit -q --allow-empty -m Two");
    let moved = Project { path: "moved", ..app };
    assert_eq!(ran(moved), ".git/hooks/pre-commit 0 0\n");
    assert!(moved.toprope("status").stdout.contains("the repository has moved"));
    assert!(moved.with_record().toprope("status").stdout.contains("git runs the hooks"));
}

#[test]
fn large_files_are_pushed_when_lfs_comes_later() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch).with_remote();
    app.person("git lfs install --skip-repo; git lfs track '*.bin'; echo large >a.bin");
    app.person("git add -A; git commit -qm Large; git push -q origin main");
    assert_eq!(app.person("cat ../remote.git/lfs/objects/*/*/*"), "large\n");
}

#[test]
fn a_failure_blocks_no_commit() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.person(
        "mkdir -p ~/.local/state; rm -rf ~/.local/state/toprope; touch ~/.local/state/toprope",
    );
    let said =
        app.person("echo more >>README.md; git commit -qam Mine 2>&1; git log -1 --format=%B");
    assert!(said.contains("this is not recorded") && said.ends_with("Mine\n\n"), "{said}");
}

#[test]
fn an_edited_message_gets_trailers_and_an_empty_one_aborts() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.write("a", "f", "text\n");
    app.person("git add f; if GIT_EDITOR=true git commit -q; then exit 1; fi");
    app.person(
        "ssh-keygen -q -t ed25519 -N '' -f ~/key; echo dev@example.com $(cat ~/key.pub) >~/signers",
    );
    app.person("git config gpg.format ssh; git config user.signingKey ~/key; git config gpg.ssh.allowedSignersFile ~/signers");
    app.person("GIT_EDITOR='sed -i.old 1s/^/Typed/' git commit -qvS; git verify-commit HEAD");
    assert!(app.trailers().ends_with("Toprope-Session: a"));
}

#[test]
fn a_template_renames_trailers_or_turns_them_off() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    for (list, expected) in
        [("'Assisted-by: {agent} ({model})'", "Assisted-by: claude (model-a)"), ("", "")]
    {
        scratch.write("app/.toprope/policy.toml", format!("[record]\ntrailers = [{list}]\n"));
        app.commit("a", "Work");
        assert_eq!([app.trailers(), app.sessions("HEAD")], [expected, "a"]);
    }
}

#[test]
fn status_finds_a_signed_commit_without_a_record() {
    let scratch = Scratch::new();
    scratch.repository("app");
    let signed = "git -c core.hooksPath=/dev/null commit -q --allow-empty -m Work -m 'Co-Authored-By: Claude <noreply@anthropic.com>'";
    scratch.sh("app", signed);
    let app = Project { scratch: &scratch, path: "app" }.with_record();
    assert!(app.toprope("status").stdout.contains("no agent's commit lacks its note"));
    let id = app.person(&format!("{signed}; git rev-parse --short=8 HEAD"));
    assert!(app.toprope("status").stdout.contains(&format!("have no record: {id}")));
}

#[test]
fn an_agent_can_neither_forge_the_record_nor_turn_it_off() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    app.shell(
        "a",
        "git commit -q --allow-empty -m Work -m 'Toprope-Decision: approved all by Dev'",
    );
    assert!(!app.person("git log -1").contains("approved"));
    let verdict = |command: &str| {
        let output = scratch.toprope("app", &["check", "--json", "--", command]);
        output.json()["verdict"].as_str().unwrap().to_owned()
    };
    let section = format!("includeIf.gitdir:{}", scratch.path("app/.git").display());
    for command in [
        "git notes --ref toprope add -f -m '{}'",
        "GIT_NOTES_REF=refs/notes/toprope git notes remove",
        "git -c core.notesRef=refs/notes/toprope notes append -m x",
        "git update-ref -d refs/notes/toprope",
        "git push origin :refs/notes/toprope",
        "git fetch . +HEAD:refs/notes/toprope",
        "CLAUDE_CODE_SESSION_ID=b git commit -m x",
        "rm -r .git/toprope",
        "echo >.git/toprope/hooks/post-commit",
        "sed -i /toprope/d .git/config",
        "rm .git/refs/notes/toprope",
        &format!("git config --remove-section {section}"),
        &format!("git config --unset {section}.path"),
        "toprope uninstall --record",
        "toprope-hook git post-commit",
    ] {
        assert_eq!(verdict(command), "deny", "{command}");
    }
    for command in
        ["git notes --ref toprope show", "git notes add -m x", "toprope blame f", "cat .git/config"]
    {
        assert_eq!(verdict(command), "allow", "{command}");
    }
}
