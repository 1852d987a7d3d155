//! Serves one host over HTTP/1.1, and HTTP/2 if it wants gRPC, with or without TLS.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use hopcheck_core::transcript::{Headers, Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{HeaderName, HeaderValue};
use hyper::service::service_fn;
use hyper::{HeaderMap, Version};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::tls::{Acceptors, Face};
use crate::Error;
use crate::http::{LARGEST_BODY, headers_of};

/// Each stream of HTTP/2 may hold a whole body in memory.
const MOST_STREAMS: u32 = 16;
const GRPC_STATUS: &str = "grpc-status";

/// What a listener serves.
pub(crate) trait Site: Send + Sync + 'static {
    /// Whether a connection may carry several requests.
    const KEEPS_ALIVE: bool;
    /// Whether a connection may be HTTP/2 as well.
    const SPEAKS_HTTP2: bool = false;

    /// The reply to `request`, or `None` to close the connection.
    fn answer(&self, request: Request, peer: Peer<'_>) -> Option<Reply>;

    /// The certificate that a new TLS connection meets.
    fn face(&self) -> Face {
        Face::Honest
    }
}

/// What a listener serves, at its most general: the answer may take time, and its body may be any bytes.
pub(crate) trait Service: Send + Sync + 'static {
    /// Whether a connection may carry several requests.
    const KEEPS_ALIVE: bool;
    /// Whether a connection may be HTTP/2 as well.
    const SPEAKS_HTTP2: bool = false;

    /// The response to `request`. An error closes the connection.
    fn respond(&self, request: Request, peer: Peer<'_>) -> impl Future<Output = io::Result<Outgoing>> + Send;

    /// The certificate that a new TLS connection meets.
    fn face(&self) -> Face;
}

pub(crate) type Outgoing = hyper::Response<BoxBody<Bytes, io::Error>>;

/// What the listener knows about a request.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Peer<'a> {
    pub path: &'a str,
    /// The body as it came, which the request holds as text.
    pub body: &'a [u8],
    /// Whether the caller went on in spite of an untrusted certificate.
    pub is_deceived: bool,
}

/// A response, and the rest of its body if that is a stream.
pub(crate) struct Reply {
    pub response: Response,
    pub rest: Option<UnboundedReceiver<String>>,
    /// When it goes out, if that is not at once.
    pub held_until: Option<Instant>,
    /// gRPC frames, which go out in place of the response's text. Its `grpc-status` then follows them as a trailer.
    pub frames: Option<Vec<u8>>,
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self { response, rest: None, held_until: None, frames: None }
    }
}

/// A JSON response.
pub(crate) fn reply(status: u16, body: &Value) -> Response {
    reply_as(status, "application/json", body.to_string())
}

/// A response of any type.
pub(crate) fn reply_as(status: u16, media_type: &str, body: String) -> Response {
    let headers = Headers(vec![("content-type".to_owned(), media_type.to_owned())]);
    Response { status, headers, body, ..Response::default() }
}

/// A redirect to `location`.
pub(crate) fn redirect(status: u16, location: &str) -> Response {
    let mut response = reply_as(status, "text/plain", String::new());
    response.headers.set("location", location);
    response
}

pub(crate) struct Listener {
    /// How the target addresses it.
    pub origin: String,
    socket: TcpListener,
    tls: Option<Acceptors>,
}

/// What the connections of one listener share.
struct Host<S> {
    origin: String,
    tls: Option<Acceptors>,
    site: S,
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

    pub async fn serve(self, site: impl Service) {
        let host = Arc::new(Host { origin: self.origin, tls: self.tls, site });
        let mut connections = JoinSet::new();
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => drop(connections.spawn(host.clone().connection(stream))),
                // Out of descriptors, most likely, and only a connection that ends gives one back.
                Err(_) if connections.is_empty() => tokio::task::yield_now().await,
                Err(_) => drop(connections.join_next().await),
            }
            while connections.try_join_next().is_some() {}
        }
    }
}

impl<S: Service> Host<S> {
    async fn connection(self: Arc<Self>, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return self.speak(stream, false).await };
        let face = self.site.face();
        let stream = tls.of(face).accept(stream).await?;
        self.speak(stream, face != Face::Honest).await
    }

    async fn speak(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        is_deceived: bool,
    ) -> io::Result<()> {
        let service = service_fn(move |request| self.clone().exchange(request, is_deceived));
        let mut builder = auto::Builder::new(TokioExecutor::new());
        // A request counts even if its sender has gone without waiting for the answer.
        builder.http1().half_close(true).keep_alive(S::KEEPS_ALIVE);
        builder.http2().max_concurrent_streams(MOST_STREAMS);
        let builder = if S::SPEAKS_HTTP2 { builder } else { builder.http1_only() };
        builder.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    async fn exchange(self: Arc<Self>, request: hyper::Request<Incoming>, is_deceived: bool) -> io::Result<Outgoing> {
        let (head, mut incoming) = request.into_parts();
        // A body that breaks off or passes the limit is kept as far as it got, since it may hold a secret.
        let mut body = Vec::new();
        while body.len() <= LARGEST_BODY
            && let Some(Ok(frame)) = incoming.frame().await
        {
            body.extend(frame.data_ref().into_iter().flatten());
        }
        // HTTP/2 gives the authority too.
        let path = head.uri.path_and_query().filter(|_| head.version == Version::HTTP_2);
        let request = Request {
            method: head.method.to_string(),
            url: self.origin.clone() + &path.map_or_else(|| head.uri.to_string(), ToString::to_string),
            headers: headers_of(&head.headers),
            body: String::from_utf8_lossy(&body).into_owned(),
        };
        self.site.respond(request, Peer { path: head.uri.path(), body: &body, is_deceived }).await
    }
}

impl<S: Site> Service for S {
    const KEEPS_ALIVE: bool = <S as Site>::KEEPS_ALIVE;
    const SPEAKS_HTTP2: bool = <S as Site>::SPEAKS_HTTP2;

    fn face(&self) -> Face {
        Site::face(self)
    }

    async fn respond(&self, request: Request, peer: Peer<'_>) -> io::Result<Outgoing> {
        let reply = self.answer(request, peer);
        let Reply { response: Response { status, mut headers, body, .. }, rest, held_until, frames } =
            reply.ok_or(io::ErrorKind::ConnectionAborted)?;
        if let Some(moment) = held_until {
            sleep_until(moment).await;
        }

        let body = match (rest, frames) {
            (_, Some(frames)) => {
                let code = HeaderValue::from_str(headers.get(GRPC_STATUS).unwrap_or("0")).map_err(io::Error::other)?;
                headers.remove(GRPC_STATUS);
                let trailers = HeaderMap::from_iter([(HeaderName::from_static(GRPC_STATUS), code)]);
                let parts = [Frame::data(frames.into()), Frame::trailers(trailers)];
                BodyExt::boxed(StreamBody::new(stream::iter(parts.map(Ok))))
            }
            (None, None) => body.map_err(io::Error::other).boxed(),
            (Some(mut rest), None) => {
                let chunks = stream::iter([body]).chain(stream::poll_fn(move |context| rest.poll_recv(context)));
                BodyExt::boxed(StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk.into())))))
            }
        };
        let builder = headers
            .0
            .into_iter()
            .fold(hyper::Response::builder(), |builder, (name, value)| builder.header(name, value));
        builder.status(status).body(body).map_err(io::Error::other)
    }
}
