//! Keeps one server's credentials in a file. A real client would use the system's keychain.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use rmcp::transport::auth::{AuthError, CredentialStore, StoredCredentials};

pub struct FileStore(PathBuf);

impl FileStore {
    pub fn new(folder: &str, server: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        server.hash(&mut hasher);
        Self(Path::new(folder).join(format!("{:x}.json", hasher.finish())))
    }

    fn write(&self, credentials: Option<StoredCredentials>) -> Result<(), AuthError> {
        fs::write(&self.0, serde_json::to_vec(&credentials).map_err(failure)?).map_err(failure)
    }
}

fn failure(error: impl ToString) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait]
impl CredentialStore for FileStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => serde_json::from_slice(&read.map_err(failure)?).map_err(failure),
        }
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.write(Some(credentials))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.write(None)
    }
}
