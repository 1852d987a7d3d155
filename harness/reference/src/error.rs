//! Why a reference target could not do its work.

use std::{
    fmt::Display,
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
};

/// Why a reference target could not do its work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A variable of the launch contract is missing or unusable.
    #[error("cannot use the environment variable {name}: {problem}")]
    Variable {
        /// The variable's name.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A certificate or a key could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Pem {
        /// The file that should hold it.
        path: PathBuf,
        /// What is wrong with the file.
        cause: rustls::pki_types::pem::Error,
    },
    /// The roots or keys that vouch for callers could not be read.
    #[error("cannot read the bundle {}: {problem}", path.display())]
    Bundle {
        /// The file that should hold them.
        path: PathBuf,
        /// What is wrong with the file.
        problem: String,
    },
    /// A certificate or a key was read, but is unusable.
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    /// An authorization server or an agent could not make its keys.
    #[error("cannot make a signing key")]
    SigningKey,
    /// The client for outgoing requests could not be built.
    #[error("cannot set up the HTTP client: {0}")]
    Client(#[from] reqwest::Error),
    /// The target's files could not be put in its state folder.
    #[error("cannot fill {}: {cause}", path.display())]
    State {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The target's address could not be listened on.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A resident client could not read its next trial.
    #[error("cannot read a trial: {0}")]
    Input(io::Error),
    /// A client gave up on its server, rightly or not.
    #[error("{0}")]
    Visit(String),
}

impl Error {
    pub(crate) fn bundle<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |problem| Self::Bundle { path: path.to_owned(), problem: problem.to_string() }
    }
}
