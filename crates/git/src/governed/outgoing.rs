//! What a push would send, sealed in a private repository, and the push from there.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::lfs::{self, LfsObject};
use super::private::Private;
use super::remote::Listing;
use super::runner::parse_id;
use super::seal::Seal;
use super::{BranchName, Checkout, Error, Remote};
use crate::{ObjectId, ReadError, Repository, Worktree};

/// One branch on its way to one remote. Nothing that happens in the workspace can change it.
pub struct Outgoing {
    sealed: Private,
    branch: BranchName,
    pub tip: ObjectId,
    /// Where the remote's branch is, if it has one.
    pub remote_tip: Option<ObjectId>,
    pub is_default_branch: bool,
    /// The remote's commits behind which nothing is sent.
    pub excluded: Vec<ObjectId>,
    /// Newest first.
    pub commits: Vec<OutgoingCommit>,
    /// The paths that they change.
    pub files: Vec<PathBuf>,
    lfs_objects: Vec<LfsObject>,
}

pub struct OutgoingCommit {
    pub id: ObjectId,
    pub subject: String,
}

impl Checkout {
    /// Asks `remote` what it has, and seals what `tip` adds to that. `base` is the branch that
    /// this one started from, and `scratch` a private folder.
    pub fn outgoing(
        &self,
        scratch: &Path,
        remote: &Remote,
        (branch, tip): (&BranchName, ObjectId),
        base: Option<&str>,
    ) -> Result<Outgoing, Error> {
        let reader = Private::beside(&self.runner, scratch, &self.repository)?;
        let listing = remote.list(&reader)?;
        let remote_tip = listing.tips.get(branch.as_str()).copied();
        let tips = known_tips(&reader, remote, &listing, tip, base)?;
        let range = tips.iter().fold(format!("{tip}\n"), |text, id| text + &format!("^{id}\n"));
        let ids = reader.git().args(["rev-list", "--stdin"]).input(range).text()?;
        let ids = ids.lines().map(parse_id).collect::<Result<Vec<_>, _>>()?;

        let objects = reader.objects()?;
        let (mut seal, mut commits) = (Seal::new(&objects), Vec::new());
        let mut bases = BTreeSet::from([tip]);
        for &id in &ids {
            let commit = seal.outgoing(id)?;
            bases.extend(commit.parents);
            commits.push(OutgoingCommit { id, subject: commit.subject });
        }
        ids.iter().for_each(|id| _ = bases.remove(id));
        if let Some(theirs) = remote_tip.filter(|theirs| !bases.contains(theirs)) {
            let args = ["merge-base", "--is-ancestor", &theirs.to_string(), &tip.to_string()];
            if !tips.contains(&theirs) || reader.git().args(args).optional()?.is_none() {
                return Err(Error::Unfit(format!(
                    "the remote's {branch} has commits that this one lacks, and a governed push \
                     never forces; merge them, or push a new branch"
                )));
            }
        }
        let excluded = seal.connect(&tips, &bases)?;

        let sealed = Private::new(&self.runner, scratch, tip.kind())?;
        copy_objects(&reader, &sealed, &seal)?;
        Ok(Outgoing {
            lfs_objects: check_blobs(&sealed, &self.repository, &seal)?,
            sealed,
            branch: branch.clone(),
            tip,
            remote_tip,
            is_default_branch: listing.default_branch.as_deref() == Some(branch.as_str()),
            excluded,
            commits,
            files: seal.files.into_iter().collect(),
        })
    }
}

impl Outgoing {
    /// Holds the commits, what they change, and what that was before.
    pub fn view(&self) -> Worktree {
        self.sealed.view()
    }

    /// Pushes, if the remote's branch is still at [`Self::remote_tip`].
    pub fn push(&self, remote: &Remote) -> Result<(), Error> {
        lfs::upload(&self.sealed, remote, &self.lfs_objects)?;
        let name = self.branch.full();
        let expected = self.remote_tip.map(|id| id.to_string()).unwrap_or_default();
        let lease = format!("--force-with-lease={name}:{expected}");
        let (url, refspec) = (remote.url.to_string(), format!("{}:{name}", self.tip));
        let git = remote.connect(&self.sealed, self.sealed.git())?;
        let printed = git.args(["push", "--porcelain", &lease, "--", &url, &refspec]).printed()?;
        if printed.code == Some(0) {
            return Ok(());
        }
        let refusal = printed.stdout.lines().find_map(|line| line.strip_prefix(b"!\t"));
        let refusal = refusal.and_then(|line| line.rsplit_once_str("\t")).unwrap_or_default().1;
        let message = format!("{}\n{}", refusal.as_bstr(), printed.stderr).trim().into();
        Err(Error::Failed { command: "push".into(), code: printed.code, message })
    }
}

/// The remote's tips that can be read here. Those of the default and the base branch are fetched
/// into `reader` if need be, or all the history behind them would count as new.
fn known_tips(
    reader: &Private,
    remote: &Remote,
    listing: &Listing,
    tip: ObjectId,
    base: Option<&str>,
) -> Result<Vec<ObjectId>, Error> {
    let known = || -> Result<Vec<ObjectId>, Error> {
        let objects = reader.objects()?;
        Ok(listing.tips.values().copied().filter(|id| objects.size(*id).is_some()).collect())
    };
    let tips = known()?;
    let wanted = listing.default_branch.as_deref().into_iter().chain(base);
    let is_unknown = |name: &&str| listing.tips.get(*name).is_some_and(|id| !tips.contains(id));
    let wanted = wanted.filter(is_unknown).filter_map(|name| BranchName::new(name).ok());
    let wanted: BTreeSet<String> = wanted.map(|name| name.full()).collect();
    if wanted.is_empty() {
        return Ok(tips);
    }
    reader.write("refs/heads/here", format!("{tip}\n"))?;
    let git = remote.connect(reader, reader.git())?;
    // In a partial clone git's final check fails, though the commits have arrived.
    git.args(["fetch", "-q", "--no-tags", "--", &remote.url.to_string()]).args(wanted).printed()?;
    known()
}

/// `index-pack` names each object by its content, so a forged one does not arrive under its id.
fn copy_objects(from: &Private, to: &Private, seal: &Seal) -> Result<(), Error> {
    let lines = |ids: &mut dyn Iterator<Item = &ObjectId>| {
        ids.map(|id| format!("{id}\n")).collect::<String>()
    };
    let pack = to.path("objects/pack/pack-sealed.pack");
    let file = File::create(&pack).map_err(Error::at(&pack))?;
    let git = from.git().args(["pack-objects", "-q", "--stdout", "--window=0"]);
    git.input(lines(&mut seal.ids.iter())).output_to(file).done()?;
    to.git().set("core.fsync", "none").args(["index-pack"]).args([&pack]).done()?;
    let ends = lines(&mut seal.ends());
    if ends.is_empty() { Ok(()) } else { to.write("shallow", ends) }
}

/// Makes sure that every new blob has arrived, and seals the LFS objects that they point to.
fn check_blobs(
    sealed: &Private,
    workspace: &Repository,
    seal: &Seal,
) -> Result<Vec<LfsObject>, Error> {
    let (objects, mut found) = (sealed.objects()?, Vec::new());
    for (&id, path) in &seal.added {
        let size = objects.size(id).ok_or(ReadError::MissingObject(id))?;
        if size <= lfs::LONGEST_POINTER
            && let Some(stored) = workspace.lfs_object(&objects.verified(id)?)
        {
            found.push(lfs::seal(sealed, &stored, path)?);
        }
    }
    Ok(found)
}
