//! Programs whose subcommand says all that matters. To teach the gate one more, add a row.

use super::options::Syntax;
use super::{database, verbs};
use crate::Rule::{
    self, CloudDelete, Database, ForgeDelete, ForgeSecret, GitHooks, Infrastructure, MergeRequest,
    Publish, ReadCredentials, Tamper,
};
use crate::reader::Process;
use crate::reader::unknown::OPAQUE;
use crate::wildcard;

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
    ("terraform tofu terragrunt", "apply|destroy|apply-all|destroy-all", Infrastructure),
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
        "* delete|delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion|release-address",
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
    ("aws", "ssm get-parameter* --with-decryption", ReadCredentials),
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
    ("yarn", "npm|workspace|workspaces ** publish", Publish),
    ("cargo", "release -x|--execute", Publish),
    ("semantic-release release-it", "**", Publish),
    ("setup.py", "** upload", Publish),
    ("pod", "trunk push", Publish),
    ("sbt", "** publish|publishSigned", Publish),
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
    // Toprope and hook managers
    ("cargo brew npm", "uninstall ** toprope", Tamper),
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

/// Subcommands that print what they download.
const DOWNLOADS: &[(&str, &str)] = &[
    ("gh glab", "api"),
    ("gh", "gist view"),
    ("aws", "s3 cp"),
    ("gcloud", "storage cat"),
    ("gsutil", "cat"),
];

/// Where the arguments start after the first of `table`'s subcommands that `process` runs.
pub fn subcommand(table: &[(&str, &str)], process: &Process) -> Option<usize> {
    let mut rows = table.iter().filter(|(programs, _)| wildcard::listed(programs, process.name));
    rows.find_map(|(_, pattern)| verbs::find(pattern, process.args))
}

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
            process.print_credential(&format!("the output of {}", process.spelled()));
        }
        Some((.., rule)) => process.report(*rule, format!("run {}", process.spelled())),
        None => {}
    }
    if let Some((_, host)) = HOSTS.iter().find(|(programs, _)| wildcard::listed(programs, name)) {
        process.reader.connect(host);
        let downloads = subcommand(DOWNLOADS, process).is_some();
        let output = if downloads { process.fetched() } else { OPAQUE.into() };
        process.print(&output);
    }
    if let Some(start) = subcommand(UPLOADS, process) {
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
        "gh" | "glab" => super::forge::read(process),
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
        || name == "semantic-release" && verbs::has_option("-d", args)
        || name == "cargo" && verbs::has_option("-n", args)
}
