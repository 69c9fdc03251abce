//! The `toprope` program.

mod commands;
mod error;
mod ui;

fn main() -> std::process::ExitCode {
    commands::main()
}
