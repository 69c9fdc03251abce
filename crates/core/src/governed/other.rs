//! The runner for git's other commands.

use toprope_gate::{Call, Effect, Judgement, Rule};

use super::action::{Plan, Tool};
use super::{Done, Error, Governed, Printed};
use crate::Gate;

/// Commands that are run if the gate reads them as changing nothing.
const READING: &str = "status log diff show blame shortlog describe name-rev merge-base ls-files \
    ls-tree rev-list rev-parse cat-file for-each-ref show-ref diff-tree check-ignore check-attr branch tag stash";
/// Commands that change the index or files, and move no ref.
const EDITING: &str = "add mv rm restore";

impl Governed {
    /// Runs another git command, such as `["log", "-3"]`, with no hook, filter or transport. Its
    /// failure is in [`Printed::code`].
    ///
    /// The stash and whatever discards work give [`Error::Forbidden`], however they are spelled,
    /// whatever the policy says and even if nothing would be lost. So does a command that moves a
    /// ref: that takes a capability.
    pub fn run(&self, args: &[&str]) -> Result<Done<Printed>, Error> {
        let repository = self.repository()?;
        self.act((Tool::RUN, &args.join(" ")), Some(&repository), |action| {
            let policy = &action.rules.policy;
            let quoted = args.iter().map(|arg| format!(" {}", toprope_gate::shell::quote(arg)));
            let shell = toprope_gate::Action::Shell {
                command: format!("git{}", quoted.collect::<String>()),
            };
            let call = Call { tool: "git.run".into(), cwd: self.cwd.clone(), action: shell };
            let judgement =
                Gate::new(&self.environment, policy, &self.actor.session, &self.cwd).judge(&call);
            let command = policy.redact(&format!("git {}", args.join(" "))).into_owned();
            if let Some(reason) = objection(args, &judgement) {
                let reason = policy.redact(&reason).into_owned();
                return Err(Error::Forbidden { command, reason });
            }
            let checkout = action.open(&repository)?;
            action.arbitrate(Plan {
                args: args.iter().map(|arg| (*arg).into()).collect(),
                effects: judgement.effects,
                lines: vec![command.clone()],
                ..Plan::default()
            })?;
            action.start()?;
            let printed = checkout.run(&self.cwd, args)?;
            let ending = printed.code.map_or("a signal".into(), |code| format!("code {code}"));
            Ok((printed, format!("{command} ended with {ending}")))
        })
    }
}

fn objection(args: &[&str], judgement: &Judgement) -> Option<String> {
    let is_barred = |effect: &&Effect| match effect {
        Effect::Discard(_) | Effect::ChangeStash { .. } => true,
        Effect::ChangeBranch { .. } | Effect::DropRefs { .. } | Effect::DropHistory { .. } => true,
        Effect::Other { rule, .. } => {
            matches!(rule, Rule::Discard | Rule::UnknownTarget | Rule::Unreadable)
        }
        _ => false,
    };
    if let Some(effect) = judgement.effects.iter().find(is_barred) {
        return Some(format!("it would {effect}"));
    }
    let is_in = |list: &str| args.first().is_some_and(|verb| list.split(' ').any(|it| it == *verb));
    let is_safe = is_in(EDITING) || is_in(READING) && judgement.footprint().directories.is_empty();
    (!is_safe).then(|| format!("only commands that read are run, and these: {EDITING}"))
}
