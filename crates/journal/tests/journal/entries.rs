use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use jiff::SignedDuration;
use toprope_gate::Verdict;
use toprope_journal::{CallEntry, Event, Journal, StateDir};
use toprope_testing::Scratch;

const MOMENTS: SignedDuration = SignedDuration::from_secs(60);

pub fn call(session: &str, key: &str) -> CallEntry {
    CallEntry {
        agent: "claude".into(),
        session: session.into(),
        model: None,
        tool: "Bash".into(),
        cwd: OsStr::from_bytes(b"/not/utf-8/\xff").into(),
        key: key.into(),
        summary: "ls".into(),
        verdict: Verdict::Allow,
        rule: None,
        reason: None,
        git: Default::default(),
        hits: Vec::new(),
    }
}

fn journal(scratch: &Scratch, root: &str) -> Journal {
    StateDir::new(scratch.path("state")).journal(Some(root.as_ref())).unwrap()
}

#[test]
fn reads_back_newest_first_whatever_the_length_of_the_lines() {
    let scratch = Scratch::new();
    let journal = journal(&scratch, "/app");
    let mut random = fastrand::Rng::with_seed(1);
    let mut written = Vec::new();
    for number in 0..400 {
        let key = "k".repeat(if number == 77 { 600_000 } else { random.usize(..3000) });
        let event = Event::Call(call(["a", "\"b\""][number % 2], &key));
        written.insert(0, (journal.append(event.clone()).unwrap(), event));
    }
    let pair =
        |entry: Result<toprope_journal::Entry, _>| entry.map(|it| (it.id, it.event)).unwrap();
    assert!(journal.newest_first().map(pair).eq(written.iter().cloned()));
    let of_b = journal.mentioning(&[&Journal::needle("session", "\"b")]);
    assert!(of_b.map(pair).eq(written.iter().step_by(2).cloned()));
    let (id, event) = &written[300];
    let typed = id.to_string().to_uppercase().parse().unwrap();
    assert_eq!(&journal.find(typed).unwrap().unwrap().event, event);
    assert_eq!(fs::metadata(scratch.path("state")).unwrap().mode() & 0o777, 0o700);
}

#[test]
fn passes_over_torn_lines_and_later_kinds() {
    let scratch = Scratch::new();
    let journal = journal(&scratch, "/app");
    let first = journal.append(Event::Call(call("a", "1"))).unwrap();
    let path = scratch.path("state/workspaces/W-000001/journal.jsonl");
    let later = r#"{"v":1,"id":"1-zz","time":"2030-01-01T00:00:00Z","kind":"later"}"#;
    write!(fs::File::options().append(true).open(path).unwrap(), "{later}\n{{\"v\":1,\"i").unwrap();
    let second = journal.append(Event::Call(call("a", "2"))).unwrap();
    let ids: Vec<_> = journal.newest_first().map(|entry| entry.unwrap().id).collect();
    assert_eq!(ids, [second, first]);
}

#[test]
fn racing_writers_get_one_number_for_a_worktree_and_one_entry_for_a_call() {
    let scratch = Scratch::new();
    let ids: BTreeSet<_> = std::thread::scope(|scope| {
        let scratch = &scratch;
        let write = move |number: usize| {
            let journal = journal(scratch, ["/a", "/b"][number % 2]);
            journal.append_call(call("s", &(number / 4).to_string()), MOMENTS).unwrap().id
        };
        let writers: Vec<_> = (0..48).map(|number| scope.spawn(move || write(number))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 24);
    assert_eq!(StateDir::new(scratch.path("state")).workspaces().unwrap().len(), 2);
    let journal = journal(&scratch, "/a");
    assert_eq!(journal.newest_first().count(), 12);
    assert!(journal.recent_call(&call("s", "3"), MOMENTS).is_some());
    assert!(journal.recent_call(&call("other", "3"), MOMENTS).is_none());
    assert!(journal.recent_call(&call("s", "3"), SignedDuration::ZERO).is_none());
}

#[test]
fn shortens_long_text_between_characters() {
    let scratch = Scratch::new();
    let journal = journal(&scratch, "/app");
    let id =
        journal.append(Event::Call(CallEntry { summary: "€".repeat(999), ..call("a", "1") }));
    let Event::Call(call) = journal.find(id.unwrap()).unwrap().unwrap().event else { panic!() };
    assert_eq!(call.summary, "€".repeat(133) + "…");
}
