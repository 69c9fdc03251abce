//! What the record does in each of git's hooks.
//!
//! `prepare-commit-msg` is the one hook that every way of committing runs. It leaves what it has
//! found out for `commit-msg`, which adds the trailers to a message from the editor, and for
//! `post-commit`, which writes the note.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toprope_git::{ObjectId, Repository, resolve};
use toprope_journal::{CallEntry, write_json};

use super::inherit::Source;
use super::{Committer, NOTES_REF, Record, Result, at, ids_in, message, trailers};
use crate::Environment;
use crate::caller::parent_arguments;

/// How far back a reset is looked for, and how many of the commits that it took back are read.
const RECENT_MOVES: usize = 12;
const MOST_UNWOUND: &str = "--max-count=200";

/// One run of a git hook.
pub struct GitHook<'a> {
    record: Record<'a>,
    name: &'a str,
    args: &'a [OsString],
}

#[derive(Debug, thiserror::Error)]
#[error("a person declined the change to {0}; change the file, or commit without it")]
pub struct Refused(String);

/// A commit that is being made.
#[derive(Default, Serialize, Deserialize)]
struct Underway {
    parents: Vec<String>,
    sources: Vec<Source>,
    committer: Option<Committer>,
    trailers: Vec<String>,
    /// A line that starts with `#` is part of the message.
    has_no_comments: bool,
}

impl<'a> GitHook<'a> {
    /// `cwd` is where git has started the hook.
    pub fn new(
        environment: &'a Environment,
        cwd: &Path,
        name: &'a str,
        args: &'a [OsString],
    ) -> Option<Self> {
        let named = || Repository::discover(&cwd.join(environment.variable("GIT_DIR")?));
        let mut record = Record::new(
            environment,
            &Repository::at(cwd).or_else(named).or_else(|| Repository::discover(cwd))?,
        );
        if let Some(index) = environment.variable("GIT_INDEX_FILE") {
            record.worktree = record.worktree.with_index_file(resolve(&cwd.join(index)));
        }
        Some(Self { record, name, args })
    }

    /// The hook that git would have run without the record, if there is one.
    pub fn earlier_hook(&self) -> Option<PathBuf> {
        if self.name == "pre-push" {
            self.record.admit_lfs();
        }
        let folder = Some(self.record.earlier_hooks()).filter(|it| !it.as_os_str().is_empty())?;
        let hook = folder.join(self.name);
        let may_run = rustix::fs::access(&hook, rustix::fs::Access::EXEC_OK).is_ok();
        (may_run && hook.is_file()).then_some(hook)
    }

    /// Whether the record has anything to do in this hook.
    pub fn has_work(&self) -> bool {
        match self.name {
            "prepare-commit-msg" | "post-rewrite" | "pre-push" => true,
            "commit-msg" | "post-commit" | "post-merge" => self.underway_path().exists(),
            _ => false,
        }
    }

    /// Does the record's part. A failure is kept for `status`, and returned as a warning to show:
    /// only an agent's commit of a declined file is stopped.
    pub fn run(&self, input: &[u8]) -> Result<Option<String>, Refused> {
        let done = match self.name {
            "prepare-commit-msg" => self.prepare(),
            "commit-msg" => self.underway().map_or(Ok(()), |it| self.stamp(&it)).map(|()| None),
            "post-commit" | "post-merge" => self.finish().map(|()| None),
            "post-rewrite" if self.argument(0) == "rebase" => {
                let ids = ids_in(&String::from_utf8_lossy(input));
                let pairs: Vec<_> =
                    ids.as_chunks().0.iter().map(|&[old, new]| (old, new)).collect();
                self.record.record_rewrites(&pairs).map(|()| None)
            }
            "pre-push" if !git_was_given(&["--dry-run", "-n"]) => {
                self.record.send_notes_along(self.argument(0));
                Ok(None)
            }
            _ => Ok(None),
        };
        match done {
            Ok(declined) => declined.map_or(Ok(None), |path| Err(Refused(path))),
            Err(error) => Ok(Some(self.record.keep_failure(&error))),
        }
    }

    /// Puts back scripts that a hook manager has just replaced.
    pub fn tend(&self) {
        self.record.tend_scripts().ok();
    }

    fn argument(&self, at: usize) -> &str {
        self.args.get(at).and_then(|arg| arg.to_str()).unwrap_or_default()
    }

    fn underway_path(&self) -> PathBuf {
        let name = CallEntry::digest(&[self.git_dir().as_os_str().as_encoded_bytes()]);
        self.record.environment.state_dir().join(format!("commits/{name}.json"))
    }

    fn underway(&self) -> Option<Underway> {
        serde_json::from_slice(&fs::read(self.underway_path()).ok()?).ok()
    }

    fn git_dir(&self) -> &Path {
        self.record.repository().git_dir()
    }

    /// The commits that a file such as `MERGE_HEAD` names.
    fn commits_in(&self, name: &str) -> Vec<ObjectId> {
        ids_in(&fs::read_to_string(self.git_dir().join(name)).unwrap_or_default())
    }

    /// Returns the path of a declined file that an agent is committing.
    fn prepare(&self) -> Result<Option<String>> {
        let record = &self.record;
        fs::remove_file(self.underway_path()).ok();
        let (parents, sources) = self.ancestry()?;
        let is_replayed =
            ["rebase-merge", "rebase-apply"].iter().any(|it| self.git_dir().join(it).exists())
                || !self.commits_in("CHERRY_PICK_HEAD").is_empty();
        let running = record.committer()?;
        if let Some(committer) = &running {
            record.settle_calls(&committer.session)?;
        }
        // Whoever replays a commit has not made it.
        let committer = running.filter(|_| !is_replayed);
        let changes = record.worktree.staged_against(record.first_tree(&parents)?)?;
        let mut draft = record.draft(changes, parents.get(1..).unwrap_or_default())?;
        let ledger = record.ledger()?;
        if committer.is_some()
            && let Some(file) =
                draft.files.iter().find(|it| super::review::is_declined(&ledger, &it.change))
        {
            return Ok(Some(file.path.clone()));
        }
        let parts = record.attribute(&mut draft, &ledger, &sources, committer.as_ref())?;
        if parts.is_empty() && draft.taken.is_empty() {
            return Ok(None);
        }
        let has_editor = record.environment.variable("GIT_EDITOR") != Some(":");
        let underway = Underway {
            parents: parents.iter().map(ObjectId::to_string).collect(),
            trailers: if is_replayed { Vec::new() } else { trailers::of(&parts, &record.policy()) },
            has_no_comments: self.argument(1) == "message" && !has_editor,
            sources,
            committer,
        };
        write_json(&self.underway_path(), &underway)?;
        // A message that is still to be written gets its trailers afterwards.
        if matches!(self.argument(1), "message" | "merge" | "commit" | "squash") {
            self.stamp(&underway)?;
        }
        Ok(None)
    }

    /// The parents that the commit will have, and the earlier commits whose lines it may hold.
    fn ancestry(&self) -> Result<(Vec<ObjectId>, Vec<Source>)> {
        let record = &self.record;
        let Some(head) = record.worktree.head_commit()? else { return Ok(Default::default()) };
        // A rebase amends without starting another git, and says so only by its list of fixups.
        let is_fixup = self
            .git_dir()
            .join("rebase-merge/current-fixups")
            .metadata()
            .is_ok_and(|it| it.len() > 0);
        if is_fixup || git_was_given(&["--amend", "--amen", "--ame", "--am"]) {
            return Ok((record.commit(head)?.parents, vec![Source::whole(head)]));
        }
        let parents = [vec![head], self.commits_in("MERGE_HEAD")].concat();
        if record.worktree.ref_target(NOTES_REF)?.is_none() {
            return Ok((parents, Vec::new()));
        }
        let squashed = fs::read(self.git_dir().join("SQUASH_MSG")).unwrap_or_default();
        let squashed = String::from_utf8_lossy(&squashed);
        let squashed =
            squashed.lines().rev().filter_map(|it| it.strip_prefix("commit ")?.parse().ok());
        let mut sources = self.unwound()?;
        sources.extend(squashed.chain(self.commits_in("CHERRY_PICK_HEAD")).map(Source::whole));
        Ok((parents, sources))
    }

    /// The commits that a recent reset has taken back, as when they are squashed or split by hand.
    fn unwound(&self) -> Result<Vec<Source>> {
        if !self.git_dir().join("ORIG_HEAD").exists() {
            return Ok(Vec::new());
        }
        let moves = self.record.reflog(RECENT_MOVES);
        let here = moves
            .array_windows()
            .take_while(|[(_, why), _]| why.starts_with("commit") || why.starts_with("reset"));
        let resets = here.filter(|[(to, why), (from, _)]| why.starts_with("reset") && from != to);
        let left: Vec<String> = resets.map(|[_, (from, _)]| from.to_string()).collect();
        if left.is_empty() {
            return Ok(Vec::new());
        }
        let revisions: Vec<&str> = left.iter().map(String::as_str).chain(["^HEAD"]).collect();
        let commits = self.record.list(&[MOST_UNWOUND, "--reverse"], &revisions)?.into_iter();
        Ok(commits.map(|commit| Source { is_whole: false, ..Source::whole(commit) }).collect())
    }

    fn stamp(&self, underway: &Underway) -> Result<()> {
        let (record, path) =
            (&self.record, Path::new(self.args.first().map_or("".as_ref(), |it| &**it)));
        let (old, policy) = (fs::read(path).map_err(at(path))?, record.policy());
        let sources =
            underway.sources.iter().filter_map(|it| record.commit(it.commit.parse().ok()?).ok());
        let inherited: Vec<String> = sources.map(|commit| commit.message).collect();
        let is_forged = |line: &str| {
            underway.committer.is_some()
                && trailers::is_reserved(line, &policy)
                && !underway.trailers.iter().any(|own| own == line)
                && !inherited.iter().any(|message| message.lines().any(|old| old == line))
        };
        let comment = (!underway.has_no_comments).then(|| record.worktree.comment_prefix());
        let new = message::with_trailers(&old, comment, &underway.trailers, is_forged);
        if new == old {
            return Ok(());
        }
        // In one step, so that a full disk cannot cost the message.
        let temporary = path.with_extension("toprope");
        let written = fs::write(&temporary, new).and_then(|()| fs::rename(&temporary, path));
        written.inspect_err(|_| _ = fs::remove_file(&temporary)).map_err(at(path))
    }

    fn finish(&self) -> Result<()> {
        let (record, Some(underway)) = (&self.record, self.underway()) else { return Ok(()) };
        fs::remove_file(self.underway_path()).ok();
        let Some(head) = record.worktree.head_commit()? else { return Ok(()) };
        let commit = record.commit(head)?;
        // What was prepared may have been given up, and a fast-forward runs `post-merge` too.
        let is_expected = commit.parents.iter().map(ObjectId::to_string).eq(underway.parents);
        if !is_expected || (self.name == "post-merge" && commit.parents.len() < 2) {
            return Ok(());
        }
        record.annotate(&commit, &underway.sources, underway.committer.as_ref())
    }
}

/// Git tells a hook neither of an amend with a new message nor of a dry run.
fn git_was_given(options: &[&str]) -> bool {
    let arguments = parent_arguments();
    let is_value = |before: &OsString| before == "-m" || before == "--message";
    arguments
        .array_windows()
        .any(|[before, it]| options.iter().any(|option| it == option) && !is_value(before))
}
