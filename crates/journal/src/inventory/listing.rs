//! One folder of an inventory, in a form that a scan reads without allocating.

use bstr::BString;
use bytes::{BufMut, Bytes};
use toprope_git::ObjectId;

use crate::{ContentId, Omission, Version};

/// The position of each is its code on disk: add at the end only.
const OMISSIONS: [Omission; 9] = [
    Omission::CredentialStore,
    Omission::Excluded,
    Omission::BuildOutput,
    Omission::TooLarge,
    Omission::LargeFolder,
    Omission::OverBudget,
    Omission::Special,
    Omission::Repository,
    Omission::Unreadable,
];
const FOLDER: u8 = 0;
const FILE: u8 = 1;
const SYMLINK: u8 = 2;
const FIRST_OMISSION: u8 = 16;

/// What was at a path, and the fingerprint of its `stat` then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Seen {
    pub version: Version,
    pub fingerprint: u64,
}

impl Seen {
    pub const ABSENT: Self = Self { version: Version::Absent, fingerprint: 0 };

    pub fn unsaved(why: Omission) -> Self {
        Self { version: Version::Unsaved(why), fingerprint: 0 }
    }
}

/// The folder itself under an empty name, and then every name in it, in byte order.
///
/// A folder that was left out is `Unsaved` and has no names. One that is named here is described
/// by its own listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listing(pub Bytes);

pub(crate) struct Item<'a> {
    pub name: &'a [u8],
    pub fingerprint: u64,
    code: u8,
    mode: u16,
    id: &'a [u8],
}

impl Listing {
    pub fn new(own: Seen, items: &[(BString, Seen)]) -> Self {
        let mut bytes = Vec::with_capacity(48 * (items.len() + 1));
        let named = items.iter().map(|(name, seen)| (&name[..], *seen));
        for (name, seen) in std::iter::once((&[][..], own)).chain(named) {
            let code_of = |why| OMISSIONS.iter().take_while(|known| **known != why).count() as u8;
            let (code, mode) = match seen.version {
                Version::Absent => continue,
                Version::Folder { mode } => (FOLDER, mode),
                Version::File { mode, .. } => (FILE, mode),
                Version::Symlink { .. } => (SYMLINK, 0),
                Version::Unsaved(why) => (FIRST_OMISSION + code_of(why), 0),
            };
            let id = seen.version.content();
            let id = id.as_ref().map_or(&[][..], |id| id.0.as_slice());
            bytes.put_u64_le(seen.fingerprint);
            bytes.put_u16_le(mode);
            bytes.put_u16_le(name.len() as u16);
            bytes.extend([code, id.len() as u8]);
            bytes.extend_from_slice(name);
            bytes.extend_from_slice(id);
        }
        Self(bytes.into())
    }

    pub fn own(&self) -> Seen {
        self.all().next().map_or(Seen::unsaved(Omission::Unreadable), |own| own.seen())
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.all().skip(1)
    }

    pub fn item(&self, name: &[u8]) -> Option<Item<'_>> {
        self.items().find(|item| item.name >= name).filter(|item| item.name == name)
    }

    fn all(&self) -> impl Iterator<Item = Item<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (fingerprint, after) = rest.split_first_chunk()?;
            let (&[mode_0, mode_1, name_0, name_1, code, id_length], after) =
                after.split_first_chunk()?;
            let (name, after) =
                after.split_at_checked(u16::from_le_bytes([name_0, name_1]).into())?;
            let (id, after) = after.split_at_checked(id_length.into())?;
            rest = after;
            let fingerprint = u64::from_le_bytes(*fingerprint);
            Some(Item { name, fingerprint, code, mode: u16::from_le_bytes([mode_0, mode_1]), id })
        })
    }
}

impl Item<'_> {
    pub fn is_folder(&self) -> bool {
        self.code == FOLDER
    }

    pub fn omission(&self) -> Option<Omission> {
        let known = OMISSIONS.get(usize::from(self.code.checked_sub(FIRST_OMISSION)?));
        Some(known.copied().unwrap_or(Omission::Unreadable))
    }

    pub fn seen(&self) -> Seen {
        let version = match (self.code, ObjectId::try_from(self.id).map(ContentId)) {
            (FOLDER, _) => Version::Folder { mode: self.mode },
            (FILE, Ok(id)) => Version::File { id, mode: self.mode },
            (SYMLINK, Ok(id)) => Version::Symlink { id },
            _ => Version::Unsaved(self.omission().unwrap_or(Omission::Unreadable)),
        };
        Seen { version, fingerprint: self.fingerprint }
    }
}
