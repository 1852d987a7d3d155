//! Reading the user's files, and writing ours whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use hopcheck_core::source::{FileError, Source};
use tempfile::NamedTempFile;

use crate::Error;

const LARGEST_FILE: u64 = 4 << 20;

pub fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Usage(format!("{}: {error}", path.display()))
}

/// Reads a text file and hands it to `parse`.
pub fn load<T>(path: &Path, parse: impl FnOnce(Source<'_>) -> Result<T, FileError>) -> Result<T, Error> {
    let mut reader = File::open(path).map_err(failed(path))?.take(LARGEST_FILE + 1);
    let text = io::read_to_string(&mut reader);
    if reader.limit() == 0 {
        return Err(Error::Usage(format!(
            "{}: the file is over the limit of {} MiB",
            path.display(),
            LARGEST_FILE >> 20
        )));
    }
    Ok(parse(Source { name: &path.display().to_string(), text: &text.map_err(failed(path))? })?)
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that we will write once there is something to put in it.
pub struct Destination(PathBuf);

impl Destination {
    /// Makes sure that `path` can be written, so that a long run does not end by losing its report.
    pub fn claim(path: &Path) -> Result<Self, Error> {
        if path.is_dir() {
            return Err(failed(path)(io::ErrorKind::IsADirectory.into()));
        }
        let destination = Self(path.to_owned());
        if !destination.is_stream() {
            fs::create_dir_all(folder_of(path)).and_then(|()| sibling(path)).map_err(failed(path))?;
        }
        Ok(destination)
    }

    /// A pipe or a device, such as `/dev/stdout`, which must be written and not replaced.
    fn is_stream(&self) -> bool {
        ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| self.0.starts_with(stream))
            || self.0.metadata().is_ok_and(|metadata| !metadata.is_file())
    }

    pub fn write(&self, text: &str) -> Result<(), Error> {
        let written = || {
            if self.is_stream() {
                return File::options().append(true).open(&self.0)?.write_all(text.as_bytes());
            }
            // A link stays a link, and the file behind it is what changes.
            let path = self.0.canonicalize().unwrap_or_else(|_| self.0.clone());
            let mut file = sibling(&path)?;
            file.write_all(text.as_bytes())?;
            file.persist(path).map(drop).map_err(|error| error.error)
        };
        written().map_err(failed(&self.0))
    }
}

/// A temporary file beside `path`, with the permissions that `path` has or a new file would get.
fn sibling(path: &Path) -> io::Result<NamedTempFile> {
    let file = tempfile::Builder::new().make_in(folder_of(path), |name| File::create_new(name))?;
    if let Ok(metadata) = path.metadata() {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(file)
}
