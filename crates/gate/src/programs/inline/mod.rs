//! Scripts given inline to Python, JavaScript, Ruby, Perl and PHP.
//!
//! These are not parsed. Their tokens are searched for calls that plainly delete a path, write a
//! file or start a command, and the calls' arguments are worked out where that is easy.

mod calls;
mod evaluate;
mod names;
mod tokens;
mod values;

use super::Program;
use super::options::Syntax;
use crate::effect::Change;
use crate::reader::Process;
use crate::reader::unknown::OPAQUE;
use crate::{Rule, paths, wildcard};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Python,
    JavaScript,
    Ruby,
    /// And PHP, which is alike in all that is read here.
    Perl,
}

fn language(name: &str) -> Option<Language> {
    Some(match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" | "ipython" => Language::Python,
        "node" | "nodejs" | "deno" | "tsx" | "ts-node" | "bun" => Language::JavaScript,
        "ruby" => Language::Ruby,
        "perl" | "php" => Language::Perl,
        _ => return None,
    })
}

pub fn lookup(name: &str) -> Option<Program> {
    // `bun` is a package manager first.
    language(name).filter(|_| name != "bun").map(|_| interpreter as Program)
}

pub fn interpreter(process: &mut Process) {
    let Some(language) = language(process.name) else { return };
    let (syntax, code_options) = match language {
        Language::Python => ("-c= -m= -W= -X=", "-c"),
        Language::JavaScript => ("-e= -r= --eval= --require= --import= --loader=", "-e --eval"),
        Language::Ruby => ("-e= -r= -I= -i? -F? -0?", "-e"),
        Language::Perl if process.name.starts_with("php") => ("-r= -d=", "-r"),
        Language::Perl => ("-e= -E= -I= -M? -m? -i? -F?", "-e -E"),
    };
    let args = Syntax::new(syntax).in_order().parse(process.args);
    if let Some(start) = process
        .args
        .iter()
        .position(|arg| arg == "-m")
        .filter(|_| language == Language::Python && args.has("-m"))
    {
        return run_module(process, &process.args[start + 1..]);
    }
    let mut code = args.values(code_options).join("\n");
    let mut operands = args.rest;
    let mut file = "-";
    let is_operand_code =
        language == Language::JavaScript && (args.has("-p --print") || args.operand(0) == "eval");
    if code.is_empty() && is_operand_code {
        code = operands.last().cloned().unwrap_or_default();
    } else if code.is_empty() && !args.has("-V -v --version -h --help -c --check") {
        file = operands.split_off_first().map_or("-", String::as_str);
        if super::services::knows(paths::base_name(file)) {
            return process.exec(&[&[paths::base_name(file).to_owned()], operands].concat());
        }
        if language == Language::JavaScript
            && file == "run"
            && operands.iter().any(|operand| operand.starts_with("https://"))
        {
            code = process.fetched();
        } else {
            code = process.content(file);
        }
    }
    if matches!(language, Language::Perl | Language::Ruby) && args.has("-i") {
        operands.iter().for_each(|file| _ = process.write(file, Change::Edit));
    } else if matches!(language, Language::Perl | Language::Ruby) && args.has("-p -n") {
        let input = process.input(&args.operands);
        let output = process.reader.extracted(&input);
        process.print(&output);
    }
    if !process.runs_unknown(&code) {
        evaluate::read(process, language, &code, file, operands);
    }
}

/// `python -m pip` is pip.
fn run_module(process: &mut Process, argv: &[String]) {
    let module = argv.first().map_or("", String::as_str);
    if wildcard::listed("pip pipx pre_commit django awscli", module)
        || super::services::knows(module)
    {
        let name = match module {
            "django" => "django-admin".into(),
            "awscli" => "aws".into(),
            _ => module.replace('_', "-"),
        };
        process.exec(&[&[name], &argv[1..]].concat());
    } else if wildcard::listed("json.tool base64", module) {
        let input = process.input(&Syntax::new("").parse(&argv[1..]).operands);
        let output = process.reader.unknowns.transformed(&input);
        process.print(&output);
    } else {
        process.report(Rule::UnreadCode, format!("run the module {module}"));
        process.print(OPAQUE);
    }
}
