//! Status, branch and commit.

use serde_json::json;
use toprope_testing::run;

use super::world::{TOPROPE, World, secret, text, with_each_git};

#[test]
fn commits_what_is_selected_with_its_trailers() {
    with_each_git(|world| {
        let token = &world.branch("app", "fix");
        world.sh("app", "git config user.name Impostor; git update-index --split-index
            echo 1 >>README.md; git add README.md; echo 2 >>src/a.js; echo 3 >'src/n ew*.js'
            git rm -q docs/guide.md; echo 4 >docs; echo 5 >skip.log; echo '*.log' >.git/info/exclude");
        let status = world.done("app", &["status"]);
        assert_eq!(status["branch"], "agent/fix");
        assert_eq!(
            status["dirty"][0],
            json!({"path": "README.md", "state": "unchanged", "staged": true})
        );
        let last = || world.sh("app", "git show --name-status --format= --no-renames");

        let author = "Ada Agent <ada@example.com>";
        world.done(
            "app/src",
            &["commit", "-m", "Part", "--author", author, "--model", "m-1", "--token", token, "."],
        );
        assert_eq!(last(), "M\tsrc/a.js\nA\tsrc/n ew*.js");
        assert_eq!(
            world.sh("app", "git log -1 --format='%an %cn%n%(trailers)'"),
            format!(
                "Dev Dev\nCo-authored-by: {author}\nToprope-Model: m-1\nToprope-Workspace: W-000001"
            )
        );
        let mut staged = world.command(TOPROPE, "app");
        run(staged.args(["git", "commit", "-m", "Staged"]).env("TOPROPE_TOKEN", token), "")
            .success();
        assert_eq!(last(), "M\tREADME.md\nD\tdocs/guide.md");
        world.commit("app", token, "rm -r src/deep; ln -s a.js src/deep");
        assert_eq!(last(), "A\tdocs\nA\tsrc/deep\nD\tsrc/deep/b.js");
        assert_eq!(world.sh("app", "git fsck --no-dangling; git status --short"), "");
        world.refused(
            "app",
            &["commit", "-a", "-m", "Nothing", "--token", token],
            "nothing_to_commit",
        );
        for path in ["missing", "skip.log"] {
            world.refused("app", &["commit", "-m", "Typo", "--token", token, path], "failed");
        }
        world.refused("app", &["commit", "-m", "Out", "--token", token, "../seed"], "invalid");
    });
}

#[test]
fn starts_an_empty_repository() {
    with_each_git(|world| {
        world.sh(".", "git init -q --object-format=sha256 new; rm -r remote.git; git init -q --bare --object-format=sha256 remote.git");
        let token = &world.branch("new", "first");
        let commit = world.commit("new", token, "echo 1 >file");
        world.done("new", &["push", "--token", token]);
        assert_eq!(world.remote_tip("agent/first"), commit);
    });
}

#[test]
fn a_secret_leaves_the_repository_as_it_was() {
    let world = World::new();
    let (token, secret) = (&world.branch("app", "leak"), secret());
    world.scratch.write("app/src/key.js", format!("\nconst key = '{secret}';\n"));
    let before = world.fingerprint("app");
    let refusal = world.refused("app", &["commit", "-a", "-m", "Add", "--token", token], "secret");
    assert_eq!(
        (&refusal["findings"][0]["path"], &refusal["findings"][0]["line"]),
        (&json!("src/key.js"), &json!(2))
    );
    assert_eq!(world.fingerprint("app"), before);

    world.scratch.write("app/src/key.js", "clean\n");
    let output = world.toprope("app", &["git", "commit", "-a", "-m", &secret, "--token", token]);
    assert_eq!(output.code, Some(1), "{output}");
    let stored = world.sh(".", "find .local -type f -exec cat {} +");
    assert!(![refusal.to_string(), output.to_string(), stored.clone()].concat().contains(&secret));
    assert!(!stored.contains(token));
}

#[test]
fn no_value_forges_or_hides_a_trailer() {
    let world = World::new();
    let token = &world.branch("app", "forge");
    world.sh("app", "echo 1 >file");
    let commit = ["commit", "-a", "--token", token, "-m", "Subject"];
    for forged in [
        ["--model", "m\nSigned-off-by: Boss"],
        ["--author", "A <a@b>\rSigned-off-by: Boss"],
        ["-m", "toprope-workspace : W-000009"],
        ["-m", "Co-authored-by: Boss <boss@example.com>"],
    ] {
        world.refused("app", &[&commit[..], &forged].concat(), "invalid");
    }
    let divided = "Acked-by: Boss\n---\n# ------------------------ >8 ------------------------";
    world.done("app", &[&commit[..], &["-m", divided]].concat());
    let keys =
        world.sh("app", "git log -1 --format=%B | git interpret-trailers --parse | cut -d: -f1");
    assert_eq!(keys, "Co-authored-by\nToprope-Model\nToprope-Workspace");
}

#[test]
fn only_a_live_token_writes_and_only_to_its_branch() {
    let world = World::new();
    let main = world.sh("app", "git rev-parse main");
    for name in ["../main", "-f", "a b", "a..b", "a@{1}", "x.lock", "a:main", ""] {
        world.refused("app", &["branch", "--", name], "failed");
    }
    let token = &world.branch("app", "agent/one");
    world.refused("app", &["branch", "one"], "invalid");
    world.sh("app", "echo 1 >file");
    let commit =
        |cwd, token, code| world.refused(cwd, &["commit", "-a", "-m", "M", "--token", token], code);
    world.refused("app", &["commit", "-a", "-m", "M"], "capability");
    commit("app", "guess", "capability");
    commit("seed", token, "capability");
    world.sh("app", "git switch -q main");
    commit("app", token, "precondition");
    world.sh(
        "app",
        "git switch -q agent/one; git symbolic-ref refs/heads/agent/one refs/heads/main",
    );
    commit("app", token, "precondition");
    world.refused("app", &["push", "--token", token], "failed");
    world.sh(
        "app",
        "git switch -q main; rm -r .git/refs/heads/agent; ln -s . .git/refs/heads/agent",
    );
    world.refused("app", &["branch", "master"], "failed");
    world.sh("app", "rm .git/refs/heads/agent");

    let second = &world.branch("app", "one");
    commit("app", token, "capability");
    world.scratch.write(
        ".config/toprope/policy.toml",
        "[git]\nnamespace = \"bots/*\"\nprotected_branches = [\"bots/prod\"]",
    );
    commit("app", second, "outside_namespace");
    world.refused("app", &["branch", "prod"], "outside_namespace");
    world.configure("[git]\ntoken_lifetime = 1");
    let brief = world.done("app", &["branch", "brief"]);
    assert_eq!(brief["branch"], "bots/brief");
    std::thread::sleep(std::time::Duration::from_secs(1));
    commit("app", &text(&brief["token"]), "capability");
    assert_eq!(world.sh("app", "git rev-parse main"), main);
}

#[test]
fn signs_with_the_operators_key() {
    with_each_git(|world| {
        let token = &world.branch("app", "signed");
        world.sh(".", "ssh-keygen -q -t ed25519 -N '' -f key; echo \"bot@example.com $(cat key.pub)\" >signers");
        world.configure("[git]\nidentity = { name = \"Bot\", email = \"bot@example.com\" }\nsigning = { format = \"ssh\", key = \"~/key\" }");
        world.commit("app", token, "echo 1 >file");
        let verify = "git -c gpg.ssh.allowedSignersFile=../signers log -1 --format='%G? %cn'";
        assert_eq!(world.sh("app", verify), "G Bot");

        world.configure("");
        world.sh(
            ".",
            "gpg -q --batch --passphrase '' --quick-gen-key dev@example.com ed25519 2>&1
            git config --global commit.gpgSign true",
        );
        world.commit("app", token, "echo 2 >file");
        assert_eq!(world.sh("app", &format!("{verify}; gpgconf --kill all")), "G Dev");
    });
}

#[test]
fn a_dry_run_changes_nothing_and_the_log_is_optional() {
    let world = World::new();
    let token = &world.branch("app", "dry");
    world.pin("");
    world.commit("app", token, "echo 1 >file");
    world.sh("app", "echo 2 >file");
    let before = world.fingerprint(".");
    assert_eq!(
        world.done("app", &["branch", "other", "--worktree", "--dry-run"])["verdict"],
        "allow"
    );
    assert_eq!(
        world.done("app", &["commit", "-am", "M", "--token", token, "--dry-run"])["plan"][2],
        "  file"
    );
    assert_eq!(world.done("app", &["push", "--token", token, "--dry-run"])["verdict"], "ask");
    assert_eq!(world.fingerprint("."), before);

    let logged = |level, args: &[&str]| {
        run(world.command(TOPROPE, "app").arg("git").args(args).env("TOPROPE_LOG", level), "")
            .stderr
    };
    assert_eq!(logged("", &["status"]), "");
    let commit = logged("info", &["commit", "-am", "M", "--token", token]);
    assert!(commit.contains("INFO toprope.vcs.commit") && !commit.contains("vcs.exec"), "{commit}");
    let branch = logged("toprope.vcs=debug", &["branch", "logged"]);
    assert!(
        branch.contains("INFO toprope.vcs.branch") && branch.contains("DEBUG toprope.vcs.exec"),
        "{branch}"
    );
}

#[test]
fn a_faulty_configuration_names_its_line() {
    let world = World::new();
    let remote = "[[git.remotes]]\nname = \"origin\"\n";
    for (config, expected) in [
        ("[git]\ntimout = 5".into(), "did you mean `timeout`?"),
        ("[git.remotes.origin]\nurl = \"/a\"".into(), "double brackets"),
        (format!("{remote}url = \"https://forge.example/a\""), "config.toml:3:7"),
        (format!("{remote}url = \"git@forge.example:a\"\ncredential = \"none\""), "key_file"),
        (format!("{remote}url = \"https://me:hunter2secret@forge.example/a\""), "holds a login"),
    ] {
        world.configure(&config);
        let message = text(&world.refused("app", &["status"], "invalid")["message"]);
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
    world.configure("\u{feff}[git]\r\ntimeout = 5\r\n");
    world.done("app", &["status"]);
}

#[test]
fn status_and_commit_see_files_as_git_converts_them() {
    with_each_git(|world| {
        world.sh("app", r"git config --global core.excludesFile '~/ignore'; echo '*.tmp' >../ignore; touch a.tmp
            printf '*.bat text eol=crlf\n*.bin filter=lfs\n' >.gitattributes; git sparse-checkout set src");
        let token = &world.branch("app", "converted");
        world.commit("app", token, r"printf 'a\r\n' | tee run.bat raw.txt data.bin");
        let stored = world.sh("app", "git cat-file -s HEAD:run.bat; git cat-file -s HEAD:raw.txt; git ls-tree -r --name-only HEAD docs a.tmp");
        assert_eq!(stored, "2\n3\ndocs/guide.md");
        let dirty = |change| {
            world.sh("app", change);
            world.done("app", &["status"])["dirty"].as_array().unwrap().len()
        };
        assert_eq!(dirty("touch -d 2001-01-01 run.bat raw.txt data.bin"), 0);
        assert_eq!(dirty("chmod +x run.bat; echo a >raw.txt; echo b >data.bin"), 3);
    });
}

#[test]
fn the_journal_of_an_agents_shell_keeps_no_token() {
    let world = World::new();
    let token = world.branch("app", "a");
    let command =
        format!("export TOPROPE_TOKEN={token}; toprope git push --token {token}; T={token}");
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": world.scratch.path("app"),
        "tool_name": "Bash", "tool_input": {"command": command}});
    let mut hook = world.command(env!("CARGO_BIN_EXE_toprope-hook"), "app");
    assert_eq!(run(hook.args(["claude", "PreToolUse"]), payload.to_string()).success(), "");
    let log = world.toprope("app", &["log"]).success();
    assert!(log.contains("toprope git push") && !log.contains(&token), "{log}");
    assert!(log.contains("completed toprope git branch a") && !log.contains("proposed"), "{log}");
}
