//! What only the library offers: a raised contract, and the runner for other commands.

use std::sync::{Arc, Mutex};

use toprope_core::Environment;
use toprope_core::governed::{Contract, Error, Governed, Level, NewBranch};

use super::hostile::corrupt;
use super::world::World;

fn open(world: &World) -> Governed {
    let environment = Environment::new(world.scratch.variables()).unwrap();
    Governed::open(&environment, &world.scratch.path("app")).unwrap()
}

#[test]
fn a_caller_can_raise_a_level_and_not_lower_it() {
    let world = World::new();
    world.pin("");
    let at = |level| open(&world).at_least(Contract { level, ..Contract::default() });
    let branch = |level| at(level).branch(&NewBranch::named("a"));
    assert!(matches!(branch(Level::L5), Err(Error::Denied { .. })));
    assert!(matches!(branch(Level::L4), Err(Error::Held { .. })));
    let made = branch(Level::L0).unwrap();
    assert_eq!(made.contract.level, Level::L3);
    let capability = made.output.capability;
    assert!(!format!("{capability:?}").contains(capability.token()));
    assert!(matches!(at(Level::L0).push(&capability, "origin"), Err(Error::Held { .. })));
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_runner_refuses_the_stash_and_discarding_whatever_the_policy() {
    let world = World::new();
    world
        .scratch
        .write(".config/toprope/policy.toml", "[verdicts]\nstash = \"allow\"\ndiscard = \"allow\"");
    world.sh("app", "git config alias.wipe 'reset --hard'; git config alias.park '!git stash'");
    let (git, log) = (open(&world), Log::default());
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone()).finish();
    let _guard = tracing_subscriber::util::SubscriberInitExt::set_default(subscriber);
    let refusal = |command: &str| match git.run(&command.split(' ').collect::<Vec<_>>()) {
        Err(Error::Forbidden { reason, .. }) => reason,
        other => panic!("{command}: {other:?}"),
    };
    let discarding = "stash, stash -u, stash pop, -C . stash push, park, wipe, -c alias.x=stash x, reset -q --hard, \
        reset HEAD --hard, reset --har, clean -df, clean -xdf, clean -d -f, clean --force, restore -- :/, \
        restore README.md, restore -SW ., checkout HEAD -- ., checkout --force, switch --discard-changes main, \
        checkout-index -af, read-tree -u --reset HEAD, rm -rf src";
    for command in discarding.split(", ") {
        let reason = refusal(command);
        assert!(reason.contains("discard") || reason.contains("the stash"), "{command}: {reason}");
    }
    for command in [
        "rebase --autostash main",
        "commit -m x",
        "push",
        "branch x",
        "tag x",
        "log --output=x",
        "-c core.pager=x log",
    ] {
        refusal(command);
    }
    assert!(
        String::from_utf8_lossy(&log.0.lock().unwrap()).contains("WARN toprope.vcs.exec: refused")
    );
}

#[test]
fn the_runner_starts_no_program_of_the_workspace_and_caps_its_output() {
    let world = World::new();
    corrupt(&world, "/nowhere");
    world.sh("app", "echo 1 >>src/a.js; seq 500000 >long");
    let git = open(&world);
    for command in [
        "status",
        "diff",
        "add -A",
        "blame src/a.js",
        "log -p",
        "stash list",
        "branch --list",
        "restore --staged src",
    ] {
        let printed = git.run(&command.split(' ').collect::<Vec<_>>()).unwrap().output;
        assert_eq!(printed.code, Some(0), "{command}: {}", printed.stderr);
    }
    assert_eq!(world.sh(".", "cat mark 2>/dev/null || :"), "");
    let long = git.run(&["show", ":long"]).unwrap().output;
    assert!(long.truncated && long.stdout.len() == 1 << 20);
}
