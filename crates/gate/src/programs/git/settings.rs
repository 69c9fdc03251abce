//! Git's configuration: reading it, changing it, and the ways in which it turns hooks off.

use super::{Git, Place};
use crate::programs::options::Syntax;
use crate::reader::Process;
use crate::{Rule, wildcard};

pub(super) const COMMIT: Syntax = Syntax::gnu(
    "-m= -F= -C= -c= -t= -S? -u? --message= --file= --author= --date= --fixup= --squash= --template= --trailer= \
     --reuse-message= --reedit-message= --cleanup= --all --amend --dry-run --no-verify --verify --no-edit --verbose",
);

/// Variables with which the common hook managers skip their hooks, and the values that do so.
const SKIPPING_VARIABLES: [(&str, &str); 7] = [
    ("HUSKY", "0"),
    ("HUSKY_SKIP_HOOKS", "1 true"),
    ("LEFTHOOK", "0 false"),
    ("LEFTHOOK_EXCLUDE", "*"),
    ("SKIP", "*"),
    ("SKIP_SIMPLE_GIT_HOOKS", "1 true"),
    ("OVERCOMMIT_DISABLE", "1"),
];

pub(super) fn is_false(value: &str) -> bool {
    wildcard::listed("false no off 0", &value.to_lowercase())
}

/// Settings that this command line passes to git in variables.
pub(super) fn from_environment(process: &Process) -> Vec<(String, String)> {
    let shell = &process.scope.shell;
    let numbered = (0..).map_while(|n| {
        Some((
            shell.assigned(&format!("GIT_CONFIG_KEY_{n}"))?,
            shell.assigned(&format!("GIT_CONFIG_VALUE_{n}")).unwrap_or(""),
        ))
    });
    let listed = shell
        .assigned("GIT_CONFIG_PARAMETERS")
        .unwrap_or("")
        .split("' '")
        .filter_map(|pair| pair.split_once('='));
    numbered
        .chain(listed)
        .map(|(key, value)| {
            (key.trim_matches('\'').to_lowercase(), value.trim_matches('\'').to_owned())
        })
        .collect()
}

impl Git<'_, '_, '_> {
    pub(super) fn stored_settings(&self) -> Vec<(String, String)> {
        match self.place() {
            Place::In(repository) => self.process.reader.facts.git_config(Some(&repository)),
            _ => self.process.reader.facts.git_config(None),
        }
    }

    /// What this call has set, for good or for this run.
    pub(super) fn written_settings(&self) -> Vec<(String, String)> {
        [self.process.scope.history.git_settings.clone(), self.overrides.clone()].concat()
    }

    pub(super) fn settings(&self, key: &str) -> Vec<String> {
        let all = self.stored_settings().into_iter().chain(self.written_settings());
        all.filter(|(other, _)| other.eq_ignore_ascii_case(key)).map(|(_, value)| value).collect()
    }

    pub(super) fn setting(&self, key: &str) -> Option<String> {
        self.settings(key).pop()
    }

    pub(super) fn write_setting(&mut self, key: &str, value: &str) {
        self.process.scope.history_mut().git_settings.push((key.to_lowercase(), value.to_owned()));
    }

    pub(super) fn config(&mut self, raw: &[String]) {
        let args = Syntax::gnu("-f= --file= --type= --default= --unset --unset-all --remove-section --rename-section --get --get-all --get-regexp --list").parse(raw);
        let verb = args.operands.first().copied().filter(|verb| {
            wildcard::listed("get list set unset remove-section rename-section", verb)
        });
        let operands = args.operands_from(usize::from(verb.is_some()));
        let removes = args.has("--unset --unset-all --remove-section --rename-section")
            || verb.is_some_and(|verb| !wildcard::listed("get list set", verb));
        let reads = args.has("--get --get-all --get-regexp -l --list")
            || verb == Some("get")
            || operands.len() < 2;
        if reads && !removes {
            return self.only_reads(raw);
        }
        let key = operands.first().map(|key| key.to_lowercase()).unwrap_or_default();
        if key == "core.hookspath"
            || key.starts_with("hook.")
            || key == "core" && self.setting("core.hookspath").is_some()
        {
            self.process.report(Rule::GitHooks, format!("change {key} for good"));
        }
        self.check_record_setting(&key);
        if let [key, value, ..] = operands {
            self.write_setting(key, value);
        }
    }

    pub(super) fn check_skipped_hooks(&mut self, verb: &str, args: &[String]) {
        let (syntax, options) = match verb {
            "commit" => (COMMIT, "-n --no-verify"),
            "am" => (Syntax::gnu("--no-verify"), "-n --no-verify"),
            "push" => (super::push::PUSH, "--no-verify"),
            _ => (
                Syntax::gnu("-m= --message= --no-verify --verify --no-verify-signatures"),
                "--no-verify",
            ),
        };
        let args = syntax.parse(args);
        let shell = &self.process.scope.shell;
        let skips = |(name, values): &(&str, &str)| {
            shell
                .assigned(name)
                .is_some_and(|value| !value.is_empty() && wildcard::listed(values, value))
        };
        let is_skipped = args.has(options) && !args.has("--verify")
            || self.overrides.iter().any(|(key, _)| key == "core.hookspath")
            || SKIPPING_VARIABLES.iter().any(skips);
        let is_rehearsal = args.has("--dry-run") || verb == "push" && args.has("-n");
        let is_new =
            self.cwd().is_some_and(|cwd| self.process.reader.new_repository(&cwd).is_some());
        if is_skipped && !is_rehearsal && !is_new {
            self.process.report(Rule::SkipHooks, format!("run git {verb} without its hooks"));
        }
    }
}
