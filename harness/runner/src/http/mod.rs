//! Our side of HTTP: where we may connect, how long we wait, and how much we read.

mod connection;
mod grpc;
mod incoming;
mod patience;

use std::error::Error as _;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::oracle::is_loopback;
use hopcheck_core::transcript::Headers;
use reqwest::header::{HeaderMap, HeaderValue};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use url::Url;

pub(crate) use self::connection::Connection;
pub(crate) use self::incoming::{Incoming, LARGEST_BODY};
pub(crate) use self::patience::Patience;
use crate::party::Parties;
use crate::{Error, Plan};

pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(5);

/// Where a caller's connection leads, and what it shows in the TLS handshake.
#[derive(Debug, Clone, Default)]
pub(crate) struct Route {
    /// The index of a node. With none, the connection goes where the URL says.
    pub node: Option<usize>,
    pub certificate: Certificate,
    /// Whether it leads to the node's port for gRPC.
    pub is_grpc: bool,
}

/// A client certificate.
#[derive(Debug, Clone, Default)]
pub(crate) enum Certificate {
    /// The calling workload's, if the target file asks for one.
    #[default]
    Usual,
    None,
    Other(Arc<CertifiedKey>),
}

/// What all connections of a run have in common.
pub(crate) struct Network {
    pub patience: Patience,
    /// The address of each node.
    pub nodes: Vec<SocketAddr>,
    /// Where each node of a launched agent listens for gRPC.
    pub grpc_nodes: Vec<SocketAddr>,
    tls: ClientConfig,
    certificate: Option<Arc<CertifiedKey>>,
    target: Url,
    allowed_hosts: Vec<String>,
}

impl Network {
    pub fn new(plan: &Plan<'_>, target: &Url, nodes: Vec<SocketAddr>, parties: &Parties) -> Result<Self, Error> {
        // Only a run that needs the system's roots spends time on reading them.
        let is_foreign = plan.file.url.as_ref().is_some_and(|url| url.scheme() == "https");
        let builder =
            ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
        let tls = if is_foreign || !plan.file.tls && !plan.allowed_hosts.is_empty() {
            builder.with_platform_verifier()?
        } else {
            let mut roots = RootCertStore::empty();
            roots.add(parties.authority.certificate().clone())?;
            builder.with_root_certificates(roots)
        };
        Ok(Self {
            patience: Patience::new(plan.file.reply_timeout.unwrap_or(REPLY_TIMEOUT)),
            nodes,
            grpc_nodes: Vec::new(),
            certificate: parties.caller_certificate.clone(),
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
        let is_targets_port =
            port == self.target.port_or_known_default() || self.grpc_nodes.iter().any(|node| Some(node.port()) == port);
        is_targets_host && is_targets_port
            || self
                .allowed_hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(&with_port))
    }

    /// A client that shares no TCP connection with any other.
    pub fn connection(&self) -> Connection {
        self.connection_by(&Route::default())
    }

    /// The same, by `route`.
    pub fn connection_by(&self, route: &Route) -> Connection {
        let mut tls = self.tls.clone();
        let certificate = match &route.certificate {
            Certificate::Usual => self.certificate.as_ref(),
            Certificate::None => None,
            Certificate::Other(certificate) => Some(certificate),
        };
        if let Some(certificate) = certificate {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certificate.clone()));
        }
        // A resumed session would keep the certificate of the connection that began it.
        if self.certificate.is_some() || !matches!(route.certificate, Certificate::Usual) {
            tls.resumption = rustls::client::Resumption::disabled();
        }
        let nodes = if route.is_grpc { &self.grpc_nodes } else { &self.nodes };
        Connection::new(tls, &self.target, route.node.and_then(|index| Some((index, *nodes.get(index)?))))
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
