//! `git http-backend` over HTTPS with a token, and sshd with a key.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};

use super::hostile::works_as_if_clean;
use super::world::{STANDING, TOOLS, World, text, with_each_git};

/// In no known format, so that only the knowledge of it can redact it.
const TOKEN: &str = "plain-words-that-open-the-door";

fn pin_and_allow(world: &World, url: &str, login: &str) {
    world.configure(&format!(
        "[[git.remotes]]\nname = \"origin\"\nurl = \"{url}\"\n{STANDING}\n{login}\n\
         [git.clone]\nroot = \"~/clones\"\n[[git.clone.allow]]\nurl = \"{url}\"\n{login}\n"
    ));
}

/// The server ends when the child's input is dropped.
fn serve_https(world: &World) -> (Child, String) {
    world.sh(
        ".",
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt 2>&1",
    );
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../testing/driver/git_https.py");
    let mut server = world.command("python3", ".");
    server.arg(script).arg(world.scratch.home()).args(["tls.crt", "tls.key"]).env("TOKEN", TOKEN);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, format!("https://127.0.0.1:{port}/remote.git"))
}

/// Starts an sshd for each connection, and returns the port.
fn serve_ssh(world: &World) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    world.sh(
        ".",
        &format!(
            r#"for key in host 'my key' other; do ssh-keygen -q -t ed25519 -N '' -f "$key"; done
        echo "[127.0.0.1]:{port} $(cat host.pub)" >'known hosts'; cp 'my key.pub' authorized
        printf '%s\n' "HostKey $HOME/host" "AuthorizedKeysFile $HOME/authorized" 'StrictModes no' \
            'PasswordAuthentication no' 'PermitUserRC no' "SetEnv HOME=$HOME" >sshd_config"#
        ),
    );
    let mut sshd = world.command("/usr/sbin/sshd", ".");
    sshd.args(["-i", "-E", "sshd.log", "-f"]).arg(world.scratch.path("sshd_config"));
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let socket = OwnedFd::from(stream.unwrap());
            sshd.stdin(socket.try_clone().unwrap()).stdout(socket).status().unwrap();
            sshd.stdin(Stdio::null()).stdout(Stdio::null());
        }
    });
    port
}

#[test]
fn https_with_a_token_that_nothing_shows() {
    with_each_git(|world| {
        let (mut server, url) = serve_https(world);
        let login =
            "credential = \"https-token\"\ntoken_file = \"~/token\"\nca_file = \"~/tls.crt\"";
        pin_and_allow(world, &url, login);
        world.scratch.write("token", format!("{TOKEN}\r\n"));
        // Records each git's arguments, and the repository of those that hold the token.
        let (home, git) =
            (world.scratch.home().display(), TOOLS.join(format!("git-{}/git", world.version)));
        world.scratch.write("bin/git", format!(
            "#!/bin/sh\necho \"$*\" >>{home}/arguments\n\
             env | grep -q GIT_TOKEN={TOKEN} && echo \"$HOME $GIT_DIR $PWD\" >>{home}/holders\nexec {} \"$@\"", git.display()));
        world.sh(".", "chmod +x bin/git");
        world.done(".", &["clone", &url, "copy"]);
        works_as_if_clean(world, &url);

        let token = &world.branch("clones/copy", "refused");
        world.commit("clones/copy", token, "echo 1 >file");
        world.sh("remote.git", r#"printf '#!/bin/sh\necho "no entry for $TOKEN"; exit 1' >hooks/pre-receive; chmod +x hooks/pre-receive"#);
        let push = || {
            text(&world.refused("clones/copy", &["push", "--token", token], "failed")["message"])
        };
        assert!(push().contains("no entry for ***"));
        assert!(!world.sh(".", "cat arguments; find .local/state clones/copy/.git/config -type f -exec cat {} +").contains(TOKEN));
        let holders = world.scratch.normalize(world.scratch.read("holders"));
        assert!(
            holders.lines().all(|it| it.starts_with("/var/empty ") && !it.contains("~/app")),
            "{holders}"
        );

        world.scratch.write("token", "wrong");
        assert!(push().contains("Authentication failed"));
        pin_and_allow(world, &url, "credential = \"none\"\nca_file = \"~/tls.crt\"");
        assert!(push().contains("could not read Username"));
        pin_and_allow(world, &url, "credential = \"none\"");
        assert!(push().contains("certificate"));
        pin_and_allow(world, &url, "credential = \"https-token\"\ntoken_variable = \"UNSET\"");
        world.refused("clones/copy", &["push", "--token", token], "not_configured");
        server.wait().unwrap();
    });
}

#[test]
fn ssh_with_one_key_and_a_known_host() {
    with_each_git(|world| {
        let (port, user) = (serve_ssh(world), world.sh(".", "id -un"));
        let url =
            format!("ssh://{user}@127.0.0.1:{port}{}", world.scratch.path("remote.git").display());
        let login = |key, hosts| {
            let login = format!(
                "credential = \"ssh-key\"\nkey_file = \"~/{key}\"\nknown_hosts = \"~/{hosts}\""
            );
            pin_and_allow(world, &url, &login);
        };
        let clone = || text(&world.refused(".", &["clone", &url, "copy"], "failed")["message"]);
        login("other", "known hosts");
        assert!(clone().contains("Permission denied"), "{}", world.scratch.read("sshd.log"));
        login("my key", "no hosts");
        assert!(clone().contains("Host key verification failed"));
        login("my key", "known hosts");
        world.done(".", &["clone", &url, "copy"]);
        works_as_if_clean(world, &url);
    });
}
