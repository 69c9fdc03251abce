//! Git's blame of a committed file.

use std::ffi::OsStr;
use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::{Git, GitError, ObjectId, Repository};

/// Lines that one commit brought in together. All are counted from 0.
#[derive(Clone, Debug, Default)]
pub struct BlamedRun {
    pub commit: Option<ObjectId>,
    /// The file's name in that commit, and where the run starts there.
    pub path: BString,
    pub origin: usize,
    pub start: usize,
    pub length: usize,
    /// The parent commit, and the file's name in it.
    pub previous: Option<(ObjectId, BString)>,
}

impl Git {
    /// Changes of whitespace within a line are looked through. No filter or text conversion runs.
    pub fn blame(
        &self,
        repository: &Repository,
        commit: ObjectId,
        path: &Path,
    ) -> Result<Vec<BlamedRun>, GitError> {
        let commit = commit.to_string();
        let args = ["blame", "--incremental", "-w", "--no-textconv", "--no-ignore-revs-file"];
        let args = args.into_iter().chain([&commit, "--"]).map(OsStr::new);
        let output = self.run(repository, &args.chain([path.as_ref()]).collect::<Vec<_>>(), b"")?;
        let id = |hex: &[u8]| ObjectId::from_hex(hex).ok();
        let (mut runs, mut run) = (Vec::new(), BlamedRun::default());
        for (key, value) in output.lines().filter_map(|line| line.split_once_str(" ")) {
            match key {
                b"filename" => {
                    runs.push(BlamedRun { path: unquote(value), ..std::mem::take(&mut run) })
                }
                b"previous" => {
                    let parts = value.split_once_str(" ");
                    run.previous = parts.and_then(|(hex, path)| Some((id(hex)?, unquote(path))));
                }
                _ if run.commit.is_none() => {
                    let numbers = value.fields().filter_map(|it| it.to_str().ok()?.parse().ok());
                    if let [origin @ (1..), start @ (1..), length] =
                        numbers.collect::<Vec<usize>>()[..]
                    {
                        (run.origin, run.start, run.length) = (origin - 1, start - 1, length);
                        run.commit = id(key);
                    }
                }
                _ => {}
            }
        }
        Ok(runs)
    }
}

fn unquote(path: &[u8]) -> BString {
    gix_quote::ansi_c::undo(path.into()).map_or_else(|_| path.into(), |(path, _)| path.into_owned())
}
