//! The cases that time the search for secrets.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::gate::Hook;
use crate::lab::{Lab, build_once, remove_folder, succeed};
use crate::meter::{Contender, Meter, Series, compare};
use crate::peers;
use crate::repositories::{self, EDITED, Size, bin_true, git_status};
use crate::table::Target;

const CORPUS_BYTES: usize = 100_000_000;
const PLANTED: &str = "planted.txt";

/// Shaped like a GitHub token, with the checksum that kingfisher asks for.
fn token() -> String {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let mut rng = fastrand::Rng::with_seed(1);
    let body: String = (0..30).map(|_| rng.alphanumeric()).collect();
    let sum = crc32fast::hash(body.as_bytes());
    let digit = |place| char::from(DIGITS[(sum / 62_u32.pow(place) % 62) as usize]);
    format!("ghp_{body}{}", String::from_iter((0..6).rev().map(digit)))
}

/// The text files of the crates in `Cargo.lock`, and one token that each program must find.
fn corpus(lab: &Lab) -> Result<PathBuf> {
    let (corpus, vendored) = (lab.root.join("corpus"), lab.root.join("vendored"));
    build_once(&corpus, || {
        let mut cargo = Command::new("cargo");
        succeed(
            cargo
                .args(["vendor", "--locked"])
                .arg(&vendored)
                .current_dir(env!("CARGO_MANIFEST_DIR")),
        )?;
        let mut bytes = 0;
        copy_text(&vendored, &corpus, &mut bytes)?;
        ensure!(bytes >= CORPUS_BYTES, "the crates hold only {bytes} bytes of text");
        fs::write(corpus.join(PLANTED), format!("github_token = {}\n", token()))?;
        remove_folder(&vendored)
    })?;
    Ok(corpus)
}

fn copy_text(from: &Path, to: &Path, bytes: &mut usize) -> Result<()> {
    let mut entries = fs::read_dir(from)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        if *bytes >= CORPUS_BYTES {
            break;
        } else if entry.file_type()?.is_dir() {
            copy_text(&entry.path(), &to.join(entry.file_name()), bytes)?;
        } else if let Some(text) =
            fs::read_to_string(entry.path()).ok().filter(|it| !it.contains('\0'))
        {
            *bytes += text.len();
            fs::create_dir_all(to)?;
            fs::write(to.join(entry.file_name()), text)?;
        }
    }
    Ok(())
}

pub fn source(lab: &Lab) -> Result<Vec<Series>> {
    let corpus = &corpus(lab)?;
    let mut contenders: Vec<Contender> = Vec::new();
    let mut target = Target::NONE;
    if lab.with_peers {
        contenders.push(peers::kingfisher(lab, corpus, PLANTED)?);
        target = Target::times(0.5);
    }
    contenders.push(Box::new(move |meter| {
        let scan = lab.toprope(corpus, &["scan"]);
        meter
            .run("`toprope scan`", target.within_megabytes(150.0), scan, "")?
            .expect_finding(1, PLANTED)
    }));
    compare(lab, &contenders)
}

/// Stages twenty lines, once the same lines with a token have been shown to be stopped.
fn stage_change(lab: &Lab, repository: &Path) -> Result<()> {
    let stage = |text: String| {
        fs::write(repository.join(EDITED), text)?;
        lab.git(repository, &["add", EDITED])
    };
    stage(repositories::source(0, 19) + &token())?;
    let scan = lab.toprope(repository, &["scan", "--staged"]);
    Meter::untimed(lab).run("", Target::NONE, scan, "")?.expect_finding(1, EDITED)?;
    stage(repositories::source(0, 20)).map(drop)
}

pub fn staged(lab: &Lab) -> Result<Vec<Series>> {
    let repository = &repositories::checkout(lab, Size::Medium, "toprope")?;
    stage_change(lab, repository)?;
    let scan: Contender = Box::new(|meter| {
        let scan = lab.toprope(repository, &["scan", "--staged"]);
        meter
            .run("`toprope scan --staged`", Target::times(10.0), scan, "")?
            .expect("No findings in 1 file")
    });
    compare(lab, &[bin_true(lab, repository), scan])
}

/// The hook before a commit of everything, which it must first work out and scan.
pub fn commit(lab: &Lab) -> Result<Vec<Series>> {
    const COMMIT: &str = "git add -A && git commit -m Change";
    let repository = &repositories::checkout(lab, Size::Medium, "toprope")?;
    let hook = Hook::new(lab, repository, Target::NONE);
    repositories::edit(repository, &token())?;
    hook.judge(&mut Meter::untimed(lab), COMMIT)?.expect_denial("commit-secret")?;
    let status = git_status(lab, repository)?;
    compare(lab, &[status, Box::new(move |meter| hook.judge(meter, COMMIT)?.expect_pass())])
}
