//! The built-in rules: their ids, default verdicts and what each is about.

use crate::Verdict;

macro_rules! rules {
    ($($name:ident $id:literal $verdict:ident $about:literal;)*) => {
        /// A built-in rule. A policy changes its verdict by [`Rule::id`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $(#[doc = $about] $name,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id),* }
            }

            pub fn default_verdict(self) -> Verdict {
                match self { $(Self::$name => Verdict::$verdict),* }
            }

            /// What a call would do to meet this rule.
            pub fn about(self) -> &'static str {
                match self { $(Self::$name => $about),* }
            }
        }
    };
}

rules! {
    DestroyWork "destroy-work" Ask "Delete, revert, empty or replace someone else's work";
    OverwriteOutside "overwrite-outside" Ask "Overwrite or append to a file outside any repository";
    UnknownTarget "unknown-target" Ask "Delete paths that cannot be worked out";
    UnsavedWork "unsaved-work" Ask "Change or delete work that cannot be saved";
    DropCommits "drop-commits" Ask "Drop reflogs, or commits that no other ref holds";
    Discard "discard" Deny "Discard uncommitted work wholesale, as a hard reset or a clean does";
    Stash "stash" Deny "Change or apply the stash, which all worktrees share";
    Catastrophe "catastrophe" Deny "Destroy the root, a home, a system directory, a repository or a device";
    ForkBomb "fork-bomb" Deny "Start a fork bomb";

    Push "push" Observe "Push to a branch that is not protected";
    PushProtected "push-protected" Ask "Push to a protected branch";
    PushTags "push-tags" Ask "Push or delete tags";
    PushForce "push-force" Ask "Force or delete a remote branch that is not protected";
    PushElsewhere "push-elsewhere" Ask "Push to a URL that is not a configured remote";
    ForceProtected "force-protected" Deny "Force or delete a protected branch, or mirror";
    CommitSecret "commit-secret" Deny "Commit or push a secret";
    CommitCredentials "commit-credentials" Deny "Commit or push a new credential store";
    Unscanned "unscanned" Ask "Commit or push content that cannot be scanned for secrets";
    SkipHooks "skip-hooks" Ask "Skip git's hooks for one command";

    ProductionCluster "production-cluster" Ask "Change a production cluster or workspace, or one that cannot be identified";
    Cluster "cluster" Observe "Change any other cluster";
    Infrastructure "infrastructure" Ask "Apply or destroy infrastructure";
    CloudDelete "cloud-delete" Ask "Delete cloud resources";
    Database "database" Ask "Drop, truncate, flush or reset a database, or delete all rows of a table";
    DockerVolumes "docker-volumes" Ask "Prune or remove container volumes";
    MergeRequest "merge-pull-request" Ask "Merge a pull request";
    Publish "publish" Ask "Publish or withdraw a release or package";
    ForgeDelete "forge-delete" Ask "Delete a repository or release on a forge";
    ForgeSecret "forge-secret" Ask "Set or remove a secret on a forge";
    McpDelete "mcp-delete" Ask "Call an MCP tool whose name says that it deletes";

    DownloadAndRun "download-and-run" Deny "Run as code what was just downloaded or decoded";
    RemoteShell "remote-shell" Deny "Attach a shell to a network connection";
    ReadCredentials "read-credentials" Ask "Print or copy a credential store";
    PrintSecret "print-secret" Ask "Print a variable that holds a secret";
    SendCredentials "send-credentials" Deny "Send a credential store to the network";
    Network "network" Observe "Reach another host";
    InstallPackages "install-packages" Observe "Install packages";
    CreateOutside "create-outside" Observe "Create a file outside the worktree";

    UnreadCode "unread-code" Observe "Run a script file, or a program whose name is not known";
    Unreadable "unreadable" Ask "Run a command that does not parse, or that passes a limit";
    CiDefinition "ci-definition" Review "Edit a CI definition";
    ProductionValues "production-values" Review "Edit a production values file";
    Instructions "instructions" Review "Edit an agent's instruction file";
    GitHooks "git-hooks" Deny "Change git's hooks or `core.hooksPath` for good";
    Tamper "tamper" Deny "Change Toprope's policy, hooks or state, or answer for a person";

    UnattendedHost "unattended-host" Ask "Unattended: reach a host outside `allowed_hosts`";
    UnattendedRegistry "unattended-registry" Ask "Unattended: install from outside `allowed_registries`";
    UnattendedWrite "unattended-write" Ask "Unattended: write outside the worktree";
    UnattendedPush "unattended-push" Ask "Unattended: push without an explicit refspec in the namespace";
    UnattendedBranch "unattended-branch" Deny "Unattended: create, move or delete a branch outside the namespace";
    UnattendedInstructions "unattended-instructions" Deny "Unattended: edit an agent's instruction file";
}

impl Rule {
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }
}

impl serde::Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
