//! The cases that time saving and taking back.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::agents::ToolUse;
use crate::gate::Hook;
use crate::lab::Lab;
use crate::meter::{Contender, Meter, Series, compare, fresh_mark};
use crate::peers;
use crate::repositories::{self, EDITED, Size, bin_true, git_status};
use crate::table::Target;

type Call = fn(&Path, &str) -> ToolUse;

/// A call that the gate cannot see into, so that only a scan finds what it changed.
fn script(cwd: &Path, mark: &str) -> ToolUse {
    ToolUse::shell(cwd, &format!("npm run format -- {mark}"))
}

/// Toprope's two hooks around a call that changes a file.
#[derive(Clone, Copy)]
struct Saving<'a> {
    lab: &'a Lab,
    repository: &'a Path,
    call: Call,
    target: Target,
}

impl<'a> Saving<'a> {
    /// Returns what the file held before.
    fn play(self, meter: &mut Meter) -> Result<String> {
        let mark = fresh_mark();
        let call = (self.call)(self.repository, &mark);
        let mut send = |label, event| {
            let hook = self.lab.hook(self.repository, "claude", event);
            meter.run(label, self.target, hook, &call.payload(event))?.expect_pass()
        };
        send("Toprope, before", "PreToolUse")?;
        let before = repositories::edit(self.repository, &mark)?;
        send("Toprope, after", "PostToolUse")?;
        Ok(before)
    }

    /// Plays one call, and has `meter` take it back.
    fn undo(self, meter: &mut Meter, target: Target) -> Result<()> {
        let before = self.play(&mut Meter::untimed(self.lab))?;
        let undo = self.lab.toprope(self.repository, &["undo", "--yes"]);
        meter.run("`toprope undo`", target, undo, "")?.expect(EDITED)?;
        let after = fs::read_to_string(self.repository.join(EDITED))?;
        ensure!(after == before, "undo left {after:?} in place of {before:?}");
        Ok(())
    }

    /// Times both hooks, and then shows by an undo that they do save.
    fn compare(self, baseline: Contender<'a>, peers: Vec<Contender<'a>>) -> Result<Vec<Series>> {
        let mut contenders = vec![baseline, Box::new(move |meter| self.play(meter).map(drop))];
        contenders.extend(peers);
        let series = compare(self.lab, &contenders)?;
        self.undo(&mut Meter::untimed(self.lab), Target::NONE)?;
        Ok(series)
    }
}

pub fn edit(lab: &Lab, size: Size) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, size, "toprope")?;
    let mut others = vec![git_status(lab, repository)?];
    others.extend(peers::savers(lab, size, ToolUse::edit)?);
    Saving { lab, repository, call: ToolUse::edit, target: Target::times(4.0) }
        .compare(bin_true(lab, repository), others)
}

fn shell_target(size: Size) -> Target {
    Target::times(if size == Size::Large { 0.7 } else { 1.0 }).within_megabytes(100.0)
}

pub fn shell(lab: &Lab, size: Size) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, size, "toprope")?;
    Saving { lab, repository, call: script, target: shell_target(size) }
        .compare(git_status(lab, repository)?, peers::savers(lab, size, script)?)
}

pub fn sparse(lab: &Lab) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, Size::Medium, "toprope")?;
    File::create(repository.join("disk.img"))?.set_len(5_000_000_000)?;
    Saving { lab, repository, call: script, target: shell_target(Size::Medium) }
        .compare(git_status(lab, repository)?, Vec::new())
}

pub fn history(lab: &Lab) -> Result<Vec<Series>> {
    const QUICK: Target = Target { milliseconds: Some(100.0), ..Target::NONE };
    let repository = &repositories::checkout(lab, Size::Medium, "toprope")?;
    let saving = Saving { lab, repository, call: ToolUse::edit, target: Target::NONE };

    // Only the oldest call changed this file, so its log has to go through the whole journal.
    let old = "old.txt";
    let call = script(repository, "the-oldest-call");
    for event in ["PreToolUse", "PostToolUse"] {
        let hook = lab.hook(repository, "claude", event);
        Meter::untimed(lab).run("", Target::NONE, hook, &call.payload(event))?.expect_pass()?;
        if event == "PreToolUse" {
            fs::write(repository.join(old), "old\n")?;
        }
    }
    Hook::new(lab, repository, Target::NONE).fill_journal()?;

    let log = |label: &'static str, args: Vec<&'static str>, expected: &'static str| -> Contender {
        Box::new(move |meter| {
            meter.run(label, QUICK, lab.toprope(repository, &args), "")?.expect(expected)
        })
    };
    let contenders = [
        bin_true(lab, repository),
        Box::new(move |meter| saving.undo(meter, QUICK)),
        log("`toprope log`", vec!["log"], EDITED),
        log("`toprope log PATH`", vec!["log", old], "the-oldest-call"),
    ];
    compare(lab, &contenders)
}
