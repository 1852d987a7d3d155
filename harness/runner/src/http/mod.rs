//! Our side of HTTP: where we may connect, how long we wait, and how much we read.

mod incoming;
mod patience;

use std::error::Error as _;
use std::time::Duration;

use hopcheck_core::oracle::is_loopback;
use hopcheck_core::transcript::{Headers, Request};
use reqwest::header::{HeaderMap, HeaderValue};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use url::Url;

pub(crate) use self::incoming::{Incoming, LARGEST_BODY};
pub(crate) use self::patience::Patience;
use crate::party::Authority;
use crate::{Error, Plan};

pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(5);

/// What all connections of a run have in common.
pub(crate) struct Network {
    pub patience: Patience,
    tls: ClientConfig,
    target: Url,
    allowed_hosts: Vec<String>,
}

impl Network {
    pub fn new(plan: &Plan<'_>, target: &Url, authority: &Authority) -> Result<Self, Error> {
        // Only a run that needs the system's roots spends time on reading them.
        let is_foreign = plan.file.url.as_ref().is_some_and(|url| url.scheme() == "https");
        let builder =
            ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
        let tls = if is_foreign || !plan.file.tls && !plan.allowed_hosts.is_empty() {
            builder.with_platform_verifier()?
        } else {
            let mut roots = RootCertStore::empty();
            roots.add(authority.certificate().clone())?;
            builder.with_root_certificates(roots)
        };
        Ok(Self {
            patience: Patience::new(plan.file.reply_timeout.unwrap_or(REPLY_TIMEOUT)),
            tls: tls.with_no_client_auth(),
            target: target.clone(),
            allowed_hosts: plan.allowed_hosts.to_vec(),
        })
    }

    /// Whether a URL that the target handed back may be contacted.
    pub fn allows(&self, url: &Url) -> bool {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default());
        let is_alias = |a: &Url, b: &Url| a.host_str() == Some("localhost") && is_loopback(b);
        let is_targets_host =
            url.host() == self.target.host() || is_alias(url, &self.target) || is_alias(&self.target, url);
        let with_port = format!("{host}:{}", port.unwrap_or_default());
        is_targets_host && port == self.target.port_or_known_default()
            || self
                .allowed_hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(&with_port))
    }

    /// A client that shares no TCP connection with any other.
    pub fn connection(&self) -> Connection {
        let builder = reqwest::Client::builder().tls_backend_preconfigured(self.tls.clone());
        let client = builder.no_proxy().redirect(reqwest::redirect::Policy::none()).build();
        Connection(client.expect("a client with ready TLS settings can be built"))
    }
}

/// One caller's TCP connection, opened on first use. Clones share it.
#[derive(Debug, Clone)]
pub(crate) struct Connection(reqwest::Client);

impl Connection {
    /// Sends `request`, and returns as soon as the response's head is there. An error says why none came.
    pub async fn send(&self, request: &Request) -> Result<Incoming, String> {
        let method = request.method.parse().map_err(|_| format!("{} is no HTTP method", request.method))?;
        let mut builder = self.0.request(method, &request.url);
        for (name, value) in &request.headers.0 {
            let value = HeaderValue::from_bytes(value.as_bytes())
                .map_err(|_| format!("the value for {name} cannot go in a header"))?;
            builder = builder.header(name, value);
        }
        if !request.body.is_empty() {
            builder = builder.body(request.body.clone());
        }
        builder.send().await.map(Incoming::new).map_err(|error| describe(&error))
    }
}

/// The innermost cause, which is the one that says something.
fn describe(error: &reqwest::Error) -> String {
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let what = if error.is_connect() { "no connection" } else { "a broken reply" };
    format!("{what}: {}", cause.unwrap_or(error))
}

pub(crate) fn headers_of(headers: &HeaderMap) -> Headers {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    Headers(headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect())
}
