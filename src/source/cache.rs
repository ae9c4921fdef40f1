//! The disk cache of front-end results.
//!
//! An entry is one file, named by the hash of its key: a line with the format's version and a
//! checksum of the rest, a line of JSON, and the module. It appears by a rename, so any number of
//! processes can share the folder without a lock. A cache that cannot be used is only slower.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::CompiledSource;
use super::includes::Probe;

const FORMAT: &str = "spirlift-source-1";

/// Entries are spread over 64 folders, so that trimming one after a store is quick.
const SHARDS: u8 = 64;
const SHARD_BYTES: u64 = 8 << 20;

/// A hash of a sequence of byte strings.
pub(super) struct Key(Sha256);

impl Key {
    pub(super) fn new() -> Self {
        Self(Sha256::new_with_prefix(FORMAT))
    }

    pub(super) fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub(super) fn add_all<'a>(&mut self, parts: impl ExactSizeIterator<Item = &'a [u8]>) {
        self.add((parts.len() as u64).to_le_bytes());
        parts.for_each(|part| self.add(part));
    }
}

/// The SHA-256 of some bytes, in hexadecimal.
pub(super) fn digest(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Serialize, Deserialize)]
struct Details {
    probes: Vec<Probe>,
    warnings: String,
    included: Vec<PathBuf>,
}

pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The user's cache, unless they have turned it off or have no home.
    pub(super) fn from_environment() -> Option<Self> {
        if let Some(folder) = std::env::var_os("SPIRLIFT_CACHE_DIR") {
            return (!folder.is_empty()).then(|| Self::new(folder.into()));
        }
        let setting = |name| std::env::var_os(name).map(PathBuf::from).filter(|p| p.is_absolute());
        let caches = setting("XDG_CACHE_HOME").or_else(|| Some(setting("HOME")?.join(".cache")))?;
        Some(Self::new(caches.join("spirlift")))
    }

    /// The stored result, if it is whole and the files that it read have not changed.
    pub(super) fn load(&self, key: &Key) -> Option<CompiledSource> {
        let entry = fs::read(self.path(key)).ok()?;
        let (heading, body) = split_line(&entry)?;
        if heading != Self::heading(body).as_bytes() {
            return None;
        }
        let (details, spirv) = split_line(body)?;
        let Details { probes, warnings, included } = serde_json::from_slice(details).ok()?;
        let fresh = probes.iter().all(Probe::still_holds);
        fresh.then(|| CompiledSource { spirv: spirv.to_vec(), warnings, included })
    }

    pub(super) fn store(&self, key: &Key, probes: Vec<Probe>, compiled: &CompiledSource) {
        let details = Details {
            probes,
            warnings: compiled.warnings.clone(),
            included: compiled.included.clone(),
        };
        let _ = Self::write(&self.path(key), &details, &compiled.spirv);
    }

    fn write(path: &Path, details: &Details, spirv: &[u8]) -> io::Result<()> {
        let body = [&serde_json::to_vec(details)?, &b"\n"[..], spirv].concat();
        let shard = path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(shard)?;
        trim(shard, SHARD_BYTES.saturating_sub(body.len() as u64))?;
        let mut file = tempfile::NamedTempFile::new_in(shard)?;
        writeln!(file, "{}", Self::heading(&body))?;
        file.write_all(&body)?;
        file.persist(path)?;
        Ok(())
    }

    fn heading(body: &[u8]) -> String {
        format!("{FORMAT} {}", digest(body))
    }

    fn path(&self, key: &Key) -> PathBuf {
        let hash = key.0.clone().finalize();
        self.folder.join(format!("source-{:02}", hash[0] % SHARDS)).join(hexadecimal(&hash))
    }
}

fn split_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

/// Removes the oldest files of a folder until the rest fit in `room` bytes.
pub(super) fn trim(folder: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, size, path) in files.into_iter().rev() {
        kept += size;
        if kept > room {
            // Another process may have got there first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
