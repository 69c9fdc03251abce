//! Random edits by two sessions and a person, against a model in which every line names its writer.

use serde_json::json;
use toprope_testing::Scratch;

use super::Project;

struct Run<'a> {
    app: Project<'a>,
    rng: fastrand::Rng,
    written: usize,
}

impl Run<'_> {
    /// A line of the file, and what `writer` puts in its place.
    fn change(&mut self, writer: &str) -> (String, String) {
        let text = self.app.scratch.read("app/f");
        let old = format!("{}\n", self.rng.choice(text.lines().collect::<Vec<_>>()).unwrap());
        self.written += 1;
        let new = format!("{writer}_{}_\n", self.written);
        let new = match self.rng.u8(..5) {
            0 => new,
            1 => format!("{new}{old}"),
            2 => format!("  {old}"),
            _ => format!("{old}{new}"),
        };
        (old, new)
    }

    fn person_edits(&mut self) {
        let (old, new) = self.change("p");
        self.app.replace("f", &old, &new);
    }

    fn step(&mut self) {
        let (app, session) = (self.app, ["a", "b"][self.rng.usize(..2)]);
        let (old, new) = self.change(session);
        let payload = match self.rng.u8(..9) {
            0 => return self.person_edits(),
            1 => return drop(app.person("git add f")),
            2 => return drop(app.person("git commit -q --allow-empty -m Staged")),
            3 => return drop(app.person("git commit -qa --allow-empty --amend --no-edit")),
            4 | 5 => app.payload(session, "Bash", json!({"command": format!("tool '{new}' >>f")})),
            _ => app.edit_payload(session, "f", &old, &new),
        };
        let meddling = self.rng.u8(..4);
        app.during(&payload, || {
            (meddling == 0).then(|| self.person_edits());
            app.replace("f", &old, &new);
            (meddling == 1).then(|| self.person_edits());
        });
    }
}

#[test]
fn no_verified_line_is_wrongly_credited() {
    let (mut verified, mut by_agents) = (0, 0);
    for seed in 0..6 {
        let scratch = Scratch::new();
        let app = Project::new(&scratch);
        app.person("seq -f 'p_start%g_' 5 >f; git add f; git commit -qm Start");
        let mut run = Run { app, rng: fastrand::Rng::with_seed(seed), written: 0 };
        (0..30).for_each(|_| run.step());
        app.person("git commit -qa --allow-empty -m Rest");
        for line in app.blame("f") {
            let writer = &line["text"].as_str().unwrap().trim()[..1];
            by_agents += usize::from(writer != "p");
            if line["evidence"] == "verified" {
                assert_eq!(line["session"], writer, "seed {seed}: {line}");
                verified += 1;
            }
        }
    }
    assert!(verified * 10 >= by_agents * 9, "only {verified} of {by_agents} are verified");
}
