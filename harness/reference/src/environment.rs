//! The launch contract: the variables that hopcheck gives to every target that it starts.

use std::{env, fmt::Display, path::PathBuf, str::FromStr};

use reqwest::RequestBuilder;
use url::{Position, Url, form_urlencoded};

use crate::Error;

pub struct Environment {
    pub listening: Listening,
    pub resource: Url,
    /// Not a `Url`: issuers are compared exactly, and parsing would add a slash.
    pub issuer: String,
    pub jwks_url: Url,
    pub client: Client,
    pub downstream_url: Url,
    pub state_dir: PathBuf,
    /// The only roots that outgoing requests trust.
    pub ca_file: Option<PathBuf>,
}

/// Where and how the target listens.
pub struct Listening {
    pub port: u16,
    /// Present when the target must serve https.
    pub identity: Option<Identity>,
}

/// The target's own client at the authorization server.
#[derive(Clone)]
pub struct Client {
    pub id: String,
    pub secret: String,
}

/// The PEM files that the target serves TLS with.
#[derive(Clone)]
pub struct Identity {
    pub certificate_file: PathBuf,
    pub key_file: PathBuf,
    pub asks_for_client_certificate: bool,
    /// A gRPC client goes no further unless the handshake agrees on HTTP/2.
    pub offers_http2: bool,
}

impl Environment {
    pub fn read() -> Result<Self, Error> {
        Ok(Self {
            listening: Listening::read()?,
            resource: variable("RESOURCE")?,
            issuer: variable("ISSUER")?,
            jwks_url: variable("JWKS_URL")?,
            client: Client { id: variable("CLIENT_ID")?, secret: variable("CLIENT_SECRET")? },
            downstream_url: variable("DOWNSTREAM_URL")?,
            state_dir: variable("STATE_DIR")?,
            ca_file: ca_file(),
        })
    }

    /// The scheme and authority of the resource identifier.
    pub fn origin(&self) -> &str {
        &self.resource[..Position::BeforePath]
    }
}

impl Client {
    /// RFC 6749, section 2.3.1: both halves are form-encoded first.
    pub fn authenticate(&self, request: RequestBuilder) -> RequestBuilder {
        let [id, secret] =
            [&self.id, &self.secret].map(|half| form_urlencoded::byte_serialize(half.as_bytes()).collect::<String>());
        request.basic_auth(id, Some(secret))
    }
}

impl Listening {
    pub fn read() -> Result<Self, Error> {
        let identity = match env::var_os("TLS_CERT_FILE") {
            Some(file) => Some(Identity {
                certificate_file: file.into(),
                key_file: variable("TLS_KEY_FILE")?,
                asks_for_client_certificate: false,
                offers_http2: false,
            }),
            None => None,
        };
        Ok(Self { port: variable("PORT")?, identity })
    }
}

pub fn ca_file() -> Option<PathBuf> {
    env::var_os("SSL_CERT_FILE").map(PathBuf::from)
}

pub fn optional<T: FromStr<Err: Display>>(name: &'static str) -> Result<Option<T>, Error> {
    env::var_os(name).map(|_| variable(name)).transpose()
}

pub fn variable<T: FromStr<Err: Display>>(name: &'static str) -> Result<T, Error> {
    let unusable = |problem: &dyn Display| Error::Variable { name, problem: problem.to_string() };
    env::var(name).map_err(|error| unusable(&error))?.parse().map_err(|error| unusable(&error))
}

/// The first choice is the default.
pub fn choice<T: Copy>(name: &'static str, choices: &[(&str, T)]) -> Result<T, Error> {
    let given = optional::<String>(name)?;
    let chosen = choices.iter().find(|(word, _)| given.as_ref().is_none_or(|given| given == word));
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        let words = Vec::from_iter(choices.iter().map(|(word, _)| *word));
        Error::Variable { name, problem: format!("it must be one of {}", words.join(", ")) }
    })
}
