//! gRPC's own transport: HTTP/2 with no upgrade, and protobuf in place of the transcript's JSON.

use std::error::Error;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::Mutex;

use super::Incoming;
use super::connection::{Dialler, Socket};
use crate::a2a::protobuf::Rpc;

/// One HTTP/2 connection, opened on first use and again if it has closed.
#[derive(Debug, Default)]
pub(super) struct Channel(Mutex<Option<Link>>);

#[derive(Debug, Clone)]
struct Link {
    sender: SendRequest<Full<Bytes>>,
    own_port: u16,
}

impl Channel {
    /// Sends `request`, whose body is JSON, and returns as soon as the response's head is there.
    pub async fn send(
        &self,
        dialler: Dialler<'_>,
        request: hyper::Request<String>,
    ) -> Result<Incoming, Box<dyn Error>> {
        let rpc = Rpc::at(request.uri().path()).ok_or("no gRPC method has this path")?;
        let (head, body) = request.into_parts();
        let frame = rpc.request.frame(&serde_json::from_str(&body)?)?;
        let Link { mut sender, own_port } = self.link(dialler).await?;
        let response = sender.send_request(hyper::Request::from_parts(head, frame.into())).await?;
        Ok(Incoming::new(response.map(reqwest::Body::wrap).into()).framed(rpc.response, own_port))
    }

    async fn link(&self, dialler: Dialler<'_>) -> Result<Link, Box<dyn Error>> {
        let mut slot = self.0.lock().await;
        if let Some(link) = slot.as_ref().filter(|link| !link.sender.is_closed()) {
            return Ok(link.clone());
        }
        let Socket { stream, own_port } = dialler.dial(&[b"h2"]).await?;
        let (sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        // This ends by itself once the senders and the responses are dropped.
        tokio::spawn(connection);
        Ok(slot.insert(Link { sender, own_port }).clone())
    }
}
