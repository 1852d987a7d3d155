//! The requests that a target makes: no proxy, no redirects, and no trust in any CA but hopcheck's.

use std::{path::Path, time::Duration};

use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, redirect};
use rustls::{
    ClientConfig, RootCertStore,
    client::Resumption,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::{Error, environment::Environment, guard::Guards};

const TIME_LIMIT: Duration = Duration::from_secs(3);
const BODY_LIMIT: usize = 1 << 20;

/// The other party could not be asked, or gave no usable answer.
#[derive(Debug)]
pub struct Unanswered;

impl From<reqwest::Error> for Unanswered {
    fn from(_: reqwest::Error) -> Self {
        Self
    }
}

#[derive(Clone)]
pub struct Outbound {
    client: Client,
    /// A flawed target may be talked into fetching a URL, which must never take it off this machine.
    loopback_only: bool,
}

impl Outbound {
    pub fn new(environment: &Environment, guards: &Guards) -> Result<Self, Error> {
        Self::build(trusting(environment.ca_file.as_deref())?, guards)
    }

    pub fn trusting_any_certificate(guards: &Guards) -> Result<Self, Error> {
        Self::build(Client::builder().tls_danger_accept_invalid_certs(true), guards)
    }

    fn build(builder: ClientBuilder, guards: &Guards) -> Result<Self, Error> {
        Ok(Self { client: direct(builder).timeout(TIME_LIMIT).build()?, loopback_only: !guards.all_on() })
    }

    pub fn get(&self, url: Url) -> Request<'_> {
        Request { outbound: self, builder: self.client.get(url) }
    }

    pub fn post(&self, url: Url, fill: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Request<'_> {
        Request { outbound: self, builder: fill(self.client.post(url)) }
    }
}

pub struct Request<'a> {
    outbound: &'a Outbound,
    builder: RequestBuilder,
}

impl Request<'_> {
    /// Succeeds only if the answer is 200.
    pub async fn send(self) -> Result<Response, Unanswered> {
        let request = self.builder.build()?;
        if self.outbound.loopback_only && !is_loopback(request.url()) {
            return Err(Unanswered);
        }
        let response = self.outbound.client.execute(request).await?;
        if response.status() == StatusCode::OK { Ok(response) } else { Err(Unanswered) }
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T, Unanswered> {
        let body = body_within(BODY_LIMIT, self.send().await?).await?;
        serde_json::from_slice(&body).map_err(|_| Unanswered)
    }
}

/// Stops reading as soon as there are more than `limit` bytes.
pub async fn body_within(limit: usize, mut response: Response) -> Result<Vec<u8>, Unanswered> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Err(Unanswered);
        }
    }
    Ok(body)
}

/// A client whose only roots are those in `ca_file`.
pub fn trusting(ca_file: Option<&Path>) -> Result<ClientBuilder, Error> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_file {
        let unreadable = |cause| Error::Pem { path: path.to_owned(), cause };
        for certificate in CertificateDer::pem_file_iter(path).map_err(unreadable)? {
            roots.add(certificate.map_err(unreadable)?)?;
        }
    }
    let mut tls = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // A resumed session presents no certificate, so a change of certificate would go unseen.
    tls.resumption = Resumption::disabled();
    Ok(Client::builder().tls_backend_preconfigured(tls))
}

/// Each request goes to its own URL and no further.
pub fn direct(builder: ClientBuilder) -> ClientBuilder {
    // Without a pool, no request depends on what became of an earlier one's connection.
    builder.no_proxy().redirect(redirect::Policy::none()).pool_max_idle_per_host(0)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_only_mentions_loopback_is_not_loopback() {
        for url in ["http://127.0.0.1:1/", "https://[::1]/", "http://localhost/", "http://issuer.test@127.0.0.1/"] {
            assert!(is_loopback(&url.parse().unwrap()), "{url}");
        }
        for url in ["http://127.0.0.1@other.test/", "http://127.0.0.1.other.test/", "http://localhost.test/"] {
            assert!(!is_loopback(&url.parse().unwrap()), "{url}");
        }
    }
}
