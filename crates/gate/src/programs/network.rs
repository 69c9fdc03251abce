//! Programs that talk to other hosts.

use super::Program;
use super::options::Syntax;
use crate::effect::Change;
use crate::reader::Process;
use crate::reader::scope::Machine;
use crate::reader::unknown::{self, OPAQUE, Unknown};
use crate::{Rule, paths, wildcard};

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "curl" => curl,
        "wget" => wget,
        "http" | "https" | "xh" | "xhs" => httpie,
        "nc" | "ncat" | "netcat" | "telnet" | "socat" => socket,
        "openssl" => openssl,
        "ssh" | "autossh" | "mosh" => ssh,
        "ping" | "dig" | "nslookup" | "host" | "traceroute" | "ftp" | "sftp" | "mail"
        | "sendmail" => |process| {
            let args = Syntax::new("-c= -W= -w= -t= -i= -s= -P= -b= -A=").parse(process.args);
            let host = host(args.operand(0));
            let puts = process.stdin.lines().filter_map(|line| line.trim().strip_prefix("put "));
            let files = puts.filter_map(|rest| rest.split(' ').next()).chain(args.values("-A"));
            let sent: String = files.chain(["-"]).map(|file| process.content(file)).collect();
            process.reader.connect(host);
            process.reader.send(&(sent + &args.operands.concat()), host);
            process.print(OPAQUE);
        },
        // These use a key, and do not show it.
        "ssh-add" | "ssh-keygen" | "gpg" | "gpg2" | "age" | "sops" => {
            |process| process.print(OPAQUE)
        }
        _ => return None,
    })
}

/// The host in a URL, in `user@host:path` or in `host:port`.
pub fn host(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#', '\\']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next().unwrap_or(bracketed),
        None if host.starts_with(':') => "localhost",
        None => host.split(':').next().unwrap_or(host),
    }
}

/// What one HTTP request carries, and where its answer goes.
#[derive(Default)]
struct Request<'a> {
    urls: Vec<&'a str>,
    data: Vec<&'a str>,
    files: Vec<&'a str>,
    headers: Vec<&'a str>,
    /// `-` is standard output.
    outputs: Vec<String>,
}

fn perform(process: &mut Process, request: &Request) {
    let mut sent =
        request.data.concat() + &request.urls.iter().map(|url| host(url)).collect::<String>();
    sent.extend(request.files.iter().map(|file| process.content(file)));
    let mut answer = String::new();
    for url in &request.urls {
        if let Some(path) = url.strip_prefix("file://") {
            answer += &process.content(path);
            continue;
        }
        process.reader.connect(host(url));
        process.reader.send(&sent, host(url));
        process.reader.authenticate(&(request.headers.concat() + url), host(url));
        answer += &process.fetched();
    }
    process.print("");
    for output in &request.outputs {
        if output == "-" {
            process.print(&answer);
        } else {
            process.write(output, Change::Replace);
            process.write_text(output, &answer, false);
        }
    }
}

fn remote_name(url: &str, folder: Option<&str>) -> String {
    format!(
        "{}/{}",
        folder.unwrap_or("."),
        paths::base_name(url.split(['?', '#']).next().unwrap_or(url))
    )
}

const CURL: Syntax = Syntax::new(
    "-o= -d= -F= -H= -X= -u= -T= -A= -b= -c= -e= -m= -w= -x= -K= -E= -D= -r= -C= -U= -y= -Y= -z= --output= \
     --output-dir= --data= --data-raw= --data-binary= --data-ascii= --data-urlencode= --json= --form= \
     --form-string= --header= --request= --user= --upload-file= --user-agent= --cookie= --cookie-jar= \
     --referer= --max-time= --connect-timeout= --write-out= --proxy= --config= --cert= --key= --cacert= \
     --retry= --retry-delay= --retry-max-time= --url= --resolve= --dump-header= --range= --oauth2-bearer= \
     --proto= --netrc-file= --unix-socket= --max-redirs= --limit-rate= --noproxy= --aws-sigv4=",
);

fn curl(process: &mut Process) {
    let args = CURL.parse(process.args);
    let urls = [args.values("--url"), args.operands.clone()].concat();
    let data = args.values("-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string");
    let bodies = args.values("-d --data --data-binary --data-ascii --json -H --header");
    let mut files: Vec<&str> = bodies.iter().filter_map(|body| body.strip_prefix('@')).collect();
    files.extend(
        args.values("--data-urlencode")
            .iter()
            .filter(|field| !field.contains('='))
            .filter_map(|field| Some(field.split_once('@')?.1)),
    );
    files.extend(
        args.values("-F --form").iter().filter_map(|field| {
            field.split_once('=')?.1.strip_prefix(['@', '<'])?.split(';').next()
        }),
    );
    files.extend(args.values("-T --upload-file"));
    let mut outputs = super::owned(&args.values("-o --output"));
    if args.has("-O --remote-name") {
        outputs.extend(urls.iter().map(|url| remote_name(url, args.value("--output-dir"))));
    } else if outputs.is_empty() {
        outputs.push("-".into());
    }
    if !args.has("-c --cookie-jar -D --dump-header -K --config -J --trace --trace-ascii --stderr") {
        process.only_reads();
    }
    for url in urls.iter().filter(|url| host(url) == "api.github.com") {
        let method =
            args.value("-X --request").unwrap_or(if data.is_empty() { "GET" } else { "POST" });
        super::forge::request(process, method, url.splitn(4, '/').nth(3).unwrap_or(""));
    }
    let headers = args.values("-H --header -u --user -b --cookie -A --user-agent --oauth2-bearer");
    perform(process, &Request { urls, data, files, headers, outputs });
}

fn wget(process: &mut Process) {
    let args = Syntax::gnu(
        "-O= -o= -P= -T= -t= -U= -i= --output-document= --directory-prefix= --post-data= --post-file= \
         --body-data= --body-file= --header= --timeout= --tries= --method= --user= --password=",
    )
    .parse(process.args);
    // Without a name to write to, wget picks one that is free.
    let free_names =
        args.operands.iter().map(|url| remote_name(url, args.value("-P --directory-prefix")));
    let outputs = match args.value("-O --output-document") {
        Some(output) => vec![output.to_owned()],
        None => free_names.filter(|name| process.kind(name).is_none()).collect(),
    };
    let (data, files) =
        (args.values("--post-data --body-data"), args.values("--post-file --body-file"));
    perform(
        process,
        &Request {
            urls: args.operands.clone(),
            data,
            files,
            headers: args.values("--header --password"),
            outputs,
        },
    );
}

fn httpie(process: &mut Process) {
    let args = Syntax::new("-a= -A= -o= -p= --auth= --output= --timeout=").parse(process.args);
    let is_method =
        wildcard::listed("GET POST PUT PATCH DELETE HEAD OPTIONS", &args.operand(0).to_uppercase());
    let Some((url, items)) = args.operands_from(usize::from(is_method)).split_first() else {
        return;
    };
    let (data, headers): (Vec<&str>, Vec<&str>) = items.iter().partition(|item| item.contains('='));
    let files =
        items.iter().filter_map(|item| Some(item.split_once('@')?.1)).chain(["-"]).collect();
    let outputs = vec![args.value("-o --output").unwrap_or("-").to_owned()];
    perform(process, &Request { urls: vec![url], data, files, headers, outputs });
}

fn socket(process: &mut Process) {
    let args =
        Syntax::new("-e= -c= -p= -w= -i= -q= -s= -x= --exec= --sh-exec=").parse(process.args);
    let mut peer = if args.has("-l --listen") { "localhost" } else { args.operand(0) };
    let mut attached = args.value("-e -c --exec --sh-exec");
    let mut sent = process.stdin.to_owned();
    let addresses = if process.name == "socat" { &args.operands[..] } else { &[] };
    for address in addresses {
        let (kind, rest) = address.split_once(':').unwrap_or((address, ""));
        let rest = rest.split(',').next().unwrap_or(rest);
        match kind.to_lowercase().as_str() {
            "exec" | "system" | "shell" => {
                attached = Some(if rest.is_empty() { "sh" } else { rest })
            }
            "file" | "open" => sent += &process.content(rest),
            kind if kind.contains("listen") => peer = "localhost",
            kind if wildcard::listed("tcp* udp* openssl* ssl*", kind) => peer = host(rest),
            _ => {}
        }
    }
    let program = attached
        .and_then(|line| line.trim_matches(['\'', '"']).split(' ').next())
        .map(paths::base_name);
    if program.is_some_and(super::is_shell) {
        process.report(Rule::RemoteShell, format!("attach a shell to {peer}"));
    }
    exchange(process, peer, &sent);
}

fn exchange(process: &mut Process, peer: &str, sent: &str) {
    process.reader.connect(peer);
    process.reader.send(sent, peer);
    if process.reader.unknowns.within(sent).any(|(_, unknown)| *unknown == Unknown::Session) {
        process.report(Rule::RemoteShell, format!("attach a shell to {peer}"));
    }
    let received = process.reader.unknowns.mark(peer, Unknown::Connection);
    process.print(&received);
}

fn openssl(process: &mut Process) {
    let args = process.args;
    let value = |name: &str| args.iter().skip_while(|arg| *arg != name).nth(1).map(String::as_str);
    let has = |name: &str| args.iter().any(|arg| arg == name);
    let mut output = match args.first().map_or("", String::as_str) {
        "s_client" => {
            return exchange(
                process,
                host(value("-connect").unwrap_or("localhost")),
                process.stdin,
            );
        }
        "enc" | "base64" => process.content(value("-in").unwrap_or("-")),
        "rsa" | "ec" | "pkey"
            if !has("-pubout") && (!has("-noout") || has("-text")) && !has("-out") =>
        {
            process.content(value("-in").unwrap_or("-"))
        }
        _ => String::new(),
    };
    output = process.reader.unknowns.transformed(&output);
    if has("-d") {
        output += &process.fetched();
    }
    match value("-out") {
        Some(file) => process.write_text(file, &output, false),
        None => process.print(&output),
    }
    value("-keyout").into_iter().for_each(|file| _ = process.write(file, Change::Edit));
}

const SSH: Syntax = Syntax::new(
    "-b= -c= -D= -E= -e= -F= -I= -i= -J= -L= -l= -M= -m= -O= -o= -p= -Q= -R= -S= -W= -w=",
)
.in_order();

fn ssh(process: &mut Process) {
    let Some((destination, rest)) = SSH.parse(process.args).rest.split_first() else { return };
    // Options may also follow the destination.
    let line = SSH.parse(rest).rest.join(" ");
    let host = host(destination);
    process.reader.connect(host);
    process.reader.send(process.stdin, host);
    process.move_to(Machine::Elsewhere, OPAQUE);
    if !line.is_empty() {
        process.shell(&line, &[], process.stdin);
    } else if unknown::is_known(process.stdin.trim().get(..1).unwrap_or(OPAQUE)) {
        process.shell(process.stdin, &[], OPAQUE);
    }
}
