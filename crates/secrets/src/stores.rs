//! Files that exist to hold credentials.

use std::path::{Component, Path};

use crate::{assignments, command_line, names, scan, values};

/// Whether a file is a credential store, by its name alone and ignoring case.
///
/// Folder names count, so pass a path relative to its worktree where it has one: a checkout under
/// a folder named `secrets` is ordinary. Templates, public halves and source code are not stores.
pub fn is_credential_store(path: &Path) -> bool {
    let mut components = path.components().rev().filter_map(|component| match component {
        Component::Normal(name) => Some(name.to_string_lossy().to_ascii_lowercase()),
        _ => None,
    });
    let Some(name) = components.next() else { return false };
    let folders: Vec<String> = components.collect();
    let parent = folders.first().map_or("", String::as_str);

    let name = without_backup_suffix(&name);
    let (stem, extension) = match name.rsplit_once('.') {
        Some((stem, extension)) if !stem.is_empty() => (stem, extension),
        _ => (name, ""),
    };
    if is_template(name) || is_public(stem, extension) || is_source(extension) {
        return false;
    }
    let is_named_for_secrets = |name: &str| {
        matches!(name.trim_start_matches('.').split('.').next(), Some("secrets" | "credentials"))
    };
    let is_secret_configuration = || {
        is_configuration(extension)
            && !is_project_file(name)
            && (is_named_for_secrets(name) || folders.iter().any(|it| is_named_for_secrets(it)))
    };
    // A mounted secret has no extension, but neither has a folder of source code.
    let is_mounted_secret = || {
        extension.is_empty()
            && is_named_for_secrets(parent)
            && (names::is_secret_name(name.as_bytes())
                || parent.starts_with('.')
                || path.starts_with("/run/secrets"))
    };
    is_known_file(parent, name)
        || is_key_file(parent, stem, extension)
        || name.starts_with(".env.")
        || extension == "env"
        || is_secret_configuration()
        || is_mounted_secret()
        || folders.windows(2).any(|pair| {
            matches!(
                (pair[1].as_str(), pair[0].as_str()),
                (".aws", "sso" | "cli") | ("gcloud", "legacy_credentials")
            )
        })
}

fn without_backup_suffix(name: &str) -> &str {
    let suffixes = ["~", ".bak", ".backup", ".old", ".orig", ".save"];
    suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// The mark ends the name or stands just before the extension, unlike in `example.com.key`.
fn is_template(name: &str) -> bool {
    name.rsplit('.').take(2).filter_map(|part| part.rsplit(['-', '_']).next()).any(|word| {
        matches!(word, "example" | "sample" | "template" | "tmpl" | "tpl" | "dist" | "schema")
    })
}

/// Certificates, public keys and detached signatures.
fn is_public(stem: &str, extension: &str) -> bool {
    let words = || stem.split(['.', '-', '_']);
    let is_marked_private = words().any(|word| matches!(word, "private" | "priv" | "secret"));
    match extension {
        "pub" | "crt" | "cer" | "csr" => true,
        "pem" | "key" | "asc" | "gpg" if !is_marked_private => words().any(|word| match word {
            "pub" | "public" | "pubkey" | "publickey" => true,
            "cert" | "cacert" | "chain" | "fullchain" | "certificate" | "crt" => {
                extension == "pem" && !words().any(|word| word == "key")
            }
            "tar" | "zip" | "tgz" | "sha256sums" => extension == "asc",
            _ => false,
        }),
        _ => false,
    }
}

fn is_source(extension: &str) -> bool {
    matches!(extension, "js" | "mjs" | "cjs" | "ts" | "py" | "rb" | "go" | "rs" | "md" | "html")
}

#[rustfmt::skip]
fn is_configuration(extension: &str) -> bool {
    matches!(
        extension,
        "json" | "jsonc" | "yaml" | "yml" | "toml" | "ini" | "cfg" | "conf" | "config"
        | "properties" | "xml" | "txt" | "csv" | "tfvars" | "plist" | "db"
    )
}

/// What a source folder named `secrets` holds besides code.
#[rustfmt::skip]
fn is_project_file(name: &str) -> bool {
    matches!(
        name,
        "cargo.toml" | "package.json" | "package-lock.json" | "tsconfig.json" | "pyproject.toml"
        | "pom.xml" | "cmakelists.txt" | "requirements.txt" | "kustomization.yaml" | "readme.txt"
    )
}

fn is_known_file(parent: &str, name: &str) -> bool {
    matches!(
        (parent, name),
        (_, ".env" | ".envrc" | ".dev.vars" | ".npmrc" | ".pypirc" | ".netrc" | "_netrc")
            | (_, ".pgpass" | ".my.cnf" | ".mylogin.cnf" | ".htpasswd" | ".dockercfg" | ".boto")
            | (_, ".s3cfg" | ".git-credentials" | ".vault-token" | ".terraformrc" | "kubeconfig")
            | (_, "credentials.tfrc.json" | "application_default_credentials.json")
            | (_, ".credentials" | ".authinfo" | "rclone.conf")
            | (".docker" | ".copilot", "config.json")
            | (".kube", "config")
            | (".aws" | ".cargo" | ".gem" | "gem" | "git", "credentials")
            | ("gh", "hosts.yml")
            | ("glab-cli", "config.yml")
            | ("github-copilot", "hosts.json" | "apps.json")
            | (".codex" | ".factory" | "cursor" | "opencode" | "containers", "auth.json")
            | (".composer" | "composer", "auth.json")
            | ("pypoetry", "auth.toml")
            | (".gemini" | ".qwen", "oauth_creds.json" | "mcp-oauth-tokens.json")
            | ("gcloud", "access_tokens.db")
            | (".azure", "accesstokens.json" | "msal_token_cache.json")
            | ("huggingface" | ".huggingface", "token" | "stored_tokens")
            | ("age", "keys.txt")
            | ("etc", "shadow" | "gshadow")
    )
}

fn is_key_file(parent: &str, stem: &str, extension: &str) -> bool {
    let is_ssh_key = match extension {
        "" if parent == ".ssh" => {
            !["config", "known_hosts", "authorized_keys", "allowed_signers", "rc", "environment"]
                .iter()
                .any(|ordinary| stem.starts_with(ordinary))
        }
        "" => {
            ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|key| stem.starts_with(key))
                || (stem.starts_with("ssh_host_") && stem.ends_with("_key"))
        }
        _ => parent == ".ssh" && stem.starts_with("id_"),
    };
    is_ssh_key || is_key_container(extension) || matches!(extension, "pem" | "key" | "asc" | "gpg")
}

/// Formats that hold keys in a form that no token rule can read.
fn is_key_container(extension: &str) -> bool {
    matches!(
        extension,
        "pfx" | "p12" | "pkcs12" | "jks" | "keystore" | "truststore" | "ppk" | "kdbx"
    )
}

/// Whether a credential store is encrypted so that it can be committed.
pub fn is_sealed(path: &Path, content: &[u8]) -> bool {
    const OPENINGS: [&[u8]; 5] = [
        b"$ANSIBLE_VAULT;",
        b"\0GITCRYPT\0",
        b"age-encryption.org/",
        b"-----BEGIN AGE ENCRYPTED FILE-----",
        b"-----BEGIN PGP MESSAGE-----",
    ];
    let has = |mark: &str| memchr::memmem::find(content, mark.as_bytes()).is_some();
    // These seal value by value, so one may have been left open.
    let seals_values = has("ENC[AES256_GCM,") || has("DOTENV_PUBLIC_KEY") && has("encrypted:");
    OPENINGS.iter().any(|opening| content.starts_with(opening))
        || has("kind: SealedSecret")
        || seals_values && !holds_secret(path, content)
}

/// Whether a credential store really holds a secret: a token, or a real-looking value under a
/// secret's name. References such as `${NPM_TOKEN}` and placeholders are not secrets.
pub fn holds_secret(path: &Path, content: &[u8]) -> bool {
    let lower = |part: Option<&std::ffi::OsStr>| {
        part.unwrap_or_default().to_string_lossy().to_ascii_lowercase()
    };
    let (name, extension) = (lower(path.file_name()), lower(path.extension()));
    let mut lines = content
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    // What cannot be read as text cannot be shown to be harmless.
    if content.contains(&0) || (is_key_container(&extension) && !content.is_empty()) {
        return true;
    }
    let mut places = assignments::secret_values(content);
    places.extend(command_line::secret_arguments(content));
    // A comment may hold prose, as in `# token: obtain one from the admin`.
    let is_secret = |place: std::ops::Range<usize>| {
        let line = content[..place.start].rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_comment = matches!(line.trim_ascii_start(), [b'#' | b';', ..]);
        (if is_comment { values::looks_generated } else { values::looks_real })(&content[place])
    };
    if places.into_iter().any(is_secret) || !scan::find(content).is_empty() {
        return true;
    }
    match name.as_str() {
        ".pgpass" | ".htpasswd" => lines
            .any(|line| line.rsplit(|&byte| byte == b':').next().is_some_and(values::looks_real)),
        ".netrc" | "_netrc" | ".authinfo" => {
            let words = content.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            words
                .clone()
                .zip(words.skip(1))
                .any(|(key, value)| key == b"password" && values::looks_real(value))
        }
        // A file that is one bare word, as `master.key` and mounted secrets are, is the secret.
        _ => match (lines.next(), lines.next()) {
            (Some(line), None) => {
                let unpadded = line.strip_suffix(b"==").or(line.strip_suffix(b"=")).unwrap_or(line);
                !unpadded.iter().any(|byte| b" =:".contains(byte)) && values::looks_generated(line)
            }
            _ => false,
        },
    }
}
