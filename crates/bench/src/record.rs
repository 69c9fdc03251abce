//! The cases that time the record.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::agents::{SESSION, ToolUse};
use crate::lab::{Lab, succeed};
use crate::meter::{Contender, Meter, Series, compare, fresh_mark};
use crate::peers::Guard;
use crate::repositories::{self, Size};
use crate::table::Target;

/// A repository that may be committed to, and is gone after the case.
fn copy(lab: &Lab, name: &str) -> Result<PathBuf> {
    let (source, target) =
        (repositories::checkout(lab, Size::Medium, "toprope")?, lab.home().join(name));
    lab.git(&lab.home(), &["clone", "--quiet", &source.to_string_lossy(), name])?;
    Ok(target)
}

fn recorded_copy(lab: &Lab, name: &str) -> Result<PathBuf> {
    let repository = copy(lab, name)?;
    succeed(&mut lab.toprope(&repository, &["install", "--record"]))?;
    Ok(repository)
}

/// With a search of PATH the standard library would fork, which is slower than its usual way.
fn git(lab: &Lab, repository: &Path, args: &[&str]) -> Result<Command> {
    let git = Path::new(lab.git(repository, &["--exec-path"])?.trim()).join("git");
    Ok(lab.command(git, repository, args))
}

fn change_ten_files(repository: &Path, mark: &str) -> Result<()> {
    (2..12).try_for_each(|number| {
        let path = repository.join(format!("src/part0/module0/file{number}.js"));
        Ok(fs::write(path, format!("{}use('{mark}');\n", repositories::source(number, 20)))?)
    })
}

/// Sends Toprope both events of a shell call around `action`.
fn during(
    lab: &Lab,
    repository: &Path,
    command: &str,
    action: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let call = ToolUse::shell(repository, command).with_transcript(&lab.home().join("transcript"));
    let send = |event| {
        let hook = lab.hook(repository, "claude", event);
        Meter::untimed(lab).run("", Target::NONE, hook, &call.payload(event))?.expect_pass()
    };
    send("PreToolUse").and_then(|()| action()).and_then(|()| send("PostToolUse"))
}

fn commit(
    lab: &Lab,
    meter: &mut Meter,
    repository: &Path,
    row: (&str, Target),
    by_agent: bool,
) -> Result<()> {
    let mut command = git(lab, repository, &["commit", "--quiet", "--message=Work"])?;
    command.envs(by_agent.then_some(("CLAUDE_CODE_SESSION_ID", SESSION)));
    lab.git(repository, &["add", "--update"])?;
    meter.run(row.0, row.1, command, "")?.expect("")
}

fn by_person<'a>(lab: &'a Lab, repository: &'a Path, row: (&'a str, Target)) -> Contender<'a> {
    Box::new(move |meter| {
        change_ten_files(repository, &fresh_mark())?;
        commit(lab, meter, repository, row, false)
    })
}

fn by_agent<'a>(lab: &'a Lab, repository: &'a Path, row: (&'a str, Target)) -> Contender<'a> {
    Box::new(move |meter| {
        during(lab, repository, "npm run generate", || {
            change_ten_files(repository, &fresh_mark())
        })?;
        during(lab, repository, "git commit -m Work", || {
            commit(lab, meter, repository, row, true)
        })?;
        let note = lab.git(repository, &["notes", "--ref=toprope", "show"])?;
        ensure!(note.matches("[[21,21]]").count() == 10, "the note is {note}");
        Ok(())
    })
}

/// `is_old` gives it 10,000 past sessions and a transcript of 100 MB.
pub fn commits(lab: &Lab, is_old: bool) -> Result<Vec<Series>> {
    let (plain, own) = (&copy(lab, "plain")?, &recorded_copy(lab, "own")?);
    let agents = &recorded_copy(lab, "agents")?;
    let text = "word ".repeat(2000);
    let row = |id| json!({"type": "assistant", "message": {"id": id, "content": [{"text": text}]}});
    let rows = (0..if is_old { 10_000 } else { 1 }).map(|id| format!("{}\n", row(id)));
    fs::write(lab.home().join("transcript"), rows.collect::<String>())?;
    for repository in [own, agents].into_iter().filter(|_| is_old) {
        let call = ToolUse::shell(repository, "ls").payload("PreToolUse");
        Meter::untimed(lab).run(
            "",
            Target::NONE,
            lab.hook(repository, "claude", "PreToolUse"),
            &call,
        )?;
        lab.fill_journal_by(repository, 10)?;
    }
    let gitvow = &copy(lab, "gitvow")?;
    let mut contenders = vec![
        by_person(lab, plain, ("`git commit`", Target::NONE)),
        by_person(lab, own, ("A person's, with the record", Target::adding(15.0))),
        by_agent(lab, agents, ("An agent's, with the record", Target::adding(40.0))),
    ];
    if let Some(guard) = lab.with_peers.then(|| Guard::gitvow_recording(lab, gitvow)).transpose()? {
        contenders.push(Box::new(move |meter| {
            change_ten_files(gitvow, &fresh_mark())?;
            guard.judge(lab, &mut Meter::untimed(lab), "git commit -m Work")?;
            lab.git(gitvow, &["add", "--update"])?;
            let mut command = git(lab, gitvow, &["commit", "--quiet", "--message=Work"])?;
            command.env("PATH", guard.search_path()?);
            meter.run("An agent's, with gitvow", Target::NONE, command, "")?.expect("")?;
            ensure!(
                lab.git(gitvow, &["log", "-1"])?.contains("Gitvow-"),
                "gitvow recorded nothing"
            );
            Ok(())
        }));
    }
    compare(lab, &contenders)
}

/// 1,000 commits that each add a line to one file. Every other one has a note.
fn history(lab: &Lab) -> Result<PathBuf> {
    let repository = copy(lab, "history")?;
    let (mut stream, mut notes, mut text) = (String::new(), String::new(), String::new());
    let header = "committer Dev <dev@example.com> 1700000000 +0000\ndata 4\nWork";
    for line in 1..=1000 {
        writeln!(text, "export const value{line} = compute({line});")?;
        let from = if line == 1 { "from refs/heads/main^0\n" } else { "" };
        write!(stream, "commit refs/heads/main\nmark :{line}\n{header}\n{from}")?;
        writeln!(stream, "M 644 inline long.js\ndata {}\n{text}", text.len())?;
        let file = json!({"path": "long.js", "verified": [[line, line]]});
        let note =
            json!({"v": 1, "session": SESSION, "agent": "claude", "files": [file]}).to_string();
        if line % 2 == 0 {
            writeln!(notes, "N inline :{line}\ndata {}\n{note}", note.len())?;
        }
    }
    write!(stream, "commit refs/notes/toprope\n{header}\n{notes}")?;
    let import = git(lab, &repository, &["fast-import", "--quiet"])?;
    Meter::untimed(lab).run("", Target::NONE, import, &stream)?.expect_pass()?;
    lab.git(&repository, &["checkout", "--quiet", "HEAD", "--", "long.js"])?;
    lab.git(&repository, &["repack", "-adfq"])?;
    Ok(repository)
}

/// Toprope's view beside git's, each with its arguments and a text that it must print.
fn view(
    lab: &Lab,
    theirs: &[&str],
    ours: &[&str],
    target: Target,
    expected: &str,
) -> Result<Vec<Series>> {
    let repository = &history(lab)?;
    let contenders: [Contender; 2] = [
        Box::new(|meter| {
            let label = format!("`git {}`", theirs[0]);
            meter.run(&label, Target::NONE, git(lab, repository, theirs)?, "")?.expect("Dev")
        }),
        Box::new(|meter| {
            let label = format!("`toprope {}`", ours[0]);
            meter.run(&label, target, lab.toprope(repository, ours), "")?.expect(expected)
        }),
    ];
    compare(lab, &contenders)
}

pub fn blame(lab: &Lab) -> Result<Vec<Series>> {
    let args = ["blame", "long.js"];
    view(lab, &args, &args, Target::times(1.5), &SESSION[..8])
}

pub fn report(lab: &Lab) -> Result<Vec<Series>> {
    let target = Target { milliseconds: Some(1000.0), ..Target::NONE };
    let log = ["log", "--notes=toprope", "HEAD~1000.."];
    view(lab, &log, &["report", "HEAD~1000.."], target, "500 with a record")
}
