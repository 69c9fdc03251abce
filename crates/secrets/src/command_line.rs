//! Finds the secrets that a command line passes as separate words, such as `--password X`.
//!
//! Words are split at blanks whatever the quoting, so that a command inside `sh -c '…'`, a heredoc
//! or a JSON string is read like any other.

use std::ops::Range;

use crate::assignments::value_at;
use crate::names::is_secret_name;
use crate::shape::Alphabet;
use crate::values;

/// How a program takes a secret.
#[derive(Clone, Copy)]
enum Takes {
    /// After one of these options, attached or as the next word.
    Value(&'static [&'static str]),
    /// Attached to this option only: the next word is something else.
    Attached(&'static str),
    /// After the colon of a `user:password` that follows one of these options.
    Pair(&'static [&'static str]),
    /// After a setting's name, as in `npm config set _authToken X`.
    Setting,
    /// After the word `password`, in a line for `.netrc`.
    Netrc,
    /// As the first argument.
    Argument,
}

/// How the program or subcommand that ends in `word` takes a secret.
fn convention(previous: &[u8], word: &[u8]) -> Option<Takes> {
    let name = word.rsplit(|byte| matches!(byte, b'/' | b'"' | b'\'' | b'(' | b'`')).next()?;
    Some(match name {
        b"mysql" | b"mysqldump" | b"mysqladmin" | b"mysqlimport" | b"mysqlsh" | b"mariadb"
        | b"mariadb-dump" | b"7z" | b"7za" | b"rar" | b"unrar" => Takes::Attached("-p"),
        b"login" if previous == b"cargo" || previous == b"vault" => Takes::Argument,
        b"login" => Takes::Value(&["-p"]),
        b"machine" => Takes::Netrc,
        b"sshpass" | b"mongo" | b"mongosh" | b"mongodump" | b"mongorestore" | b"cqlsh"
        | b"cypher-shell" => Takes::Value(&["-p"]),
        b"redis-cli" | b"valkey-cli" => Takes::Value(&["-a", "--pass"]),
        b"sqlcmd" | b"bcp" | b"zip" | b"unzip" | b"mosquitto_pub" | b"mosquitto_sub" => {
            Takes::Value(&["-P"])
        }
        b"ldapsearch" | b"ldapmodify" | b"ldapadd" => Takes::Value(&["-w"]),
        b"openssl" => Takes::Value(&["-passin", "-passout", "-pass"]),
        b"keytool" | b"jarsigner" => Takes::Value(&["-storepass", "-keypass"]),
        b"ssh-keygen" => Takes::Value(&["-N", "-P"]),
        b"upload" if previous == b"twine" => Takes::Value(&["-p"]),
        b"curl" => Takes::Pair(&["-u", "-su", "-sSu", "--user", "-U", "--proxy-user"]),
        b"http" | b"https" | b"xh" => Takes::Pair(&["-a", "--auth"]),
        b"set" if previous == b"secret" => Takes::Value(&["-b", "--body", "--value"]),
        b"set" if previous.starts_with(b"config") => Takes::Setting,
        b"config" if previous == b"git" => Takes::Setting,
        // What `sshpass` starts has a `-p` of its own.
        b"ssh" | b"scp" | b"sftp" | b"rsync" => Takes::Value(&[]),
        _ => return None,
    })
}

/// The places of the secrets that stand as arguments in `text`.
pub fn secret_arguments(text: &[u8]) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    let (mut takes, mut echoed) = (None, None);
    let mut previous = 0..0;
    for word in words(text) {
        let (this, last) = (&text[word.clone()], &text[previous.clone()]);
        let is_new_line = text[previous.end..word.start].contains(&b'\n') && last != b"\\";
        if is_new_line || matches!(last, [.., b';' | b'|'] | b"&&") {
            takes = None;
            echoed = echoed.filter(|_| last.ends_with(b"|"));
        }
        if !is_new_line && announces(last, this, takes) {
            places.extend(value_at(text, word.start));
        } else if let Some(takes) = takes {
            places.extend(option_value(text, last, &word, takes));
        }
        match (last, this) {
            (b"echo" | b"printf" | b"-n", _) => echoed = Some(word.start),
            (b"sudo", b"-S") | (_, b"--password-stdin" | b"--with-token" | b"chpasswd") => {
                places.extend(echoed.take().and_then(|start| value_at(text, start)));
            }
            _ => {}
        }
        takes = match takes {
            Some(Takes::Netrc) if this == b"login" => takes,
            Some(Takes::Argument) => convention(last, this),
            _ => convention(last, this).or(takes),
        };
        previous = word;
    }
    places
}

fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.split(u8::is_ascii_whitespace).filter_map(move |word| {
        let place = start..start + word.len();
        start = place.end + 1;
        (!word.is_empty()).then_some(place)
    })
}

/// Whether the word `last` says that `this` is a secret.
fn announces(last: &[u8], this: &[u8], takes: Option<Takes>) -> bool {
    let is_name = || last.last().is_some_and(u8::is_ascii_alphanumeric) && is_secret_name(last);
    match (last, this) {
        (_, [b'-', ..]) => false,
        ([b'-', ..], _) => !last.contains(&b'=') && is_name(),
        ([.., b'B' | b'b', b'e', b'a', b'r', b'e', b'r'], _) => values::looks_generated(this),
        // SQL: `PASSWORD 'x'` and `IDENTIFIED BY 'x'`.
        (b"PASSWORD" | b"password" | b"BY", [b'\'', ..]) => true,
        _ => matches!(takes, Some(Takes::Setting)) && !last.contains(&b'=') && is_name(),
    }
}

fn option_value(
    text: &[u8],
    last: &[u8],
    word: &Range<usize>,
    takes: Takes,
) -> Option<Range<usize>> {
    let this = &text[word.clone()];
    let attached = |option: &str| {
        let value = this.strip_prefix(option.as_bytes()).filter(|value| !value.is_empty())?;
        let equals = Alphabet::of("=").leading(value, 1);
        (option.len() == 2 || equals == 1).then_some(word.start + option.len() + equals)
    };
    let start = |options: &[&str]| {
        options.iter().find_map(|option| {
            if last == option.as_bytes() { Some(word.start) } else { attached(option) }
        })
    };
    match takes {
        Takes::Attached(option) => value_at(text, attached(option)?),
        Takes::Value(options) => value_at(text, start(options)?),
        Takes::Pair(options) => {
            let start = start(options)?;
            let colon = start + memchr::memchr(b':', &text[start..word.end])?;
            let quoted =
                value_at(text, start).filter(|pair| pair.start > start && pair.end > colon);
            let password = value_at(text, colon + 1)?;
            Some(colon + 1..quoted.map_or(password.end, |pair| pair.end))
        }
        Takes::Netrc => value_at(text, start(&["password"])?),
        Takes::Argument if !this.starts_with(b"-") => value_at(text, word.start),
        Takes::Argument | Takes::Setting => None,
    }
}
