//! The `toprope` program.

mod commands;
mod error;
mod logging;
mod record;
mod recovery;
mod ui;

fn main() -> std::process::ExitCode {
    commands::main()
}
