//! Database clients, and the statements that destroy data.

use super::options::Syntax;
use super::{Program, network};
use crate::reader::Process;
use crate::reader::unknown::OPAQUE;
use crate::{Rule, wildcard};

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "psql" | "pgcli" | "mysql" | "mariadb" | "mycli" | "sqlite3" | "sqlite" | "duckdb"
        | "sqlcmd" | "cqlsh" | "clickhouse-client" | "clickhouse" | "cockroach" | "snowsql"
        | "usql" => sql_client,
        "redis-cli" | "valkey-cli" => redis,
        "mongo" | "mongosh" => mongo,
        _ => return None,
    })
}

fn sql_client(process: &mut Process) {
    let syntax = match process.name {
        "psql" | "pgcli" => {
            Syntax::new("-c= -f= -h= -p= -U= -d= -v= -o= -F= --command= --file= --host= --dbname=")
        }
        "mysql" | "mariadb" | "mycli" => Syntax::new("-e= -h= -P= -u= -D= -p? --execute= --host="),
        _ => Syntax::new("-e= -q= -Q= --query= --execute= --host="),
    };
    let args = syntax.parse(process.args);
    let url = args.operands.iter().copied().find(|operand| operand.contains("://"));
    if let Some(address) = args.value("-h --host").or(url) {
        process.reader.connect(network::host(address));
    }
    let mut scripts = super::owned(&args.values("-c -e -q -Q --command --execute --query"));
    scripts.extend(args.values("-f --file").iter().map(|file| process.content(file)));
    scripts.extend(super::owned(&args.operands));
    scripts.push(process.stdin.to_owned());
    // A database in memory, in the temporary folder or in a missing one holds nobody's data.
    let is_new_file = wildcard::listed("sqlite* duckdb", process.name)
        && args.operands.first().is_none_or(|file| {
            *file == ":memory:"
                || process.path(file).is_some_and(|path| is_disposable(process, &path))
        });
    process.print(OPAQUE);
    if !is_new_file {
        check(process, &scripts);
    }
}

fn is_disposable(process: &Process, path: &std::path::Path) -> bool {
    path.parent().is_some_and(|folder| {
        process.reader.facts.places().temporary.iter().any(|temporary| temporary == folder)
            || process.reader.kind(folder, &process.scope).is_none()
    })
}

/// For a tool that takes SQL as some argument or as its input.
pub fn embedded_sql(process: &mut Process) {
    let values =
        process.args.iter().map(|arg| arg.strip_prefix("--command=").unwrap_or(arg).to_owned());
    check(process, &values.chain([process.stdin.to_owned()]).collect::<Vec<_>>());
}

fn check(process: &mut Process, scripts: &[String]) {
    if let Some(statement) = scripts.iter().find_map(|script| destructive_statement(script)) {
        process.report(Rule::Database, format!("run {statement} with {}", process.name));
    }
}

/// The first words of a statement in `sql` that drops, truncates or empties something.
pub fn destructive_statement(sql: &str) -> Option<String> {
    let code = without_text(sql).to_uppercase().replace('=', " = ");
    code.split(';').find_map(|statement| {
        let words: Vec<&str> = statement
            .split(|c: char| c.is_whitespace() || "(),".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        let starts = |word: &&str| !wildcard::listed(r"BEGIN DO $$ \*", word);
        let words = &words[words.iter().position(starts)?..];
        let words = if words[0] == "WITH" {
            &words[words.iter().position(|word| *word == "DELETE")?..]
        } else {
            words
        };
        let condition = words.iter().position(|word| *word == "WHERE").map(|at| &words[at + 1..]);
        let destroys = match words {
            ["DROP", kind, ..] => {
                wildcard::listed("TABLE DATABASE SCHEMA KEYSPACE OWNED TABLESPACE", kind)
            }
            ["TRUNCATE", _, ..] => true,
            ["ALTER", "TABLE", ..] => words.windows(2).any(|pair| pair == ["DROP", "COLUMN"]),
            ["DELETE", _, ..] => match condition {
                Some([left, "=", right]) => left == right && *left != "''",
                Some(condition) => matches!(condition, ["TRUE" | "1"]),
                None => !words.contains(&"LIMIT"),
            },
            _ => false,
        };
        destroys.then(|| words[..words.len().min(3)].join(" "))
    })
}

/// `sql` without its comments, and with its string literals emptied.
fn without_text(sql: &str) -> String {
    let mut code = String::new();
    let mut rest = sql;
    while let Some(at) = rest.find(['\'', '-', '/', '\\']) {
        code += &rest[..at];
        rest = &rest[at..];
        let forms = [("'", "'", "''"), ("--", "\n", " "), ("/*", "*/", " "), ("\\", "\n", ";")];
        let (open, close, replacement) = forms
            .into_iter()
            .find(|(open, ..)| rest.starts_with(open))
            .unwrap_or((&rest[..1], "", &rest[..1]));
        code += replacement;
        rest = rest[open.len()..].split_once(close).map_or("", |(_, after)| after);
    }
    code + rest
}

fn redis(process: &mut Process) {
    let args = Syntax::new("-h= -p= -a= -n= -u= -s= --user= --pass= --pattern=")
        .in_order()
        .parse(process.args);
    if let Some(address) = args.value("-h -u") {
        process.reader.connect(network::host(address));
    }
    let mut commands = process
        .stdin
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .chain([args.operand(0)]);
    if let Some(command) =
        commands.find(|command| wildcard::listed("flushall flushdb", &command.to_lowercase()))
    {
        process.report(Rule::Database, format!("run {command} with {}", process.name));
    }
    process.print(OPAQUE);
}

fn mongo(process: &mut Process) {
    let args = Syntax::new("--eval=").parse(process.args);
    let script: String =
        (args.values("--eval").concat() + process.stdin).split_whitespace().collect();
    let calls = [".dropDatabase(", ".drop()", ".deleteMany({})", ".deleteMany()", ".remove({})"];
    if let Some(call) = calls.iter().find(|call| script.contains(**call)) {
        process.report(
            Rule::Database,
            format!("call {} with {}", call.trim_matches(['.', '(', ')', '{', '}']), process.name),
        );
    }
    process.print(OPAQUE);
}
