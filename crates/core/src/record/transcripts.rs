//! Reads on in a session's transcript from where the last reading stopped.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use toprope_agents::transcript::{Reading, Tokens};
use toprope_gate::Policy;
use toprope_journal::{CallEntry, Error, Journal, StateDir, Workspace, write_json};

use crate::Environment;

const PLAN_BYTES: usize = 300;

/// One session in one worktree.
#[derive(Clone, Debug, Serialize)]
pub struct LedgerRow {
    pub session: String,
    pub agent: String,
    pub model: Option<String>,
    pub workspace: String,
    pub first: Timestamp,
    pub last: Timestamp,
    pub calls: u64,
    pub stops: u64,
    pub files: BTreeSet<String>,
    pub commits: Vec<String>,
    pub tokens: Option<Tokens>,
    pub plan: Option<String>,
    /// The other worktrees that it changed.
    pub elsewhere: Vec<String>,
}

/// The newest `limit` sessions of a journal whose ids start with `prefix`.
pub fn sessions(
    environment: &Environment,
    journal: &Journal,
    prefix: &str,
    limit: usize,
) -> Result<Vec<LedgerRow>, Error> {
    let state = StateDir::new(environment.state_dir());
    let root = state.root_of(journal.workspace())?;
    let policy = crate::load_policy(environment, Some(&root)).unwrap_or_default();
    let rows = state.ledger(journal)?.sessions()?.into_iter();
    let rows = rows.filter(|row| row.session.starts_with(prefix)).take(limit).map(|row| {
        let reading = read(environment, &row.session, &policy);
        LedgerRow {
            tokens: reading.tokens(),
            model: row.model.or(reading.model),
            plan: reading.plan,
            workspace: journal.workspace().to_string(),
            elsewhere: roots(&state, &row.elsewhere),
            session: row.session,
            agent: row.agent,
            first: row.first,
            last: row.last,
            calls: row.calls,
            stops: row.stops,
            files: row.files,
            commits: row.commits,
        }
    });
    Ok(rows.collect())
}

pub(super) fn roots(state: &StateDir, workspaces: &BTreeSet<Workspace>) -> Vec<String> {
    let roots = workspaces.iter().filter_map(|&workspace| state.root_of(workspace).ok());
    roots.map(|root| root.to_string_lossy().into_owned()).collect()
}

fn link_of(environment: &Environment, session: &str) -> PathBuf {
    environment.state_dir().join("transcripts").join(CallEntry::digest(&[session.as_bytes()]))
}

/// Notes where a session's transcript is. The record does without, so a failure is no error.
pub(crate) fn remember(environment: &Environment, session: &str, transcript: &Path) {
    let link = link_of(environment, session);
    if fs::read_link(&link).ok().is_none_or(|known| known != transcript) {
        StateDir::new(environment.state_dir()).make_folder("transcripts").ok();
        fs::remove_file(&link).ok();
        std::os::unix::fs::symlink(transcript, &link).ok();
    }
}

/// What is known of the session's transcript, which may be nothing.
pub(crate) fn read(environment: &Environment, session: &str, policy: &Policy) -> Reading {
    let link = link_of(environment, session);
    let saved = link.with_extension("json");
    let known = fs::read(&saved).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let mut reading: Reading = known.unwrap_or_default();
    let length = fs::metadata(&link).ok().filter(|stat| stat.is_file()).map(|stat| stat.len());
    let Some(length) = length.filter(|&length| length != reading.offset) else { return reading };
    if length < reading.offset {
        reading = Reading::default();
    }
    let advanced = File::open(&link).and_then(|mut file| {
        file.seek(SeekFrom::Start(reading.offset))?;
        reading.advance(BufReader::with_capacity(1 << 16, file))
    });
    reading.plan = reading.plan.map(|plan| {
        let plan = policy.redact(&plan);
        plan[..plan.floor_char_boundary(PLAN_BYTES)].into()
    });
    if advanced.is_ok() {
        write_json(&saved, &reading).ok();
    }
    reading
}
