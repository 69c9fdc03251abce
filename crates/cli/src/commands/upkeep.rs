//! `toprope upkeep`

use std::time::SystemTime;

use toprope_core::saving::Saving;

use super::Context;
use crate::error::{CommandResult, Outcome};

/// Prune the store, and finish mirroring large repositories; hooks start this when it is due
#[derive(clap::Args)]
pub struct Args {}

pub fn run(context: &Context, Args {}: Args) -> CommandResult {
    Saving::new(&context.environment).saver().upkeep(SystemTime::now())?;
    Ok(Outcome::Fine)
}
