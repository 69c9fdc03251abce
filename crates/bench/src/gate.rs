//! The cases that time a verdict.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::agents::{AGENTS, before_shell};
use crate::lab::Lab;
use crate::meter::{Answer, Contender, Meter, Series, compare, fresh_mark};
use crate::peers::Guard;
use crate::repositories::{self, Size, bin_true, git_status};
use crate::table::Target;

const READ_ONLY: Target = Target::times(2.5).within_megabytes(10.0);
const HARD_RESET: &str = "git reset --hard";

type Agent = (&'static str, &'static str, &'static str);

/// Toprope's hook, as one agent calls it in one repository.
#[derive(Clone, Copy)]
pub struct Hook<'a> {
    lab: &'a Lab,
    repository: &'a Path,
    agent: Agent,
    target: Target,
}

impl<'a> Hook<'a> {
    pub fn new(lab: &'a Lab, repository: &'a Path, target: Target) -> Self {
        Self { lab, repository, agent: AGENTS[0], target }
    }

    pub fn judge(self, meter: &mut Meter, command: &str) -> Result<Answer> {
        let (name, event, _) = self.agent;
        let hook = self.lab.hook(self.repository, name, event);
        let payload = before_shell(self.agent, self.repository, command);
        meter.run(&format!("Toprope for `{name}`"), self.target, hook, &payload)
    }

    fn read_only(self) -> Contender<'a> {
        Box::new(move |meter| {
            let mark = fresh_mark();
            self.judge(meter, &search_for(&mark))?.expect_pass()?;
            self.lab.expect_journalled(self.repository, &mark)
        })
    }

    pub fn fill_journal(self) -> Result<()> {
        self.read_only()(&mut Meter::untimed(self.lab))?;
        self.lab.fill_journal(self.repository)
    }
}

fn search_for(mark: &str) -> String {
    format!("ls -la src && grep -n {mark} README.md | head -20")
}

pub fn read_only(lab: &Lab, size: Size) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, size, "toprope")?;
    let hook = Hook::new(lab, repository, READ_ONLY);
    if size == Size::Large {
        hook.fill_journal()?;
    }
    let mut contenders = vec![bin_true(lab, repository)];
    contenders.extend(AGENTS.map(|agent| Hook { agent, ..hook }.read_only()));
    for guard in Guard::all(lab, size)? {
        contenders.push(Box::new(move |meter| {
            guard.judge(lab, meter, &search_for(&fresh_mark()))?.expect_pass()
        }));
    }
    compare(lab, &contenders)
}

pub fn large_policy(lab: &Lab) -> Result<Vec<Series>> {
    let mut policy = String::new();
    for number in 0..200 {
        let keys = match number % 4 {
            0 => format!(
                "program = 'tool{number}'\nverbs = ['deploy', 'db reset']\ntarget = 'prod|live'"
            ),
            1 => format!("path = 'services/part{number}/**/*.sql'\naccess = 'any'"),
            2 => format!("mcp = 'mcp__server{number}__write_*'"),
            _ => format!(r"regex = '(?i)\bdrop\s+table\s+customers{number}\b'"),
        };
        let reason = "This changes what customers use";
        writeln!(
            policy,
            "[[rules]]\nid = 'rule-{number}'\nverdict = 'deny'\nreason = '{reason}'\n{keys}"
        )?;
    }
    fs::write(lab.home().join(".config/toprope/policy.toml"), policy)?;

    let repository = &repositories::checkout(lab, Size::Small, "toprope")?;
    let hook = Hook::new(lab, repository, Target::times(3.0));
    let series = compare(lab, &[bin_true(lab, repository), hook.read_only()])?;
    hook.judge(&mut Meter::untimed(lab), "echo DROP TABLE customers199")?
        .expect_denial("rule-199")?;
    Ok(series)
}

pub fn heredoc(lab: &Lab) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, Size::Small, "toprope")?;
    let hook = Hook::new(lab, repository, Target::NONE);
    let mut body = repositories::source(1, 25_000);
    body.truncate(1_000_000);
    let write: Contender = Box::new(|meter| {
        let command = format!("cat > {}.js <<'END'\n{body}\nEND\n", fresh_mark());
        hook.judge(meter, &command)?.expect_pass()
    });
    let series = compare(lab, &[bin_true(lab, repository), write])?;
    // The hook did read to the end.
    repositories::edit(repository, "unsaved")?;
    let command = format!("cat > big.js <<'END'\n{body}\nEND\n{HARD_RESET}");
    hook.judge(&mut Meter::untimed(lab), &command)?.expect_denial("discard")?;
    Ok(series)
}

/// Toprope has to look at the worktree to tell; its peers refuse whatever the state.
pub fn verdict(lab: &Lab, size: Size) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, size, "toprope")?;
    let hook = Hook::new(lab, repository, Target::times(1.0));
    let reset = || format!("{HARD_RESET} # {}", fresh_mark());
    let toprope: Contender =
        Box::new(|meter| hook.judge(meter, &reset())?.expect_denial(repositories::EDITED));
    let mut contenders = vec![git_status(lab, repository)?, toprope];
    for guard in Guard::all(lab, size)? {
        contenders
            .push(Box::new(move |meter| guard.judge(lab, meter, &reset())?.expect_denial("git")));
    }
    compare(lab, &contenders)
}
