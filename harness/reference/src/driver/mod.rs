//! What both reference clients are run by, launched or resident, and what they keep between launches.

pub mod failure;
mod resident;
pub mod store;

use std::{
    env,
    io::{self, Write},
    path::Path,
};

use reqwest::{Client, ClientBuilder};
use serde_json::Value;
use url::Url;

use crate::{Error, outbound};

/// What hopcheck says about one trial.
pub struct Order<'a> {
    pub url: &'a str,
    variables: &'a dyn Fn(&str) -> Option<String>,
}

impl Order<'_> {
    pub fn parsed_url(&self) -> Result<Url, Error> {
        self.url.parse().map_err(|error| Error::Visit(format!("`{}` is not a URL: {error}", self.url)))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        (self.variables)(name)
    }

    pub fn required(&self, name: &'static str) -> Result<String, Error> {
        self.variable(name).ok_or_else(|| Error::Variable { name, problem: "not set".to_owned() })
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, name: &'static str) -> Result<Option<T>, Error> {
        let parsed = self.variable(name).map(|text| serde_json::from_str(&text)).transpose();
        parsed.map_err(|error| Error::Variable { name, problem: error.to_string() })
    }
}

/// Has `trial` carry out the one order that `url` and the environment make, or without a URL those on standard input.
pub async fn run(url: Option<&str>, trial: impl AsyncFn(Order<'_>) -> Result<(), Error>) -> Result<(), Error> {
    match url {
        Some(url) => trial(Order { url, variables: &|name| env::var(name).ok() }).await,
        None => resident::serve(trial).await,
    }
}

/// An HTTP client that follows no redirect, and if it `verifies`, trusts only the CA in `ca_file`.
pub fn http_client(ca_file: Option<&Path>, verifies: bool) -> Result<ClientBuilder, Error> {
    let careless = || Ok(Client::builder().tls_danger_accept_invalid_certs(true));
    if verifies { outbound::trusting(ca_file) } else { careless() }.map(outbound::direct)
}

pub fn report(event: &Value) {
    // If nobody reads the events, the trial goes on without them.
    let _ = writeln!(io::stdout(), "{event}");
}
