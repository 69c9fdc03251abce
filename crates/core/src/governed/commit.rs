//! Commits exactly the tree that was scanned.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use toprope_git::governed::{BranchName, Checkout, Identity, Signing};
use toprope_git::{Git, ObjectId, Repository, resolve_parent};

use super::action::{Plan, Tool, listed};
use super::{Capability, Done, Error, Governed, Selection, message, screen};
use crate::config::{GitConfig, SigningFormat, SigningKey};
use crate::record::governed::GovernedCommit;
use crate::record::{Committer, Record};

#[derive(Clone, Debug, Default)]
pub struct NewCommit {
    pub message: String,
    /// Relative paths start from the directory that was opened if that is in the capability's
    /// worktree, and otherwise from that worktree's root.
    pub selection: Selection,
    /// The agent, as `Name <address>`, for `Co-authored-by`.
    pub author: Option<String>,
    /// For `Toprope-Model`.
    pub model: Option<String>,
}

impl NewCommit {
    pub fn new(message: impl Into<String>, selection: Selection) -> Self {
        Self { message: message.into(), selection, ..Self::default() }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Committed {
    pub committed: bool,
    pub sha: String,
    pub branch: String,
    pub files_changed: usize,
    pub signed: bool,
}

impl Governed {
    /// Commits to the capability's branch, which its worktree must have checked out. A secret
    /// gives [`Error::Secret`], and leaves the repository as it was. Level L3.
    pub fn commit(
        &self,
        capability: &Capability,
        new: &NewCommit,
    ) -> Result<Done<Committed>, Error> {
        let repository = self.worktree_of(capability)?;
        let subject = new.message.trim().lines().next().unwrap_or_default();
        self.act((Tool::COMMIT, subject), Some(&repository), |action| {
            let (rules, checkout) = (action.rules, action.open(&repository)?);
            let branch = capability.check(rules)?;
            let parent = current_tip(&checkout, &branch)?;
            let message = self.message(new, &repository)?;
            let selection = self.rooted(&new.selection, &repository)?;
            let staged = checkout.stage(&self.scratch()?, parent, &selection)?;
            if staged.files.is_empty() {
                return Err(Error::NothingToCommit);
            }
            screen::commit(&rules.policy, &staged, parent, &message)?;
            let mut lines = vec![format!("commit \"{subject}\" to {branch}"), "files:".into()];
            lines.extend(listed(staged.files.iter().map(|path| path.display().to_string())));
            let committer = Committer {
                agent: self.actor.agent.clone(),
                session: self.actor.session.clone(),
                model: new.model.clone(),
            };
            let (record, are_staged) = (
                Record::new(&self.environment, &repository),
                matches!(selection, Selection::Staged),
            );
            let record = GovernedCommit::new(record, committer, &staged.files, are_staged)?;
            action.arbitrate(Plan {
                // It brings the ledger up to date, and a rehearsal writes nothing.
                review: if self.is_rehearsal { None } else { record.review()? },
                args: vec!["commit".into()],
                stakes: format!("{branch} {parent:?} {} {message}", staged.tree),
                lines,
                ..Plan::default()
            })?;
            capability.check(rules)?;
            let at = |commit| format!("{branch} at {}", name_of(commit));
            Error::unless_same(at(parent), at(current_tip(&checkout, &branch)?))?;

            action.start()?;
            let trailers = record.trailers(&self.co_author(new))?;
            let message = message::with_trailers(&new.message, &trailers)?;
            let (identity, signing) = self.committer(&rules.config, &repository);
            let files_changed = staged.files.len();
            let id = staged.commit(&branch.full(), &message, &identity, signing.as_ref())?;
            record.finish(id);
            let sha = id.to_string();
            tracing::info!(target: "toprope.vcs.commit", %branch, sha, files_changed, "committed");
            let summary = format!("Committed {} to {branch}", &sha[..12]);
            let (branch, signed) = (branch.to_string(), signing.is_some());
            Ok((Committed { committed: true, sha, branch, files_changed, signed }, summary))
        })
    }

    fn co_author(&self, new: &NewCommit) -> String {
        message::co_author(new.author.as_deref().unwrap_or(&self.actor.agent))
    }

    /// With the trailers that the inputs make, which checks them. The record's take their place.
    fn message(&self, new: &NewCommit, repository: &Repository) -> Result<String, Error> {
        let (state, root) = (self.state(), repository.root());
        // Only a rehearsal finds no journal.
        let workspace =
            state.existing_journal(root).map_or("new".into(), |it| it.workspace().to_string());
        let author = self.co_author(new);
        let trailers = [
            ("Co-authored-by", author.as_str()),
            ("Toprope-Model", new.model.as_deref().unwrap_or("unknown")),
            ("Toprope-Workspace", &workspace),
        ];
        message::compose(&new.message, &trailers)
    }

    /// `selection` with its paths from the root.
    fn rooted(&self, selection: &Selection, repository: &Repository) -> Result<Selection, Error> {
        let Selection::Paths(paths) = selection else { return Ok(selection.clone()) };
        if paths.is_empty() {
            return Err(Error::NothingToCommit);
        }
        let start = if self.repository()? == *repository { &self.cwd } else { repository.root() };
        let rooted = |path: &PathBuf| match repository.relative(&resolve_parent(&start.join(path)))
        {
            Some(below) if below == Path::new("") => Ok(".".into()),
            Some(below) => Ok(below.into()),
            None => {
                Err(Error::Invalid(format!("{} is not among the worktree's files", path.display())))
            }
        };
        paths.iter().map(rooted).collect::<Result<_, _>>().map(Selection::Paths)
    }

    /// Who commits, and with which key: by Toprope's configuration, or else by the user's own for
    /// git. The workspace has no say.
    fn committer(
        &self,
        config: &GitConfig,
        repository: &Repository,
    ) -> (Identity, Option<Signing>) {
        let git = Git::new(self.environment.variables());
        let global = |key: &str, kind: &str| {
            let args = ["config", "--global", "--includes", kind, "--get", key];
            Some(
                String::from_utf8_lossy(git.query(repository, &args).ok()?.trim_ascii())
                    .into_owned(),
            )
        };
        let text = |key| global(key, "--no-type");
        let identity = config.identity.clone().unwrap_or_else(|| Identity {
            name: text("user.name").unwrap_or("Toprope".into()),
            email: text("user.email").unwrap_or("toprope@toprope.invalid".into()),
        });
        let key = config.signing.clone().or_else(|| {
            global("commit.gpgSign", "--bool").filter(|is| is == "true")?;
            let is_ssh = text("gpg.format").is_some_and(|format| format == "ssh");
            let format = if is_ssh { SigningFormat::Ssh } else { SigningFormat::Gpg };
            Some(SigningKey {
                format,
                key: text("user.signingKey").unwrap_or(identity.email.clone()),
            })
        });
        (identity, key.map(|key| self.signing(key)))
    }

    fn signing(&self, SigningKey { format, key }: SigningKey) -> Signing {
        let environment = &self.environment;
        let key = key
            .strip_prefix("~/")
            .map_or(key.clone(), |it| environment.home().join(it).display().to_string());
        let (format, name, place) = match format {
            SigningFormat::Ssh => ("ssh", "SSH_AUTH_SOCK", environment.directory("SSH_AUTH_SOCK")),
            SigningFormat::Gpg => {
                ("openpgp", "GNUPGHOME", Some(environment.base_dir("GNUPGHOME", ".gnupg")))
            }
        };
        Signing { format, key, variable: place.map(|place| (name, place)) }
    }
}

/// The commit of `branch`, which must be checked out.
fn current_tip(checkout: &Checkout, branch: &BranchName) -> Result<Option<ObjectId>, Error> {
    let on = |name: &str| format!("{name} checked out");
    Error::unless_same(
        on(branch.as_str()),
        on(checkout.branch()?.as_deref().unwrap_or("no branch")),
    )?;
    Ok(checkout.tip(branch)?)
}

pub(super) fn name_of(commit: Option<ObjectId>) -> String {
    commit.map_or("no commit".into(), |id| id.to_string())
}
