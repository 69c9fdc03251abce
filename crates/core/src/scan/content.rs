//! Scans one file's bytes, whatever they came from.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use toprope_gate::Policy;
use toprope_git::scan::as_bytes;
use toprope_secrets::{holds_secret, is_sealed, narrowed, secrets_in};

use super::archives::{self, Unpacked};
use super::{Finding, Kind};

/// The most that one file may hold, and one archive when it is unpacked.
pub const LARGEST: u64 = 128 << 20;

pub fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("larger than {} MiB", LARGEST >> 20))
}

/// All of `reader`, if that is at most `limit` bytes.
pub fn read_limited(reader: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    if expected > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_limited(file, size, LARGEST)
}

/// The secrets in `bytes`, and the parts of it that cannot be scanned. Findings have no path yet.
pub fn findings(policy: &Policy, bytes: &[u8]) -> Vec<Finding> {
    let mut findings = Vec::new();
    archives::unpack(bytes, &mut |member, unpacked| {
        let found = match unpacked {
            Unpacked::Content(content) => secrets(policy, content),
            Unpacked::Unreadable(why) => vec![Finding::unscanned(why, &[bytes])],
        };
        let member = || member.map(String::from);
        findings.extend(found.into_iter().map(|finding| Finding { member: member(), ..finding }));
    });
    findings
}

fn secrets(policy: &Policy, content: &[u8]) -> Vec<Finding> {
    let found = secrets_in(content, policy.secret_patterns()).into_iter().map(|secret| Finding {
        line: Some(secret.line),
        ..Finding::new(Kind::Secret, &secret.rule, &[&secret.text])
    });
    found.collect()
}

/// Allowing a store allows it at this path with this content, and with nothing more in it.
pub fn store_finding(path: &Path, bytes: &[u8]) -> Finding {
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    let identity: Vec<&[u8]> = std::iter::once(as_bytes(path)).chain(lines).collect();
    Finding::new(Kind::CredentialStore, "credential-store", &identity)
}

/// Whether the store at `path` holds a secret in a line that none of its `earlier` versions has.
pub fn gains_secret(path: &Path, bytes: &[u8], earlier: &[Vec<u8>]) -> bool {
    let text = |bytes: &[u8]| match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => narrowed(bytes).unwrap_or_default(),
        _ => bytes.to_vec(),
    };
    let (new, earlier): (_, Vec<_>) = (text(bytes), earlier.iter().map(|it| text(it)).collect());
    let known: std::collections::HashSet<&[u8]> = earlier.iter().flat_map(|it| lines(it)).collect();
    let added: Vec<&[u8]> = lines(&new).filter(|line| !known.contains(line)).collect();
    !is_sealed(path, &new) && holds_secret(path, &added.join(&b'\n'))
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii)
}
