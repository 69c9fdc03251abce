//! The case that times a governed push.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::lab::{Lab, succeed};
use crate::meter::{Contender, Series, compare, fresh_mark};
use crate::repositories::{self, Size};
use crate::table::Target;

/// The remote is a folder, so that no network's delay flatters the ratio.
pub fn one_commit(lab: &Lab) -> Result<Vec<Series>> {
    let source = repositories::checkout(lab, Size::Large, "toprope")?;
    let home = lab.home();
    lab.git(&home, &["clone", "--quiet", "--bare", &source.to_string_lossy(), "remote.git"])?;
    lab.git(&home, &["clone", "--quiet", "--no-checkout", "remote.git", "work"])?;
    let (remote, work) = (&home.join("remote.git"), &home.join("work"));
    lab.git(work, &["read-tree", "HEAD"])?;
    let config = "[[git.remotes]]\nname = \"origin\"\nurl = \"~/remote.git\"\n\
                  credential = \"none\"\nstanding_approval = [\"agent/*\"]\n";
    fs::write(home.join(".config/toprope/config.toml"), config)?;
    let printed = succeed(&mut lab.toprope(work, &["git", "branch", "bench"]))?;
    let token = printed.rsplit_once('=').context("branch printed no token")?.1.trim();

    let git = Path::new(lab.git(work, &["--exec-path"])?.trim()).join("git");
    let contender = |label: &'static str, is_governed: bool| -> Contender {
        let git = &git;
        Box::new(move |meter| {
            let commit = commit_an_edit(lab, work)?;
            let (target, push) = match is_governed {
                true => (Target::times(3.0), lab.toprope(work, &["git", "push", "--token", token])),
                false => (Target::NONE, lab.command(git, work, &["push", "origin", "agent/bench"])),
            };
            meter.run(label, target, push, "")?.expect("agent/bench")?;
            let arrived = lab.git(remote, &["rev-parse", "agent/bench"])?;
            ensure!(arrived.trim() == commit, "{label} left the remote at {arrived}");
            Ok(())
        })
    };
    compare(lab, &[contender("`git push`", false), contender("`toprope git push`", true)])
}

fn commit_an_edit(lab: &Lab, work: &Path) -> Result<String> {
    let file = "src/part50/module2500/file50000.js";
    fs::create_dir_all(work.join(file).parent().unwrap_or(work))?;
    fs::write(work.join(file), repositories::source(0, 20) + &fresh_mark())?;
    lab.git(work, &["update-index", file])?;
    let tree = lab.git(work, &["write-tree"])?;
    let commit = lab.git(work, &["commit-tree", "-p", "HEAD", "-m", "Edit", tree.trim()])?;
    lab.git(work, &["update-ref", "HEAD", commit.trim()])?;
    Ok(commit.trim().into())
}
