//! What a client keeps between launches: one file for each key, which only its owner can read.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::failure::Result;

/// What is kept, and whose it is.
#[derive(Clone, Copy, Serialize)]
pub enum Key<'a> {
    Registration { issuer: &'a str },
    Grant { server: &'a str },
    Pin { server: &'a str, tool: &'a str },
    Prover,
    Card { agent: &'a str },
    CardPin { agent: &'a str },
    CardKeys,
}

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(key)).ok()?).ok()
    }

    pub fn save(&self, key: Key, value: &impl Serialize) -> Result<()> {
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create(true).truncate(true).open(self.path(key))?;
        Ok(file.write_all(&serde_json::to_vec(value)?)?)
    }

    /// Other parties choose the keys, so a file is named by a hash.
    fn path(&self, key: Key) -> PathBuf {
        let name = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, json!(key).to_string().as_bytes()));
        self.folder.join(name).with_extension("json")
    }
}
