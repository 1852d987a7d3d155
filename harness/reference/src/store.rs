//! What all nodes share, as files in the state folder. The file system decides who creates one first.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use crate::{
    Error,
    identifiers::random,
    secrets::{TagKey, s256},
};

/// How many names a node adds between two sweeps.
const SWEEP_INTERVAL: usize = 4096;

/// A set of names, each kept for at least its lifetime.
pub struct SharedSet {
    folder: PathBuf,
    lifetime: Duration,
    added: AtomicUsize,
}

impl SharedSet {
    pub fn open(folder: PathBuf, lifetime: Duration) -> Result<Self, Error> {
        fs::create_dir_all(&folder).map_err(|cause| Error::State { path: folder.clone(), cause })?;
        Ok(Self { folder, lifetime, added: AtomicUsize::new(1) })
    }

    /// Says whether the name is new. Of all who add one name, on any node, one is told so.
    pub async fn insert(&self, name: &str) -> io::Result<bool> {
        if self.added.fetch_add(1, Ordering::Relaxed).is_multiple_of(SWEEP_INTERVAL) {
            let (folder, lifetime) = (self.folder.clone(), self.lifetime);
            tokio::task::spawn_blocking(move || sweep(&folder, lifetime));
        }
        match tokio::fs::File::create_new(self.path(name)).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub async fn contains(&self, name: &str) -> io::Result<bool> {
        tokio::fs::try_exists(self.path(name)).await
    }

    /// Hashed, since a caller may have chosen the name.
    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(s256(name))
    }
}

/// Another node may be sweeping too, so a file that has gone is no error.
fn sweep(folder: &Path, lifetime: Duration) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > lifetime) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

/// The key of whichever node started first.
pub fn shared_key(state_dir: &Path) -> Result<TagKey, Error> {
    Ok(TagKey::new(&agree_on(state_dir, "key", &random::<32>())?))
}

/// The text of the file `name`, which is the `offer` of whichever node came first.
pub fn agree_on(state_dir: &Path, name: &str, offer: &str) -> Result<String, Error> {
    link_first(state_dir, name, offer).map_err(|cause| Error::State { path: state_dir.to_owned(), cause })
}

/// A link appears whole or not at all, so no node reads half a file.
fn link_first(state_dir: &Path, name: &str, offer: &str) -> io::Result<String> {
    let (agreed, offered) = (state_dir.join(name), state_dir.join(format!("{name}.{}", random::<9>())));
    fs::create_dir_all(state_dir)?;
    fs::File::options().write(true).create_new(true).mode(0o600).open(&offered)?.write_all(offer.as_bytes())?;
    let linked = fs::hard_link(&offered, &agreed);
    fs::remove_file(offered)?;
    match linked {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => fs::read_to_string(agreed),
    }
}
