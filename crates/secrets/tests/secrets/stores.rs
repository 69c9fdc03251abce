use std::path::Path;

use toprope_secrets::{holds_secret, is_credential_store};

use crate::minted;

#[test]
fn stores_are_known_by_name() {
    for path in ".env app/.ENV .env.local .env.production.local .env.bak prod.env .envrc .npmrc \
        .netrc .pgpass .htpasswd .pypirc .dockercfg .boto .git-credentials /h/.docker/config.json \
        /h/.kube/config /h/.aws/credentials credentials.tfrc.json /h/.ssh/id_ed25519 /h/.ssh/work \
        application_default_credentials.json deploy/id_rsa credentials.json config/secrets.yml \
        secrets.prod.toml tls.pem example.com.key a.pfx a.p12 a.jks a.keystore a.ppk a.kdbx a.asc \
        a.gpg secrets/db.yaml ops/credentials/eu/db.json /run/secrets/db_password privkey.pem \
        /h/.config/gh/hosts.yml /h/.claude/.credentials.json /h/.codex/auth.json \
        /h/.gemini/oauth_creds.json /h/.cargo/credentials.toml /h/.aws/sso/cache/a.json"
        .split_whitespace()
    {
        assert!(is_credential_store(Path::new(path)), "{path}");
    }
    for path in ".env.example .env.sample .env.template .env.local.example example.env env.rs \
        .environment secrets.example.yml secrets.yml.dist credentials.go internal/secrets/store.go \
        secrets/README.md crates/secrets crates/secrets/src crates/secrets/Cargo.toml id_rsa.pub \
        crates/secrets/src/lib.rs crates/secrets/tests/secrets src/secrets/providers a.crt a.cer \
        /h/.ssh/config /h/.ssh/known_hosts /h/.ssh /h/.aws/config fullchain.pem public.pem \
        secret_santa.py config.json docs/secrets.md release.tar.gz.asc .env.d.ts /"
        .split_whitespace()
    {
        assert!(!is_credential_store(Path::new(path)), "{path}");
    }
}

#[test]
fn a_tracked_store_is_judged_by_its_content() {
    let holds = |name: &str, content: &str| holds_secret(Path::new(name), content.as_bytes());
    for (name, template) in [
        (".npmrc", "//registry.example.com/:_authToken=<b62 20>\r\n"),
        (".npmrc", "_auth=<b62 20>"),
        (".env", "ANYTHING=ghp_<b62 36>"),
        (".env", "PORT=1\nexport DB_PASSWORD='correct horse'\n"),
        (".env", "DATABASE_URL=postgres://app:<b62 9>@db/app"),
        ("secrets.yml", "db:\n  password: <b62 9>\n"),
        ("config.json", r#"{"auths": {"a": {"auth": "<b62 20>"}}}"#),
        (".netrc", "machine a\nlogin dev\npassword <b62 9>\n"),
        (".pgpass", "db:5432:app:app:<b62 9>\n"),
        ("master.key", "<hex 32>\n"),
        ("a.p12", "0\u{82}"),
    ] {
        assert!(holds(name, &minted(template)), "{template}");
    }
    for (name, content) in [
        (".npmrc", "save-exact=true\n//registry.example.com/:_authToken=${NPM_TOKEN}\n"),
        (".npmrc", "always-auth=true\nregistry=https://registry.example.com/\n"),
        (".env", "NAME=placeholder\nAPI_KEY=\nTOKEN=your-token-here\nPASSWORD=changeme\n"),
        (".env", "SECRET=<fill in>\nDATABASE_URL=postgres://postgres:postgres@db/app\n"),
        (".envrc", "use flake\nexport TOKEN=$(pass show token)\n"),
        ("secrets.yml", "password: \"{{ vault_password }}\"\ntoken: ENC[AES256_GCM,data:a1]\n"),
        (".env", "# token: obtain one from the admin\n"),
        (".env", ""),
    ] {
        assert!(!holds(name, content), "{content}");
    }
}
