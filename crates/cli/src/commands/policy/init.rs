//! `toprope policy init`

use std::io::Write;

use serde_json::json;
use toprope_core::policy::Destination;

use crate::commands::Context;
use crate::error::{CommandResult, Outcome};
use crate::ui::{Ui, visible};

/// Start a policy file with commented examples
///
/// Inside a repository this is `.toprope/policy.toml`, and elsewhere your own policy. A file that
/// exists is left as it is.
#[derive(clap::Args)]
pub struct Args {
    /// Start your own policy, which holds in every repository
    #[arg(long)]
    user: bool,
    /// Say what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, context: &Context, args: Args) -> CommandResult {
    let mut destination = Destination::choose(&context.environment, &context.cwd, args.user)?;
    let is_new = destination.existing.is_none();
    if is_new {
        destination.write(include_str!("template.toml"), args.dry_run)?;
    }
    let path = destination.path.to_string_lossy();
    if args.json {
        ui.json(&json!({ "path": path, "created": is_new, "dry_run": args.dry_run }))?;
    } else if is_new {
        writeln!(
            ui,
            "{} {}",
            if args.dry_run { "Would create" } else { "Created" },
            visible(&path)
        )?;
    } else {
        writeln!(ui, "{} exists, and is left as it is", visible(&path))?;
    }
    Ok(Outcome::Fine)
}
