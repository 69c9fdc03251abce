//! Opens gzip and zip files, and knows the other compressed formats by sight.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::content::{LARGEST, read_limited};

const DEEPEST: usize = 4;

const UNOPENED: [(&[u8], &str); 5] = [
    (b"\xFD7zXZ\0", "xz"),
    (b"BZh91AY&SY", "bzip2"),
    (b"\x28\xB5\x2F\xFD", "Zstandard"),
    (b"7z\xBC\xAF\x27\x1C", "7z"),
    (b"Rar!\x1A\x07", "RAR"),
];

pub enum Unpacked<'a> {
    Content(&'a [u8]),
    Unreadable(String),
}

type Visit<'a> = dyn FnMut(Option<&str>, Unpacked) + 'a;

/// Calls `visit` with `bytes`, or with each file that it holds and that file's name.
pub fn unpack(bytes: &[u8], visit: &mut Visit) {
    Unpacker { visit, bytes_left: LARGEST }.open(None, bytes, 0);
}

struct Unpacker<'a, 'v> {
    visit: &'a mut Visit<'v>,
    bytes_left: u64,
}

impl Unpacker<'_, '_> {
    fn open(&mut self, name: Option<&str>, bytes: &[u8], depth: usize) {
        let opened = match bytes {
            _ if depth > DEEPEST => Err(io::Error::other("too many archives within each other")),
            [0x1F, 0x8B, 8, ..] => self.member(name, MultiGzDecoder::new(bytes), depth),
            [b'P', b'K', 3, 4, ..] => self.zip(name, bytes, depth),
            _ => match UNOPENED.iter().find(|(magic, _)| bytes.starts_with(magic)) {
                Some((_, format)) => Err(io::Error::other(format!("compressed with {format}"))),
                None => return (self.visit)(name, Unpacked::Content(bytes)),
            },
        };
        if let Err(why) = opened {
            // It may be an ordinary file that only starts like an archive.
            (self.visit)(name, Unpacked::Content(bytes));
            (self.visit)(name, Unpacked::Unreadable(format!("an archive that stays shut: {why}")));
        }
    }

    fn member(&mut self, name: Option<&str>, reader: impl Read, depth: usize) -> io::Result<()> {
        let limit = std::mem::take(&mut self.bytes_left);
        let content = read_limited(reader, 0, limit)?;
        self.bytes_left = limit - content.len() as u64;
        self.open(name, &content, depth + 1);
        Ok(())
    }

    fn zip(&mut self, outer: Option<&str>, bytes: &[u8], depth: usize) -> io::Result<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes))?;
        (0..archive.len()).try_for_each(|index| {
            let file = archive.by_index(index)?;
            let name = String::from_utf8_lossy(file.name_raw());
            let name = outer.map_or(name.to_string(), |outer| format!("{outer}!{name}"));
            self.member(Some(&name), file, depth)
        })
    }
}
