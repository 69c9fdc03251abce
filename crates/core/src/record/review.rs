//! Review at commit: the files with `review` findings are put to a person before an agent commits them.

use std::path::Path;

use toprope_gate::policy::PathGlob;
use toprope_gate::{Effect, Hit, Judgement, Verdict};
use toprope_git::{ChangedFile, Repository};
use toprope_journal::ledger::{Answered, Ledger, Review, Reviewed};
use toprope_journal::{CallId, Event, StateDir};

use super::{Committer, Record, Result};
use crate::Environment;
use crate::saving::Saving;

const CODEOWNERS: [&str; 4] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

/// The files that a call's commits put to a person, for each worktree.
#[derive(Default)]
pub(crate) struct Asked(pub(super) Vec<(Repository, Vec<Reviewed>)>);

/// Tightens the judgement of a call that commits files which wait for a review, or were declined.
pub(crate) fn judge(environment: &Environment, judgement: &mut Judgement) -> Asked {
    let (mut asked, mut hits) = (Asked::default(), Vec::new());
    for effect in &judgement.effects {
        let Effect::Commit(commit) = effect else { continue };
        let Some(repository) = Repository::at(&commit.repository.root) else { continue };
        let record = Record::new(environment, &repository);
        let changes = |paths: &[&Path]| {
            Ok(record.prospects(commit, paths)?.into_iter().map(|file| file.change).collect())
        };
        match record.review(judgement, changes) {
            Ok(None) => {}
            Ok(Some((hit, files))) => {
                hits.push(hit);
                asked.0.push((repository, files));
            }
            Err(error) => {
                let cause = crate::explain(&error);
                hits.push(hit(
                    Verdict::Ask,
                    format!("commit files that may wait for a review ({cause})"),
                ));
            }
        }
    }
    judgement.tighten(hits);
    asked
}

impl Asked {
    /// Journals that these files were put to a person: by a request, or by the agent's prompt for a call.
    pub(crate) fn note(
        &self,
        state: &StateDir,
        session: &str,
        request: Option<&str>,
        call: Option<CallId>,
    ) -> Result<(), toprope_journal::Error> {
        for (repository, files) in &self.0 {
            let (session, request) = (session.into(), request.map(String::from));
            let review = Review { session, request, call, files: files.clone(), answer: None };
            state.journal(Some(repository.root()))?.append(Event::Review(review))?;
        }
        Ok(())
    }
}

fn hit(verdict: Verdict, what: String) -> Hit {
    let instead = match verdict {
        Verdict::Deny => "Change the file as the person asked, or commit without it.",
        _ => "The other files can be committed without these.",
    };
    let instead = Some(instead.into());
    Hit { rule: Review::RULE.into(), verdict, what, path: None, lost: Vec::new(), instead }
}

fn reviewed(change: &ChangedFile) -> Reviewed {
    let content = change.new.map_or("deleted".into(), |id| id.to_string());
    Reviewed { path: change.path.to_string(), content }
}

fn answer_to<'l>(ledger: &'l Ledger, file: &Reviewed) -> Option<&'l Answered> {
    let reviews = ledger.reviews().iter().rev().filter(|review| review.files.contains(file));
    reviews.filter_map(|review| review.answer.as_ref()).next()
}

pub(super) fn is_declined(ledger: &Ledger, change: &ChangedFile) -> bool {
    !ledger.reviews().is_empty()
        && answer_to(ledger, &reviewed(change)).is_some_and(|it| !it.approved)
}

impl Record<'_> {
    /// `changes` tells what the commit changes at or below some paths.
    pub(super) fn review(
        &self,
        judgement: &Judgement,
        changes: impl FnOnce(&[&Path]) -> Result<Vec<ChangedFile>>,
    ) -> Result<Option<(Hit, Vec<Reviewed>)>> {
        let (root, state) = (self.repository().root(), self.state());
        let ledger = state.existing_journal(root).map(|it| state.ledger(&it)).transpose()?;
        let earlier =
            ledger.iter().flat_map(Ledger::findings).filter(|it| it.verdict == Verdict::Review);
        let earlier = earlier.filter_map(|it| Some((Path::new(it.path.as_ref()?), &*it.rule)));
        let own = judgement.hits().iter().filter(|hit| hit.verdict == Verdict::Review);
        let own =
            own.filter_map(|it| Some((it.path.as_ref()?.strip_prefix(root).ok()?, &*it.rule)));
        let findings: Vec<(&Path, &str)> = earlier.chain(own).collect();
        if findings.is_empty() {
            return Ok(None);
        }
        let paths: Vec<&Path> = findings.iter().map(|finding| finding.0).collect();
        let files: Vec<_> = changes(&paths)?.iter().map(reviewed).collect();
        let answer = |file: &Reviewed| answer_to(ledger.as_ref()?, file);
        if let Some((file, answer)) =
            files.iter().find_map(|it| Some((it, answer(it).filter(|it| !it.approved)?)))
        {
            let why = answer.reason.iter().map(|reason| format!(": {reason}")).collect::<String>();
            let what = format!("commit {}, which {} declined{why}", file.path, answer.by);
            return Ok(Some((hit(Verdict::Deny, what), Vec::new())));
        }
        // Beside another question it is asked again, since the answer was given to both together.
        if files.is_empty()
            || (!judgement.verdict().stops() && files.iter().all(|it| answer(it).is_some()))
        {
            return Ok(None);
        }
        let owners = self.codeowners()?;
        let describe = |file: &Reviewed| {
            let path = Path::new(&file.path);
            let rule = findings.iter().find(|it| path.starts_with(it.0)).map_or("", |it| it.1);
            let owner = owner_of(&owners, path).map_or(String::new(), |it| format!(", owner {it}"));
            format!("{} ({rule}{owner}, content {})", file.path, &file.content[..7])
        };
        let list = files.iter().map(describe).collect::<Vec<_>>().join(", ");
        Ok(Some((hit(Verdict::Ask, format!("commit files that wait for a review: {list}")), files)))
    }

    /// As it is committed, so that the change under review cannot name its own owner.
    fn codeowners(&self) -> Result<String> {
        for path in CODEOWNERS {
            if let Some(blob) = self.worktree.committed_blob(path.as_ref())? {
                let text = self.worktree.objects()?.blob(blob).unwrap_or_default();
                return Ok(String::from_utf8_lossy(&text).into_owned());
            }
        }
        Ok(String::new())
    }

    /// What a person said of this file when the session asked. If the agent's own prompt asked and
    /// the call is now running, the person at the agent said yes.
    pub(super) fn review_answer(
        &self,
        ledger: &Ledger,
        session: &str,
        change: &ChangedFile,
        committer: Option<&Committer>,
    ) -> Option<Answered> {
        let path = change.path.to_string();
        let is_about =
            |it: &&Review| it.session == session && it.files.iter().any(|it| it.path == path);
        let review = ledger.reviews().iter().rfind(is_about)?;
        if review.request.is_some() {
            // A call that writes the file itself was asked about before its content was known.
            let is_current = committer.is_some() || review.files.contains(&reviewed(change));
            return review
                .answer
                .clone()
                .filter(|it| is_current && (it.approved || committer.is_none()));
        }
        let running = Saving::new(self.environment).saver().running_calls();
        let latest =
            running.iter().filter(|call| call.session == session).map(|call| call.id).max();
        (committer.is_some() && latest.is_some() && latest == review.call).then(|| Answered {
            request: String::new(),
            rule: Review::RULE.into(),
            approved: true,
            by: format!("{} (at the agent's prompt)", self.identity()),
            time: jiff::Timestamp::now(),
            summary: None,
            reason: None,
            is_used: true,
        })
    }
}

/// The last line that matches counts.
fn owner_of(codeowners: &str, path: &Path) -> Option<String> {
    let lines = codeowners.trim_start_matches('\u{feff}').lines().rev();
    let mut rules = lines.map(|line| line.split_whitespace().take_while(|it| !it.starts_with('#')));
    let owners = rules.find_map(|mut words| {
        let pattern = words.next()?;
        let glob = PathGlob::new(pattern);
        // Unlike in `.gitignore`, `docs/*` does not reach into the folders in `docs`.
        let is_too_deep =
            pattern.ends_with("/*") && path.parent().is_some_and(|it| glob.covers(it));
        (glob.covers(path) && !is_too_deep).then(|| words.collect::<Vec<_>>().join(" "))
    });
    owners.filter(|owners| !owners.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_matching_line_names_the_owner() {
        let text = "\u{feff}* @all\r\n# @nobody\n/.github/ @ci @ops # why\ndocs/* @docs\n/free\n";
        let owner = |path: &str| super::owner_of(text, path.as_ref()).unwrap_or_default();
        let paths = [".github/workflows/ci.yml", "docs/a.md", "docs/deep/a.md", "free/a"];
        assert_eq!(paths.map(owner), ["@ci @ops", "@docs", "@all", ""]);
    }
}
