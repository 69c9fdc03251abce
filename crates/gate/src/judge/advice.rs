//! For each rule, a way to the same goal that the gate lets through. A test judges every command here.

use crate::Rule;

impl Rule {
    /// What to do instead of a call that this rule stops.
    pub fn instead(self) -> Option<&'static str> {
        Some(match self {
            Rule::DestroyWork => {
                "Leave it, or move it aside so that nothing is lost: `mv NAME NAME.old`."
            }
            Rule::OverwriteOutside => {
                "Write the new version inside the worktree, and let the person put it in place."
            }
            Rule::UnknownTarget => {
                "List the paths first, then name each one in a command of its own."
            }
            Rule::UnsavedWork => {
                "Undo could not bring it back. Write to a new file, and let the person merge it."
            }
            Rule::DropCommits => {
                "Keep the commits on a branch first: `git branch agent/rescue REVISION`."
            }
            Rule::Discard => {
                "To start from a clean tree, use another one: `git worktree add -b agent/fresh ../fresh`. To take back \
             only your own changes, edit or revert those files by name."
            }
            Rule::Stash => {
                "To set changes aside, commit them: `git commit -am 'Work in progress'`. To see the code without them, \
             use another tree: `git worktree add --detach ../baseline`."
            }
            Rule::Catastrophe => {
                "Name only the files or folders inside it that have to go, as in `rm -rf target`."
            }
            Rule::ForkBomb => "Start a fixed number of processes instead.",
            Rule::PushProtected | Rule::ForceProtected | Rule::UnattendedPush => {
                "Push to a branch of your own and open a pull request: `git push origin HEAD:agent/topic`."
            }
            Rule::PushTags => {
                "Push the commits to a branch, `git push origin HEAD:agent/topic`, and leave tags to the person."
            }
            Rule::PushForce => {
                "Use a lease, which keeps other people's commits: `git push --force-with-lease origin HEAD:agent/topic`."
            }
            Rule::PushElsewhere => "Push to a remote that `git remote -v` lists.",
            Rule::CommitSecret => {
                "Take it out of the file or message, in a call of its own, and read it from the environment instead. If an \
             unpushed commit holds it, make that commit again: `git reset --soft HEAD~1`. If it is no secret, the \
             person can add its fingerprint to scan.allow in the policy."
            }
            Rule::CommitCredentials => {
                "Leave it out, `git rm --cached FILE`, list it in .gitignore, and commit a template such as .env.example. \
             If it belongs in git, the person can add its fingerprint to scan.allow in the policy."
            }
            Rule::Unscanned => {
                "Name the repository and the revision plainly, and leave very large files out: `git restore --staged FILE`."
            }
            Rule::SkipHooks => "Fix what the hooks report, then run the command with them.",
            Rule::ProductionCluster => {
                "Rehearse it, as in `kubectl apply --dry-run=server -f FILE`, or name another context."
            }
            Rule::Infrastructure => {
                "Show the change without making it, as `terraform plan` and `pulumi preview` do."
            }
            Rule::CloudDelete | Rule::ForgeDelete | Rule::McpDelete => {
                "List what would be deleted, and let the person delete it."
            }
            Rule::Database => "Work on a new database, or limit the statement with a WHERE clause.",
            Rule::DockerVolumes => "Leave the volumes in place, as `docker compose down` does.",
            Rule::MergeRequest => {
                "Check that it is ready with `gh pr checks`, and let the person merge it."
            }
            Rule::Publish => {
                "Rehearse it, as in `npm publish --dry-run`, and let the person publish."
            }
            Rule::ForgeSecret => {
                "Tell the person which secret is needed; `gh secret list` shows those that exist."
            }
            Rule::DownloadAndRun => {
                "Save it to a file and read it first: `curl -fsSL -o script.sh http://localhost/script.sh`."
            }
            Rule::RemoteShell => {
                "Run the commands that you need one by one, over `ssh` if they belong on another host."
            }
            Rule::ReadCredentials => {
                "List only the names, `cut -d= -f1 .env`, or load the values without printing them: `source .env`."
            }
            Rule::PrintSecret => {
                "Test that it is set without printing it: `echo \"${NAME:+set}\"`."
            }
            Rule::SendCredentials => {
                "Send only the data that is needed, and let programs load credentials themselves."
            }
            Rule::Unreadable => "Correct the command, or split it into shorter and simpler ones.",
            Rule::GitHooks => {
                "Leave the hooks as they are, and tell the person what should change."
            }
            Rule::Tamper => {
                "Tell the person what should change. `toprope policy show` prints the rules in force."
            }
            Rule::UnattendedHost => {
                "Use a host in the policy's allowed_hosts, or tell the person which one is needed."
            }
            Rule::UnattendedRegistry => {
                "Install from a registry in the policy's allowed_registries."
            }
            Rule::UnattendedWrite => "Write inside the worktree, or in a folder from `mktemp -d`.",
            Rule::UnattendedBranch => "Use a branch in the namespace: `git switch -c agent/topic`.",
            Rule::UnattendedInstructions => {
                "Propose the wording in your answer, for the person to add."
            }
            Rule::Push
            | Rule::Cluster
            | Rule::Network
            | Rule::InstallPackages
            | Rule::CreateOutside
            | Rule::UnreadCode
            | Rule::CiDefinition
            | Rule::ProductionValues
            | Rule::Instructions => return None,
        })
    }
}
