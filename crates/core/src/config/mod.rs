//! The operator's `config.toml`: where things may go, and with which credentials.
//!
//! It is never read from a repository. Each table has a module, with a `Raw` type that mirrors the
//! TOML and is checked into the one that the code uses.

mod git;

use std::path::{Path, PathBuf};

pub use git::{
    CloneConfig, Endpoint, GitConfig, PinnedRemote, SigningFormat, SigningKey, WritingTool,
};
use serde::Deserialize;
use toml::Spanned;
use toprope_gate::policy::{Fault, PolicyError};

use crate::Environment;
use crate::policy::{LoadError, PolicyFile};

const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Config {
    pub git: GitConfig,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("the configuration does not load: {0}")]
    Invalid(PolicyError),
    #[error("the configuration {} cannot be read: {cause}; repair or remove it", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Raw {
    version: Option<Spanned<u32>>,
    #[serde(default)]
    git: git::Raw,
}

impl Config {
    pub fn path(environment: &Environment) -> PathBuf {
        environment.config_dir().join("config.toml")
    }

    /// Without a file, every default holds.
    pub fn load(environment: &Environment) -> Result<Self, ConfigError> {
        let path = Self::path(environment);
        let file = PolicyFile::read(path.clone()).map_err(|error| match error {
            LoadError::Unreadable { path, cause } => ConfigError::Unreadable { path, cause },
            LoadError::Invalid(error) => ConfigError::Invalid(error),
        })?;
        let text = file.as_ref().map_or("", |file| file.text.trim_start_matches('\u{feff}'));
        Self::parse(text, environment.home())
            .map_err(|fault| ConfigError::Invalid(fault.into_error(text, &path)))
    }

    fn parse(text: &str, home: &Path) -> Result<Self, Fault> {
        let raw: Raw = toml::from_str(text).map_err(|error| match error.span() {
            Some(span) if error.message().contains("map, expected a sequence") => {
                let help = "give each its own header in double brackets, as in `[[git.remotes]]`";
                Fault::new(span, "this is a list", help)
            }
            _ => error.into(),
        })?;
        if let Some(version) = raw.version.filter(|version| *version.get_ref() != VERSION) {
            let help =
                format!("this Toprope reads version {VERSION}; upgrade it to read later ones");
            return Err(Fault::new(version.span(), "unknown version of the format", help));
        }
        Ok(Self { git: raw.git.check(home)? })
    }
}

/// A path that means the same wherever Toprope is started.
fn absolute(path: Spanned<String>, home: &Path) -> Result<PathBuf, Fault> {
    match Path::new(path.get_ref()) {
        given if given.is_absolute() => Ok(given.into()),
        given if let Ok(below) = given.strip_prefix("~") => Ok(home.join(below)),
        _ => Err(Fault::new(path.span(), "this path is relative", "start it with `/` or `~/`")),
    }
}
