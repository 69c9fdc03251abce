//! Runs another program to its end, within a time limit.

use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

/// Output beyond this is dropped, and the program finds its pipe closed.
const MOST_OUTPUT: u64 = 64 << 20;

/// Feeds `input` to `command` and collects what it prints. After `limit` the program is killed, and
/// the error is of the kind [`io::ErrorKind::TimedOut`].
pub fn run(command: &mut Command, input: Vec<u8>, limit: Duration) -> io::Result<Output> {
    let deadline = Instant::now() + limit;
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    // The threads are never joined: a grandchild may hold a pipe open for good.
    thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)));
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let receive = |pipe: Receiver<Vec<u8>>| {
        pipe.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    };
    if let Some((stdout, stderr)) = receive(stdout).zip(receive(stderr)) {
        while Instant::now() < deadline {
            if let Some(status) = child.try_wait()? {
                return Ok(Output { status, stdout, stderr });
            }
            thread::sleep(Duration::from_micros(200));
        }
    }
    child.kill()?;
    child.wait()?;
    let message = format!("no answer within {} seconds", limit.as_secs());
    Err(io::Error::new(io::ErrorKind::TimedOut, message))
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe?.take(MOST_OUTPUT).read_to_end(&mut bytes).ok()?;
        sender.send(bytes).ok()
    });
    receiver
}
