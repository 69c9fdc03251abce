//! What the calls in an inline script do, and what they return.

use super::Language;
use super::evaluate::{Call, Script, Value, combine, join_paths, unknown};
use crate::effect::Change;
use crate::programs::{files, printers};
use crate::reader::unknown::{self, OPAQUE};
use crate::wildcard;

const TREE_DELETERS: &str = "rmtree rm rmSync rm_r rm_rf remove_tree remove_dir remove_entry remove_entry_secure removeSync rimraf rimrafSync emptyDirSync";
const FILE_DELETERS: &str = "unlink unlinkSync rm_f remove_file";
const COMMANDS: &str = "system popen execSync execFile execFileSync spawn spawnSync shell_exec passthru getoutput getstatusoutput check_call check_output Popen execvp execv";
const TEMPORARY: &str = "mkdtemp mkdtempSync mkstemp mktemp mktmpdir TemporaryDirectory NamedTemporaryFile tempdir tempfile";

/// Whether a name without parentheses after it is worth reading as a call.
pub fn acts(name: &str) -> bool {
    [TREE_DELETERS, FILE_DELETERS, COMMANDS, "delete exec eval glob chdir print puts say read"]
        .iter()
        .any(|list| wildcard::listed(list, name))
}

impl Script<'_, '_, '_> {
    pub fn shell(&mut self, line: &str) -> Value {
        // What a script builds may not be shell at all until it is complete.
        if unknown::is_known(line) || crate::shell::parse(line).is_ok() {
            self.process.shell(line, &[], OPAQUE);
        }
        unknown()
    }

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
            ("Dir", "home") => Some(self.variable("HOME")),
            ("Dir", "pwd") => Some(vec![".".into()]),
            (_, "name" | "to_s" | "path") => receiver,
            _ => receiver
                .map(|value| vec![self.process.reader.unknowns.transformed(&value.concat())]),
        }
    }

    pub fn call(&mut self, call: Call) -> Value {
        let shell = self.process.scope.shell.clone();
        if let Some([directory]) = call.keywords.get("cwd").map(Vec::as_slice) {
            self.process.enter(directory);
        }
        let value = self.act(&call).unwrap_or_else(|| self.compute(&call));
        if call.name != "chdir" {
            self.process.scope.shell = shell;
        }
        value
    }

    /// Reports what the call does. `None` if it does nothing that is known.
    fn act(&mut self, call: &Call) -> Option<Value> {
        let Call { name, owner, .. } = *call;
        let first = call.args.first();
        let subject =
            if first.is_some() && !wildcard::listed("write_text write_bytes read_text", name) {
                first
            } else {
                call.receiver.as_ref()
            };
        let subject: Vec<&str> = subject.into_iter().flatten().map(String::as_str).collect();
        let is_of = |owners: &str| {
            wildcard::listed(owners, owner) || owner.is_empty() && call.receiver.is_none()
        };
        let deletes_tree =
            wildcard::listed(TREE_DELETERS, name) || name == "rmdirSync" && call.args.len() > 1;
        if deletes_tree
            || wildcard::listed(FILE_DELETERS, name)
            || matches!(name, "remove" | "delete")
                && wildcard::listed("os File FileUtils Deno fs", owner)
        {
            // A script that makes temporary files is taken to delete those.
            let makes_temporaries = self.code.contains("tempfile") || self.code.contains("mkdtemp");
            let named: Vec<&str> = subject
                .into_iter()
                .filter(|path| unknown::is_known(path) || !makes_temporaries)
                .collect();
            self.process.delete(&named, deletes_tree || name == "remove" && owner != "os");
        } else if wildcard::listed(COMMANDS, name)
            || wildcard::listed("run call", name) && is_of("subprocess sp")
            || name == "exec"
                && self.language != Language::Python
                && is_of("child_process cp Kernel")
        {
            self.command(call);
        } else if wildcard::listed("exec eval", name) && owner.is_empty() {
            self.process.runs_unknown(&subject.concat());
        } else if wildcard::listed("print puts say pprint", name)
            || name == "log" && owner == "console"
            || name == "write" && owner == "stdout"
        {
            let text = self.process.reader.unknowns.transformed(&call.args.concat().concat());
            self.process.print(&text);
        } else if name == "chdir" {
            self.process.enter(subject.first()?);
        } else if let ([from], Some([to])) =
            (subject.as_slice(), call.args.get(1).map(Vec::as_slice))
            && wildcard::listed("os shutil fs File FileUtils", owner)
            && wildcard::listed(
                "rename renameSync replace move mv copy copy2 copyfile copyFileSync cp",
                name,
            )
        {
            let into_folder = self.process.kind(to) == Some(crate::facts::FileKind::Directory);
            let transfer = if name.starts_with('c') { files::copy } else { files::rename };
            transfer(self.process, &[from], to, into_folder, true);
        } else {
            return self.open(call, &subject);
        }
        Some(unknown())
    }

    fn open(&mut self, call: &Call, paths: &[&str]) -> Option<Value> {
        let mode = call.args.get(1).or(call.keywords.get("mode")).and_then(|mode| mode.first());
        let opens = call.name == "open" && call.receiver.is_none();
        let is_file_call = call.owner == "File" || call.owner == "IO";
        if opens && mode.is_some_and(|mode| mode.contains(['w', 'a', '+']))
            || wildcard::listed(
                "write_text write_bytes writeFile writeFileSync appendFileSync file_put_contents",
                call.name,
            )
            || call.name == "write" && is_file_call
        {
            paths.iter().for_each(|path| _ = self.process.write(path, Change::Edit));
            Some(unknown())
        } else if opens
            || wildcard::listed("read_text readFileSync file_get_contents", call.name)
            || call.name == "read" && is_file_call
        {
            let content = if paths.is_empty() { String::new() } else { self.process.input(paths) };
            Some(vec![self.process.reader.unknowns.transformed(&content)])
        } else {
            None
        }
    }

    fn command(&mut self, call: &Call) {
        let takes_several = self.language != Language::Python
            && !wildcard::listed("exec execSync popen", call.name);
        let argv: Vec<String> = match call.args.as_slice() {
            [_, argv] if call.name.starts_with("execv") => argv.clone(),
            [program, argv, ..] if self.language == Language::JavaScript && takes_several => {
                [program.clone(), argv.clone()].concat()
            }
            args if takes_several => args.concat(),
            args => args.first().cloned().unwrap_or_default(),
        };
        // Several strings with spaces in them are a loop's command lines, not one list of arguments.
        if argv.len() == 1 || argv.first().is_some_and(|first| first.contains(' ')) {
            argv.iter().for_each(|line| _ = self.shell(line));
        } else {
            self.process.exec_with(&argv, OPAQUE);
        }
    }

    /// The value of a call that changes nothing.
    fn compute(&mut self, call: &Call) -> Value {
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
            "split" if call.args.is_empty() || call.owner == "shlex" => first(),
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
            "glob" | "iglob" | "iterdir" if self.deletes() => {
                let patterns = if call.name == "iterdir" {
                    combine(&joined(), &vec!["*".into()], join_paths)
                } else {
                    joined()
                };
                self.process.scope.shell.globs_deep = true;
                patterns
                    .iter()
                    .flat_map(|pattern| self.process.reader.glob(pattern, &self.process.scope))
                    .collect()
            }
            "urlopen" | "b64decode" | "atob" | "decode64" | "decode_base64" | "base64_decode" => {
                vec![self.process.fetched()]
            }
            "get" | "post" | "put" | "fetch"
                if call.name == "fetch" || wildcard::listed("requests httpx", call.owner) =>
            {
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
        ["remove", "unlink", "rm", "delete"].iter().any(|word| self.code.contains(word))
    }

    fn request(&mut self, call: &Call) -> Value {
        let url = call.args.first().map(|url| url.concat()).unwrap_or_default();
        let host = crate::programs::network::host(&url);
        let bodies =
            ["data", "files", "json"].into_iter().filter_map(|keyword| call.keywords.get(keyword));
        let body: String = bodies.chain(call.args.get(1)).flatten().map(String::as_str).collect();
        self.process.reader.connect(host);
        self.process.reader.send(&body, host);
        vec![self.process.fetched()]
    }
}
