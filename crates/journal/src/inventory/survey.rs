//! The pass that every scan makes: one `lstat` for each file, on several threads.

use bytes::Bytes;
use toprope_git::scan::{Folder, in_parallel, join};

use super::{Inventory, Listing};
use crate::Omission;

/// How a folder may differ from its listing.
#[derive(Clone, Debug, Default)]
pub(super) struct Suspicion {
    /// Its names, or the reasons to leave it out, may have changed.
    pub relist: bool,
    /// The positions of the items to look at again; `None` for all.
    pub items: Option<Vec<usize>>,
}

impl Suspicion {
    pub const TOTAL: Self = Self { relist: true, items: None };
}

/// The folders to look at again, each before those below it.
pub(super) fn survey(
    inventory: &Inventory,
    root: &Folder,
    index_changed: bool,
) -> Vec<(Bytes, Suspicion)> {
    const ITEM_BYTES: usize = 44;
    let folders: Vec<_> = inventory.folders.iter().collect();
    let files = folders.iter().map(|(_, listing)| listing.0.len()).sum::<usize>() / ITEM_BYTES;
    let suspicions = in_parallel(&folders, files, |(path, listing)| compare(root, path, listing));

    let has_new_rules = |(&(path, listing), suspicion): (&(&Bytes, &Listing), &Option<_>)| {
        let now = || root.stat(&join(path, b".gitignore")).ok().map(|stat| stat.fingerprint());
        suspicion.is_some() && now() != listing.item(b".gitignore").map(|item| item.fingerprint)
    };
    let ignoring_changed = index_changed || folders.iter().zip(&suspicions).any(has_new_rules);
    let suspected = folders.into_iter().zip(suspicions).filter_map(|((path, listing), found)| {
        let found = if ignoring_changed { with_ignored(listing, found) } else { found };
        Some((path.clone(), found?))
    });
    suspected.collect()
}

fn compare(root: &Folder, path: &[u8], listing: &Listing) -> Option<Suspicion> {
    let Ok(folder) = root.below(path) else { return Some(Suspicion::TOTAL) };
    let relist = !folder.own_stat().is_ok_and(|it| it.fingerprint() == listing.own().fingerprint);
    let differing = listing.items().enumerate().filter(|(_, item)| {
        !item.is_folder()
            && item.omission() != Some(Omission::BuildOutput)
            && !folder.stat(item.name).is_ok_and(|stat| stat.fingerprint() == item.fingerprint)
    });
    let items: Vec<_> = differing.map(|(position, _)| position).collect();
    (relist || !items.is_empty()).then_some(Suspicion { relist, items: Some(items) })
}

/// Adds what was left out for a reason that depends on being ignored or untracked.
fn with_ignored(listing: &Listing, found: Option<Suspicion>) -> Option<Suspicion> {
    let depends = |why| {
        matches!(why, Some(Omission::BuildOutput | Omission::TooLarge | Omission::LargeFolder))
    };
    if depends(listing.own().version.omission()) {
        return Some(Suspicion::TOTAL);
    }
    let items = listing.items().enumerate().filter(|(_, item)| depends(item.omission()));
    let mut items: Vec<_> = items.map(|(position, _)| position).collect();
    match found {
        Some(Suspicion { relist, items: Some(differing) }) => {
            items.extend(differing);
            items.sort_unstable();
            Some(Suspicion { relist, items: Some(items) })
        }
        None if !items.is_empty() => Some(Suspicion { relist: false, items: Some(items) }),
        unchanged => unchanged,
    }
}
