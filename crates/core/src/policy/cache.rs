//! Keeps what a policy file says in checked form, since the hook loads it for every call.
//!
//! An entry is a seal and the serialized layer. The seal covers the file's bytes, the layer's bytes
//! and the running program, so an entry that is stale, torn or from another build is just a miss.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use toprope_gate::policy::Layer;
use toprope_journal::StateDir;

use super::file::read_regular;
use super::{LoadError, PolicyFile};
use crate::Environment;

const FOLDER: &str = "policy-cache";

/// A shorter file is parsed in less time than an entry is read.
const WORTH_CACHING: usize = 256;

pub fn layer(environment: &Environment, file: &PolicyFile) -> Result<Layer, LoadError> {
    let entry = (file.text.len() >= WORTH_CACHING).then(|| Entry::of(environment, file)).flatten();
    let Some(entry) = entry else { return file.parse() };
    if let Some(layer) = entry.read() {
        return Ok(layer);
    }
    let layer = file.parse()?;
    // Failing to cache costs only time.
    entry.write(&layer);
    Ok(layer)
}

struct Entry {
    state: StateDir,
    path: PathBuf,
    seal: blake3::Hasher,
}

impl Entry {
    fn of(environment: &Environment, file: &PolicyFile) -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        let build = fs::metadata(&program).ok()?;
        let bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
        let name = blake3::hash(&[bytes(&program), bytes(&file.path)].join(&0));
        let mut seal = blake3::Hasher::new_keyed(file.digest.as_bytes());
        for part in [build.size() as i64, build.ctime(), build.ctime_nsec()] {
            seal.update(&part.to_le_bytes());
        }
        let state = StateDir::new(environment.state_dir());
        Some(Self { path: state.path().join(FOLDER).join(&name.to_hex()[..32]), state, seal })
    }

    fn seal(&self, layer: &[u8]) -> blake3::Hash {
        // Keeps the long input aligned, which lets several chunks be hashed at once.
        blake3::keyed_hash(self.seal.finalize().as_bytes(), layer)
    }

    fn read(&self) -> Option<Layer> {
        let bytes = read_regular(&self.path, 16 << 20).ok()?;
        let (seal, layer) = bytes.split_first_chunk()?;
        (self.seal(layer) == *seal).then(|| postcard::from_bytes(layer).ok())?
    }

    fn write(&self, layer: &Layer) -> Option<()> {
        let folder = self.state.path().is_dir().then(|| self.state.make_folder(FOLDER).ok())??;
        let layer = postcard::to_allocvec(layer).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&[self.seal(&layer).as_bytes().as_slice(), &layer].concat()).ok()?;
        file.persist(&self.path).ok().map(drop)
    }
}
