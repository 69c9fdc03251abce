//! Programs whose subcommand says all that matters. To teach the gate one more, add a row.

use super::options::Syntax;
use super::{database, verbs};
use crate::Rule::{
    self, CloudDelete, Database, ForgeDelete, ForgeSecret, GitHooks, Infrastructure, MergeRequest,
    Publish, ReadCredentials,
};
use crate::reader::Process;
use crate::reader::unknown::{Sensitivity, Unknown};
use crate::{effect, wildcard};

/// Programs, a pattern as [`verbs::find`] reads it, and the rule that a match meets.
/// `ReadCredentials` means that the command prints a credential.
const SUBCOMMANDS: &[(&str, &str, Rule)] = &[
    // Forges
    ("gh", "pr merge", MergeRequest),
    ("glab", "mr merge|accept", MergeRequest),
    ("gh glab", "release create|new|upload", Publish),
    ("gh", "release edit --draft=false", Publish),
    ("gh glab", "repo|project|release delete|delete-asset", ForgeDelete),
    ("gh", "secret set|delete|remove", ForgeSecret),
    ("glab", "variable|var set|update|delete", ForgeSecret),
    ("gh", "auth token|git-credential", ReadCredentials),
    ("gh glab", "auth status -t|--show-token", ReadCredentials),
    ("glab", "config get token", ReadCredentials),
    // Infrastructure
    ("terraform tofu terragrunt", "apply|destroy", Infrastructure),
    ("terragrunt", "run-all|run apply|destroy", Infrastructure),
    ("terraform tofu terragrunt", "state|workspace rm|push|delete", Infrastructure),
    ("pulumi", "up|update|destroy|down|dn", Infrastructure),
    ("pulumi", "stack|state rm|delete", Infrastructure),
    (
        "cdk cdktf aws-cdk sam serverless sls sst azd",
        "deploy|destroy|delete|remove|up|down",
        Infrastructure,
    ),
    ("aws", "cloudformation deploy|create-stack|update-stack|execute-change-set", Infrastructure),
    ("az", "deployment * create", Infrastructure),
    ("vagrant", "destroy", Infrastructure),
    // Clouds
    (
        "aws",
        "* delete|delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion",
        CloudDelete,
    ),
    ("aws", "s3 rm|rb", CloudDelete),
    ("aws", "s3 sync --delete", CloudDelete),
    (
        "gcloud az doctl eksctl oci hcloud linode-cli wrangler",
        "** delete|destroy|purge|rm|delete-batch|remove",
        CloudDelete,
    ),
    ("gcloud", "storage rsync --delete-unmatched-destination-objects", CloudDelete),
    ("gsutil bq s3cmd mc", "rm|rb|del", CloudDelete),
    ("gsutil", "rsync -d", CloudDelete),
    ("rclone", "delete|deletefile|purge|sync", CloudDelete),
    (
        "fly flyctl heroku vercel netlify railway firebase",
        "** destroy|*:destroy|*:delete|delete|remove|rm",
        CloudDelete,
    ),
    ("supabase", "projects|branches delete", CloudDelete),
    ("aws", "configure export-credentials", ReadCredentials),
    ("aws", "configure get *secret_access_key|*session_token", ReadCredentials),
    (
        "aws",
        "secretsmanager|ecr|sts get-secret-value|get-login-password|get-session-token",
        ReadCredentials,
    ),
    ("gcloud", "** print-access-token|print-identity-token", ReadCredentials),
    ("gcloud", "secrets versions access", ReadCredentials),
    ("az", "account get-access-token", ReadCredentials),
    ("az", "keyvault secret show", ReadCredentials),
    ("heroku fly flyctl", "auth:token", ReadCredentials),
    ("fly flyctl", "auth token", ReadCredentials),
    // Keychains
    ("security", "find-generic-password|find-internet-password -w|-g", ReadCredentials),
    ("security", "dump-keychain", ReadCredentials),
    ("secret-tool", "lookup", ReadCredentials),
    ("pass gopass", "show", ReadCredentials),
    ("op", "read", ReadCredentials),
    ("vault", "kv get", ReadCredentials),
    ("vault", "print token", ReadCredentials),
    ("gpg gpg2", "** --export-secret-keys|--export-secret-subkeys", ReadCredentials),
    ("docker-credential-*", "get", ReadCredentials),
    ("npm pnpm yarn", "config get *_authToken|*npmAuthToken", ReadCredentials),
    // Registries
    ("npm pnpm yarn bun", "publish|unpublish|deprecate", Publish),
    ("yarn", "npm publish", Publish),
    ("cargo", "publish|yank", Publish),
    ("poetry uv flit hatch pdm rye maturin lerna changeset vsce ovsx jsr deno", "publish", Publish),
    ("twine", "upload", Publish),
    ("gem", "push|yank", Publish),
    ("dotnet", "nuget push|delete", Publish),
    ("nuget helm", "push", Publish),
    ("dart flutter", "pub publish", Publish),
    ("mix", "hex.publish", Publish),
    ("mvn mvnw", "** deploy|release:perform", Publish),
    (
        "gradle gradlew",
        "** publish|*:publish|publishPlugins|publishToSonatype|publishToMavenCentral",
        Publish,
    ),
    ("goreleaser", "release", Publish),
    // Databases and migrations
    ("dropdb", "**", Database),
    ("mysqladmin", "drop", Database),
    ("pg_restore", "** -c|--clean", Database),
    ("mongorestore", "** --drop", Database),
    ("prisma", "migrate reset", Database),
    ("prisma", "db push --force-reset|--accept-data-loss", Database),
    ("drizzle-kit", "push --force", Database),
    (
        "rails rake",
        "** db:drop*|db:reset*|db:purge*|db:migrate:reset|db:schema:load|db:truncate_all|db:seed:replant",
        Database,
    ),
    ("manage.py django-admin", "flush|reset_db|reset_schema", Database),
    ("manage.py django-admin", "migrate * zero", Database),
    ("artisan", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe", Database),
    ("console", "doctrine:database:drop|doctrine:schema:drop", Database),
    ("alembic", "downgrade base", Database),
    ("flask", "db downgrade base", Database),
    ("sequelize sequelize-cli", "db:drop|db:migrate:undo:all", Database),
    ("knex", "migrate:rollback --all", Database),
    ("typeorm typeorm-*", "schema:drop", Database),
    ("mix", "ecto.drop|ecto.reset", Database),
    ("diesel sqlx supabase", "database|db reset|drop", Database),
    ("flyway", "clean", Database),
    ("liquibase", "dropAll|drop-all", Database),
    ("dbmate migrate", "drop", Database),
    ("goose", "** reset", Database),
    ("atlas", "schema clean", Database),
    ("dotnet", "ef database drop", Database),
    ("heroku", "pg:reset", Database),
    ("turso", "db destroy", Database),
    // Hook managers
    ("pre-commit prek lefthook husky", "install|uninstall|init", GitHooks),
];

/// Programs that always talk to one service, and its host.
const HOSTS: &[(&str, &str)] = &[
    ("gh", "api.github.com"),
    ("glab", "gitlab.com"),
    ("aws", "amazonaws.com"),
    ("gcloud gsutil bq", "googleapis.com"),
    ("az", "management.azure.com"),
];

/// Subcommands that send the files that they name.
const UPLOADS: &[(&str, &str)] = &[
    ("gh", "gist create"),
    ("gh glab", "release upload|create"),
    ("glab", "snippet create"),
    ("aws", "s3 cp|mv|sync"),
    ("gcloud", "storage cp"),
    ("gsutil rclone", "cp|copy|copyto"),
];

pub fn knows(name: &str) -> bool {
    SUBCOMMANDS.iter().any(|(programs, ..)| wildcard::listed(programs, name))
}

/// Reads a program by the tables. Returns whether they know it.
pub fn read(process: &mut Process) -> bool {
    let (name, args) = (process.name, process.args);
    let mut rows =
        SUBCOMMANDS.iter().filter(|(programs, ..)| wildcard::listed(programs, name)).peekable();
    if rows.peek().is_none() {
        return false;
    }
    if verbs::is_rehearsal(args) || is_local_or_undone(name, args) {
        return true;
    }
    match rows.find(|(_, pattern, _)| verbs::find(pattern, args).is_some()) {
        Some((.., ReadCredentials)) => {
            let label = format!("the output of {}", process.spelled());
            let credential =
                process.reader.unknowns.mark(label, Unknown::Sensitive(Sensitivity::Extract));
            process.print(&credential);
        }
        Some((.., rule)) => process.report(*rule, format!("run {}", process.spelled())),
        None => {}
    }
    if let Some((_, host)) = HOSTS.iter().find(|(programs, _)| wildcard::listed(programs, name)) {
        process.reader.connect(host);
        process.print(crate::reader::unknown::OPAQUE);
    }
    let upload = UPLOADS
        .iter()
        .filter(|(programs, _)| wildcard::listed(programs, name))
        .find_map(|(_, pattern)| verbs::find(pattern, args));
    if let Some(start) = upload {
        let mut files = Syntax::new("").parse(&args[start..]).operands;
        files.truncate(if matches!(name, "gh" | "glab") {
            usize::MAX
        } else {
            files.len().saturating_sub(1)
        });
        files.retain(|file| !file.contains("://"));
        let content = process.input(&files);
        process.reader.send(&content, name);
    }
    match name {
        "gh" | "glab" => forge(process),
        "prisma" | "wrangler" | "bq" | "turso" | "supabase" => database::embedded_sql(process),
        _ => {}
    }
    true
}

/// Commands that fit a row's pattern and yet touch nothing beyond this machine's settings.
fn is_local_or_undone(name: &str, args: &[String]) -> bool {
    let local = "config|configure|components|extension|alias|auth";
    wildcard::listed("gcloud az", name)
        && verbs::find(&format!("{local} ** delete|remove|rm"), args).is_some()
        || verbs::has_option("--disable-auto|--snapshot", args)
            && matches!(name, "gh" | "goreleaser")
        || name == "cargo" && verbs::has_option("-n", args)
}

/// What `gh` and `glab` do through `api`, and the text that they post.
fn forge(process: &mut Process) {
    let args = Syntax::new(
        "-X= -f= -F= -H= -R= -q= -b= -t= --method= --field= --raw-field= --header= --repo= --jq= --input= \
         --body= --body-file= --title= --hostname=",
    )
    .parse(process.args);
    if wildcard::listed("pr mr issue api", args.operand(0)) {
        let fields = args.values("-F --field --body-file --input");
        let files: Vec<&str> = fields
            .iter()
            .filter_map(|field| {
                field
                    .split_once("=@")
                    .map(|pair| pair.1)
                    .or((!field.contains('=')).then_some(field))
            })
            .collect();
        let content = if files.is_empty() { String::new() } else { process.input(&files) };
        process.reader.send(
            &(content + &args.values("-b --body -f --raw-field -F --field").concat()),
            process.name,
        );
    }
    if args.operand(0) != "api" {
        return;
    }
    let default = if args.has("-f -F --field --raw-field --input") { "POST" } else { "GET" };
    let method = args.value("-X --method").unwrap_or(default).to_uppercase();
    let path: Vec<&str> = args.operand(1).trim_matches('/').split('/').collect();
    let rule = match (method.as_str(), path.as_slice()) {
        ("DELETE", ["repos", _, _] | ["projects", _] | [.., "releases", _]) => ForgeDelete,
        ("PUT", [.., "merge"]) => MergeRequest,
        ("POST", [.., "releases"]) => Publish,
        ("PUT" | "DELETE", [.., "secrets", _]) => ForgeSecret,
        ("POST", ["graphql"])
            if process.args.iter().any(|arg| arg.contains("mergePullRequest")) =>
        {
            MergeRequest
        }
        ("DELETE", ["repos", _, _, "git", "refs", "heads", name @ ..]) => {
            let destination =
                effect::Destination::Branch { name: name.join("/"), is_default: false };
            let push = effect::Push {
                outgoing: None,
                url: "the forge".into(),
                configured: true,
                destination,
                force: effect::Force::Delete,
                explicit: true,
            };
            return process.reader.effect(effect::Effect::Push { push, between: Vec::new() });
        }
        _ => return,
    };
    process.report(rule, format!("run {}", process.spelled()));
}
