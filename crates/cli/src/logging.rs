//! Prints the `tracing` events that `TOPROPE_LOG` asks for.

use toprope_core::Environment;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::CommandError;

pub fn start(environment: &Environment) -> Result<(), CommandError> {
    let Some(wanted) = environment.variable("TOPROPE_LOG").filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    // As a level, 1 would mean errors alone.
    let wanted = if wanted == "1" { "debug" } else { wanted };
    let targets: Targets = wanted.parse().map_err(|error| {
        CommandError::new(format!("TOPROPE_LOG does not parse: {error}"))
            .hint("give a level or targets, as in `debug` or `toprope.vcs.exec=debug`")
    })?;
    let printer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    Ok(tracing_subscriber::registry().with(printer).with(targets).try_init()?)
}
