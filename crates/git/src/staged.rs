//! Where the index differs from `HEAD`.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use gix_index::entry::Flags;
use gix_index::extension::Tree as CachedTree;

use crate::index::Index;
use crate::objects::TREE_MODE;
use crate::scan::{is_within, join};
use crate::{ObjectId, Objects, ReadError, Worktree};

/// The paths within `prefixes` whose staged state is not the committed one.
pub(crate) fn staged_paths(
    worktree: &Worktree,
    prefixes: &[&[u8]],
) -> Result<Vec<BString>, ReadError> {
    let objects = worktree.objects()?;
    let head = worktree.head_commit()?.map(|commit| objects.tree_of_commit(commit)).transpose()?;
    staged_over(worktree, head, prefixes)
}

/// The same, with the tree `head` for what is committed.
pub(crate) fn staged_over(
    worktree: &Worktree,
    head: Option<ObjectId>,
    prefixes: &[&[u8]],
) -> Result<Vec<BString>, ReadError> {
    let (index, objects) = (worktree.index()?, worktree.objects()?);
    let mut comparison = Comparison { index, objects, prefixes, found: Vec::new() };
    comparison.folder(b"", head, index.state.tree())?;
    Ok(comparison.found)
}

struct Comparison<'a> {
    index: &'a Index,
    objects: &'a Objects,
    prefixes: &'a [&'a [u8]],
    found: Vec<BString>,
}

impl Comparison<'_> {
    fn folder(
        &mut self,
        folder: &[u8],
        committed: Option<ObjectId>,
        cached: Option<&CachedTree>,
    ) -> Result<(), ReadError> {
        let wanted = |prefix: &&[u8]| is_within(folder, prefix) || is_within(prefix, folder);
        let known = cached.filter(|tree| tree.num_entries.is_some()).map(|tree| tree.id);
        if !self.prefixes.iter().any(wanted) || (known.is_some() && known == committed) {
            return Ok(());
        }
        let mut entries = self.index.below(folder);
        if let [sparse] = entries
            && self.index.path(sparse).strip_suffix(b"/") == Some(folder)
        {
            self.found.extend((Some(sparse.id) != committed).then(|| folder.into()));
            return Ok(());
        }

        let (mut files, mut folders) = (BTreeMap::new(), BTreeMap::new());
        for entry in committed.map(|id| self.objects.tree(id)).transpose()?.unwrap_or_default() {
            if entry.mode == TREE_MODE {
                folders.insert(entry.name, Some(entry.id));
            } else {
                files.insert(entry.name, (entry.mode, entry.id));
            }
        }
        let start = if folder.is_empty() { 0 } else { folder.len() + 1 };
        while let Some(entry) = entries.first() {
            let path = self.index.path(entry).as_bytes();
            if let Some(slash) = path[start..].find_byte(b'/') {
                folders.entry(path[start..start + slash].into()).or_insert(None);
                entries = &entries[self.index.below(&path[..start + slash]).len().max(1)..];
                continue;
            }
            let same = files.remove(path[start..].as_bstr()) == Some((entry.mode.bits(), entry.id));
            if entry.stage_raw() != 0 || !(same || entry.flags.contains(Flags::INTENT_TO_ADD)) {
                self.report(path.into());
            }
            entries = &entries[1..];
        }
        files.keys().for_each(|name| self.report(join(folder, name)));
        for (name, committed) in folders {
            let children = cached.map_or(&[][..], |tree| &tree.children);
            let cached = children.iter().find(|child| child.name[..] == name[..]);
            self.folder(&join(folder, &name), committed, cached)?;
        }
        Ok(())
    }

    fn report(&mut self, path: BString) {
        if self.prefixes.iter().any(|prefix| is_within(&path, prefix)) {
            self.found.push(path);
        }
    }
}
