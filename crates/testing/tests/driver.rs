//! The driver itself: with no hook installed, every kind of step has its effect.

use toprope_testing::{REAL_AGENTS, Scratch, Step};

#[test]
fn every_agent_follows_its_script() {
    for agent in REAL_AGENTS {
        let scratch = Scratch::new();
        scratch.repository("project");
        let seen = scratch.agent(agent, "project").run(&[
            Step::Write("notes.txt", "one\n"),
            Step::Edit("notes.txt", "one", "two"),
            Step::Person("tr a-z A-Z <notes.txt >loud.txt"),
            Step::Read("loud.txt"),
            Step::Shell("echo $((6 * 7))th"),
        ]);
        assert!(
            seen.result(3).contains("TWO") && seen.result(4).contains("42th"),
            "{agent}: {seen}"
        );
    }
}
