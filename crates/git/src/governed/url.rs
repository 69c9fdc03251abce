//! The addresses that a transfer may have.
//!
//! Only forms that git, curl and ssh all read alike are accepted, so that what is compared with an
//! allowlist is what is reached.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::str::FromStr;

use crate::resolve;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    /// What git is given.
    text: String,
    scheme: &'static str,
    user: Option<String>,
    /// In lower case, and empty for a path.
    host: String,
    /// `None` for the scheme's own.
    port: Option<u16>,
    segments: Vec<String>,
}

/// It does not quote the address, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not an address that Toprope uses: {0}")]
pub struct BadUrl(&'static str);

const FORMS: BadUrl = BadUrl(
    "write https://host/path, ssh://user@host/path, user@host:path or an absolute path; \
     http:// is for loopback only",
);

impl Url {
    /// `https`, `http`, `ssh` or `file`.
    pub fn scheme(&self) -> &'static str {
        self.scheme
    }

    /// `None` for a path on this machine.
    pub fn host(&self) -> Option<&str> {
        Some(self.host.as_str()).filter(|host| !host.is_empty())
    }

    /// Whether `other` is this repository, or lies below this address.
    pub fn covers(&self, other: &Self) -> bool {
        let is_same = self.segments.len() == other.segments.len()
            && self.segments.join("/").trim_end_matches(".git")
                == other.segments.join("/").trim_end_matches(".git");
        (self.scheme, &self.user, &self.host, self.port)
            == (other.scheme, &other.user, &other.host, other.port)
            && (is_same || other.segments.starts_with(&self.segments))
    }

    fn local(path: &str) -> Result<Self, BadUrl> {
        let physical = resolve(Path::new(path));
        let text = physical.to_str().filter(|text| text.starts_with('/')).ok_or(FORMS)?;
        let segments = text.split('/').filter(|it| !it.is_empty()).map(String::from).collect();
        let (user, host, port) = Default::default();
        Ok(Self { text: text.into(), scheme: "file", user, host, port, segments })
    }
}

impl FromStr for Url {
    type Err = BadUrl;

    fn from_str(text: &str) -> Result<Self, BadUrl> {
        let text = text.trim();
        if text.contains(char::is_control) {
            return Err(BadUrl("it holds a control character"));
        }
        let (scheme, own_port, (authority, path)) = match text.split_once("://") {
            _ if text.starts_with('/') => return Self::local(text),
            Some(("file", path)) => return Self::local(&path.replace("%20", " ")),
            Some((scheme, rest)) => {
                let schemes = [("https", 443), ("http", 80), ("ssh", 22)].into_iter();
                let mut known = schemes.filter(|(name, _)| *name == scheme);
                let (scheme, port) = known.next().ok_or(FORMS)?;
                (scheme, port, rest.split_once('/').unwrap_or((rest, "")))
            }
            None => ("ssh", 22, text.split_once(':').ok_or(FORMS)?),
        };
        let (user, address) =
            authority.rsplit_once('@').map_or((None, authority), |it| (Some(it.0), it.1));
        if user.is_some_and(|user| scheme != "ssh" || !is_name(user, "-_.")) {
            return Err(BadUrl("it holds a login; credentials belong in Toprope's config.toml"));
        }
        let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| FORMS)?)),
            None => (address, None),
        };
        let host = host.to_ascii_lowercase();
        let ip = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
        let is_loopback = host == "localhost" || ip.is_some_and(|ip| ip.is_loopback());
        if !(ip.is_some() || is_name(&host, "-_.")) || (scheme == "http" && !is_loopback) {
            return Err(FORMS);
        }
        let segments: Vec<String> =
            path.split('/').filter(|it| !it.is_empty()).map(String::from).collect();
        let is_plain = |it: &String| {
            !matches!(it.as_str(), "." | "..") && is_name(&it.replace("%20", "_"), "-_.~+")
        };
        if !segments.iter().all(is_plain) {
            return Err(BadUrl("its path may hold only letters, digits and `-_.~+`, and no `..`"));
        }
        let (user, port) = (user.map(String::from), port.filter(|port| *port != own_port));
        Ok(Self { text: text.into(), scheme, user, host, port, segments })
    }
}

/// A leading dash would make it an option of ssh's.
fn is_name(text: &str, also: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.chars().all(|it| it.is_ascii_alphanumeric() || also.contains(it))
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::Url;

    fn covers(allowed: &str, asked: &str) -> bool {
        asked.parse().is_ok_and(|asked| allowed.parse::<Url>().unwrap().covers(&asked))
    }

    #[test]
    fn compares_by_host_and_segment() {
        let allowed = "https://forge.example/acme";
        for asked in
            ["forge.example/acme/app.git", "FORGE.example:443/acme/a/", "forge.example/acme.git"]
        {
            assert!(covers(allowed, &format!("https://{asked}")), "{asked}");
        }
        for asked in [
            "forge.example/acme-other/app",
            "forge.example.evil.example/acme/app",
            "forge.example@evil.example/acme/app",
            "evil.example#@forge.example/acme/app",
            "evil.example\\@forge.example/acme/app",
            "forge.example:8443/acme/app",
            "forge.example/acme/../other",
            "forge.example/acme/%2e%2e/other",
            "forge.example/acme/app?x=/..",
        ] {
            assert!(!covers(allowed, &format!("https://{asked}")), "{asked}");
        }
        assert!(covers("git@forge.example:acme", "ssh://git@forge.example/acme/app.git"));
        assert!(!covers("git@forge.example:acme", "root@forge.example:acme/app.git"));
        assert!(!covers("/srv/git", "/srv/git/../other"));
    }

    #[test]
    fn refuses_helpers_options_and_plain_text() {
        for text in [
            "ext::sh -c id",
            "fd::3",
            "-oProxyCommand=id:a",
            "ssh://-oA/a",
            "host:-a",
            "git://forge.example/a",
            "http://forge.example/a",
            "../a",
            "file://a",
            "",
        ] {
            assert!(text.parse::<Url>().is_err(), "{text}");
        }
    }
}
