//! Stops the call when the hook itself fails: by a panic, a crash or a missed deadline.
//!
//! Most agents run the call if their hook dies or times out. Exit code 2 with a reason on standard
//! error stops it in all of them, and needs nothing of a process that is no longer sound.

#![expect(unsafe_code, reason = "signal handlers cost no thread on each start")]

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

/// Limits of size and depth end the reading of a call long before this; it is for a stalled disk.
const DEADLINE: Duration = Duration::from_secs(60);

static EXIT_CODE: AtomicI32 = AtomicI32::new(2);

/// Unless a failure `stops` the call, it is only reported.
pub fn arm(stops: bool) {
    EXIT_CODE.store(if stops { 2 } else { 0 }, Ordering::Relaxed);
    std::panic::set_hook(Box::new(|panic| {
        // The message may quote the call, which may hold a secret.
        let cause = toprope_secrets::redact(&panic.to_string()).into_owned();
        fail(&format!(
            "Toprope failed on this call ({cause}). A person can get past it with `toprope pause`.\n"
        ));
    }));
    for signal in [libc::SIGALRM, libc::SIGABRT] {
        // SAFETY: the handler only writes and exits, both of which are async-signal-safe.
        unsafe { libc::signal(signal, on_signal as extern "C" fn(i32) as libc::sighandler_t) };
    }
    allow_time(Duration::ZERO);
}

/// In a git hook nothing is stopped: after a crash or a long wait, git goes on without the record.
pub fn arm_for_git() {
    const PATIENCE_SECONDS: u32 = 20;
    extern "C" fn give_up(_: i32) {
        fail("toprope: this is not recorded, because recording failed or took too long\n")
    }
    EXIT_CODE.store(0, Ordering::Relaxed);
    std::panic::set_hook(Box::new(|_| give_up(0)));
    for signal in [libc::SIGALRM, libc::SIGABRT] {
        // SAFETY: as in `arm`.
        unsafe { libc::signal(signal, give_up as extern "C" fn(i32) as libc::sighandler_t) };
    }
    // SAFETY: it takes a plain number.
    unsafe { libc::alarm(PATIENCE_SECONDS) };
}

/// Moves the deadline to its usual distance, after `extra` from now.
pub fn allow_time(extra: Duration) {
    let latest = toprope_agents::HOOK_TIMEOUT - DEADLINE;
    // SAFETY: it takes a plain number.
    unsafe { libc::alarm((DEADLINE + extra).min(latest).as_secs() as u32) };
}

/// Rust aborts when memory or stack runs out, so those end here too.
extern "C" fn on_signal(signal: i32) {
    fail(match signal {
        libc::SIGALRM => {
            "Toprope could not handle this call in time. A person can get past it with `toprope pause`.\n"
        }
        _ => "Toprope ran out of memory on this call. Split it into smaller ones.\n",
    })
}

fn fail(message: &str) -> ! {
    // SAFETY: the pointer and the length are those of `message`.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(EXIT_CODE.load(Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use toprope_testing::{Scratch, run};

    #[test]
    fn a_panic_stops_the_call_and_says_why() {
        if std::env::var_os("IS_CHILD").is_some() {
            super::arm(true);
            panic!("out of cheese");
        }
        let scratch = Scratch::new();
        let mut child = scratch.command(std::env::current_exe().unwrap(), ".");
        let output = run(child.arg("a_panic_stops_the_call").env("IS_CHILD", "1"), "");
        assert_eq!(output.code, Some(2));
        assert!(output.stderr.contains("out of cheese"), "{output}");
    }
}
