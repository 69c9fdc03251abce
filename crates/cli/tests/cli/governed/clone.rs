//! Where a clone may come from, and where it may go.

use super::world::with_each_git;

#[test]
fn stays_within_the_allowlist_and_the_root() {
    with_each_git(|world| {
        world.sh(".", "mkdir -p clones/empty clones/full outside allowed; touch clones/full/file; ln -s ../outside clones/link
            cd seed; git -c protocol.file.allow=always submodule -q add ../remote.git module; git commit -qm Module; cd ..
            git clone -q --bare seed allowed/app.git; cp -r remote.git allowed-not.git; ln -s ../remote.git allowed/link.git");
        let url = |path: &str| format!("{}/{path}", world.scratch.home().display());
        let allowed = &url("allowed/app.git");
        world.refused(".", &["clone", allowed, "a"], "not_configured");
        world.configure("[git.clone]\nroot = \"~/clones\"\nallow = [{ url = \"~/allowed\", credential = \"none\" }]");
        for path in ["allowed-not.git", "allowed/../remote.git", "allowed/link.git"] {
            world.refused(".", &["clone", &url(path), "a"], "not_configured");
        }
        world.refused(".", &["clone", "ext::touch mark", "a"], "invalid");
        for place in [
            "../outside/a",
            &url("outside/a"),
            &url("clones-other"),
            "link",
            "link/a",
            "full",
            ".",
            "a/.git/b",
        ] {
            world.refused(".", &["clone", allowed, place], "failed");
        }
        world.refused(".", &["clone", &url("allowed/missing.git"), "a"], "failed");
        assert_eq!(
            world.sh(".", "ls -A outside clones | xargs"),
            "clones: empty full link outside:"
        );

        for place in ["empty", "team/app"] {
            let cloned = world.done(".", &["clone", allowed, place]);
            assert!(cloned["untrusted"] == true && cloned["branch"] == "main", "{cloned}");
            let root = &format!("clones/{place}");
            assert_eq!(
                world.sh(
                    root,
                    "git status --short; ls -A module; test ! -e .git/hooks; cat src/a.js"
                ),
                "src/a.js"
            );
            assert_eq!(world.done(root, &["status"])["untrusted"], true);
        }
    });
}
