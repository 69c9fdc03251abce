//! A person's way out when the gate itself is the problem. It expires, and saving goes on.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
pub use toprope_journal::Pause;
use toprope_journal::{Error, Event, Resume, StateDir};

use crate::Environment;

/// A pause that is forgotten must not leave the gate open for good.
pub const LONGEST: SignedDuration = SignedDuration::from_hours(12);

fn file(environment: &Environment) -> PathBuf {
    environment.state_dir().join("pause-v1.json")
}

/// The pause that is in force, which holds in all repositories.
pub fn current(environment: &Environment) -> Option<Pause> {
    let pause: Pause = serde_json::from_slice(&fs::read(file(environment)).ok()?).ok()?;
    Some(pause).filter(|pause| pause.until > Timestamp::now())
}

/// Starts a pause, and journals it in the worktree at `root`.
pub fn start(environment: &Environment, root: Option<&Path>, pause: &Pause) -> Result<(), Error> {
    StateDir::new(environment.state_dir()).journal(root)?.append(Event::Pause(pause.clone()))?;
    toprope_journal::write_json(&file(environment), pause)
}

pub fn end(environment: &Environment, root: Option<&Path>, by: String) -> Result<(), Error> {
    let path = file(environment);
    fs::remove_file(&path).map_err(|source| Error::Io { path, source })?;
    StateDir::new(environment.state_dir()).journal(root)?.append(Event::Resume(Resume { by }))?;
    Ok(())
}
