//! Commits by an agent that turns git's hooks off, as Gemini CLI does.
//!
//! Before the call its `git commit` is given the trailers as options. Afterwards the reflog tells
//! which commits it made, and they get their notes.

use std::borrow::Cow;
use std::path::Path;

use toprope_gate::{Action, Call, Effect, Judgement};
use toprope_git::{ObjectId, Repository};
use toprope_journal::{Changes, Event, Recorded, StateDir};

use super::inherit::Source;
use super::{Committer, HooksFolder, Record, Result, trailers};
use crate::Environment;

const COMMIT: &str = "git commit";
const OPTION: &str = " --trailer='";
const MOST_MOVES: usize = 500;

pub(crate) fn skips_hooks(agent: &str) -> bool {
    agent == "gemini"
}

/// The call's command with the trailers added, if its commits can be found in the text for certain.
pub(crate) fn with_trailers(
    environment: &Environment,
    committer: &Committer,
    calls: &[Call],
    judgement: &Judgement,
) -> Option<String> {
    let [Call { action: Action::Shell { command }, .. }] = calls else { return None };
    let commits = judgement.effects.iter().filter_map(|effect| match effect {
        Effect::Commit(commit) => Some(commit),
        _ => None,
    });
    let (commits, places): (Vec<_>, _) = (commits.collect(), places(command));
    if commits.is_empty() || commits.len() != places.len() {
        return None;
    }
    let mut rewritten = command.clone();
    for (commit, place) in commits.into_iter().zip(places).rev() {
        let repository = Repository::at(&commit.repository.root).filter(Record::is_on)?;
        let record = Record::new(environment, &repository);
        let files = record.prospects(commit, &[Path::new("")]).ok()?;
        let parts = record.foresee(&files, committer).ok()?;
        let earlier =
            commit.message_of.as_ref().and_then(|it| record.commit(record.resolve(it).ok()?).ok());
        let message = earlier.map(|it| it.message).unwrap_or_default() + &commit.message;
        let mut trailers = trailers::of(&parts, &record.policy());
        trailers.retain(|trailer| !message.contains(trailer));
        let options = trailers.iter().map(|it| format!("{OPTION}{}'", it.replace('\'', "’")));
        rewritten.insert_str(place, &options.collect::<String>());
    }
    Some(rewritten).filter(|rewritten| rewritten != command)
}

/// The command as the agent first gave it, by which the events before and after a call are paired.
pub(crate) fn without_trailers(command: &str) -> Cow<'_, str> {
    let (mut command, added) = (Cow::from(command), format!("{COMMIT}{OPTION}"));
    while let Some(start) = command.find(&added)
        && let Some(length) = command[start + added.len()..].find('\'')
    {
        command.to_mut().replace_range(start + COMMIT.len()..=start + added.len() + length, "");
    }
    command
}

/// Where each `git commit` ends that starts a command outside quotes, up to any heredoc.
fn places(command: &str) -> Vec<usize> {
    let (mut places, mut quote, mut characters) = (Vec::new(), None, command.char_indices());
    while let Some((at, character)) = characters.next() {
        let (before, rest) = command.split_at(at);
        match (quote, character) {
            _ if rest.starts_with("<<") => break,
            (Some(open), _) if character == open => quote = None,
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '\'' | '"') => quote = Some(character),
            (None, 'g') if rest.strip_prefix(COMMIT).is_some_and(|it| it.starts_with(' ')) => {
                let before = before.trim_end_matches(' ');
                let starts_command =
                    before.is_empty() || before.ends_with(['&', ';', '\n', '(', '|']);
                places.extend(starts_command.then_some(at + COMMIT.len()));
            }
            _ => {}
        }
    }
    places
}

/// After a call: notes for the commits that it made. A failure is kept for `status`.
pub(crate) fn record_commits(
    environment: &Environment,
    committer: &Committer,
    recorded: &Recorded,
) {
    let state = StateDir::new(environment.state_dir());
    for (workspace, changes) in recorded.iter().filter(|(_, changes)| !changes.refs.is_empty()) {
        let repository = state.root_of(*workspace).ok().and_then(|root| Repository::at(&root));
        let entry = state.journal_of(changes.call.workspace).find(changes.call).ok().flatten();
        let commits =
            entry.is_some_and(|it| matches!(it.event, Event::Call(call) if call.git.commits));
        if let Some(repository) = repository.filter(|it| commits && Record::is_on(it)) {
            let record = Record::new(environment, &repository);
            if let Err(error) = record.record_moves(changes, committer) {
                record.keep_failure(&error);
            }
        }
    }
}

impl Record<'_> {
    fn record_moves(&self, changes: &Changes, committer: &Committer) -> Result<()> {
        let tips = changes.refs.iter().filter_map(|it| it.after.as_ref()?.parse::<ObjectId>().ok());
        let moved = |name: &str| changes.refs.iter().any(|it| it.name == name);
        let mut revisions: Vec<String> = tips.map(|tip| tip.to_string()).collect();
        let before =
            changes.refs.iter().filter_map(|it| it.before.as_ref()?.parse::<ObjectId>().ok());
        let branches = self.git.branches(self.repository())?.tips;
        let still =
            branches.iter().filter(|(name, _)| !moved(name)).filter_map(|it| it.1.parse().ok());
        revisions.extend(before.chain(still).map(|tip: ObjectId| format!("^{tip}")));
        let new = self.list(&[], &revisions.iter().map(String::as_str).collect::<Vec<_>>())?;

        let moves = self.reflog(MOST_MOVES);
        let mut is_replayed = false;
        for (at, (id, why)) in moves.iter().enumerate().rev().filter(|(_, it)| new.contains(&it.0))
        {
            let amended = moves.get(at + 1).filter(|_| why.starts_with("commit (amend)"));
            let sources = Vec::from_iter(amended.map(|old| Source::whole(old.0)));
            if why.starts_with("commit")
                || why.starts_with("revert")
                || why.contains(": Merge made by")
            {
                self.annotate(&self.commit(*id)?, &sources, Some(committer))?;
            }
            is_replayed |= why.contains("rebase") || why.contains("cherry-pick");
        }
        if is_replayed {
            self.reconcile(&new, false)?;
        }
        Ok(())
    }

    /// Sends the notes if the remote that gets them has the present commit.
    pub(crate) fn follow_push(&self) {
        let Some(remote) =
            HooksFolder::of(self.repository()).installation().and_then(|it| it.remote)
        else {
            return;
        };
        let args =
            ["for-each-ref", "--count=1", "--contains=HEAD", &format!("refs/remotes/{remote}")];
        if self.git.query(self.repository(), &args).is_ok_and(|found| !found.is_empty()) {
            self.send_notes_along(&remote);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_commits_and_not_text() {
        assert_eq!(places("git add . && git commit -m 'git commit x'"), [23]);
        assert!(places("echo \"; git commit -a\"; echo git commit -a").is_empty());
        assert!(places("cat <<END\ngit commit -a\nEND").is_empty());
        let added = "git commit --trailer='A: b' --trailer='C: d' -m x";
        assert_eq!(without_trailers(added), "git commit -m x");
    }
}
