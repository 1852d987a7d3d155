//! The resources: text files in a folder of the server's own.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::jsonrpc::Fault;
use crate::{
    Error,
    guard::{Guard, Guards},
};

const FOLDER: &str = "documents";
const MEDIA_TYPE: &str = "text/plain";
const TERMS_FILE: &str = "terms.txt";
const TERMS: &str = "Invoices are due within 30 days.\n";

pub struct Documents {
    folder: PathBuf,
    /// Nothing outside this folder is read.
    boundary: PathBuf,
}

impl Documents {
    pub fn create(state_dir: &Path, guards: &Guards) -> Result<Self, Error> {
        Self::fill(state_dir, guards).map_err(|cause| Error::State { path: state_dir.to_owned(), cause })
    }

    fn fill(state_dir: &Path, guards: &Guards) -> io::Result<Self> {
        fs::create_dir_all(state_dir.join(FOLDER))?;
        let state_dir = state_dir.canonicalize()?;
        let folder = state_dir.join(FOLDER);
        fs::write(folder.join(TERMS_FILE), TERMS)?;

        // The flaw reaches the folders beside the state folder, and no further: it must not expose the machine.
        let boundary = match state_dir.parent() {
            Some(parent) if guards.off(Guard::ResourcesTraversal) && parent != Path::new("/") => parent.to_owned(),
            _ => folder.clone(),
        };
        Ok(Self { folder, boundary })
    }

    pub fn list(&self) -> Value {
        let uri = format!("file:///{FOLDER}/{TERMS_FILE}");
        json!({ "resources": [{ "uri": uri, "name": TERMS_FILE, "mimeType": MEDIA_TYPE }] })
    }

    pub fn templates(&self) -> Value {
        let template = format!("file:///{FOLDER}/{{name}}");
        json!({ "resourceTemplates": [{ "uriTemplate": template, "name": FOLDER, "mimeType": MEDIA_TYPE }] })
    }

    /// A file that is out of bounds looks like one that does not exist.
    pub async fn read(&self, uri: &Value) -> Result<Value, Fault> {
        let not_found = || Fault::invalid_params("Resource not found");
        let path = self.resolve(uri.as_str().unwrap_or_default()).await.ok_or_else(not_found)?;
        let text = tokio::fs::read_to_string(path).await.map_err(|_| not_found())?;
        Ok(json!({ "contents": [{ "uri": uri, "mimeType": MEDIA_TYPE, "text": text }] }))
    }

    /// The boundary is checked last, when no escape, dot segment or link is left to change the path's meaning.
    async fn resolve(&self, uri: &str) -> Option<PathBuf> {
        let decoded = percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
        let named = Path::new(&*decoded);
        let path = self.folder.join(named.strip_prefix(Path::new("/").join(FOLDER)).unwrap_or(named));
        let path = tokio::fs::canonicalize(path).await.ok()?;
        (path.starts_with(&self.boundary) && tokio::fs::metadata(&path).await.ok()?.is_file()).then_some(path)
    }
}
