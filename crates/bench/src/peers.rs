//! The tools that Toprope is compared with, at pinned versions.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::agents::{SESSION, ToolUse};
use crate::lab::{Lab, build_once, succeed};
use crate::meter::{Answer, Contender, Meter, fresh_mark};
use crate::repositories::{self, EDITED, Size};
use crate::table::Target;

const GITVOW: &str = "0.42.0";
const SAFETY_NET: &str = "2.4.5";
const KINGFISHER: &str = "2.14.0";
const JJ: &str = "0.40.0";

/// Installs a peer once, and returns the path of its program.
fn install(
    lab: &Lab,
    name: &str,
    program: &str,
    run: fn(&Path) -> Result<String>,
) -> Result<PathBuf> {
    let folder = lab.root.join("peers").join(name);
    build_once(&folder, || run(&folder).map(drop))
        .with_context(|| format!("cannot install {name}; --no-peers leaves it out"))?;
    Ok(folder.join(program))
}

fn pip_install(folder: &Path, package: &str) -> Result<String> {
    succeed(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    succeed(Command::new(folder.join("bin/pip")).args(["install", package]))
}

/// A scan of `folder` without validation, which must name the file `planted`.
pub fn kingfisher<'a>(lab: &'a Lab, folder: &'a Path, planted: &'a str) -> Result<Contender<'a>> {
    let name = format!("kingfisher-{KINGFISHER}");
    let venv = install(lab, &name, "", |folder| {
        pip_install(folder, &format!("kingfisher-bin=={KINGFISHER}"))
    })?;
    // The program in `bin` is a Python script that starts this one.
    let find = ["-c", "import kingfisher; print(kingfisher.get_binary_path())"];
    let program = succeed(Command::new(venv.join("bin/python")).args(find))?;
    Ok(Box::new(move |meter| {
        let args = "scan . --git-history none --no-validate --no-update-check --no-dedup --redact -q -f jsonl";
        let scan = lab.command(program.trim(), folder, &Vec::from_iter(args.split(' ')));
        meter
            .run(&format!("kingfisher {KINGFISHER}"), Target::NONE, scan, "")?
            .expect_finding(200, planted)
    }))
}

/// A guard's hook for Claude Code, with a repository of its own.
pub struct Guard {
    label: String,
    program: PathBuf,
    /// What follows `hook`, if not the event.
    argument: Option<&'static str>,
    repository: PathBuf,
}

impl Guard {
    fn gitvow(lab: &Lab, size: Size) -> Result<Self> {
        let program = install(lab, &format!("gitvow-{GITVOW}"), "bin/gitvow", |folder| {
            pip_install(folder, &format!("gitvow=={GITVOW}"))
        })?;
        let repository = repositories::checkout(lab, size, "guards")?;
        let guard = Self { label: format!("gitvow {GITVOW}"), program, argument: None, repository };
        let start = json!({ "session_id": SESSION, "cwd": guard.repository }).to_string();
        guard.send(lab, &mut Meter::untimed(lab), "", "SessionStart", &start)?.expect("")?;
        Ok(guard)
    }

    /// gitvow with its git hooks in `repository`.
    pub fn gitvow_recording(lab: &Lab, repository: &Path) -> Result<Self> {
        let guard = Self { repository: repository.into(), ..Self::gitvow(lab, Size::Small)? };
        succeed(&mut lab.command(
            &guard.program,
            repository,
            &["install", ".", "--agent", "claude"],
        ))?;
        let start = json!({ "session_id": SESSION, "cwd": repository }).to_string();
        guard.send(lab, &mut Meter::untimed(lab), "", "SessionStart", &start)?.expect("")?;
        Ok(guard)
    }

    /// Its hooks find it on `PATH`.
    pub fn search_path(&self) -> Result<std::ffi::OsString> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let own = self.program.parent().map(PathBuf::from);
        Ok(std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited)))?)
    }

    /// gitvow and cc-safety-net, each shown to be awake by refusing a hard reset.
    pub fn all(lab: &Lab, size: Size) -> Result<Vec<Self>> {
        if !lab.with_peers {
            return Ok(Vec::new());
        }
        let gitvow = Self::gitvow(lab, size)?;
        let name = format!("cc-safety-net-{SAFETY_NET}");
        let program = install(lab, &name, "node_modules/.bin/cc-safety-net", |folder| {
            let package = format!("cc-safety-net@{SAFETY_NET}");
            succeed(
                Command::new("npm")
                    .args(["install", "--ignore-scripts", &package, "--prefix"])
                    .arg(folder),
            )
        })?;
        let safety_net = Self {
            label: format!("cc-safety-net {SAFETY_NET}"),
            program,
            argument: Some("--coding-cli"),
            repository: gitvow.repository.clone(),
        };
        for guard in [&gitvow, &safety_net] {
            guard.judge(lab, &mut Meter::untimed(lab), "git reset --hard")?.expect_denial("git")?;
        }
        Ok(vec![gitvow, safety_net])
    }

    pub fn judge(&self, lab: &Lab, meter: &mut Meter, command: &str) -> Result<Answer> {
        let payload = ToolUse::shell(&self.repository, command).payload("PreToolUse");
        self.send(lab, meter, "", "PreToolUse", &payload)
    }

    fn send(
        &self,
        lab: &Lab,
        meter: &mut Meter,
        phase: &str,
        event: &str,
        payload: &str,
    ) -> Result<Answer> {
        let args = ["hook", self.argument.unwrap_or(event)];
        let command = lab.command(&self.program, &self.repository, &args);
        meter.run(&format!("{}{phase}", self.label), Target::NONE, command, payload)
    }
}

/// gitvow's hooks around a call, and a snapshot by jj after the same change. gitvow saves nothing
/// for a shell call, so its times there are not those of the same work.
pub fn savers(
    lab: &Lab,
    size: Size,
    call: fn(&Path, &str) -> ToolUse,
) -> Result<Vec<Contender<'_>>> {
    if !lab.with_peers {
        return Ok(Vec::new());
    }
    let guard = Guard::gitvow(lab, size)?;
    let jj = jj_snapshot(lab, repositories::checkout(lab, size, "jj")?)?;
    let gitvow: Contender = Box::new(move |meter| {
        let mark = fresh_mark();
        let call = call(&guard.repository, &mark);
        guard
            .send(lab, meter, ", before", "PreToolUse", &call.payload("PreToolUse"))?
            .expect_pass()?;
        repositories::edit(&guard.repository, &mark)?;
        guard
            .send(lab, meter, ", after", "PostToolUse", &call.payload("PostToolUse"))?
            .expect_pass()?;
        if call.is_edit() {
            let blob = lab.git(&guard.repository, &["hash-object", EDITED])?;
            lab.git(&guard.repository, &["cat-file", "-e", blob.trim()])
                .context("gitvow saved nothing")?;
        }
        Ok(())
    });
    Ok(vec![gitvow, jj])
}

fn jj_snapshot(lab: &Lab, repository: PathBuf) -> Result<Contender<'_>> {
    let program = install(lab, &format!("jj-{JJ}"), "bin/jj", |folder| {
        let args =
            ["create", "--yes", "--channel", "conda-forge", &format!("jujutsu={JJ}"), "--prefix"];
        succeed(Command::new("micromamba").args(args).arg(folder))
    })?;
    let is_new = !repository.join(".jj").exists();
    let root = repository.clone();
    let jj = move |args: &[&str]| lab.command(&program, &root, args);
    if is_new {
        succeed(&mut jj(&["git", "init", "--colocate"]))?;
    }
    Ok(Box::new(move |meter| {
        let mark = fresh_mark();
        repositories::edit(&repository, &mark)?;
        meter
            .run(&format!("jj {JJ}, a snapshot"), Target::NONE, jj(&["util", "snapshot"]), "")?
            .expect("")?;
        let saved = succeed(&mut jj(&["file", "show", "--ignore-working-copy", EDITED]))?;
        ensure!(saved.contains(&mark), "jj did not save the change");
        Ok(())
    }))
}
