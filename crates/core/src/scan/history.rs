//! Scans commits, each against its parents.

use std::collections::HashSet;

use toprope_gate::effect::Outgoing;
use toprope_git::{ObjectId, Worktree};

use super::change::Run;
use super::{Report, ScanError, Scanner};

impl Scanner<'_> {
    /// What each commit that `revisions` select adds, in its files and its message.
    ///
    /// They are arguments of `git rev-list`, such as `["main..topic"]` or
    /// `[tip, "--not", "--remotes=origin"]`. A secret that a later commit removes is still found.
    pub fn range(&self, worktree: &Worktree, revisions: &[&str]) -> Result<Report, ScanError> {
        let mut run = Run::new(self, worktree);
        run.commits(revisions, &mut HashSet::new())?;
        Ok(run.finish())
    }

    /// The commits and tags of a push that its remote is not known to have.
    pub(crate) fn outgoing(
        &self,
        worktree: &Worktree,
        outgoing: &Outgoing,
    ) -> Result<Report, ScanError> {
        let mut run = Run::new(self, worktree);
        outgoing.messages.iter().for_each(|message| run.message(message.as_bytes()));
        let is_name = !outgoing.remote.contains(['*', '?', '[']) && !outgoing.remote.is_empty();
        let known = format!("--remotes={}", outgoing.remote);
        let mut seen = HashSet::new();
        for revision in &outgoing.revisions {
            // The name may be one that an earlier step of the call makes.
            let mut revisions = vec!["--ignore-missing", revision, "--not"];
            revisions.extend(is_name.then_some(known.as_str()));
            run.commits(&revisions, &mut seen)?;
            if !revision.starts_with("HEAD") {
                run.tags(revision)?;
            }
        }
        Ok(run.finish())
    }
}

impl Run<'_> {
    fn commits(
        &mut self,
        revisions: &[&str],
        seen: &mut HashSet<ObjectId>,
    ) -> Result<(), ScanError> {
        let (worktree, limits) = (self.worktree, self.scanner.limits);
        let most = limits.map(|limits| format!("--max-count={}", limits.commits + 1));
        let revisions: Vec<&str> =
            most.as_deref().into_iter().chain(revisions.iter().copied()).collect();
        let commits = worktree.git().commits_with_parents(worktree.repository(), &revisions)?;
        for (done, family) in commits.iter().enumerate() {
            (self.scanner.progress)(done, commits.len());
            let Some((id, parents)) = family.split_first().filter(|(id, _)| seen.insert(**id))
            else {
                continue;
            };
            self.commit = Some(*id);
            self.report.commits += 1;
            if self.must_stop() {
                break;
            }
            let objects = worktree.objects()?;
            self.message(&objects.message(*id)?);
            self.tree(objects.tree_of_commit(*id)?, parents)?;
        }
        Ok(())
    }

    fn tags(&mut self, revision: &str) -> Result<(), ScanError> {
        let (git, objects) = (self.worktree.git(), self.worktree.objects()?);
        let named = git.objects_named(self.worktree.repository(), revision).unwrap_or_default();
        for id in named.into_iter().filter(|id| objects.is_tag(*id)) {
            self.commit = Some(id);
            self.message(&objects.message(id)?);
        }
        Ok(())
    }
}
