//! The `[git]` table, which governed git obeys.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;
use toprope_gate::policy::Fault;
use toprope_git::governed::{Credential, Identity, Remote, Url};
use toprope_git::{Repository, resolve};

use super::absolute;
use crate::Environment;

const YEAR: u64 = 365 * 24 * 3600;

#[derive(Clone, Debug)]
pub struct GitConfig {
    /// For each git process.
    pub timeout: Duration,
    pub token_lifetime: Duration,
    pub worktree_root: Option<PathBuf>,
    /// The most that `toprope serve --git` offers.
    pub tools: Option<Vec<WritingTool>>,
    pub identity: Option<Identity>,
    pub signing: Option<SigningKey>,
    pub remotes: Vec<PinnedRemote>,
    pub clone: Option<CloneConfig>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WritingTool {
    Branch,
    Commit,
    Push,
    Clone,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SigningKey {
    pub format: SigningFormat,
    /// An SSH key's file, or a GPG key's id.
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SigningFormat {
    Ssh,
    Gpg,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PinnedRemote {
    pub name: String,
    /// The one repository that has this remote; without it, all do.
    pub repository: Option<PathBuf>,
    /// Globs of the branches that are pushed without asking.
    pub standing_approval: Vec<String>,
    pub endpoint: Endpoint,
}

#[derive(Clone, Debug)]
pub struct CloneConfig {
    pub root: PathBuf,
    pub allow: Vec<Endpoint>,
}

/// An address, and where its credential is to be found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub url: Url,
    login: Login,
    ca_file: Option<PathBuf>,
    proxy: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Login {
    None,
    TokenVariable { user: String, name: String },
    TokenFile { user: String, file: PathBuf },
    SshKey { key: PathBuf, known_hosts: PathBuf },
}

impl GitConfig {
    /// The remotes that `repository` may push to, those pinned for it alone first.
    pub fn remotes_of(&self, repository: &Repository) -> impl Iterator<Item = &PinnedRemote> {
        let is_this = |root: &PathBuf| {
            Repository::at(&resolve(root))
                .is_some_and(|it| it.common_dir() == repository.common_dir())
        };
        let own = self.remotes.iter().filter(move |it| it.repository.as_ref().is_some_and(is_this));
        own.chain(self.remotes.iter().filter(|it| it.repository.is_none()))
    }

    /// Whether an agent without a shell gets `tool` in `repository`.
    pub fn offers(&self, tool: WritingTool, repository: &Repository) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(&tool))
            && match tool {
                WritingTool::Branch | WritingTool::Commit => true,
                WritingTool::Push => self.remotes_of(repository).next().is_some(),
                WritingTool::Clone => self.clone.is_some(),
            }
    }
}

impl Endpoint {
    /// Reads the credential, at the moment of its use. The error says what is missing.
    pub(crate) fn remote(&self, environment: &Environment) -> Result<Remote, String> {
        let with_token = |user: &String, token: Option<&str>, place: String| {
            let token = token.map(|it| it.trim_start_matches('\u{feff}').trim());
            let token = token.filter(|it| !it.is_empty() && !it.contains(char::is_whitespace));
            let token = token
                .ok_or(format!("{place} must hold the token for {}, and nothing else", self.url))?;
            Ok::<_, String>(Credential::HttpsToken { user: user.clone(), token: token.into() })
        };
        let credential = match &self.login {
            Login::None => Credential::None,
            Login::TokenVariable { user, name } => {
                with_token(user, environment.variable(name), format!("the variable {name}"))?
            }
            Login::TokenFile { user, file } => {
                let text = std::fs::read_to_string(file).ok();
                with_token(user, text.as_deref(), format!("the file {}", file.display()))?
            }
            Login::SshKey { key, known_hosts } => {
                Credential::SshKey { key: key.clone(), known_hosts: known_hosts.clone() }
            }
        };
        let (url, ca_file, proxy) = (self.url.clone(), self.ca_file.clone(), self.proxy.clone());
        Ok(Remote { url, credential, ca_file, proxy })
    }
}

type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Raw {
    timeout: Option<Spanned<u64>>,
    token_lifetime: Option<Spanned<u64>>,
    worktree_root: Option<Text>,
    tools: Option<Vec<WritingTool>>,
    identity: Option<RawIdentity>,
    signing: Option<SigningKey>,
    #[serde(default)]
    remotes: Vec<RawEndpoint>,
    clone: Option<RawClone>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawIdentity {
    name: String,
    email: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawClone {
    root: Text,
    allow: Vec<RawEndpoint>,
}

/// The first three keys belong to a remote alone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawEndpoint {
    name: Option<Text>,
    repository: Option<Text>,
    standing_approval: Option<Spanned<Vec<String>>>,
    url: Text,
    credential: Option<Spanned<CredentialKind>>,
    user: Option<String>,
    token_variable: Option<Text>,
    token_file: Option<Text>,
    key_file: Option<Text>,
    known_hosts: Option<Text>,
    ca_file: Option<Text>,
    proxy: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum CredentialKind {
    None,
    HttpsToken,
    SshKey,
}

impl Raw {
    pub fn check(self, home: &Path) -> Result<GitConfig, Fault> {
        let mut remotes: Vec<PinnedRemote> = Vec::new();
        for mut raw in self.remotes {
            let unnamed =
                Fault::new(raw.url.span(), "this remote has no name", "add `name = \"origin\"`");
            let name = raw.name.take().ok_or(unnamed)?;
            let repository = raw.repository.take().map(|it| absolute(it, home)).transpose()?;
            if remotes.iter().any(|it| it.name == *name.get_ref() && it.repository == repository) {
                let help = "rename one, or give each its `repository`";
                return Err(Fault::new(name.span(), "two remotes have this name", help));
            }
            let standing_approval =
                raw.standing_approval.take().map(Spanned::into_inner).unwrap_or_default();
            let endpoint = raw.check(home)?;
            remotes.push(PinnedRemote {
                name: name.into_inner(),
                repository,
                standing_approval,
                endpoint,
            });
        }
        let clone = self.clone.map(|RawClone { root, allow }| {
            let allow = allow.into_iter().map(|raw| raw.check(home)).collect::<Result<_, _>>()?;
            Ok::<_, Fault>(CloneConfig { root: absolute(root, home)?, allow })
        });
        Ok(GitConfig {
            timeout: seconds(self.timeout, 120)?,
            token_lifetime: seconds(self.token_lifetime, 24 * 3600)?,
            worktree_root: self.worktree_root.map(|it| absolute(it, home)).transpose()?,
            tools: self.tools,
            identity: self.identity.map(|RawIdentity { name, email }| Identity { name, email }),
            signing: self.signing,
            remotes,
            clone: clone.transpose()?,
        })
    }
}

impl RawEndpoint {
    fn check(self, home: &Path) -> Result<Endpoint, Fault> {
        let misplaced = self.name.or(self.repository).map(|it| it.span());
        if let Some(span) = misplaced.or(self.standing_approval.map(|it| it.span())) {
            return Err(Fault::new(span, "only a remote has this key", "remove it"));
        }
        let (place, text) = (self.url.span(), self.url.get_ref());
        let text =
            text.strip_prefix("~/").map_or(text.clone(), |it| home.join(it).display().to_string());
        let url = text.parse::<Url>();
        let url = url.map_err(|error| Fault::new(place.clone(), "bad `url`", error.to_string()))?;
        let help = "add `credential = \"none\"`, \"https-token\" or \"ssh-key\"";
        let kind =
            self.credential.ok_or(Fault::new(place, "this address has no `credential`", help))?;
        let wrong = |help| Fault::new(kind.span(), "this credential does not fit", help);
        let user = self.user.unwrap_or("x-access-token".into());
        let login = match (
            *kind.get_ref(),
            url.scheme(),
            self.token_variable,
            self.token_file,
            self.key_file,
        ) {
            (CredentialKind::SshKey, "ssh", None, None, Some(key)) => {
                let known_hosts = self.known_hosts.map(|it| absolute(it, home)).transpose()?;
                let known_hosts = known_hosts.unwrap_or(home.join(".ssh/known_hosts"));
                Login::SshKey { key: absolute(key, home)?, known_hosts }
            }
            (CredentialKind::SshKey, ..) | (_, "ssh", ..) => {
                return Err(wrong(
                    "an SSH address goes with \"ssh-key\" and a `key_file`, and no token",
                ));
            }
            (CredentialKind::None, _, None, None, None) => Login::None,
            (CredentialKind::None, ..) => return Err(wrong("\"none\" takes no token or key")),
            (_, "https" | "http", Some(name), None, None) => {
                let is_name =
                    name.get_ref().chars().all(|it| matches!(it, 'A'..='Z' | '0'..='9' | '_'));
                if !is_name {
                    let help = "name, in capitals, the variable that holds the token";
                    return Err(Fault::new(name.span(), "this is not a variable's name", help));
                }
                Login::TokenVariable { user, name: name.into_inner() }
            }
            (_, "https" | "http", None, Some(file), None) => {
                Login::TokenFile { user, file: absolute(file, home)? }
            }
            _ => {
                return Err(wrong(
                    "\"https-token\" goes with an HTTPS address, and `token_variable` or `token_file`",
                ));
            }
        };
        let ca_file = self.ca_file.map(|it| absolute(it, home)).transpose()?;
        Ok(Endpoint { url, login, ca_file, proxy: self.proxy })
    }
}

fn seconds(value: Option<Spanned<u64>>, default: u64) -> Result<Duration, Fault> {
    match value {
        Some(value) if !(1..=YEAR).contains(value.get_ref()) => Err(Fault::new(
            value.span(),
            "this time is out of range",
            "give seconds, from 1 to a year's",
        )),
        _ => Ok(Duration::from_secs(value.map_or(default, Spanned::into_inner))),
    }
}
