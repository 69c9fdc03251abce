//! Tells a call's changes from those of the calls that ran at the same time.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::OpenCall;
use super::open_call::Watch;
use crate::{Changes, Error, Event, Evidence, FileChange, Origin, StateDir, Version};

/// A call that has not ended after this long is taken to be over.
const LONGEST_CALL: Duration = Duration::from_secs(3600);

/// Takes out of `changes` what others are known to have done, and marks what they may have done.
pub(super) fn settle(state: &StateDir, watch: &Watch, changes: &mut Changes) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    // In this order: a call that ends meanwhile is journalled before its record goes.
    let mut running = OpenCall::all(state, LONGEST_CALL);
    running.retain(|open| open.call.id != changes.call && open.watch(watch.workspace).is_some());
    // A call that a person was asked about, and whose session has moved on, was declined.
    running.retain(|open| {
        !state.call_in_hindsight(open.call.id).is_some_and(|it| it.was_asked && !it.is_last)
    });
    let journal = state.journal_of(watch.workspace);
    let mut ended = Vec::new();
    for entry in journal.search(&[Event::CHANGES], watch.journal_length..u64::MAX, |_| true) {
        if let Event::Changes(other) = entry?.event {
            ended.push(other);
        }
    }
    ended.reverse();

    // A call's own entry is there if its hook was killed just after writing it. A call that never
    // ended has the weakest claim of all.
    let is_certain = |other: &Changes| {
        other.origin == Origin::Command
            || other.call == changes.call
            || changes.origin == Origin::UnfinishedCall
    };
    let (mut known, mut suspected) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for other in &ended {
        for file in &other.files {
            if file.evidence == Evidence::Verified || is_certain(other) {
                known.entry(&*file.path).or_default().push(file);
            } else if other.session != changes.session && other.origin == Origin::Call {
                suspected.insert(&*file.path, file);
            }
        }
    }
    let certain: Vec<_> = ended.iter().filter(|other| is_certain(other)).collect();
    changes.refs.retain(|own| {
        let mut theirs = certain.iter().flat_map(|other| &other.refs);
        !theirs.any(|theirs| (&theirs.name, &theirs.after) == (&own.name, &own.after))
    });
    let staged: HashMap<&Path, _> =
        certain.iter().flat_map(|it| &it.staged).map(|it| (&*it.path, &it.after)).collect();
    changes.staged.retain(|own| staged.get(&*own.path) != Some(&&own.after));

    let others = || running.iter().filter_map(|open| Some((open, open.watch(watch.workspace)?)));
    let is_foreign = |session: &str| Some(session) != changes.session.as_deref();
    let shares_worktree = others()
        .any(|(open, theirs)| theirs.checkpoint.is_some() && is_foreign(&open.call.session));
    let files = std::mem::take(&mut changes.files).into_iter();
    let mut files: Vec<_> = files
        .flat_map(|file| {
            let theirs = known.get(&*file.path).map_or(&[][..], Vec::as_slice);
            without(file, theirs)
        })
        .collect();
    for file in &mut files {
        let names_it = |theirs: &Watch| {
            let is_deletion = file.after == Version::Absent;
            let mut targets = theirs.targets.iter().filter(|it| is_deletion || !it.is_removed);
            targets.any(|it| it.explains(&file.path, is_deletion))
        };
        let rival = others().find(|(_, theirs)| names_it(theirs)).map(|(open, _)| &open.call);
        let is_contested = rival.is_some_and(|rival| is_foreign(&rival.session));
        if file.evidence != Evidence::Verified {
            file.claimed_by = rival.map(|rival| rival.id);
            if shares_worktree || is_contested || suspected.contains_key(&*file.path) {
                file.evidence = Evidence::Ambiguous;
            }
        } else if is_contested {
            file.evidence = Evidence::Ambiguous;
        }
    }
    changes.files = files;

    for own in &mut changes.refs {
        let mut foreign = ended.iter().filter(|other| other.session != changes.session);
        let seen_by_another = foreign.any(|other| other.refs.iter().any(|it| it.name == own.name));
        if shares_worktree || seen_by_another || changes.origin == Origin::UnfinishedCall {
            own.evidence = Evidence::Ambiguous;
        }
    }
    Ok(())
}

/// The steps from `own.before` to `own.after` that are not among `theirs`, which are in order.
pub(crate) fn without(own: FileChange, mut theirs: &[&FileChange]) -> Vec<FileChange> {
    // They may have been journalled during this call and yet made before it began or after it ended.
    if theirs.first().is_some_and(|first| first.before != own.before)
        && let Some(earlier) = theirs.iter().rposition(|it| it.after == own.before)
    {
        theirs = &theirs[earlier + 1..];
    }
    if theirs.last().is_some_and(|last| last.after != own.after)
        && let Some(later) = theirs.iter().position(|it| it.before == own.after)
    {
        theirs = &theirs[..later];
    }
    if theirs.is_empty() {
        return vec![own];
    }
    let starts = std::iter::once(own.before).chain(theirs.iter().map(|it| it.after));
    let ends = theirs.iter().map(|it| it.before).chain([own.after]);
    let steps = starts.zip(ends).filter(|(before, after)| before != after);
    steps.map(|(before, after)| FileChange { before, after, ..own.clone() }).collect()
}
