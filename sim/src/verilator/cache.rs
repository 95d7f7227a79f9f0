//! Keeps what has been compiled in the user's cache folder.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Error;

const CACHED_MODELS: usize = 400;

/// The folder for `key`, filled by `build` if it is not there yet. It appears whole or not at all, so any number of
/// processes can share the cache.
pub(super) fn cached(
    kind: &str,
    key: impl Hash,
    build: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    // A shared temporary folder is no substitute, since what it holds is run.
    let root = dirs::cache_dir().ok_or(Error::NoCache)?.join("tracefab").join(kind);
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = root.join(format!("{:016x}", hasher.finish()));
    if folder.exists() {
        // The time of last use only decides what is evicted first.
        _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
        return Ok(folder);
    }
    fs::create_dir_all(&root).map_err(cache_error(&root))?;
    let staging = tempfile::tempdir_in(&root).map_err(cache_error(&root))?;
    build(staging.path())?;
    match fs::rename(staging.path(), &folder) {
        Err(error) if !folder.exists() => return Err(cache_error(&folder)(error)),
        _ => evict_oldest(&root),
    }
    Ok(folder)
}

fn evict_oldest(root: &Path) {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let mut used: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    used.sort();
    for (_, folder) in used.iter().rev().skip(CACHED_MODELS) {
        _ = fs::remove_dir_all(folder);
    }
}

pub(super) fn cache_error(path: &Path) -> impl Fn(io::Error) -> Error {
    |source| Error::Cache { path: path.to_owned(), source }
}
