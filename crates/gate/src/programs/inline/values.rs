//! The values of an inline script's attributes, elements and calls that change nothing.

use super::evaluate::{Call, Script, Value, combine, filled, join_paths, unknown};
use crate::programs::printers;
use crate::reader::unknown::{NUMBER, is_known};
use crate::wildcard;

const TEMPORARY: &str = "mkdtemp mkdtempSync mkstemp mktemp mktmpdir TemporaryDirectory NamedTemporaryFile tempdir tempfile";

impl Script<'_, '_, '_> {
    fn variable(&mut self, name: &str) -> Value {
        self.process.reader.variable(name, &self.process.scope).unwrap_or_else(unknown)
    }

    pub fn element(&mut self, collection: &str, key: &str) -> Value {
        match collection.trim_start_matches('$') {
            "environ" | "env" | "ENV" => self.variable(key),
            name @ ("argv" | "ARGV") => {
                let index = key
                    .parse::<usize>()
                    .ok()
                    .and_then(|index| index.checked_sub(usize::from(name == "argv")));
                index
                    .and_then(|index| self.operands.get(index))
                    .map_or_else(unknown, |operand| vec![operand.clone()])
            }
            _ => unknown(),
        }
    }

    /// The value of `owner.name`, which is not called.
    pub fn attribute(&mut self, owner: &str, name: &str, receiver: Option<Value>) -> Option<Value> {
        match (owner, name) {
            ("env", _) => Some(self.variable(name)),
            ("os", "environ") | ("process", "env") => {
                Some(vec![self.process.reader.environment_listing(&[], &self.process.scope)])
            }
            ("sys", "stdin") => {
                Some(vec![self.process.reader.unknowns.transformed(self.process.stdin)])
            }
            (_, "parent") => receiver.as_ref().map(parents),
            ("Dir", "home") => Some(self.variable("HOME")),
            ("Dir", "pwd") => Some(vec![".".into()]),
            (_, "name" | "to_s" | "path") => receiver,
            _ => receiver
                .map(|value| vec![self.process.reader.unknowns.transformed(&value.concat())]),
        }
    }

    /// The value of a call that changes nothing.
    pub fn compute(&mut self, call: &Call) -> Value {
        let inputs: Vec<&Value> = call.receiver.iter().chain(&call.args).collect();
        let joined = || {
            inputs
                .iter()
                .map(|value| (*value).clone())
                .reduce(|left, right| combine(&left, &right, join_paths))
                .unwrap_or(vec![".".into()])
        };
        let first = || inputs.first().map_or_else(unknown, |value| (*value).clone());
        match call.name {
            "join" if call.receiver.is_none() => joined(),
            "Path" | "PurePath" | "Pathname" | "joinpath" | "resolve" => joined(),
            "str" | "abspath" | "realpath" | "normpath" | "absolute" | "list" | "sorted" => first(),
            "split" if call.args.concat().concat().trim().is_empty() || call.owner == "shlex" => {
                first()
            }
            "format" if let [inserted] = &call.args[..] => filled(&first(), &["{}"], inserted),
            "range" => vec![NUMBER.into()],
            "dirname" => parents(&first()),
            "expanduser" | "expand_path" => {
                let home = self.variable("HOME").concat();
                first()
                    .iter()
                    .map(|path| {
                        path.strip_prefix('~').map_or(path.clone(), |rest| format!("{home}{rest}"))
                    })
                    .collect()
            }
            "home" | "homedir" => self.variable("HOME"),
            "getcwd" | "cwd" | "pwd" => vec![".".into()],
            "gettempdir" | "tmpdir" => vec![printers::temporary_folder(self.process)],
            name if wildcard::listed(TEMPORARY, name) => vec![printers::fresh_path(
                self.process,
                Some(&printers::temporary_folder(self.process)),
                "tmp",
            )],
            "getenv" | "get" | "fetch"
                if call.name == "getenv" || wildcard::listed("environ ENV", call.owner) =>
            {
                self.variable(&call.args.first().map(|name| name.concat()).unwrap_or_default())
            }
            "glob" | "iglob" | "iterdir" | "rglob" if self.deletes() => {
                let patterns = match call.name {
                    "iterdir" => combine(&joined(), &vec!["*".into()], join_paths),
                    "rglob" => combine(&first(), &call.args.concat(), |folder, name| {
                        format!("{folder}/**/{name}")
                    }),
                    _ => joined(),
                };
                self.process.scope.shell.globs_deep = true;
                patterns
                    .iter()
                    .flat_map(|pattern| self.process.reader.glob(pattern, &self.process.scope))
                    .collect()
            }
            "from"
                if call
                    .args
                    .get(1)
                    .is_some_and(|coding| wildcard::listed("base64 hex", &coding.concat())) =>
            {
                vec![self.process.fetched()]
            }
            "b64decode" | "atob" | "decode64" | "decode_base64" | "base64_decode" => {
                vec![self.process.fetched()]
            }
            "urlopen" | "fetch" => self.request(call),
            "get" | "post" | "put" if wildcard::listed("requests httpx axios", call.owner) => {
                self.request(call)
            }
            // These say something about a value without showing it.
            "len" | "bool" | "exists" | "keys" | "startswith" | "type" | "count" => unknown(),
            _ => vec![self.process.reader.unknowns.transformed(
                &inputs.into_iter().flatten().map(String::as_str).collect::<String>(),
            )],
        }
    }

    /// Listing the disk is worth its cost only for a script that may delete what it finds.
    fn deletes(&self) -> bool {
        ["remove", "unlink", "rm", "delete"].iter().any(|word| self.mentions(word))
    }
}

fn parents(paths: &Value) -> Value {
    let parent = |path: &String| match path.rsplit_once('/') {
        _ if !is_known(path) => path.clone(),
        Some(("", _)) => "/".into(),
        Some((folder, _)) => folder.into(),
        None => ".".into(),
    };
    paths.iter().map(parent).collect()
}
