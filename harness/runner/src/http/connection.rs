//! One caller's way to the target, or to one of its nodes.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;

use hopcheck_core::transcript::Request;
use hyper::header::HeaderValue;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::{Position, Url};

use super::{Incoming, describe};

/// One caller's TCP connection, opened on first use. Clones share it.
#[derive(Debug, Clone)]
pub(crate) struct Connection {
    client: reqwest::Client,
    tls: Arc<ClientConfig>,
    /// The index and the address of the node that gets every request, whatever its URL.
    node: Option<(usize, SocketAddr)>,
}

impl Connection {
    pub(super) fn new(tls: ClientConfig, target: &Url, node: Option<(usize, SocketAddr)>) -> Self {
        let mut builder = reqwest::Client::builder().tls_backend_preconfigured(tls.clone());
        if let Some((name, (_, address))) = target.domain().zip(node) {
            builder = builder.resolve(name, address);
        }
        let client = builder.no_proxy().redirect(reqwest::redirect::Policy::none()).build();
        Self { client: client.expect("a client with ready TLS settings can be built"), tls: tls.into(), node }
    }

    /// The index of its node.
    pub fn node(&self) -> usize {
        self.node.map_or(0, |(index, _)| index)
    }

    /// `label`, and the node unless that is the first.
    pub fn label(&self, label: &str) -> String {
        if self.node() == 0 { label.to_owned() } else { format!("{label} at node {}", self.node() + 1) }
    }

    /// Sends `request`, and returns as soon as the response's head is there. An error says why none came.
    pub async fn send(&self, request: &Request) -> Result<Incoming, String> {
        let mut url = Url::parse(&request.url).map_err(|error| format!("{} is no URL: {error}", request.url))?;
        let mut head = hyper::Request::builder().method(request.method.as_str());
        for (name, value) in &request.headers.0 {
            let value = HeaderValue::from_bytes(value.as_bytes())
                .map_err(|_| format!("the value for {name} cannot go in a header"))?;
            head = head.header(name, value);
        }
        let raw = raw_target(&request.url);
        if (raw.is_some() || self.node.is_some()) && request.headers.get("host").is_none() {
            head = head.header("host", &url[Position::BeforeHost..Position::AfterPort]);
        }
        if let Some((_, address)) = self.node {
            // Neither fails for an http or https URL. A name stays, since TLS checks the certificate against it.
            let _ = url.set_port(Some(address.port()));
            let _ = url.domain().is_none().then(|| url.set_ip_host(address.ip()));
        }
        let wire = head.uri(raw.unwrap_or("/")).body(request.body.clone());
        let wire = wire.map_err(|error| format!("a request that cannot be written: {error}"))?;
        if raw.is_some() {
            return Box::pin(self.send_raw(&url, wire)).await.map_err(|error| format!("a broken reply: {error}"));
        }
        let (head, body) = wire.into_parts();
        let builder = self.client.request(head.method, url).headers(head.headers);
        let builder = if body.is_empty() { builder } else { builder.body(body) };
        builder.send().await.map(Incoming::new).map_err(|error| describe(&error))
    }

    async fn send_raw(&self, url: &Url, wire: hyper::Request<String>) -> Result<Incoming, Box<dyn Error>> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let stream = match self.node {
            Some((_, address)) => TcpStream::connect(address).await?,
            None => TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await?,
        };
        if url.scheme() != "https" {
            return speak(stream, wire).await;
        }
        speak(TlsConnector::from(self.tls.clone()).connect(host.to_owned().try_into()?, stream).await?, wire).await
    }
}

/// The path and query of `url` as they stand, if they have dot segments. reqwest would resolve those.
fn raw_target(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://")?;
    let target = &rest[rest.find('/')?..];
    let mut segments = target.split('?').next()?.split('/');
    segments.any(|segment| segment == ".." || segment.eq_ignore_ascii_case("%2e%2e")).then_some(target)
}

async fn speak(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    wire: hyper::Request<String>,
) -> Result<Incoming, Box<dyn Error>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // This ends by itself once the sender and the response are dropped.
    tokio::spawn(connection);
    Ok(Incoming::new(sender.send_request(wire).await?.map(reqwest::Body::wrap).into()))
}
