//! Which of the lines that appeared during a call its input spells out.
//!
//! That a call named a file does not make every new line its own: a person may have saved the file
//! while the agent's prompt was open.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::reflow::differences;
use crate::text::{is_binary, lines};
use crate::{CallId, Changes, ContentId, Error, Event, Evidence, FileChange, Saver, Workspace};

/// Searching a command for more lines than this would take too long.
const MOST_SEARCHED: usize = 1 << 28;

/// What a call said that it would write.
#[derive(Clone, Debug, Default)]
pub struct Statement<'a> {
    /// Whole lines, such as a new file's or those that a patch adds.
    pub lines: Vec<&'a str>,
    /// Old text, and what takes its place.
    pub replacements: Vec<(&'a str, &'a str)>,
    /// A shell command, which may write more than it spells out.
    pub command: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    pub call: CallId,
    /// The call wrote nothing but what it stated.
    pub is_whole: bool,
    pub files: Vec<Stated>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stated {
    pub path: String,
    pub after: ContentId,
    /// Counted from 0.
    pub lines: Vec<Range<usize>>,
}

impl Saver {
    /// Journals which new lines of the files that a call named are in its `statement`.
    pub fn witness(
        &self,
        recorded: &[(Workspace, Changes)],
        statement: &Statement,
    ) -> Result<(), Error> {
        let is_whole = statement.command.is_none();
        for (workspace, changes) in recorded {
            let named =
                changes.files.iter().filter(|it| is_whole || it.evidence == Evidence::Verified);
            let files: Vec<_> = named.filter_map(|file| self.stated(file, statement)).collect();
            if !files.is_empty() {
                let witness = Witness { call: changes.call, is_whole, files };
                self.state.journal_of(*workspace).append(Event::Witness(witness))?;
            }
        }
        Ok(())
    }

    fn stated(&self, file: &FileChange, statement: &Statement) -> Option<Stated> {
        let after = file.after.content()?;
        let old = file.before.content().map_or(Some(Vec::new()), |id| self.store.load(id))?;
        let new = self.store.load(after).filter(|new| !is_binary(new))?;
        let mut expected = Cow::from(&old);
        for (from, to) in statement.replacements.iter().filter(|(from, _)| !from.is_empty()) {
            expected = expected.replace(from, to).into();
        }
        let replaced = statement.replacements.iter().flat_map(|(_, to)| to.lines());
        let texts = statement.lines.iter().copied().chain(replaced).map(str::as_bytes);
        let mut known: HashSet<&[u8]> = texts.map(<[u8]>::trim_ascii).collect();
        let (old, new, expected) = (lines(&old), lines(&new), lines(&expected));
        let added = |text: &[&[u8]]| {
            let hunks = differences(old.iter().copied(), text.iter().copied());
            hunks.into_iter().flat_map(|hunk| hunk.new).collect::<Vec<_>>()
        };
        known.extend(added(&expected).into_iter().map(|at| expected[at].trim_ascii()));

        let command = statement.command.filter(|it| it.len() * new.len() <= MOST_SEARCHED);
        known.extend(
            statement.command.iter().flat_map(|it| it.as_bytes().lines()).map(<[u8]>::trim_ascii),
        );
        let is_stated = |line: &[u8]| {
            known.contains(line) || command.is_some_and(|it| it.as_bytes().contains_str(line))
        };
        // Every line is looked at, since another diff may count another of two equal ones as new.
        let stated: Vec<usize> =
            (0..new.len()).filter(|&at| is_stated(new[at].trim_ascii())).collect();
        let lines = stated.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        Some(Stated {
            path: file.path.to_string_lossy().into_owned(),
            after,
            lines: lines.collect(),
        })
    }
}
