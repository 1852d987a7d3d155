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
use url::Url;

use super::grpc::Channel;
use super::{Incoming, describe};
use crate::a2a::protobuf;

/// One caller's TCP connection, opened on first use. Clones share it.
#[derive(Debug, Clone)]
pub(crate) struct Connection {
    client: reqwest::Client,
    channel: Arc<Channel>,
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
        Self {
            client: client.expect("a client with ready TLS settings can be built"),
            channel: Arc::default(),
            tls: tls.into(),
            node,
        }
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
        let dialler = Dialler { connection: self, url: &url };
        let broken = |error| format!("a broken reply: {error}");
        if request.headers.has_media_type(protobuf::MEDIA_TYPE) {
            // HTTP/2 has the Host in its URL.
            let host = request.headers.get("host").unwrap_or(url.authority());
            let mut wire = write(request, &format!("{}://{host}{}", url.scheme(), url.path()))?;
            wire.headers_mut().remove("host");
            return Box::pin(self.channel.send(dialler, wire)).await.map_err(broken);
        }
        let raw = raw_target(&request.url);
        let mut wire = write(request, raw.unwrap_or("/"))?;
        if raw.is_some() || self.node.is_some() {
            let host = HeaderValue::from_str(url.authority()).map_err(|error| error.to_string())?;
            wire.headers_mut().entry("host").or_insert(host);
        }
        if raw.is_some() {
            return Box::pin(send_raw(dialler, wire)).await.map_err(broken);
        }
        if let Some((_, address)) = self.node {
            // Neither fails for an http or https URL. A name stays, since TLS checks the certificate against it.
            let _ = url.set_port(Some(address.port()));
            let _ = url.domain().is_none().then(|| url.set_ip_host(address.ip()));
        }
        let (head, body) = wire.into_parts();
        let builder = self.client.request(head.method, url).headers(head.headers);
        let builder = if body.is_empty() { builder } else { builder.body(body) };
        builder.send().await.map(Incoming::new).map_err(|error| describe(&error))
    }
}

/// `request` as hyper takes it, for `target`.
fn write(request: &Request, target: &str) -> Result<hyper::Request<String>, String> {
    let mut head = hyper::Request::builder().method(request.method.as_str()).uri(target);
    for (name, value) in &request.headers.0 {
        let value = HeaderValue::from_bytes(value.as_bytes())
            .map_err(|_| format!("the value for {name} cannot go in a header"))?;
        head = head.header(name, value);
    }
    head.body(request.body.clone()).map_err(|error| format!("a request that cannot be written: {error}"))
}

/// Opens sockets of our own, for what reqwest cannot send.
pub(super) struct Dialler<'a> {
    connection: &'a Connection,
    url: &'a Url,
}

pub(super) struct Socket {
    pub stream: Box<dyn Stream>,
    pub own_port: u16,
}

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

impl Dialler<'_> {
    /// `protocols` are offered in any TLS handshake.
    pub async fn dial(self, protocols: &[&[u8]]) -> Result<Socket, Box<dyn Error>> {
        let Self { connection, url } = self;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let stream = match connection.node {
            Some((_, address)) => TcpStream::connect(address).await?,
            None => TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await?,
        };
        stream.set_nodelay(true)?;
        let own_port = stream.local_addr()?.port();
        if url.scheme() != "https" {
            return Ok(Socket { stream: Box::new(stream), own_port });
        }
        let mut tls = ClientConfig::clone(&connection.tls);
        tls.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        let stream = TlsConnector::from(Arc::new(tls)).connect(host.to_owned().try_into()?, stream).await?;
        Ok(Socket { stream: Box::new(stream), own_port })
    }
}

/// The path and query of `url` as they stand, if they have dot segments. reqwest would resolve those.
fn raw_target(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://")?;
    let target = &rest[rest.find('/')?..];
    let mut segments = target.split('?').next()?.split('/');
    segments.any(|segment| segment == ".." || segment.eq_ignore_ascii_case("%2e%2e")).then_some(target)
}

async fn send_raw(dialler: Dialler<'_>, wire: hyper::Request<String>) -> Result<Incoming, Box<dyn Error>> {
    let stream = TokioIo::new(dialler.dial(&[]).await?.stream);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    // This ends by itself once the sender and the response are dropped.
    tokio::spawn(connection);
    Ok(Incoming::new(sender.send_request(wire).await?.map(reqwest::Body::wrap).into()))
}
