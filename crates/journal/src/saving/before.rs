//! The before-event: saves what the call could change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toprope_git::scan::{Kind, Stat, as_bytes};
use toprope_git::{Repository, resolve, resolve_parent};

use super::open_call::{Named, SeenAt, Target, Watch};
use super::{Capture, Ending, OpenCall, Reading, RunningCall, Saver, Scope};
use crate::inventory::Inventory;
use crate::limits::Budget;
use crate::site::{Site, locate};
use crate::{CallId, Error, Event, Journal, LeftOut, Omission, Omitted};

/// What is asked of one workspace.
#[derive(Default)]
struct Request {
    scans: bool,
    targets: Vec<Target>,
}

/// By root. A root sorts before the roots nested in it.
type Requests = BTreeMap<PathBuf, Request>;

impl Saver {
    /// Saves what `scope` covers, before a call that will run or may be approved. With an empty
    /// scope, or for a call that has arrived before, it does nothing.
    pub fn before_call(&self, call: RunningCall, scope: Scope) -> Result<(), Error> {
        if scope.is_empty() {
            return Ok(());
        }
        let record = OpenCall::path(&self.state, &call.session, &call.key);
        if let Some((earlier, _lock)) = OpenCall::claim(&record) {
            if earlier.call.id == call.id {
                return Ok(());
            }
            // The same command again, from an agent that gives no ids.
            self.close(&earlier, Ending::Unreported)?;
        }
        let watches = self.watch(Some(call.id), &scope)?;
        if watches.is_empty() {
            return Ok(());
        }
        OpenCall::new(call, scope, watches).write(&self.state)
    }

    /// Saves what `scope` covers, and notes under `call` what could not be saved.
    pub(crate) fn watch(&self, call: Option<CallId>, scope: &Scope) -> Result<Vec<Watch>, Error> {
        let (mut requests, mut budget) = (requests(scope), Budget::new(&self.limits));
        let mut watches = Vec::new();
        while let Some((root, request)) = requests.pop_first() {
            let site = self.site(&root);
            let journal = self.journal_at(&root)?;
            let (watch, nested) = site.watch(call, &journal, request, &mut budget)?;
            for (root, is_removed) in nested {
                let request = requests.entry(root).or_default();
                request.scans = true;
                request.targets.extend(is_removed.then(|| target("".into(), true)));
            }
            watches.push(watch);
        }
        Ok(watches)
    }
}

fn target(path: PathBuf, is_removed: bool) -> Target {
    Target { path, is_removed, is_new: false }
}

fn requests(scope: &Scope) -> Requests {
    let mut requests = Requests::new();
    for repository in scope.worktrees.iter().filter_map(|path| Repository::discover(path)) {
        if !repository.is_bare() {
            requests.entry(repository.root().into()).or_default().scans = true;
        }
    }
    let written = scope.written.iter().map(|path| (resolve(path), false));
    let removed = scope.removed.iter().map(|path| (resolve_parent(path), true));
    for (path, is_removed) in written.chain(removed) {
        let kind = Stat::of(&path).ok().map(|stat| stat.kind);
        if kind == Some(Kind::Special) || path.starts_with("/proc") {
            continue;
        }
        if let Some((root, path)) = locate(&path) {
            let is_worktree = root.parent().is_some();
            let request = requests.entry(root).or_default();
            // A scan spares reading the files that git holds.
            request.scans |= is_worktree && is_removed && kind == Some(Kind::Folder);
            request.targets.push(Target { is_new: kind.is_none(), ..target(path, is_removed) });
        }
    }
    requests
}

impl Site<'_> {
    /// Also gives the repositories found inside, and whether the call removes each.
    fn watch(
        &self,
        call: Option<CallId>,
        journal: &Journal,
        Request { scans, targets }: Request,
        budget: &mut Budget,
    ) -> Result<(Watch, Vec<(PathBuf, bool)>), Error> {
        let (workspace, journal_length) = (journal.workspace(), journal.length());
        let began = SystemTime::now();
        let (mut left_out, mut nested) = (Vec::new(), Vec::new());
        let inventory = scans.then(|| self.scan(workspace, budget)).transpose()?;
        if let Some((previous, current)) = &inventory {
            nested.extend(current.nested());
            left_out = newly_left_out(previous, current);
        }
        let inventory = inventory.map(|(_, current)| current);

        let named: Vec<_> =
            targets.iter().flat_map(|target| self.uncovered(target, inventory.as_ref())).collect();
        let mut seen = Vec::new();
        if !named.is_empty() {
            // A scan that used up the budget must not cost the named paths theirs.
            let mut budget = Budget::new(&self.saver.limits);
            let found = self.capture(&named, &mut budget)?;
            seen.extend(found.0.into_iter().map(|(path, seen)| SeenAt(path, seen)));
        }
        for SeenAt(path, seen) in &seen {
            left_out.retain(|omitted| omitted.path != *path);
            match seen.version.omission() {
                Some(Omission::Repository) => nested.push(path.clone()),
                Some(why) if why.is_notable() => left_out.push(Omitted { path: path.clone(), why }),
                _ => {}
            }
        }
        if let Some(call) = call.filter(|_| !left_out.is_empty()) {
            journal.append(Event::LeftOut(LeftOut::new(call, left_out)))?;
        }

        let nested = nested.into_iter().filter_map(|path| {
            let is_removed = targets.iter().any(|it| it.is_removed && path.starts_with(&it.path));
            let root = self.absolute(&path);
            (is_removed || !self.is_sibling(&root)).then_some((root, is_removed))
        });
        let nested = nested.collect();
        let checkpoint = inventory.map(|inventory| inventory.checkpoint);
        let root = self.root.clone();
        let watch =
            Watch { workspace, root, began, journal_length, checkpoint, targets, named, seen };
        Ok((watch, nested))
    }

    pub(super) fn capture(
        &self,
        named: &[Named],
        budget: &mut Budget,
    ) -> Result<super::named::Captured, Error> {
        let mut capture = Capture::new(self, budget, Reading::Save)?;
        for Named { path, .. } in named.iter().filter(|named| !named.whole) {
            capture.one(path)?;
        }
        for Named { path, .. } in named.iter().filter(|named| named.whole) {
            capture.whole(path)?;
        }
        Ok(capture.found)
    }

    /// The parts of a target that must be saved by name.
    fn uncovered(&self, target: &Target, inventory: Option<&Inventory>) -> Vec<Named> {
        let path = &target.path;
        let is_covered = |it: &Inventory| it.seen(as_bytes(path)).version.omission().is_none();
        match inventory {
            Some(inventory) if target.is_removed => {
                let holes = inventory.omissions(as_bytes(path)).into_iter();
                let holes = holes.filter(|hole| hole.why.is_notable());
                holes.map(|hole| Named { path: hole.path, whole: true }).collect()
            }
            Some(inventory) if is_covered(inventory) => Vec::new(),
            // The folders that it will make on the way are its changes too.
            _ if target.is_new => {
                let absent = |above: &&Path| Stat::of(&self.absolute(above)).is_err();
                let top = path.ancestors().skip(1).take_while(absent).last().unwrap_or(path);
                vec![Named { path: top.into(), whole: true }]
            }
            _ => vec![Named { path: path.clone(), whole: target.is_removed }],
        }
    }

    /// Whether `root` is another worktree of this repository, where others work at the same time.
    fn is_sibling(&self, root: &Path) -> bool {
        let own = self.worktree.as_ref().map(|worktree| worktree.repository().common_dir());
        Repository::at(root).is_some_and(|other| Some(other.common_dir()) == own)
    }
}

fn newly_left_out(previous: &Inventory, current: &Inventory) -> Vec<Omitted> {
    let omitted = if previous.listings().next().is_none() {
        current.omissions(b"")
    } else {
        let differences = previous.differences(current).into_iter();
        let new = differences.filter(|(_, was, is)| was.version != is.version);
        new.filter_map(|(path, _, is)| Some(Omitted { path, why: is.version.omission()? }))
            .collect()
    };
    omitted.into_iter().filter(|omitted| omitted.why.is_notable()).collect()
}
