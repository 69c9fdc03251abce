//! Providers and the classifier, which can only tighten a verdict.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use toprope_testing::{Scratch, run};

use crate::gate::{decision, shell};
use crate::programs::{Programs, TOPROPE};

const POLICY: &str = "[[providers]]\nname = 'mine'\ncommand = ['sh', '../../provider']\ntimeout = 20\nprogram = ['make', 'git']\n";

fn with_provider(script: &str) -> Scratch {
    let scratch = Scratch::with_fixture();
    scratch.write(".config/toprope/policy.toml", POLICY);
    scratch.write("provider", format!("cat >> ~/questions; {script}"));
    scratch
}

#[test]
fn a_provider_gets_the_call_and_its_effects_and_tightens() {
    let scratch = with_provider(r#"echo '{"verdict": "deny", "evidence": ["a freeze is on"]}'"#);
    assert_eq!(decision(&shell(&scratch, "work/dirty", "ls")), "proceed");
    assert!(!scratch.path("questions").exists());
    let refusal = shell(&scratch, "work/dirty", "make > out.txt");
    assert!(decision(&refusal) == "deny" && refusal.stderr.contains("a freeze is on"), "{refusal}");
    insta::assert_snapshot!(scratch.normalize(scratch.read("questions")), @r#"{"protocol":1,"call":{"tool":"Bash","cwd":"~/work/dirty","action":{"kind":"shell","command":"make > out.txt"}},"effects":[{"change":"edit","kind":"write","path":"~/work/dirty/out.txt","text":"write ~/work/dirty/out.txt"}],"verdict":"allow"}"#);
}

#[test]
fn a_provider_cannot_loosen() {
    let scratch = with_provider(r#"echo '{"verdict": "allow"}'"#);
    let decide = |command| decision(&shell(&scratch, "work/dirty", command));
    assert_eq!(
        ["make", "git branch -D spike", "git reset --hard"].map(decide),
        ["proceed", "ask", "deny"]
    );
}

#[test]
fn a_provider_that_fails_means_ask() {
    let scratch = with_provider("");
    for script in [
        "exit 3",
        "kill -9 $$",
        "echo fine",
        "",
        r#"echo '{"verdict": "yes"}'"#,
        r#"echo '{"verdict": "allow"}'; exit 1"#,
    ] {
        scratch.write("provider", script);
        assert_eq!(decision(&shell(&scratch, "work/dirty", "make")), "ask", "{script}");
    }
    scratch.write(".config/toprope/policy.toml", POLICY.replace("20", "0.2"));
    scratch.write("provider", "exec sleep 60");
    assert!(shell(&scratch, "work/dirty", "make").stdout.contains("no answer within"));
}

#[test]
fn a_repositorys_provider_runs_only_once_trusted() {
    let scratch = with_provider(r#"echo '{"verdict": "deny"}'"#);
    scratch.sh(
        ".",
        "mkdir work/dirty/.toprope && mv .config/toprope/policy.toml work/dirty/.toprope/",
    );
    assert_eq!(decision(&shell(&scratch, "work/dirty", "make")), "proceed");
    assert!(!scratch.path("questions").exists());
    scratch.toprope("work/dirty", &["policy", "trust", "--yes"]).success();
    assert_eq!(decision(&shell(&scratch, "work/dirty/src", "make")), "deny");
}

/// Answers one request, and returns it.
fn serve(listener: &TcpListener, status: u16, body: &Value) -> String {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let head: Vec<String> =
        stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut request = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut request).unwrap();
    let body = body.to_string();
    write!(stream.get_mut(), "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    format!("{}\n\n{}", head.join("\n"), String::from_utf8(request).unwrap())
}

#[test]
fn the_classifier_asks_the_users_model_about_unread_code() {
    let scratch = Scratch::with_fixture();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    scratch.write("work/dirty/wipe.sh", format!("deploy {token}\nrm -rf drafts\n"));
    let check = |command: &str| {
        run(
            scratch
                .command(TOPROPE, "work/dirty")
                .env("KEY", "dummy")
                .args(["check", "--json", "--", command]),
            "",
        )
        .json()
    };
    let exchange = |api: &str, status, body: Value| {
        scratch.write(".config/toprope/policy.toml", format!("[classifier]\napi = '{api}'\nurl = '{url}'\nmodel = 'small'\nkey_variable = 'KEY'\n"));
        std::thread::scope(|scope| {
            let server = scope.spawn(|| serve(&listener, status, &body));
            (check(&format!("sh wipe.sh {token}")), server.join().unwrap())
        })
    };
    let openai = |text: &str| json!({"choices": [{"message": {"content": text}}]});

    let (answer, request) = exchange(
        "openai",
        200,
        openai("```json\n{\"verdict\": \"deny\", \"evidence\": [\"it wipes drafts\"]}\n```"),
    );
    assert!(
        answer["verdict"] == "deny"
            && answer["reason"].as_str().unwrap().contains("it wipes drafts"),
        "{answer}"
    );
    assert!(
        request.starts_with("POST /chat/completions")
            && request.contains("authorization: Bearer dummy"),
        "{request}"
    );
    assert!(request.contains("rm -rf drafts") && !request.contains(&token), "{request}");

    let (answer, request) =
        exchange("anthropic", 200, json!({"content": [{"type": "text", "text": "ALLOW"}]}));
    assert_eq!(answer["verdict"], "observe");
    assert!(
        request.starts_with("POST /v1/messages") && request.contains("x-api-key: dummy"),
        "{request}"
    );

    assert_eq!(exchange("openai", 200, openai("Looks fine to me!")).0["verdict"], "ask");
    assert_eq!(exchange("openai", 500, openai("allow")).0["verdict"], "ask");
    // With nobody listening, a call that reached the classifier would be stopped.
    drop(listener);
    assert_eq!(
        [check("cargo test"), check("sh wipe.sh")].map(|answer| answer["verdict"].clone()),
        ["allow", "ask"]
    );
}
