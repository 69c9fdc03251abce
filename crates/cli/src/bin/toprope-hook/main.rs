//! `toprope-hook AGENT EVENT`: the program that agents call before and after each tool call.
//!
//! It runs hundreds of times in a session, so it parses no options and sets nothing up that the
//! call at hand does not need. Whatever goes wrong, a call that it could not judge is stopped.

mod git;
mod last_resort;

use std::io::{self, Read, Write};
use std::process::ExitCode;

use toprope_agents::{Answer, Event, Hook, Reply};
use toprope_core::hook::{self, Outcome};
use toprope_core::{Environment, pause};

/// A payload may hold a whole file, or a command's whole output.
const LARGEST_PAYLOAD: u64 = 48 << 20;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    if let [program, name, rest @ ..] = &args[..]
        && program == "git"
    {
        return git::run(&name.to_string_lossy(), rest);
    }
    let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let [agent, event] = &args[..] else {
        eprintln!(
            "usage: toprope-hook AGENT EVENT\nAgents run this program; `toprope install` sets that up."
        );
        return ExitCode::from(2);
    };
    let variables = |name: &str| std::env::var(name).ok();
    let wire = Hook::new(agent, event, &variables);
    let environment = Environment::of_process();
    let pause = environment.as_ref().ok().and_then(pause::current);
    last_resort::arm(wire.can_stop() && pause.is_none());

    let event = read_event(&wire);
    let outcome = match (&environment, &event) {
        (Ok(environment), Ok(event)) => hook::Hook {
            environment,
            event,
            route: agent,
            pause: pause.as_ref(),
            allow_time: &last_resort::allow_time,
        }
        .run(),
        _ if pause.is_some() => Outcome::Proceed,
        (Err(cause), _) => Outcome::Refuse(format!("Toprope cannot judge this call: {cause}.")),
        (_, Err(cause)) => {
            Outcome::Refuse(format!("Toprope cannot read what the agent sent: {cause}."))
        }
    };
    let answer = match &outcome {
        Outcome::Proceed => Answer::Neutral,
        Outcome::ProceedAs(command) => Answer::RunAs(command),
        Outcome::Prompt(reason) => Answer::Ask(reason),
        Outcome::Refuse(reason) => Answer::Deny(reason),
    };
    let Reply { stdout, stderr, code } = wire.reply(event.as_ref().ok(), answer);
    // If the agent has stopped listening, the exit code is all that is left to say.
    io::stdout().write_all(stdout.as_bytes()).ok();
    io::stderr().write_all(stderr.as_bytes()).ok();
    ExitCode::from(code)
}

fn read_event(wire: &Hook) -> Result<Event, Box<dyn std::error::Error>> {
    let mut payload = Vec::with_capacity(4096);
    io::stdin().take(LARGEST_PAYLOAD + 1).read_to_end(&mut payload)?;
    if payload.len() as u64 > LARGEST_PAYLOAD {
        return Err(format!("it is larger than {} MiB", LARGEST_PAYLOAD >> 20).into());
    }
    Ok(wire.read(&payload)?)
}
