//! Branch, commit and push through governed git, in a home and a repository of its own.
//!
//! Run it with `cargo run --example governed`.

use std::error::Error;
use std::fs;

use toprope_core::Environment;
use toprope_core::governed::{self, Actor, Governed, NewBranch, NewCommit, Selection};
use toprope_journal::StateDir;
use toprope_journal::requests::Answer;
use toprope_testing::Scratch;

const CONFIG: &str = r#"
[[git.remotes]]
name = "origin"
url = "~/remote.git"
credential = "none"
"#;

fn main() -> Result<(), Box<dyn Error>> {
    // A real program would take `Environment::of_process()`, and a repository that it has.
    let scratch = Scratch::new();
    let repository = scratch.repository("app");
    scratch.sh(".", "git clone -q --bare app remote.git");
    scratch.write(".config/toprope/config.toml", CONFIG);
    let environment = Environment::new(scratch.variables())?;

    let git = Governed::open(&environment, &repository)?
        .acting_as(Actor { agent: "example".into(), session: "task-1".into() })
        .with_intent(Some("Greet the reader".into()));
    let branched = git.branch(&NewBranch { worktree: true, ..NewBranch::named("greeting") })?;
    println!("{}", branched.summary);
    let capability = branched.output.capability;

    fs::write(capability.worktree().join("hello.txt"), "Hello\n")?;
    let commit = NewCommit {
        author: Some("Example Agent <agent@example.com>".into()),
        model: Some("example-model".into()),
        ..NewCommit::new("Add a greeting", Selection::All)
    };
    println!("{}", git.commit(&capability, &commit)?.summary);

    let Err(governed::Error::Held { request: id, .. }) = git.push(&capability, "origin") else {
        return Err("the push should have been held".into());
    };
    // This is what `toprope approve` does when a person runs it.
    let requests = StateDir::new(environment.state_dir()).requests()?;
    let request = requests.all()?.into_iter().find(|it| it.id == id).ok_or("it has expired")?;
    println!("Request {id} asks a person to\n{}", request.question.command);
    let by = "the example".into();
    requests.answer(request, Answer { approved: true, for_session: false, by, reason: None })?;
    drop(requests);

    println!("{}", git.push(&capability, "origin")?.summary);
    Ok(())
}

#[test]
fn runs_to_its_end() {
    main().unwrap();
}
