//! The record's part in `install` and `uninstall`.

use std::path::{Path, PathBuf};

use toprope_core::record::{HooksFolder, Installation, Record};
use toprope_core::setup::{Change, ChangeKind, SetupError};
use toprope_git::Repository;

use crate::commands::Context;
use crate::error::CommandError;

/// Turning the record on or off, checked and not yet done.
pub struct Switch<'a> {
    record: Record<'a>,
    folder: PathBuf,
    kind: ChangeKind,
    /// `None` turns it off.
    installation: Option<Installation>,
}

impl<'a> Switch<'a> {
    pub fn on(
        context: &'a Context,
        program: &Path,
        remote: Option<&str>,
    ) -> Result<Self, CommandError> {
        let repository = context.recorded_repository()?;
        if !program.is_file() {
            return Err(SetupError::NoHookProgram(program.into()).into());
        }
        let kind =
            if Record::is_on(&repository) { ChangeKind::Updated } else { ChangeKind::Created };
        let switch = Self::new(context, &repository, kind);
        Ok(Self { installation: Some(switch.record.plan_installation(program, remote)?), ..switch })
    }

    /// `None` if it is not on here.
    pub fn off(context: &'a Context) -> Option<Self> {
        let repository = Repository::discover(&context.cwd).filter(Record::is_on)?;
        Some(Self::new(context, &repository, ChangeKind::Removed))
    }

    fn new(context: &'a Context, repository: &Repository, kind: ChangeKind) -> Self {
        let record = Record::new(&context.environment, repository);
        Self { record, folder: HooksFolder::of(repository).path(), kind, installation: None }
    }

    pub fn carry_out(self, dry_run: bool) -> Result<Change, CommandError> {
        match &self.installation {
            _ if dry_run => {}
            Some(installation) => self.record.install(installation)?,
            None => self.record.uninstall()?,
        }
        let (agent, title) = ("record".into(), "The record".into());
        Ok(Change { agent, title, path: self.folder, kind: self.kind, problems: Vec::new() })
    }
}
