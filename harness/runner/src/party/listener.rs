//! Serves one party over HTTP/1.1, with or without TLS, and records every request that it gets.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hopcheck_core::transcript::{Headers, Party, Request, Response};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::Witness;
use super::tls::Acceptors;
use crate::Error;
use crate::http::{LARGEST_BODY, headers_of};

/// A party's behaviour.
pub(super) trait Mock: Send + Sync + 'static {
    /// The response to `request`, or `None` to close the connection.
    fn answer(&self, request: &Request, peer: Peer<'_>) -> Option<Response>;

    /// While this is set, new connections meet an untrusted certificate, and are recorded under this tag.
    fn impostor(&self) -> Option<String> {
        None
    }
}

/// What the listener knows about a request.
#[derive(Debug, Clone, Copy)]
pub(super) struct Peer<'a> {
    pub path: &'a str,
    /// Whether the caller went on in spite of an untrusted certificate.
    pub is_deceived: bool,
}

/// A JSON response.
pub(super) fn reply(status: u16, body: &Value) -> Response {
    reply_as(status, "application/json", body.to_string())
}

/// A response of any type.
pub(super) fn reply_as(status: u16, media_type: &str, body: String) -> Response {
    let headers = Headers(vec![("content-type".to_owned(), media_type.to_owned())]);
    Response { status, headers, body, ..Response::default() }
}

pub(super) struct Listener {
    /// How the target addresses it.
    pub origin: String,
    socket: TcpListener,
    tls: Option<Acceptors>,
}

/// What the connections of one listener share.
struct Site {
    origin: String,
    tls: Option<Acceptors>,
    party: Party,
    mock: Arc<dyn Mock>,
    witness: Arc<Witness>,
}

impl Listener {
    pub async fn bind(address: SocketAddr, name: Option<&str>, tls: Option<Acceptors>) -> Result<Self, Error> {
        let failed = |source| Error::Listen { address, source };
        let socket = TcpListener::bind(address).await.map_err(failed)?;
        let bound = socket.local_addr().map_err(failed)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let authority = name.map_or_else(|| bound.to_string(), |name| format!("{name}:{}", bound.port()));
        Ok(Self { origin: format!("{scheme}://{authority}"), socket, tls })
    }

    pub async fn serve(self, party: Party, mock: Arc<dyn Mock>, witness: Arc<Witness>) {
        let site = Arc::new(Site { origin: self.origin, tls: self.tls, party, mock, witness });
        let mut connections = JoinSet::new();
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => drop(connections.spawn(site.clone().connection(stream))),
                // Out of descriptors, most likely, and only a connection that ends gives one back.
                Err(_) => drop(connections.join_next().await),
            }
            while connections.try_join_next().is_some() {}
        }
    }
}

impl Site {
    async fn connection(self: Arc<Self>, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        match (&self.tls, self.mock.impostor()) {
            (None, _) => self.speak(stream, false).await,
            (Some(tls), None) => self.speak(tls.honest.accept(stream).await?, false).await,
            (Some(tls), Some(tag)) => {
                let hello = Request {
                    method: "CONNECT".to_owned(),
                    url: format!("{}/#{tag}", self.origin),
                    ..Request::default()
                };
                self.witness.record(self.party, "a TLS handshake with an impostor".to_owned(), hello, None);
                self.speak(tls.impostor.accept(stream).await?, true).await
            }
        }
    }

    async fn speak(&self, stream: impl AsyncRead + AsyncWrite + Unpin, is_deceived: bool) -> io::Result<()> {
        let service = service_fn(|request| self.exchange(request, is_deceived));
        // With no connection left open, the next request always meets the certificate of the moment.
        let served = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        served.await.map_err(io::Error::other)
    }

    async fn exchange(
        &self,
        request: hyper::Request<Incoming>,
        is_deceived: bool,
    ) -> io::Result<hyper::Response<String>> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, LARGEST_BODY).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let request = Request {
            method: head.method.to_string(),
            url: format!("{}{}", self.origin, head.uri),
            headers: headers_of(&head.headers),
            body: String::from_utf8_lossy(&body).into_owned(),
        };
        let response = self.mock.answer(&request, Peer { path: head.uri.path(), is_deceived });
        self.witness.record(self.party, format!("{} {}", head.method, head.uri.path()), request, response.clone());

        let Response { status, headers, body, .. } = response.ok_or(io::ErrorKind::ConnectionAborted)?;
        let builder = headers
            .0
            .into_iter()
            .fold(hyper::Response::builder(), |builder, (name, value)| builder.header(name, value));
        builder.status(status).body(body).map_err(io::Error::other)
    }
}
