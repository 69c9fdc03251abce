//! The variables and directories of the process that Toprope runs in.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Everything that the library takes from its process, so that a caller can supply another.
#[derive(Clone, Debug)]
pub struct Environment {
    variables: Vec<(OsString, OsString)>,
    home: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("HOME is not set to an absolute path, so Toprope cannot find its policy and state")]
pub struct NoHome;

impl Environment {
    pub fn of_process() -> Result<Self, NoHome> {
        Self::new(std::env::vars_os())
    }

    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Result<Self, NoHome> {
        let mut environment =
            Self { variables: variables.into_iter().collect(), home: PathBuf::new() };
        environment.home = environment.directory("HOME").ok_or(NoHome)?;
        Ok(environment)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables().find(|(candidate, _)| *candidate == name)?.1.to_str()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Holds the user's policy and configuration.
    pub fn config_dir(&self) -> PathBuf {
        self.base_dir("XDG_CONFIG_HOME", ".config").join("toprope")
    }

    /// Holds journals, saved contents and requests.
    pub fn state_dir(&self) -> PathBuf {
        self.base_dir("XDG_STATE_HOME", ".local/state").join("toprope")
    }

    /// The directory that `variable` names, or else `default` in the home directory.
    pub fn base_dir(&self, variable: &str, default: &str) -> PathBuf {
        self.directory(variable).unwrap_or_else(|| self.home.join(default))
    }

    /// The directory that a variable names. As in the XDG specification, a relative one is ignored.
    pub fn directory(&self, variable: &str) -> Option<PathBuf> {
        let (_, value) = self.variables().find(|(name, _)| *name == variable)?;
        Some(PathBuf::from(value)).filter(|path| path.is_absolute())
    }
}
