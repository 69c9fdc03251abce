//! What a push sends, and who decides.

use std::process::Stdio;

use serde_json::{Value, json};

use super::world::{STANDING, TOPROPE, World, secret, text, with_each_git};

fn phases(world: &World, tool: &str) -> Vec<String> {
    let log = world.toprope("app", &["log", "--json"]).json();
    let entries = log.as_array().unwrap().iter().rev();
    entries.filter(|entry| entry["tool"] == tool).map(|entry| text(&entry["phase"])).collect()
}

fn pending(world: &World) -> Value {
    world.toprope(".", &["pending", "--json"]).json()
}

#[test]
fn is_held_until_a_person_approves_that_very_commit() {
    let world = World::new();
    world.pin("");
    let token = &world.branch("app", "held");
    let first = world.commit("app", token, "echo 1 >>src/a.js");
    let push = &["push", "--token", token, "--intent", "Share the fix"];
    let hold = || text(&world.refused("app", push, "held")["request"]);
    let request = hold();
    assert_eq!(hold(), request);
    let shown = world.scratch.normalize(text(&pending(&world)[0]["command"]));
    assert_eq!(
        shown.replace(&first, "ID").replace(&first[..12], "ID"),
        "push ID\nto refs/heads/agent/held at ~/remote.git (origin)\nwhich is at no commit\n\
         commits:\n  ID Change\nfiles:\n  src/a.js\nintent: Share the fix"
    );

    world.toprope(".", &["approve", &request]).success();
    let second = world.commit("app", token, "echo 2 >>src/a.js");
    world.toprope(".", &["decline", &hold(), "--reason", "Not yet"]).success();
    assert!(text(&world.refused("app", push, "declined")["message"]).contains("Not yet"));
    world.toprope(".", &["approve", &hold()]).success();
    world.sh(
        ".",
        "cp -r remote.git other.git; sed -i s/remote.git/other.git/ .config/toprope/config.toml",
    );
    hold();
    assert_eq!(world.remote_tip("agent/held"), "");

    world.pin("");
    world.toprope(".", &["approve", &hold()]).success();
    let pushed = world.done("app", push);
    assert_eq!(
        pushed["contract"],
        json!({"level": "L4", "blast_radius": "external", "reversibility": "irreversible"})
    );
    assert_eq!(world.remote_tip("agent/held"), second);
    let all = ["proposed", "arbitrating", "pending_approval", "approved", "executing", "completed"];
    assert!(phases(&world, "git.push").ends_with(&all.map(String::from)));
    assert_eq!(world.done("app", &["status"])["upstream"], "origin/agent/held");
    assert_eq!(world.done("app", push)["pushed"], false);
}

/// Starts a push that waits, lets `meanwhile` act, and approves it.
fn approve_after(world: &World, token: &str, meanwhile: impl FnOnce()) -> Value {
    let mut push = world.command(TOPROPE, "app");
    push.args(["git", "push", "--json", "--wait", "60", "--token", token]);
    let mut child = push.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while pending(world)[0].is_null() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    meanwhile();
    world.toprope(".", &["approve", &text(&pending(world)[0]["id"])]).success();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn what_changes_while_it_waits_is_not_pushed() {
    let world = World::new();
    world.pin("");
    let token = &world.branch("app", "wait");
    let shown = world.commit("app", token, "echo 1 >file");
    approve_after(&world, token, || drop(world.commit("app", token, "echo 2 >file")));
    assert_eq!(world.remote_tip("agent/wait"), shown);

    assert_eq!(approve_after(&world, token, || world.configure(""))["error"], "not_configured");
    world.pin("");
    let moved = approve_after(&world, token, || {
        drop(world.sh("remote.git", "git branch -f agent/wait main"))
    });
    assert!(text(&moved["message"]).contains("stale info"), "{moved}");
    assert_eq!(phases(&world, "git.push").last().unwrap(), "failed");
}

#[test]
fn the_config_and_the_gate_both_have_their_say() {
    let world = World::new();
    let token = &world.branch("app", "rules");
    world.commit("app", token, "echo 1 >file");
    let push = &["push", "--token", token];
    world.refused("app", &["push", "--token", token, "--remote", "../seed"], "not_configured");
    world.pin("repository = \"~/seed\"");
    world.refused("app", push, "not_configured");
    world.pin("standing_approval = [\"agent/docs/*\"]");
    world.refused("app", push, "held");
    world.pin(&format!("repository = \"~/app\"\n{STANDING}"));
    let rule =
        "[[rules]]\nid = \"frozen\"\nprogram = \"git\"\nverbs = [\"push\"]\nverdict = \"deny\"";
    for (policy, code) in [("[verdicts]\npush = \"ask\"", "held"), (rule, "denied")] {
        world.scratch.write("app/.toprope/policy.toml", policy);
        world.refused("app", push, code);
    }
    world.scratch.write("app/.toprope/policy.toml", "profile = \"unattended\"");
    assert_eq!(world.done("app", push)["updated_refs"], json!(["refs/heads/agent/rules"]));
}

#[test]
fn finds_a_secret_that_history_or_the_workspace_hides() {
    with_each_git(|world| {
        let token = &world.branch("app", "hidden");
        world.scratch.write("app/key.txt", secret());
        world.sh(
            "app",
            "git add -A; git commit -qm Add; git rm -q key.txt; git commit -qm Remove
            git replace HEAD~1 main; git update-ref refs/remotes/origin/main HEAD",
        );
        let refusal = world.refused("app", &["push", "--token", token], "secret");
        assert_eq!(refusal["findings"][0]["path"], "key.txt");

        world.sh(
            "app",
            &format!("git reset -q --hard main; git commit -q --allow-empty -m {}", secret()),
        );
        world.refused("app", &["push", "--token", token], "secret");

        world.sh("app", "git reset -q --hard main");
        world.commit("app", token, "echo harmless >file");
        world.scratch.write("key.txt", secret());
        world.sh("app", r#"place() { echo ".git/objects/$(echo "$1" | sed 's,..,&/,')"; }
            cp -f "$(place "$(git hash-object -w ../key.txt)")" "$(place "$(git rev-parse HEAD:file)")""#);
        world.refused("app", &["push", "--token", token], "failed");
        assert_eq!(world.remote_tip("agent/hidden"), "");
    });
}

#[test]
fn sends_only_what_the_remote_lacks_from_any_kind_of_clone() {
    with_each_git(|world| {
        world.sh(".", "git -C remote.git config uploadpack.allowFilter true
            git clone -q --depth 1 file://$HOME/remote.git shallow
            git clone -q --filter=blob:none file://$HOME/remote.git blobless
            git clone -q $(git clone -h 2>&1 | grep -q ref-format && echo --ref-format=reftable) remote.git table
            cd seed; for n in 1 2 3; do echo $n >>docs/guide.md; git commit -qam Advance; done
            git push -q ../remote.git main");
        for clone in ["app", "shallow", "blobless", "table"] {
            let made = world.done(clone, &["branch", clone, "--worktree"]);
            let (root, token) = (&text(&made["worktree"]), &text(&made["token"]));
            assert_eq!(world.sh(root, "git status --short; cat src/a.js"), "src/a.js");
            assert_eq!(world.sh(clone, "git branch --show-current"), "main");
            for change in ["echo 1 >>src/deep/b.js", "mv src lib", "rm -r lib/deep"] {
                let commit = world.commit(root, token, &format!("{change}; echo {clone} >name"));
                let pushed = world.done(clone, &["push", "--token", token]);
                assert_eq!(pushed["commits"], json!([{"sha": commit, "subject": "Change"}]));
                assert_eq!(world.remote_tip(&format!("agent/{clone}")), commit);
            }
        }
    });
}

#[test]
fn pushes_merges_and_never_forces() {
    with_each_git(|world| {
        let token = &world.branch("app", "merge");
        let push = &["push", "--token", token];
        world.commit("app", token, "echo 1 >>src/a.js");
        world.sh("seed", "git switch -qc side main~1; echo 2 >>src/deep/b.js; git commit -qam Side
            git switch -q main; git merge -q --no-edit side; echo 3 >>docs/guide.md; git commit -qam Guide
            git push -q ../remote.git main");
        world.sh("app", "git pull -q --no-rebase --no-edit origin main");
        assert_eq!(world.done("app", push)["commits"].as_array().unwrap().len(), 2);
        let tip = world.remote_tip("agent/merge");
        assert_eq!(tip, world.sh("app", "git rev-parse HEAD"));

        world.sh("app", "git commit -q --amend -m Rewritten");
        assert!(text(&world.refused("app", push, "failed")["message"]).contains("never forces"));
        assert_eq!(world.remote_tip("agent/merge"), tip);

        world.sh("app", "git switch -q --detach main~1");
        world.done("app", &["push", "--token", &world.branch("app", "old")]);
        assert_eq!(world.remote_tip("agent/old"), world.sh("app", "git rev-parse HEAD"));

        world.sh(".", "git clone -q --depth 1 file://$HOME/remote.git shallow; rm -rf remote.git; git init -q --bare remote.git");
        let refusal = world.refused(
            "shallow",
            &["push", "--token", &world.branch("shallow", "cut")],
            "failed",
        );
        assert!(text(&refusal["message"]).contains("--unshallow"), "{refusal}");
    });
}

#[test]
fn lfs_objects_are_scanned_and_uploaded() {
    with_each_git(|world| {
        world.sh(
            "app",
            "git lfs install --local; git lfs track '*.bin'; git config core.hooksPath .husky/_",
        );
        let token = &world.branch("app", "large");
        world.scratch.write("app/data.bin", secret());
        world.refused("app", &["commit", "-am", "Leak", "--token", token], "secret");
        world.commit("app", token, "echo weights >data.bin");
        assert_eq!(
            world.sh("app", "git status --short -uno; git show HEAD:data.bin | git lfs smudge"),
            "weights"
        );

        world.sh("app", "mv .git/lfs/objects .git/lfs/away");
        let refusal = world.refused("app", &["push", "--token", token], "failed");
        assert!(text(&refusal["message"]).contains("LFS object of data.bin"), "{refusal}");
        world.sh(
            "app",
            "mv .git/lfs/away .git/lfs/objects; mkdir ../bin; ln -s /bin/false ../bin/git-lfs",
        );
        let refusal = world.refused("app", &["push", "--token", token], "failed");
        assert!(text(&refusal["message"]).contains("could not be uploaded"), "{refusal}");
        assert_eq!(world.remote_tip("agent/large"), "");
        world.sh(".", "rm bin/git-lfs");
        assert_eq!(world.done("app", &["push", "--token", token])["ignored_settings"], json!([]));
        assert_eq!(world.sh("remote.git", "cat lfs/objects/*/*/*"), "weights");

        world.scratch.write("app/data.bin", secret());
        world.sh("app", "git commit -qam Leak");
        world.refused("app", &["push", "--token", token], "secret");
    });
}

/// Few names and contents, so that trees recur at other paths and in other commits.
#[test]
fn any_history_arrives_whole() {
    with_each_git(|world| {
        let mut rng = fastrand::Rng::with_seed(world.version.bytes().map(u64::from).sum());
        let token = &world.branch("app", "random");
        let mut change = || {
            let [a, b, c] = [(); 3].map(|()| rng.char('a'..='c'));
            let step = match rng.u8(..6) {
                0 => format!("rm -rf {a}; echo {b} >{a}"),
                1 => format!("rm -rf {a}"),
                2 => format!("rm -rf {a}; cp -r {b} {a} || :"),
                _ => format!("rm -f {a} || :; mkdir -p {a}/{b}; echo {c} >>{a}/{b}/{c}"),
            };
            format!("{{ {step}; }} 2>/dev/null; git add -A; git commit -q --allow-empty -m $PWD\n")
        };
        for round in 0..6 {
            world.sh("seed", &(change() + &change() + "git push -q ../remote.git main"));
            world.sh("app", &(change() + &change()));
            if round % 3 > 0 {
                let merge = format!(
                    "git fetch -q; git merge -q --no-commit origin/main~{} || :\n",
                    round % 2
                );
                world.sh("app", &(merge + &change() + &change()));
            }
            let new = world.sh("app", "git rev-list --count HEAD --not --remotes");
            let pushed = world.done("app", &["push", "--token", token]);
            assert_eq!(pushed["commits"].as_array().unwrap().len().to_string(), new);
            assert_eq!(world.remote_tip("agent/random"), world.sh("app", "git rev-parse HEAD"));
        }
    });
}
