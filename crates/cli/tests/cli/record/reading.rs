//! What notes hold, and the views of them.

use insta::assert_snapshot;
use serde_json::json;
use toprope_testing::Scratch;

use super::Project;

fn with_session(scratch: &Scratch) -> Project<'_> {
    let app = Project::new(scratch);
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 20});
    let message = json!({"id": "1", "usage": usage, "content": [{"text": "The plan."}]});
    let rows = [
        json!({"type": "user", "text": "The prompt."}),
        json!({"type": "assistant", "message": message}),
    ];
    scratch.write("a.jsonl", format!("{}\n{}\n", rows[0], rows[1]));
    app.edit("a", "README.md", "line\n", "line\nsecond\n");
    app.shell("a", "seq -f n%g 2 >>README.md");
    app
}

#[test]
fn the_views() {
    let scratch = Scratch::new();
    let app = with_session(&scratch);
    app.commit("a", "Add | lines");
    let views = [
        "show",
        "blame README.md",
        "report HEAD",
        "report --markdown HEAD",
        "log --sessions",
        "export",
    ];
    let shown = views.map(|view| format!("$ {view}\n{}", app.toprope(view))).join("\n");
    let filters = vec![(r"\b[0-9a-f]{8}[0-9a-f-]*", "ID"), (r"\d{4}-\d\d-\d\d[T ][\d:]+", "TIME")];
    insta::with_settings!({filters => filters}, { assert_snapshot!(shown) });
}

#[test]
fn free_text_goes_into_notes_only_with_detail() {
    let scratch = Scratch::new();
    let app = with_session(&scratch);
    let note = || app.person("git notes --ref toprope show");
    scratch.write("app/.toprope/policy.toml", "record.detail = true\n");
    app.commit("a", "Untrusted");
    assert!(!note().contains("plan") && !note().contains("seq"), "{}", note());
    assert_eq!(app.toprope("log --sessions --json").json()[0]["plan"], "The plan.");

    scratch.write(".config/toprope/policy.toml", "record.detail = true\n");
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    app.shell("a", &format!(": {token}; git commit -q --allow-empty -m Trusted"));
    assert!(note().contains("The plan.") && note().contains("allow-empty"), "{}", note());
    assert!(!note().contains(&token) && !note().contains("prompt"));
}

#[test]
fn a_hostile_note_stays_text() {
    let scratch = Scratch::new();
    let app = Project::new(&scratch);
    let text = "\u{1b}[2J`|\n# [x](http://e) @all";
    let file =
        json!({"path": "README.md", "verified": [[0, u32::MAX], [9, 2]], "fingerprints": "é"});
    let part = json!({"v": 1, "session": text, "agent": text, "files": [file], "findings": [{"rule": text}]});
    scratch.write("note", format!("not json\n{{\"v\":9}}\n{part}\n"));
    app.person("git notes --ref toprope add -F ~/note; git commit -q --amend -m Reworded");
    for view in ["show", "blame README.md", "report HEAD", "report --markdown HEAD", "export"] {
        let shown = app.toprope(view).success();
        assert!(!shown.contains('\u{1b}') && !shown.contains("\n# "), "{shown}");
    }
    assert!(
        app.toprope("report --markdown HEAD")
            .stdout
            .contains(r"| `` \u{1b}[2J`¦\n# [x](http://e) @all `` |")
    );
    assert!(!app.person("git log -1 --format=%B").contains("\n#"));
    for bad in ["show nothing", "report a..b", "blame absent", "notes fetch", "report -- --all"] {
        assert_eq!(app.toprope(bad).code, Some(2), "{bad}");
    }
}
