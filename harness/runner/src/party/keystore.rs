//! The issuer's secrets, and the file that keeps them for a target that outlives the run.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hopcheck_core::forge::{KeyRing, StoredKeys};
use hopcheck_core::ledger::unique;
use rcgen::KeyPair;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Authority;
use crate::Error;

const FORMAT: u32 = 1;

pub(super) struct Secrets {
    pub keys: KeyRing,
    pub authority: Authority,
    pub client_secret: String,
}

#[derive(Serialize, Deserialize)]
struct KeyFile {
    format: u32,
    keys: StoredKeys,
    authority: String,
    client_secret: String,
}

/// The user's own state folder, so that one issuer address has one set of keys whichever project runs.
pub(super) fn default_folder() -> Result<PathBuf, Error> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir);
    let homeless =
        || Error::file("~")(io::Error::other("there is no home folder; set `issuer.keys` in the target file"));
    Ok(state.ok_or_else(homeless)?.join("hopcheck"))
}

/// A finished temporary file in `folder` that only its owner can read, ready to be moved into place.
pub(super) fn write_whole(folder: &Path, text: &str) -> Result<NamedTempFile, Error> {
    let mut file = NamedTempFile::new_in(folder).map_err(Error::file(folder))?;
    file.write_all(text.as_bytes()).map_err(Error::file(folder))?;
    Ok(file)
}

impl Secrets {
    pub fn generate() -> Result<Self, Error> {
        Ok(Self {
            keys: KeyRing::generate(),
            authority: Authority::new(KeyPair::generate()?)?,
            client_secret: unique(),
        })
    }

    /// The secrets in `folder`, which are made on first use.
    pub fn kept_in(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("keys.json");
        if !path.exists() {
            Self::generate()?.keep(folder, &path)?;
        }
        let text = fs::read_to_string(&path).map_err(Error::file(&path))?;
        let unreadable = |problem| Error::file(&path)(io::Error::new(ErrorKind::InvalidData, problem));
        let damaged = || unreadable("the keys are damaged, or from a newer hopcheck; remove the file to make new ones");
        let file =
            serde_json::from_str(&text).ok().filter(|file: &KeyFile| file.format == FORMAT).ok_or_else(damaged)?;
        Ok(Self {
            keys: KeyRing::restore(&file.keys).ok_or_else(damaged)?,
            authority: Authority::new(KeyPair::from_pem(&file.authority).map_err(|_| damaged())?)?,
            client_secret: file.client_secret,
        })
    }

    fn keep(self, folder: &Path, path: &Path) -> Result<(), Error> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).map_err(Error::file(folder))?;

        let Self { keys, authority, client_secret } = self;
        let file =
            KeyFile { format: FORMAT, keys: keys.store(), authority: authority.key().serialize_pem(), client_secret };
        match write_whole(folder, &format!("{:#}\n", serde_json::json!(file)))?.persist_noclobber(path) {
            // Where two first runs race, both go on with the winner's keys.
            Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(Error::file(path)(lost.error)),
            _ => Ok(()),
        }
    }
}
