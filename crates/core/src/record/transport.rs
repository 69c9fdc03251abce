//! Sends and fetches notes. Nothing is ever forced: both sides end with the union of their lines.

use std::fs;
use std::time::Duration;

use toprope_git::GitError;

use super::{HooksFolder, NOTES_REF, Record, RecordError, Result};

const ATTEMPTS: u32 = 12;

impl Record<'_> {
    /// `named`, or else the remote that was named at install, or else `origin`.
    pub fn notes_remote(&self, named: Option<&str>) -> Result<String> {
        let installed = HooksFolder::of(self.repository()).installation().and_then(|it| it.remote);
        match named {
            Some(name) => self.known_remote(name),
            None => self
                .known_remote(installed.as_deref().unwrap_or("origin"))
                .or(Err(RecordError::NoRemote)),
        }
    }

    /// Returns how many commits' notes are new or have changed.
    pub fn fetch_notes(&self, remote: &str) -> Result<usize> {
        // A ref of this process's own, since several may fetch at once.
        let fetched = format!("refs/toprope/fetched-{}", std::process::id());
        let refspec = format!("+{NOTES_REF}:{fetched}");
        let options = [
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--refmap=",
            "--no-recurse-submodules",
        ];
        match self.transfer(&[&["fetch"], &options[..], &["--", remote, &refspec]].concat(), true) {
            Err(GitError::Failed { message, .. })
                if message.contains("couldn't find remote ref") =>
            {
                return Ok(0);
            }
            result => result?,
        }
        let merged = self.worktree.merge_notes(NOTES_REF, &fetched, &self.identity());
        self.transfer(&["update-ref", "-d", &fetched], false)?;
        Ok(merged?)
    }

    /// Returns whether there were any to send. The outcome is kept for `status`.
    pub fn push_notes(&self, remote: &str, may_prompt: bool) -> Result<bool> {
        if self.worktree.ref_target(NOTES_REF)?.is_none() {
            return Ok(false);
        }
        let pushed = self.push_until_accepted(remote, may_prompt);
        let failure = HooksFolder::of(self.repository()).failure("push");
        match &pushed {
            Ok(()) => fs::remove_file(failure).ok(),
            Err(error) => {
                fs::write(failure, self.policy().redact(&crate::explain(error)).as_bytes()).ok()
            }
        };
        pushed.map(|()| true)
    }

    fn push_until_accepted(&self, remote: &str, may_prompt: bool) -> Result<()> {
        const RACES: [&str; 5] = [
            "[rejected]",
            "cannot lock ref",
            "failed to update ref",
            "incorrect old value",
            "reference already exists",
        ];
        let refspec = format!("{NOTES_REF}:{NOTES_REF}");
        let args = [
            "push",
            "--no-verify",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            remote,
            &refspec,
        ];
        let mut attempt = 0;
        loop {
            attempt += 1;
            match self.transfer(&args, may_prompt) {
                Err(GitError::Failed { message, .. })
                    if attempt < ATTEMPTS && RACES.iter().any(|race| message.contains(race)) => {}
                result => return Ok(result?),
            }
            // Clones that have met once must not go on in step.
            let jitter = jiff::Timestamp::now().subsec_nanosecond().unsigned_abs() % 40;
            std::thread::sleep(Duration::from_millis(((attempt - 1) * jitter).into()));
            self.fetch_notes(remote)?;
        }
    }

    fn transfer(&self, args: &[&str], may_prompt: bool) -> Result<(), GitError> {
        self.git.run_as_user(self.repository(), self.environment.variables(), args, may_prompt)
    }

    /// Starts a push of the notes that nothing waits for, if `remote` is the one that gets them.
    pub(super) fn send_notes_along(&self, remote: &str) {
        let installation = HooksFolder::of(self.repository()).installation();
        if installation.is_some_and(|it| it.remote.as_deref() == Some(remote)) {
            let args = ["notes", "push", "--unattended", "--", remote];
            crate::background::start(self.environment, self.repository().root(), &args);
        }
    }
}
