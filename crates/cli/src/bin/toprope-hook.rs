//! The program that agents call before and after each tool call.

fn main() -> std::process::ExitCode {
    eprintln!("toprope-hook cannot judge calls yet");
    std::process::ExitCode::from(2)
}
