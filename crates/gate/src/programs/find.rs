//! `find`, `fd` and `xargs`: programs that hand lists of paths to others.

use std::rc::Rc;

use super::Program;
use super::options::Syntax;
use crate::facts::FileKind;
use crate::reader::Process;
use crate::reader::selection::{Selection, Test};
use crate::reader::unknown::{self, OPAQUE, Unknown};
use crate::shell::MAX_DEPTH;
use crate::wildcard;

/// `xargs -I` is followed line by line up to here, and beyond it with one unknown line.
const MAX_LINES: usize = 1000;

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "find" | "gfind" => find,
        "fd" | "fdfind" => fd,
        "xargs" | "gxargs" => xargs,
        "parallel" => parallel,
        _ => return None,
    })
}

enum Action<'a> {
    Print,
    /// Prints something other than plain paths.
    Describe,
    Delete,
    Execute(&'a [String]),
    WriteTo(&'a str),
}

struct Parser<'a> {
    rest: &'a [String],
    actions: Vec<Action<'a>>,
    depths: (usize, usize),
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> &'a str {
        self.rest.split_off_first().map_or("", String::as_str)
    }

    fn is_at(&self, words: &str) -> bool {
        self.rest.first().is_some_and(|word| wildcard::listed(words, word))
    }

    fn alternatives(&mut self, depth: usize) -> Test {
        let mut alternatives = Vec::new();
        loop {
            let mut all = Vec::new();
            while !self.rest.is_empty() && !self.is_at("-o -or , )") {
                all.push(self.primary(depth));
            }
            if self.is_at(",") {
                all.push(Test::Maybe);
            }
            alternatives.push(Test::All(all));
            if matches!(self.next(), ")" | "") {
                return Test::Any(alternatives);
            }
        }
    }

    fn action(&mut self, action: Action<'a>) -> Test {
        self.actions.push(action);
        Test::Action(self.actions.len() - 1)
    }

    fn primary(&mut self, depth: usize) -> Test {
        let word = self.next();
        match word {
            "(" if depth < MAX_DEPTH => self.alternatives(depth + 1),
            "!" | "-not" if depth < MAX_DEPTH => Test::Not(Box::new(self.primary(depth + 1))),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-iwholename" | "-regex" => {
                let (pattern, any_case) = (self.next().to_owned(), word.starts_with("-i"));
                match word {
                    _ if !unknown::is_known(&pattern) => Test::Maybe,
                    "-name" | "-iname" => Test::Name { pattern, any_case },
                    "-regex" => Test::Regex(pattern),
                    _ => Test::Path { pattern, any_case },
                }
            }
            "-type" => Test::Kind(self.next().split(',').map(kind_of).collect()),
            "-maxdepth" | "-mindepth" => {
                let bound = if word == "-maxdepth" { 1 } else { 0 };
                match (self.next().parse(), bound) {
                    (Ok(depth), 0) => self.depths.0 = depth,
                    (Ok(depth), _) => self.depths.1 = depth,
                    (Err(_), _) => {}
                }
                Test::All(Vec::new())
            }
            "-a" | "-and" | "-depth" | "-xdev" | "-mount" | "-true" => Test::All(Vec::new()),
            "-empty" => Test::Empty,
            "-size" if self.is_at("0 0c") => {
                self.next();
                Test::Empty
            }
            "-xtype" if self.is_at("l") => Test::Kind(vec![kind_of(self.next())]),
            "-prune" => Test::Prune,
            "-print" | "-print0" => self.action(Action::Print),
            "-ls" => self.action(Action::Describe),
            "-printf" => {
                self.next();
                self.action(Action::Describe)
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                let file = self.next();
                self.action(Action::WriteTo(file))
            }
            "-delete" => self.action(Action::Delete),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let end = self.rest.iter().position(|word| word == ";" || word == "+");
                let command =
                    self.rest.split_off(..end.unwrap_or(self.rest.len())).unwrap_or_default();
                self.next();
                self.action(Action::Execute(command))
            }
            // Other tests, and their values, may or may not pass.
            _ => Test::Maybe,
        }
    }
}

fn kind_of(letter: &str) -> FileKind {
    match letter {
        "f" | "file" => FileKind::File,
        "d" | "dir" | "directory" => FileKind::Directory,
        "l" | "symlink" => FileKind::Symlink,
        _ => FileKind::Special,
    }
}

fn find(process: &mut Process) {
    let leading = process
        .args
        .iter()
        .take_while(|arg| wildcard::listed("-H -L -P -E -x -s -O*", arg))
        .count();
    let (options, rest) = process.args.split_at(leading);
    let (roots, rest) = rest.split_at(
        rest.iter()
            .take_while(|arg| !arg.starts_with('-') && !matches!(arg.as_str(), "(" | "!"))
            .count(),
    );
    let mut parser = Parser { rest, actions: Vec::new(), depths: (0, usize::MAX) };
    let mut expression = parser.alternatives(0);
    if parser.actions.is_empty() {
        expression = Test::All(vec![expression, parser.action(Action::Print)]);
    }
    let selection = Selection {
        cwd: process.scope.shell.cwd.clone(),
        roots: if roots.is_empty() { vec![".".into()] } else { roots.to_vec() },
        follows_links: options.iter().any(|option| option == "-L" || option == "-H"),
        depths: parser.depths.0..=parser.depths.1,
        expression: Rc::new(expression),
        action: 0,
        filters: Vec::new(),
    };
    for (index, action) in parser.actions.iter().enumerate() {
        perform(process, Selection { action: index, ..selection.clone() }, action, index == 0);
    }
}

fn perform(process: &mut Process, selection: Selection, action: &Action, is_first: bool) {
    if is_first {
        process.only_reads();
    }
    let paths = process
        .reader
        .unknowns
        .mark("the paths that find lists", Unknown::Paths(Rc::new(selection)));
    process.print("");
    match action {
        Action::Print => process.print(&(paths + "\n")),
        Action::Describe => process.print(OPAQUE),
        Action::Delete => process.delete(&[&paths], false),
        Action::WriteTo(file) => process.write_text(file, &paths, false),
        Action::Execute(command) => process.exec_with(&replaced(command, "{}", &paths), OPAQUE),
    }
}

fn replaced(command: &[String], mark: &str, value: &str) -> Vec<String> {
    command.iter().map(|arg| arg.replace(mark, value)).collect()
}

/// Runs `command` with `value` in the place of each `{}`, or after it if it has none.
fn with_argument(command: &[String], value: &str) -> Vec<String> {
    let is_marked = command.iter().any(|arg| arg.contains("{}"));
    replaced(command, "{}", value)
        .into_iter()
        .chain((!is_marked).then(|| value.to_owned()))
        .collect()
}

fn fd(process: &mut Process) {
    let start =
        process.args.iter().position(|arg| wildcard::listed("-x -X --exec --exec-batch", arg));
    let (own, command) = process.args.split_at(start.unwrap_or(process.args.len()));
    let args = Syntax::new("-e= -t= -d= -E= -S= --extension= --type= --max-depth= --exclude= --size= --changed-within= --changed-before=").parse(own);
    let name = |pattern: String| Test::Name { pattern, any_case: true };
    let pattern = args.operand(0);
    let mut tests = vec![match pattern {
        _ if args.has("-g --glob") => name(pattern.into()),
        _ if pattern.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) => {
            name(format!("*{}*", pattern.replace('.', "?")))
        }
        _ => Test::Regex(format!("{pattern}{}", if pattern.ends_with('$') { "" } else { "|" })),
    }];
    let extensions: Vec<Test> = args
        .values("-e --extension")
        .iter()
        .map(|e| name(format!("*.{}", e.trim_start_matches('.'))))
        .collect();
    tests.extend((!extensions.is_empty()).then_some(Test::Any(extensions)));
    tests.extend(args.value("-t --type").map(|kind| Test::Kind(vec![kind_of(kind)])));
    tests.push(Test::Action(0));
    let skipped = Test::All(vec![
        name(if args.has("-H --hidden -u") { ".git" } else { ".*" }.into()),
        Test::Prune,
    ]);
    let roots = super::owned(args.operands_from(1));
    let selection = Selection {
        cwd: process.scope.shell.cwd.clone(),
        roots: if roots.is_empty() { vec![".".into()] } else { roots },
        follows_links: true,
        depths: 1..=args
            .value("-d --max-depth")
            .and_then(|depth| depth.parse().ok())
            .unwrap_or(usize::MAX),
        expression: Rc::new(Test::Any(vec![skipped, Test::All(tests)])),
        action: 0,
        filters: Vec::new(),
    };
    let command = command.get(1..).map(|command| with_argument(command, "{}"));
    perform(process, selection, &command.as_deref().map_or(Action::Print, Action::Execute), true);
}

const XARGS: Syntax = Syntax::gnu(
    "-a= -d= -E= -I= -J= -L= -n= -P= -s= -i? -l? -e? --arg-file= --delimiter= --replace? --max-args= \
     --max-procs= --max-lines? --max-chars= --null",
)
.in_order();

fn xargs(process: &mut Process) {
    let args = XARGS.parse(process.args);
    let input = process.content(args.value("-a --arg-file").unwrap_or("-"));
    let mark = args
        .value("-I -J -i --replace")
        .filter(|mark| !mark.is_empty())
        .or(args.has("-i --replace").then_some("{}"));
    let by_line = mark.is_some() || args.has("-0 --null -d --delimiter");
    let items = input.split(|c: char| matches!(c, '\n' | '\0') || !by_line && c.is_whitespace());
    let mut items: Vec<String> = items
        .filter(|item| !item.is_empty())
        .map(|item| item.trim_matches(['"', '\'']).into())
        .collect();
    if items.len() > MAX_LINES {
        items = vec![process.reader.unknowns.transformed(&input)];
    }
    let echo = ["echo".to_owned()];
    let command = if args.rest.is_empty() { &echo } else { args.rest };
    process.only_reads();
    process.print("");
    match mark {
        Some(mark) => {
            items.iter().for_each(|item| process.exec_with(&replaced(command, mark, item), ""))
        }
        None => process.exec_with(&[command, &items].concat(), ""),
    }
}

fn parallel(process: &mut Process) {
    let args = Syntax::new("-j= -n= -N= -a= -P= --jobs= --halt= --joblog= --colsep= --timeout=")
        .in_order()
        .parse(process.args);
    let mut groups = args.rest.split(|arg| arg.starts_with(":::"));
    let command = groups.next().unwrap_or_default();
    let mut items: Vec<String> = groups.flatten().cloned().collect();
    if args.rest.iter().any(|arg| arg == "::::") || args.has("-a") {
        items = vec![OPAQUE.into()];
    } else if items.is_empty() {
        items.extend(process.stdin.lines().map(String::from));
    }
    for item in items {
        let value = if command.is_empty() { item } else { super::quoted(&[item]) };
        process.shell(&with_argument(command, &value).join(" "), &[], "");
    }
}
