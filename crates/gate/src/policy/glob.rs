//! Globs over names, paths and hosts. They are interpreted, so nothing is compiled.

use std::net::IpAddr;
use std::path::Path;

use gix_glob::wildmatch::Mode;
use serde::{Deserialize, Serialize};

/// Matches a name, in which `/` is a character like any other.
pub fn matches(pattern: &str, name: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), name.into(), Mode::empty())
}

/// Whether `host` is loopback or matches a pattern. `*.example.com` means any subdomain.
pub fn allows_host<'a>(mut patterns: impl Iterator<Item = &'a str>, host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    let is_loopback = host == "localhost"
        || host.ends_with(".localhost")
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified());
    is_loopback
        || patterns.any(|pattern| match pattern.strip_prefix('*') {
            Some(suffix) => host.ends_with(suffix),
            None => host == pattern,
        })
}

/// A pattern as in `.gitignore`: without a slash it matches a name at any depth, with one it starts
/// from the worktree's root, and it covers everything in a folder that it matches. One that starts
/// with `/` or `~/` matches absolute paths too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathGlob(String);

impl PathGlob {
    pub fn new(pattern: &str) -> Self {
        let pattern = pattern.strip_prefix('.').filter(|it| it.starts_with('/')).unwrap_or(pattern);
        Self(pattern.strip_suffix('/').filter(|it| !it.is_empty()).unwrap_or(pattern).to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn expand_home(&mut self, home: &Path) {
        let Some(rest) = self.0.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'))
        else {
            return;
        };
        let mut expanded = String::new();
        for character in home.to_string_lossy().trim_end_matches('/').chars() {
            if matches!(character, '*' | '?' | '[' | '\\') {
                expanded.push('\\');
            }
            expanded.push(character);
        }
        self.0 = expanded + rest;
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.covers_in_mode(path, Mode::empty())
    }

    pub fn covers_ignoring_case(&self, path: &Path) -> bool {
        self.covers_in_mode(path, Mode::IGNORE_CASE)
    }

    /// Whether the pattern names something inside `folder`, which deleting it would take along.
    pub fn lies_under(&self, folder: &Path) -> bool {
        let pattern = Path::new(self.for_path(folder));
        folder.file_name().is_some() && pattern.starts_with(folder)
    }

    fn covers_in_mode(&self, path: &Path, mode: Mode) -> bool {
        let matches = |text: &[u8]| {
            let mode = mode | Mode::NO_MATCH_SLASH_LITERAL;
            gix_glob::wildmatch(self.for_path(path).into(), text.into(), mode)
        };
        let text = path.as_os_str().as_encoded_bytes();
        if !self.0.contains('/') {
            return text.split(|&byte| byte == b'/').any(matches);
        }
        memchr::memchr_iter(b'/', text).chain([text.len()]).any(|end| matches(&text[..end]))
    }

    /// Against a relative path, a leading slash stands for the worktree's root.
    fn for_path(&self, path: &Path) -> &str {
        if path.is_absolute() { &self.0 } else { self.0.trim_start_matches('/') }
    }
}
