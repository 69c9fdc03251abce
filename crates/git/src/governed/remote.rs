//! A pinned address, and how git proves itself there.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::private::Private;
use super::runner::Run;
use super::{Error, Url};
use crate::ObjectId;

const ASKPASS: &str = "#!/bin/sh\ncase $1 in\nUsername*) printf '%s\\n' \"$TOPROPE_GIT_USER\" ;;\n\
                       *) printf '%s\\n' \"$TOPROPE_GIT_TOKEN\" ;;\nesac\n";

/// The paths come from variables, so that the shell never reads them as code.
const SSH: &str = "ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none \
                   -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -i \"$TOPROPE_SSH_KEY\" \
                   -o \"UserKnownHostsFile=\\\"$TOPROPE_SSH_HOSTS\\\"\"";

/// It has no `Debug`, so that a token cannot be logged.
#[derive(Clone)]
pub enum Credential {
    None,
    HttpsToken { user: String, token: String },
    SshKey { key: PathBuf, known_hosts: PathBuf },
}

#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    pub credential: Credential,
    /// Certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
}

/// The branches that a remote has.
#[derive(Default)]
pub(super) struct Listing {
    /// By short name.
    pub tips: BTreeMap<String, ObjectId>,
    pub default_branch: Option<String>,
}

impl Remote {
    /// Lets `run` reach this remote and no other. Its helper is kept in `private`.
    pub(super) fn connect(&self, private: &Private, run: Run) -> Result<Run, Error> {
        let mut run = run.env("GIT_ALLOW_PROTOCOL", self.url.scheme());
        run = run.set("http.followRedirects", "false");
        if let Some(file) = &self.ca_file {
            run = run.env("GIT_SSL_CAINFO", file);
        }
        if let Some(proxy) = &self.proxy {
            run = run.env("https_proxy", proxy).hiding(proxy.clone());
        }
        Ok(match &self.credential {
            Credential::None => run.env("GIT_SSH_COMMAND", "false"),
            Credential::HttpsToken { user, token } => {
                let askpass = private.path("askpass");
                private.write("askpass", ASKPASS)?;
                let mode = fs::Permissions::from_mode(0o700);
                fs::set_permissions(&askpass, mode).map_err(Error::at(&askpass))?;
                (run.env("GIT_ASKPASS", askpass).env("TOPROPE_GIT_USER", user))
                    .env("TOPROPE_GIT_TOKEN", token)
                    .hiding(BASE64_STANDARD.encode(format!("{user}:{token}")))
                    .hiding(token.clone())
            }
            Credential::SshKey { key, known_hosts } => run
                .env("GIT_SSH_COMMAND", SSH)
                .env("GIT_SSH_VARIANT", "ssh")
                .env("TOPROPE_SSH_KEY", key)
                .env("TOPROPE_SSH_HOSTS", known_hosts),
        })
    }

    pub(super) fn list(&self, private: &Private) -> Result<Listing, Error> {
        let args = ["ls-remote", "--symref", "--", &self.url.to_string(), "HEAD", "refs/heads/*"];
        let text = self.connect(private, private.git())?.args(args).text()?;
        let mut listing = Listing::default();
        for (value, name) in text.lines().filter_map(|line| line.split_once('\t')) {
            if let Some(branch) = value.strip_prefix("ref: refs/heads/").filter(|_| name == "HEAD")
            {
                listing.default_branch = Some(branch.into());
            } else if let Some(branch) = name.strip_prefix("refs/heads/")
                && let Ok(id) = ObjectId::from_hex(value.as_bytes())
            {
                listing.tips.insert(branch.into(), id);
            }
        }
        Ok(listing)
    }
}
