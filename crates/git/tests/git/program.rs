use toprope_git::{Git, GitError};
use toprope_testing::Scratch;

use crate::{git, open};

#[test]
fn reads_the_users_configuration_and_not_the_callers_repository() {
    let scratch = Scratch::new();
    scratch.repository("app");
    let mut variables = scratch.variables();
    variables.push(("GIT_INDEX_FILE".into(), "/nonexistent".into()));
    let git = Git::new(variables.iter().map(|(name, value)| (&**name, &**value)));
    let app = open(&scratch, "app");
    assert_eq!(git.query(&app, &["ls-files"]).unwrap(), b"README.md\n");
    assert_eq!(git.query(&app, &["config", "user.name"]).unwrap(), b"Dev\n");
    assert_eq!(git.query_optional(&app, &["config", "core.hooksPath"]).unwrap(), None);
}

#[test]
fn runs_nothing_from_the_repository() {
    let scratch = Scratch::new();
    scratch.repository("app");
    scratch.sh("app", "git config core.fsmonitor 'touch ran; false'");
    let (git, app) = (git(&scratch), open(&scratch, "app"));
    git.query(&app, &["ls-files", "--others"]).unwrap();
    assert!(matches!(git.query(&app, &["status"]), Err(GitError::NotAQuery(_))));
    assert!(!scratch.path("app/ran").exists());
}
