//! `toprope serve`

use std::path::PathBuf;

use super::Context;
use crate::error::{CommandResult, Outcome};

/// Answer an MCP client on standard input and output, about one repository
#[derive(clap::Args)]
pub struct Args {
    /// Add the tools of governed git that write, as far as config.toml provides for them
    #[arg(long)]
    git: bool,
    /// The repository [default: the one around the current directory]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

pub fn run(context: &Context, args: Args) -> CommandResult {
    let start = context.cwd.join(args.repo.unwrap_or_default());
    toprope_server::mcp::serve(&context.environment, &start, args.git)?;
    Ok(Outcome::Fine)
}
