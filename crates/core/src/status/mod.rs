//! Whether Toprope is really guarding: each check tries the thing itself, and a failure has its fix.

mod hooks;
mod trial;

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use toprope_git::Repository;

use crate::policy::Layers;
use crate::record::Record;
use crate::{Environment, pause};

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// An agent's name, `agents`, `policy`, `state`, `record` or `pause`.
    pub subject: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Worth knowing, and possibly what the user wants.
    Warning,
    Failed,
}

impl Check {
    pub(crate) fn ok(subject: &str, detail: impl Into<String>) -> Self {
        Self { subject: subject.into(), health: Health::Ok, detail: detail.into(), fix: None }
    }

    pub(crate) fn warning(
        subject: &str,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { health: Health::Warning, fix: Some(fix.into()), ..Self::ok(subject, detail) }
    }

    pub(crate) fn failed(subject: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { health: Health::Failed, ..Self::warning(subject, detail, fix) }
    }
}

/// Checks everything that guards work in `repository`, or outside any. `toprope` is the running
/// program. Nothing of the user's is changed, the journal included.
pub fn check(
    environment: &Environment,
    toprope: &Path,
    repository: Option<&Repository>,
) -> Vec<Check> {
    let mut checks = hooks::check(environment, toprope, repository);
    checks.push(policy(environment, repository));
    checks.push(state(environment));
    checks.extend(repository.iter().flat_map(|it| Record::new(environment, it).checks()));
    checks.extend(pause::current(environment).map(|pause| {
        let minutes = Timestamp::now().duration_until(pause.until).as_mins() + 1;
        let detail = format!(
            "{} has paused the gate for {minutes} more min: calls are not stopped",
            pause.by
        );
        Check::failed("pause", detail, "run `toprope pause --resume`, or wait")
    }));
    checks.extend(crate::pause::current(environment).map(|pause| {
        let detail = format!("{} paused the gate until {:.0}", pause.by, pause.until);
        Check::warning("pause", detail, "run `toprope pause --resume`")
    }));
    checks
}

fn policy(environment: &Environment, repository: Option<&Repository>) -> Check {
    let layers = match Layers::read(environment, repository.map(Repository::root)) {
        Ok(layers) => layers,
        Err(error) => {
            let fix = "correct the file; until then every call is refused";
            return Check::failed("policy", error.to_string(), fix);
        }
    };
    if !layers.left_out().is_empty() {
        let detail = "loads, without the parts of the repository's policy that loosen it";
        return Check::warning("policy", detail, "read them, then run `toprope policy trust`");
    }
    let files = layers.user.iter().chain(&layers.repository);
    let paths = files.map(|source| format!(", then {}", source.file.path.display()));
    Check::ok("policy", format!("loads: built in{}", paths.collect::<String>()))
}

fn state(environment: &Environment) -> Check {
    let directory = environment.state_dir();
    let nearest = directory.ancestors().find(|folder| folder.symlink_metadata().is_ok());
    match tempfile::tempfile_in(nearest.unwrap_or(&directory)) {
        Ok(_) => Check::ok("state", format!("{} can be written", directory.display())),
        Err(error) => Check::failed(
            "state",
            format!(
                "{} cannot be written ({}), so every call that may change something is stopped",
                directory.display(),
                error.kind()
            ),
            "make it a folder that you can write to, or set XDG_STATE_HOME to another",
        ),
    }
}
