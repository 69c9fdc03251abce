//! What the calls in an inline script do.

use super::Language;
use super::evaluate::{Call, Script, Value, unknown};
use crate::effect::Change;
use crate::programs::files;
use crate::reader::unknown::{self, OPAQUE};
use crate::wildcard;

const TREE_DELETERS: &str = "rmtree rm rmSync rm_r rm_rf remove_tree remove_dir remove_entry remove_entry_secure removeSync rimraf rimrafSync emptyDirSync";
const FILE_DELETERS: &str = "unlink unlinkSync rm_f remove_file";
const PATH_METHODS: &str = "unlink rename open write_text write_bytes read_text read_bytes";
const COMMANDS: &str = "system popen execSync execFile execFileSync spawn spawnSync shell_exec passthru getoutput getstatusoutput check_call check_output Popen execvp execv";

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
        // A method of a `pathlib` path takes that path first.
        let is_method = self.language == Language::Python
            && self.mentions("Path")
            && wildcard::listed(PATH_METHODS, name);
        let receiver = call.receiver.iter().filter(|_| is_method);
        let named = ["path", "file"].iter().filter_map(|keyword| call.keywords.get(keyword));
        let args: Vec<&Value> = receiver.chain(&call.args).chain(named).collect();
        let subject: Vec<&str> =
            args.first().copied().into_iter().flatten().map(String::as_str).collect();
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
            let makes_temporaries = self.mentions("tempfile") || self.mentions("mkdtemp");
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
            (subject.as_slice(), args.get(1).map(|to| to.as_slice()))
            && (is_method || wildcard::listed("os shutil fs File FileUtils", owner))
            && wildcard::listed(
                "rename renameSync replace move mv copy copy2 copyfile copyFileSync cp",
                name,
            )
        {
            let into_folder = self.process.kind(to) == Some(crate::facts::FileKind::Directory);
            let transfer = if name.starts_with('c') { files::copy } else { files::rename };
            transfer(self.process, &[from], to, into_folder, true);
        } else {
            return self.open(call, &subject, args.get(1).copied(), is_method);
        }
        Some(unknown())
    }

    /// Reads a call that opens `paths`, with its `second` argument: a mode, a text or a size.
    fn open(
        &mut self,
        call: &Call,
        paths: &[&str],
        second: Option<&Value>,
        is_method: bool,
    ) -> Option<Value> {
        let second = second.or(call.keywords.get("mode")).and_then(|value| value.first());
        let opens = call.name == "open" && (is_method || call.receiver.is_none());
        let is_file_call = call.owner == "File" || call.owner == "IO";
        if opens && second.is_some_and(|mode| mode.contains(['w', 'a', '+']))
            || wildcard::listed(
                "write_text write_bytes writeFile writeFileSync appendFileSync file_put_contents",
                call.name,
            )
            || call.name == "write" && is_file_call
        {
            let empties = if opens {
                second.is_some_and(|mode| mode.contains('w')) && self.continues_with("close")
            } else {
                second.is_some_and(String::is_empty)
            };
            let change = if empties { Change::Replace } else { Change::Edit };
            paths.iter().for_each(|path| _ = self.process.write(path, change));
            Some(unknown())
        } else if wildcard::listed("truncate truncateSync", call.name)
            && wildcard::listed("os fs File", call.owner)
        {
            paths.iter().for_each(|path| _ = self.process.write(path, Change::Replace));
            Some(unknown())
        } else if opens
            || wildcard::listed("read_text read_bytes readFileSync file_get_contents", call.name)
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
            args => args.first().or(call.keywords.get("args")).cloned().unwrap_or_default(),
        };
        // Several strings with spaces in them are a loop's command lines, not one list of arguments.
        if argv.len() == 1 || argv.first().is_some_and(|first| first.contains(' ')) {
            argv.iter().for_each(|line| _ = self.shell(line));
        } else {
            self.process.exec_with(&argv, OPAQUE);
        }
    }

    pub fn request(&mut self, call: &Call) -> Value {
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
