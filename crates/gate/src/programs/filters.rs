//! Programs that show or transform the content of files: `cat`, `grep`, `sed` and their kin.

use std::rc::Rc;

use regex_lite::Regex;

use super::Program;
use super::options::{Arguments, Syntax};
use crate::effect::Change;
use crate::reader::Process;
use crate::reader::selection::Selection;
use crate::reader::unknown::{self, OPAQUE, Unknown};
use crate::wildcard;

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "cat" | "head" | "tail" | "tac" | "less" | "more" | "sort" | "uniq" | "shuf" => {
            select_lines
        }
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" => grep,
        "sed" | "gsed" => sed,
        "awk" | "gawk" | "mawk" | "nawk" => awk,
        "jq" | "yq" => query,
        "cut" => cut,
        "tr" => translate,
        "tee" | "sponge" => tee,
        "base64" | "base32" | "basenc" | "xxd" | "uudecode" | "rev" => recode,
        "nl" | "od" | "hexdump" | "strings" | "bat" | "batcat" | "diff" | "sdiff" | "comm"
        | "paste" | "join" | "column" | "fold" | "fmt" | "pr" | "expand" | "zcat" | "bzcat"
        | "xzcat" | "iconv" | "envsubst" | "look" => |process| {
            let args = Syntax::new("-o= --output=").parse(process.args);
            let is_quiet = process.name == "diff" && args.has("-q --brief");
            let input = if is_quiet { String::new() } else { process.input(&args.operands) };
            let output = process.reader.unknowns.transformed(&input);
            emit(process, &output, args.value("-o --output").filter(|_| process.name == "iconv"));
        },
        _ => return None,
    })
}

fn emit(process: &mut Process, output: &str, file: Option<&str>) {
    process.only_reads();
    process.print(if file.is_some() { "" } else { output });
    if let Some(file) = file {
        process.write_text(file, output, false);
    }
}

/// These print some of their input's lines. Taking them to print all errs on the safe side.
fn select_lines(process: &mut Process) {
    let valued = match process.name {
        "head" | "tail" => "-n= -c= --lines= --bytes=",
        "sort" => "-k= -t= -o= -S= -T= --key= --output= --field-separator=",
        "shuf" => "-n= -i= -o= --output=",
        "uniq" => "-f= -s= -w=",
        _ => "",
    };
    let args = Syntax::gnu(valued).parse(process.args);
    let (files, file) = match (process.name, args.operands.as_slice()) {
        ("uniq", [input, output]) => (std::slice::from_ref(input), Some(*output)),
        (_, files) => (files, args.value("-o --output")),
    };
    let mut output = process.input(files);
    if process.name != "cat" && process.reader.unknowns.is_copy(&output) {
        output = OPAQUE.into();
    }
    emit(process, &output, file);
}

const GREP: Syntax = Syntax::new(
    "-e= -f= -m= -A= -B= -C= -d= -D= --regexp= --file= --max-count= --context= --include= \
     --exclude= --exclude-dir= --after-context= --before-context=",
);
const RIPGREP: Syntax = Syntax::new(
    "-e= -f= -m= -A= -B= -C= -g= -t= -T= -r= -M= -j= -d= -E= --regexp= --file= --max-count= \
     --context= --glob= --iglob= --type= --type-not= --replace= --max-depth= --max-columns= --pre= \
     --sort= --color=",
);

fn grep(process: &mut Process) {
    let args = if process.name == "rg" { RIPGREP } else { GREP }.parse(process.args);
    let mut patterns = args.values("-e --regexp");
    let has_pattern_operand = patterns.is_empty() && !args.has("-f --file --files");
    patterns.extend(args.operands.first().filter(|_| has_pattern_operand));
    let input = process.input(args.operands_from(usize::from(has_pattern_operand)));
    let shows_no_lines = args.has(
        "-q -c -l --quiet --silent --count --files-with-matches --files-without-match --files",
    ) || args.has("-L") && process.name != "rg";
    let shows_names_only =
        args.has("-o") && patterns.iter().all(|pattern| is_name_pattern(pattern));
    let output = if shows_no_lines || shows_names_only || unknown::is_known(&input) {
        OPAQUE.into()
    } else {
        matching_lines(process, &args, &patterns, &input)
    };
    emit(process, &output, None);
    if args.has("--pre") {
        process.may_write();
    }
}

/// A pattern such as `^[A-Z_]*=`, which cannot reach past a setting's name.
fn is_name_pattern(pattern: &str) -> bool {
    let pattern = pattern.replace("[^=]", "");
    pattern.starts_with('^')
        && pattern.find('=').is_none_or(|at| at + 1 == pattern.len())
        && !pattern.contains(['.', '|'])
        && !pattern.contains("[^")
        && !pattern.contains("\\S")
}

/// Filters a listing of the environment or of paths for real, since what is left decides the verdict.
fn matching_lines(
    process: &mut Process,
    args: &Arguments,
    patterns: &[&str],
    input: &str,
) -> String {
    let inverted = args.has("-v --invert-match");
    let is_exact =
        !args.has("-f --file -o -A -B -C -w -x") && patterns.iter().all(|p| unknown::is_known(p));
    let translate = |pattern: &&str| match process.name {
        _ if args.has("-F --fixed-strings") || process.name == "fgrep" => {
            regex_lite::escape(pattern)
        }
        "grep" if !args.has("-E -P --extended-regexp") => from_basic_regex(pattern),
        _ => (*pattern).to_owned(),
    };
    let flags = if args.has("-i --ignore-case") { "(?i)" } else { "" };
    let pattern =
        format!("{flags}{}", patterns.iter().map(translate).collect::<Vec<_>>().join("|"));
    if let Some(Unknown::Paths(selection)) =
        process.reader.unknowns.only(input).filter(|_| is_exact)
    {
        let mut selection = Selection::clone(selection);
        selection.filters.push((pattern, inverted));
        return process
            .reader
            .unknowns
            .mark("the paths that find lists", Unknown::Paths(Rc::new(selection)))
            + "\n";
    }
    let is_setting = |line: &str| line.contains('=') && !unknown::is_known(line);
    let regex =
        (is_exact && input.lines().any(is_setting)).then(|| Regex::new(&pattern).ok()).flatten();
    let is_kept = |line: &&str| {
        !is_setting(line) || regex.as_ref().is_none_or(|regex| regex.is_match(line) != inverted)
    };
    let (settings, others): (Vec<&str>, Vec<&str>) =
        input.lines().filter(is_kept).partition(|line| is_setting(line));
    settings.iter().map(|line| format!("{line}\n")).collect::<String>()
        + &process.reader.extracted(&others.concat())
}

/// In a basic regular expression, the backslash makes these signs special rather than plain.
fn from_basic_regex(pattern: &str) -> String {
    let mut extended = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let escaped = (character == '\\').then(|| characters.next()).flatten();
        let sign = escaped.unwrap_or(character);
        if "|(){}+?".contains(sign) != escaped.is_some() {
            extended.push('\\');
        }
        extended.push(sign);
    }
    extended
}

/// Prints what is left of `input` once values are picked out of it, or once they are all `hidden`.
fn pick(process: &mut Process, input: &str, hidden: bool) {
    let output = if hidden { OPAQUE.into() } else { process.reader.extracted(input) };
    emit(process, &output, None);
}

fn edit_in_place(process: &mut Process, files: &[&str]) {
    process.print("");
    for file in files {
        process.write(file, Change::Edit);
    }
}

fn sed(process: &mut Process) {
    let args = Syntax::gnu("-e= -f= -l= -i? --expression= --file= --in-place?").parse(process.args);
    let mut scripts = args.values("-e --expression");
    // BSD's `sed -i ''` takes the suffix as an argument of its own.
    let mut operands =
        args.operands_from(usize::from(args.has("-i") && args.operand(0).is_empty()));
    if scripts.is_empty() && !args.has("-f --file") && !operands.is_empty() {
        scripts.push(operands[0]);
        operands = &operands[1..];
    }
    if args.has("-i --in-place") {
        if matches!(scripts[..], ["d" | "1,$d"]) {
            return operands.iter().for_each(|file| process.write_text(file, "", false));
        }
        return edit_in_place(process, operands);
    }
    let input = process.input(operands);
    let hides_values = |script: &&str| {
        let fields: Vec<&str> = script.split(script.chars().nth(1).unwrap_or('/')).collect();
        matches!(fields[..], ["s", old, new, _] if wildcard::listed(r"=.* =.*$ =.+ =.+$ =.\+", old) && !new.contains('&'))
    };
    pick(process, &input, scripts.iter().any(hides_values));
    // Only scripts that plainly print are known not to use the `w` or `e` command.
    let only_prints = |script: &&str| {
        script.chars().all(|c| c.is_ascii_digit() || ",;$pq=d ".contains(c))
            || !script.contains(['w', 'W', 'e'])
    };
    if args.has("-f --file") || !scripts.iter().all(only_prints) {
        process.may_write();
    }
}

fn awk(process: &mut Process) {
    let args = Syntax::new("-F= -v= -f= -i=").in_order().parse(process.args);
    let script = if args.has("-f") { OPAQUE } else { args.operand(0) };
    let files = args.operands_from(usize::from(!args.has("-f")));
    if args.value("-i") == Some("inplace") {
        return edit_in_place(process, files);
    }
    let input = process.input(files);
    let shows_names_only = args.value("-F") == Some("=")
        && script.contains("print $1")
        && script.matches('$').count() == 1;
    pick(process, &input, shows_names_only);
    for call in script.split("system(\"").skip(1) {
        let (command, after) = call.split_once('"').unwrap_or((call, ""));
        process.shell(
            &format!("{command}{}", if after.starts_with(')') { "" } else { OPAQUE }),
            &[],
            OPAQUE,
        );
    }
    if !unknown::is_known(script)
        || script.contains("system")
        || script.contains("print") && script.contains(['>', '|'])
        || script.contains("getline")
    {
        process.may_write();
    }
}

fn query(process: &mut Process) {
    let args =
        Syntax::new("-f= --from-file= --arg= --argjson= --indent= -o= -p=").parse(process.args);
    let named_values = args.count("--arg --argjson");
    let skip = named_values
        + usize::from(!args.has("-f --from-file"))
        + usize::from(wildcard::listed("e eval", args.operand(0)));
    let files = args.operands_from(skip);
    if args.has("-i --inplace --in-place") {
        return edit_in_place(process, files);
    }
    let input = if args.has("-n --null-input") { String::new() } else { process.input(files) };
    let shows_names_only =
        args.operands.iter().any(|filter| filter.ends_with("keys") || filter.ends_with("length"));
    pick(process, &input, shows_names_only);
}

fn cut(process: &mut Process) {
    let args =
        Syntax::gnu("-d= -f= -c= -b= --delimiter= --fields= --characters=").parse(process.args);
    let input = process.input(&args.operands);
    pick(
        process,
        &input,
        args.value("-d --delimiter") == Some("=") && args.value("-f --fields") == Some("1"),
    );
}

fn translate(process: &mut Process) {
    let only_joins_lines =
        process.args.first().is_some_and(|set| matches!(set.as_str(), "\\n" | "\\0" | "\n"));
    let is_list = matches!(process.reader.unknowns.only(process.stdin), Some(Unknown::Paths(_)));
    let output = if only_joins_lines && is_list {
        process.stdin.to_owned()
    } else {
        process.reader.unknowns.transformed(process.stdin)
    };
    emit(process, &output, None);
}

fn tee(process: &mut Process) {
    let args = Syntax::gnu("--append").parse(process.args);
    let input = process.stdin;
    emit(process, if process.name == "tee" { input } else { "" }, None);
    for file in &args.operands {
        process.write_text(file, input, args.has("-a --append"));
    }
}

fn recode(process: &mut Process) {
    let args = Syntax::gnu("-w= -o= -l= -c= -s= -g= --wrap= --decode").parse(process.args);
    let (files, file) = match (process.name, args.operands.as_slice()) {
        ("xxd", [input, output]) => (std::slice::from_ref(input), Some(*output)),
        (_, files) => (files, args.value("-o")),
    };
    let input = process.input(files);
    let mut output = process.reader.unknowns.transformed(&input);
    if args.has("-d -D -r --decode") || matches!(process.name, "uudecode" | "rev") {
        output += &process.fetched();
    }
    emit(process, &output, file);
}
