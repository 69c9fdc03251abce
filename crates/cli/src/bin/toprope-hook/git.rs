//! `toprope-hook git HOOK ARGUMENT...`: what the record's git hooks run.
//!
//! The repository's own hook runs first, and its exit code is passed on. Nothing that then goes
//! wrong in the record stops git.

#![expect(clippy::disallowed_methods, reason = "git would have started this hook itself")]

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use toprope_core::Environment;
use toprope_core::record::GitHook;

use crate::last_resort;

pub fn run(name: &str, args: &[OsString]) -> ExitCode {
    let (Ok(environment), Ok(cwd)) = (Environment::of_process(), std::env::current_dir()) else {
        return ExitCode::SUCCESS;
    };
    let Some(hook) = GitHook::new(&environment, &cwd, name, args) else { return ExitCode::SUCCESS };
    let has_work = hook.has_work();
    let mut input = Vec::new();
    let has_input = matches!(name, "post-rewrite" | "pre-push");
    if has_input {
        io::stdin().read_to_end(&mut input).ok();
    }
    let mut code = 0;
    if let Some(earlier) = hook.earlier_hook() {
        // A hook manager may install itself anew when it runs, so that is looked at afterwards.
        let may_exec = !has_work && name != "pre-commit";
        code = run_earlier(&earlier, args, has_input.then_some(&input), may_exec);
    }
    if matches!(name, "pre-commit" | "prepare-commit-msg" | "pre-push") {
        hook.tend();
    }
    // After the fact, git does not mind how a hook ends.
    if has_work && (code == 0 || name.starts_with("post-")) {
        last_resort::arm_for_git();
        match hook.run(&input) {
            Ok(None) => {}
            Ok(Some(failure)) => eprintln!("toprope: this is not recorded: {failure}"),
            Err(refused) => {
                eprintln!("toprope: {refused}");
                code = 1;
            }
        }
    }
    ExitCode::from(code)
}

fn run_earlier(hook: &Path, args: &[OsString], input: Option<&Vec<u8>>, may_exec: bool) -> u8 {
    let start = |command: &mut Command| {
        command.args(args);
        if may_exec {
            return Err(command.exec());
        }
        let mut child =
            command.stdin(input.map_or(Stdio::inherit(), |_| Stdio::piped())).spawn()?;
        if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
            // A hook need not read its input.
            pipe.write_all(input).ok();
        }
        child.wait()
    };
    let status = match start(&mut Command::new(hook)) {
        // Git too gives a script without `#!` to the shell.
        Err(error) if error.raw_os_error() == Some(libc::ENOEXEC) => {
            start(Command::new("/bin/sh").arg(hook))
        }
        status => status,
    };
    match status {
        Ok(status) => status.code().map_or(1, |code| code as u8),
        Err(error) => {
            eprintln!("cannot run {}: {error}", hook.display());
            1
        }
    }
}
