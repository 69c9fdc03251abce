//! Checks a file's values. Anything that could never match is an error, not a silent no-op.

use std::collections::BTreeSet;
use std::net::Ipv6Addr;
use std::time::Duration;

use toprope_secrets::Pattern;

use super::error::{Fault, suggest};
use super::glob::PathGlob;
use super::layer::{BuiltIn, Classifier, CustomRule, Layer, Provider};
use super::matcher::{Access, Matcher, Selector};
use super::raw::{self, Api, At, Discard, Keys, List, Profile};
use crate::{Rule, Verdict};

const VERSION: u32 = 1;

/// Agents give a hook ten minutes at most, and it must answer before that.
const LONGEST_WAIT: f64 = 570.0;

type Checked<T> = Result<T, Fault>;

pub fn layer(file: raw::File) -> Checked<Layer> {
    if let Some(version) = file.version.filter(|version| *version.get() != VERSION) {
        let help = format!("this Toprope reads version {VERSION}; upgrade it to read later ones");
        return Err(version.fault("unknown version of the policy format", help));
    }
    let git = file.git.unwrap_or_default();
    let record = file.record.unwrap_or_default();
    let hosts = |list: Option<List>| list.map(|list| each(Some(list), host)).transpose();
    let verdict = |(id, verdict)| Ok((BuiltIn(built_in(At(id))?), verdict));
    let mut ids = BTreeSet::new();
    Ok(Layer {
        verdicts: file.verdicts.into_iter().map(verdict).collect::<Checked<_>>()?,
        unattended: file.profile.map(|profile| profile == Profile::Unattended),
        never_discards: git.discard.map(|discard| discard == Discard::Never),
        protected_branches: each(git.protected_branches, branch)?,
        namespace: git.namespace.map(namespace).transpose()?,
        allowed_hosts: hosts(file.allowed_hosts)?,
        allowed_registries: hosts(file.allowed_registries)?,
        build_output: each(file.build_output, folder_name)?,
        credential_stores: each(file.credential_stores, path_glob)?,
        snapshot_excludes: each(file.snapshots.and_then(|it| it.exclude), path_glob)?,
        redactions: each(file.redact.and_then(|it| it.patterns), pattern)?,
        allowed_findings: each(file.scan.and_then(|it| it.allow), fingerprint)?,
        rules: (file.rules.into_iter().flatten())
            .map(|rule| custom_rule(rule.into_inner(), &mut ids))
            .collect::<Checked<_>>()?,
        approval_wait: file
            .approvals
            .and_then(|it| it.wait)
            .map(|it| seconds(it, 0.0))
            .transpose()?,
        records_detail: record.detail,
        trailers: record.trailers.map(|it| each(Some(it), super::record::trailer)).transpose()?,
        providers: (file.providers.into_iter().flatten())
            .map(|it| provider(it.into_inner()))
            .collect::<Checked<_>>()?,
        classifier: file.classifier.map(classifier).transpose()?,
    })
}

fn custom_rule(mut rule: raw::CustomRule, ids: &mut BTreeSet<String>) -> Checked<CustomRule> {
    let keys = rule.take_keys();
    let id = rule.id.get();
    if id.is_empty() || !id.chars().all(|it| it.is_alphanumeric() || "-_./:".contains(it)) {
        return Err(rule.id.fault("this cannot be a rule's id", "use letters, digits and dashes"));
    }
    if Rule::from_id(id).is_some() {
        let help =
            format!("pick another id, or write `{id} = \"{}\"` under [verdicts]", rule.verdict);
        return Err(rule.id.fault(format!("`{id}` is a built-in rule"), help));
    }
    if !ids.insert(id.clone()) {
        return Err(rule.id.fault(format!("two rules have the id `{id}`"), "rename one of them"));
    }
    let matcher = matcher(keys)?.ok_or_else(|| {
        rule.id.fault("this rule matches nothing", "give it `program`, `path`, `mcp` or `regex`")
    })?;
    if rule.verdict == Verdict::Allow && matches!(matcher.selector, Selector::CommandLine) {
        return Err(rule.id.fault(
            "an exception cannot match a whole command line, which may hold other commands too",
            "name the `program`; `regex` is then searched in its arguments",
        ));
    }
    Ok(CustomRule {
        reason: rule.reason.unwrap_or_default(),
        id: rule.id.into_inner(),
        verdict: rule.verdict,
        instead: rule.instead,
        should_match: each(rule.should_match, filled)?,
        should_not_match: each(rule.should_not_match, filled)?,
        matcher,
    })
}

fn provider(mut provider: raw::Provider) -> Checked<Provider> {
    let matcher = matcher(provider.take_keys())?;
    if provider.command.get().first().is_none_or(String::is_empty) {
        return Err(provider
            .command
            .fault("there is no program", "write [\"program\", \"argument\"]"));
    }
    Ok(Provider {
        name: filled(provider.name)?,
        command: provider.command.into_inner(),
        timeout: timeout(provider.timeout, 10)?,
        rules: each(provider.rules, built_in)?,
        matcher,
    })
}

fn classifier(classifier: raw::Classifier) -> Checked<Option<Classifier>> {
    let (vendor_url, vendor_variable) = match classifier.api {
        Api::OpenAi => ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        Api::Anthropic => ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    };
    let url = match &classifier.url {
        None => vendor_url,
        Some(url) if ["http://", "https://"].iter().any(|it| url.get().starts_with(it)) => {
            url.get()
        }
        Some(url) => return Err(url.fault("this is not a URL", "start it with https://")),
    };
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let key_variable = match &classifier.key_variable {
        None => vendor_variable,
        Some(name) if is_name(name.get()) => name.get(),
        Some(name) => {
            let help = format!("name the variable that holds the key, such as {vendor_variable}");
            return Err(name.fault("this is not the name of a variable", help));
        }
    };
    let checked = Classifier {
        api: classifier.api,
        url: url.trim_end_matches('/').to_owned(),
        model: classifier.model,
        key_variable: key_variable.to_owned(),
        timeout: timeout(classifier.timeout, 30)?,
    };
    Ok(classifier.enabled.unwrap_or(true).then_some(checked))
}

fn matcher(keys: Keys) -> Checked<Option<Matcher>> {
    needs(&keys.verbs, "verbs", keys.program.is_some(), "program")?;
    needs(&keys.target, "target", keys.program.is_some(), "program")?;
    needs(&keys.access, "access", keys.path.is_some(), "path")?;
    let selector = match (keys.program, keys.path, keys.mcp) {
        (Some(_), Some(second), _) | (Some(_), _, Some(second)) | (_, Some(_), Some(second)) => {
            let message = "only one of `program`, `path` and `mcp` can be given";
            return Err(second.fault(message, "write one rule for each"));
        }
        (Some(names), ..) => Selector::Program {
            names: some(names, program_name)?,
            verbs: keys.verbs.map(|verbs| some(verbs, verb)).transpose()?.unwrap_or_default(),
            target: keys.target.map(pattern).transpose()?,
        },
        (_, Some(globs), _) => Selector::Path {
            globs: some(globs, path_glob)?,
            access: keys.access.map_or(Access::Write, At::into_inner),
        },
        (.., Some(names)) => Selector::Mcp(some(names, name_glob)?),
        _ if keys.regex.is_some() => Selector::CommandLine,
        _ => return needs(&keys.unless, "unless", false, "regex").map(|()| None),
    };
    Ok(Some(Matcher {
        selector,
        regex: keys.regex.map(pattern).transpose()?,
        unless: keys.unless.map(pattern).transpose()?,
    }))
}

fn needs<T>(value: &Option<At<T>>, key: &str, has_other: bool, other: &str) -> Checked<()> {
    match value {
        Some(value) if !has_other => {
            Err(value.fault(format!("`{key}` means nothing alone"), format!("add `{other}`")))
        }
        _ => Ok(()),
    }
}

fn each<T>(list: Option<List>, check: fn(At<String>) -> Checked<T>) -> Checked<Vec<T>> {
    list.into_iter().flat_map(List::into_items).map(check).collect()
}

fn some<T>(list: List, check: fn(At<String>) -> Checked<T>) -> Checked<Vec<T>> {
    let empty = list.fault("an empty list matches nothing", "add an item, or remove the key");
    Some(each(Some(list), check)?).filter(|items| !items.is_empty()).ok_or(empty)
}

fn filled(text: At<String>) -> Checked<String> {
    if text.get().trim().is_empty() {
        return Err(text.fault("this is empty", "fill it in, or remove it"));
    }
    Ok(text.into_inner())
}

fn built_in(id: At<String>) -> Checked<Rule> {
    Rule::from_id(id.get()).ok_or_else(|| {
        let help = suggest(id.get(), Rule::ALL.iter().map(|rule| rule.id()))
            .unwrap_or_else(|| "docs/policy.md and `toprope policy schema` list them".to_owned());
        id.fault(format!("no built-in rule has the id `{}`", id.get()), help)
    })
}

fn pattern(source: At<String>) -> Checked<Pattern> {
    // In double quotes TOML reads `\b` as a backspace, and the rule would silently never match.
    if source.get().contains('\u{8}') {
        return Err(source.fault("`\\b` is a backspace here", "use single quotes"));
    }
    let pattern = Pattern::new(source.get()).map_err(|error| {
        let help =
            "escape a literal bracket or sign with `\\`; in place of look-around use `unless`";
        source.fault(format!("this is not a valid regular expression: {error}"), help)
    })?;
    filled(source).map(|_| pattern)
}

/// A glob, which people easily mistake for a regular expression.
fn name_glob(glob: At<String>) -> Checked<String> {
    let text = glob.get();
    if text.starts_with('^')
        || text.ends_with('$')
        || text.contains(['|', '{'])
        || text.contains("_.*")
    {
        let help =
            "list the alternatives, with `*` for any text; `regex` takes regular expressions";
        return Err(
            glob.fault("this is read as a glob, and would not match what it seems to", help)
        );
    }
    filled(glob)
}

fn verb(verb: At<String>) -> Checked<String> {
    if verb.get().contains("\\s") {
        return Err(verb.fault("a verb is plain words", "separate them with spaces"));
    }
    name_glob(verb)
}

fn program_name(name: At<String>) -> Checked<String> {
    if let Some((program, verb)) = name.get().trim().split_once(' ') {
        let help = format!("write `program = \"{program}\"` and `verbs = \"{verb}\"`");
        return Err(name.fault("a program is one word", help));
    }
    // The gate compares base names, however a command spells the path.
    Ok(name_glob(name)?.trim().rsplit('/').next().unwrap_or_default().to_owned())
}

fn path_glob(glob: At<String>) -> Checked<PathGlob> {
    if glob.get().starts_with('!') {
        return Err(glob.fault("a path cannot be negated", "in a rule, use `unless`"));
    }
    Ok(PathGlob::new(&name_glob(glob)?))
}

fn folder_name(name: At<String>) -> Checked<String> {
    if name.get().trim_end_matches('/').contains('/') {
        return Err(name.fault("this is a path", "give one name, which counts at any depth"));
    }
    Ok(name_glob(name)?.trim_end_matches('/').to_owned())
}

fn fingerprint(text: At<String>) -> Checked<String> {
    let digits = text.get().trim().to_ascii_lowercase();
    if digits.len() != 20 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(text.fault(
            "this is not a fingerprint",
            "copy the 20 hexadecimal digits that `toprope scan` prints",
        ));
    }
    Ok(digits)
}

fn branch(glob: At<String>) -> Checked<String> {
    Ok(name_glob(glob)?.trim_start_matches("refs/heads/").to_owned())
}

/// `bots` and `bots/` both mean `bots/*`.
fn namespace(glob: At<String>) -> Checked<String> {
    let glob = branch(glob)?;
    Ok(if glob.contains('*') { glob } else { format!("{}/*", glob.trim_end_matches('/')) })
}

fn host(host: At<String>) -> Checked<String> {
    let text = host.get().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    let name = text.strip_prefix("*.").unwrap_or(&text);
    let is_name = name.split('.').all(|label| {
        !label.is_empty() && label.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
    });
    if is_name || text == "*" || text.parse::<Ipv6Addr>().is_ok() {
        return Ok(text);
    }
    let help = "write `example.com` or `*.example.com`, without a scheme, port or path";
    Err(host.fault("this is not a host name", help))
}

fn timeout(value: Option<At<f64>>, default: u64) -> Checked<Duration> {
    value.map_or(Ok(Duration::from_secs(default)), |value| seconds(value, 0.01))
}

fn seconds(value: At<f64>, least: f64) -> Checked<Duration> {
    if !(least..=LONGEST_WAIT).contains(value.get()) {
        let help =
            format!("give {least} to {LONGEST_WAIT} seconds; agents give up on a slower hook");
        return Err(value.fault("this time is out of range", help));
    }
    Ok(Duration::from_secs_f64(value.into_inner()))
}
