//! Who wrote each line that is not yet committed, by replaying a file's trail.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::Ledger;
use super::trail::{self, Change, Footstep, Mark};
use crate::reflow::{align, fingerprint, is_trivial};
use crate::text::{is_binary, lines};
use crate::{CallId, ContentId, Error, Evidence};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub session: Rc<str>,
    /// Never ambiguous: such a line has no owner.
    pub evidence: Evidence,
}

/// A file as it is about to be committed.
#[derive(Clone, Copy, Debug)]
pub struct FileVersions<'a> {
    pub path: &'a str,
    /// Its earlier name, if it was renamed.
    pub former_path: Option<&'a str>,
    pub old: &'a [u8],
    pub new: &'a [u8],
    /// `None` if it is deleted.
    pub id: Option<ContentId>,
}

#[derive(Clone, Debug, Default)]
pub struct Ownership {
    /// Whether the journal knows anything of the file.
    pub is_known: bool,
    /// For each line of the new text; empty if nothing is known.
    pub lines: Vec<Option<Owner>>,
    /// How many of the lines that have gone each session removed.
    pub removed: BTreeMap<Rc<str>, usize>,
    /// The session whose call left the file exactly so, which is all that a binary one can tell.
    pub last_writer: Option<Rc<str>>,
    /// An agent's lines are left over for a later commit.
    pub is_partial: bool,
}

#[derive(Clone, Default)]
struct State {
    id: Option<ContentId>,
    text: Rc<[u8]>,
    owners: Vec<Option<Owner>>,
}

struct Replay<'a> {
    load: &'a dyn Fn(ContentId) -> Option<Vec<u8>>,
    current: State,
    /// Content that comes back, as by an undo or from the stash, has the owners that it had.
    earlier: HashMap<ContentId, Vec<Option<Owner>>>,
    removers: HashMap<u32, Rc<str>>,
    last_writer: Option<Rc<str>>,
}

impl Ledger {
    /// Whether a call has changed the file since a commit last took all of it.
    pub fn knows(&self, path: &str) -> Result<bool, Error> {
        Ok(!trail::read(&self.folder, path, None)?.is_empty())
    }

    /// `blob` reads from the repository, which may hold what was pruned from the saved contents.
    pub fn owners(
        &self,
        file: FileVersions,
        blob: &dyn Fn(ContentId) -> Option<Vec<u8>>,
    ) -> Result<Ownership, Error> {
        let trail = self.trail_of(file)?;
        if trail.is_empty() {
            return Ok(Ownership::default());
        }
        let mut replay = Replay {
            load: &|id| blob(id).or_else(|| self.store.load(id)),
            current: State::default(),
            earlier: HashMap::new(),
            removers: HashMap::new(),
            last_writer: None,
        };
        for (at, step) in trail.iter().enumerate() {
            match &step.mark {
                Mark::Changed(change) => replay.change(change, &trail[at..]),
                Mark::Committed { blob, .. } => replay.commit(*blob),
                Mark::Stated { .. } => {}
            }
        }
        Ok(replay.project(file))
    }

    /// The file's own trail, after those of the names that it had before.
    fn trail_of(&self, file: FileVersions) -> Result<Vec<Footstep>, Error> {
        const MOST_NAMES: usize = 8;
        let moved_from = |trail: &[Footstep]| -> Option<(String, Option<CallId>)> {
            let Footstep { id, mark: Mark::Changed(change), .. } = trail.first()? else {
                return None;
            };
            Some((change.from.clone()?, Some(*id)))
        };
        let mut trail = trail::read(&self.folder, file.path, None)?;
        let former = file.former_path.map(|path| (path.into(), trail.first().map(|step| step.id)));
        let mut next = moved_from(&trail).or(former);
        for _ in 0..MOST_NAMES {
            let Some((path, until)) = next else { break };
            let earlier = trail::read(&self.folder, &path, until)?;
            next = moved_from(&earlier);
            trail.splice(..0, earlier);
        }
        Ok(trail)
    }
}

impl Replay<'_> {
    fn text_of(&self, id: Option<ContentId>) -> Option<Rc<[u8]>> {
        let text = id.map_or(Some(Vec::new()), self.load)?;
        Some(if is_binary(&text) { Rc::default() } else { text.into() })
    }

    /// The current owners as they fall on another text, in which what is new is nobody's.
    fn carried_to(&self, id: Option<ContentId>, text: &[u8]) -> Vec<Option<Owner>> {
        if let Some(owners) = id.and_then(|id| self.earlier.get(&id)) {
            return owners.clone();
        }
        if self.current.owners.iter().all(Option::is_none) {
            return vec![None; lines(text).len()];
        }
        align(&self.current.text, text).carry(&self.current.owners, text)
    }

    fn move_to(&mut self, state: State) {
        self.earlier.extend(state.id.map(|id| (id, state.owners.clone())));
        self.current = state;
    }

    /// `rest` is the trail from this change on, which holds what its call stated.
    fn change(&mut self, change: &Change, rest: &[Footstep]) {
        self.last_writer = None;
        if change.before != self.current.id {
            let Some(text) = self.text_of(change.before) else { return };
            let owners = self.carried_to(change.before, &text);
            self.move_to(State { id: change.before, text, owners });
        }
        let Some(text) = self.text_of(change.after) else { return };
        if let Some(owners) = change.after.and_then(|id| self.earlier.get(&id)).cloned() {
            return self.move_to(State { id: change.after, text, owners });
        }
        let alignment = align(&self.current.text, &text);
        let mut owners = alignment.carry(&self.current.owners, &text);
        if let Some(session) = change.session.as_deref().map(Rc::<str>::from) {
            let statement = rest.iter().find_map(|step| match &step.mark {
                Mark::Stated { call, after, lines, is_whole }
                    if (*call, Some(*after)) == (change.call, change.after) =>
                {
                    Some((&lines[..], *is_whole))
                }
                _ => None,
            });
            let (stated, is_whole) = statement.unwrap_or_default();
            for at in alignment.changed().filter(|&at| alignment.origins[at].is_none()) {
                let is_stated = stated.get(stated.partition_point(|it| it.end <= at));
                let evidence = match is_stated.is_some_and(|range| range.contains(&at)) {
                    true => Evidence::Verified,
                    false if is_whole || change.replays => continue,
                    false => Evidence::Observed,
                };
                owners[at] = Some(Owner { session: session.clone(), evidence });
            }
            if !change.replays {
                let old = lines(&self.current.text);
                let removed = alignment.removed().into_iter().filter(|&at| !is_trivial(old[at]));
                self.removers.extend(removed.map(|at| (fingerprint(old[at]), session.clone())));
                self.last_writer = Some(session).filter(|_| change.before != change.after);
            }
        }
        self.move_to(State { id: change.after, text, owners });
    }

    /// Lines that a commit has taken are spent: if they come again, someone has written them again.
    fn commit(&mut self, blob: Option<ContentId>) {
        let taken = match self.text_of(blob) {
            Some(text) => self.taken_by(&text),
            None => (0..self.current.owners.len()).collect(),
        };
        taken.into_iter().for_each(|at| self.current.owners[at] = None);
        self.earlier.clear();
        self.last_writer = None;
    }

    fn taken_by(&self, text: &[u8]) -> HashSet<usize> {
        align(&self.current.text, text).origins.into_iter().flatten().flatten().collect()
    }

    fn project(self, file: FileVersions) -> Ownership {
        let text = |bytes| if is_binary(bytes) { &[][..] } else { bytes };
        let (old, new) = (text(file.old), text(file.new));
        let mut removed = BTreeMap::new();
        if !self.removers.is_empty() {
            let old_lines = lines(old);
            for at in align(old, new).removed() {
                if let Some(session) = self.removers.get(&fingerprint(old_lines[at])) {
                    *removed.entry(session.clone()).or_default() += 1;
                }
            }
        }
        let is_exact = self.current.id == file.id;
        let is_partial = !is_exact && {
            let (taken, current) = (self.taken_by(new), lines(&self.current.text));
            let is_left = |at: usize| !taken.contains(&at) && !is_trivial(current[at]);
            self.current.owners.iter().enumerate().any(|(at, it)| it.is_some() && is_left(at))
        };
        let lines = self.carried_to(file.id, new);
        let last_writer = self.last_writer.filter(|_| is_exact);
        Ownership { is_known: true, lines, removed, last_writer, is_partial }
    }
}
