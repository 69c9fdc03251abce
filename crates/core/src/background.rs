//! Starts `toprope` for work that no hook may wait for.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Environment;

/// A program that embeds this library has no `toprope` beside it, and then nothing happens.
pub(crate) fn start(environment: &Environment, cwd: &Path, args: &[&str]) {
    let Ok(program) = std::env::current_exe() else { return };
    #[expect(clippy::disallowed_methods, reason = "it is Toprope's own other program")]
    let mut command = Command::new(program.with_file_name("toprope"));
    command.args(args).env_clear().envs(environment.variables()).current_dir(cwd);
    // An agent waits for the hook's pipes to close, and may kill its process group.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(0).spawn().ok();
}
