//! Matches a command line against patterns of subcommands, without knowing all of its options.

use crate::wildcard;

/// Where the arguments after `pattern` start, if `args` begin with it.
///
/// A pattern is a space-separated list of elements. `a|b*` is one word with alternatives, `**` is
/// any number of words, and `-f|--force` is an option that may stand anywhere. A word straight
/// after an option may be its value, so it is skipped if that makes the pattern fit.
pub fn find(pattern: &str, args: &[String]) -> Option<usize> {
    let (options, words): (Vec<&str>, Vec<&str>) =
        pattern.split(' ').partition(|element| element.starts_with('-'));
    let end = find_words(&words, &args[..args.len().min(MAX_ARGUMENTS)], 0)?;
    options.iter().all(|names| has_option(names, args)).then_some(end)
}

/// No subcommand comes later than this.
const MAX_ARGUMENTS: usize = 64;

fn find_words(words: &[&str], args: &[String], from: usize) -> Option<usize> {
    let (skips_all, words) = match words {
        ["**", rest @ ..] => (true, rest),
        _ => (false, words),
    };
    let Some((word, rest)) = words.split_first() else { return Some(from) };
    for (index, arg) in args.iter().enumerate().skip(from) {
        if arg.starts_with(['-', '+']) {
            continue;
        }
        let fits = word.split('|').any(|choice| wildcard::fits(choice, arg));
        if let Some(end) = fits.then(|| find_words(rest, args, index + 1)).flatten() {
            return Some(end);
        }
        let may_be_value =
            index > 0 && args[index - 1].starts_with('-') && !args[index - 1].contains('=');
        if !may_be_value && !skips_all {
            break;
        }
    }
    None
}

/// Whether any of the `|`-separated options is on, alone, with a value or in a bundle.
pub fn has_option(names: &str, args: &[String]) -> bool {
    let is = |name: &str, arg: &str| match arg.strip_prefix(name) {
        Some(rest) => {
            rest.is_empty() || rest.starts_with('=') && !matches!(rest, "=false" | "=none")
        }
        None => {
            name.len() == 2
                && arg.len() <= 5
                && !arg.starts_with("--")
                && arg.starts_with('-')
                && arg.contains(&name[1..])
        }
    };
    args.iter().any(|arg| names.split('|').any(|name| is(name, arg)))
}

/// Whether the command only explains or rehearses what it would do.
pub fn is_rehearsal(args: &[String]) -> bool {
    has_option(
        "--help|-help|--dry-run|--dryrun|--preview-only|--what-if|--pretend|--generate-cli-skeleton",
        args,
    ) || args.first().is_some_and(|first| first == "help")
        || args.last().is_some_and(|last| wildcard::listed("-h help --version", last))
}
