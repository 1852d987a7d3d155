//! The front of one hop in a chain. It records each request, and passes it on unchanged.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hopcheck_core::transcript::{Party, Request};
use http_body_util::BodyExt;

use super::listener::{Outgoing, Peer, Service};
use super::tls::Face;
use super::witness::Witness;

/// These describe one connection, and the relay has its own to each side.
const HOP_BY_HOP: [&str; 4] = ["connection", "keep-alive", "transfer-encoding", "content-length"];

pub(super) struct Relay {
    name: String,
    origin: String,
    hop: SocketAddr,
    client: reqwest::Client,
    witness: Arc<Witness>,
}

impl Relay {
    pub fn new(name: &str, origin: &str, hop: SocketAddr, witness: Arc<Witness>) -> Self {
        // The hop may be launched again, so no connection to it is kept. It speaks plain HTTP, and needs no roots.
        let builder = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).tls_certs_only([]);
        let client = builder.redirect(reqwest::redirect::Policy::none()).build().expect("the settings are sound");
        Self { name: name.to_owned(), origin: origin.to_owned(), hop, client, witness }
    }
}

impl Service for Relay {
    const KEEPS_ALIVE: bool = true;

    fn face(&self) -> Face {
        Face::Honest
    }

    async fn respond(&self, request: Request, peer: Peer<'_>) -> io::Result<Outgoing> {
        let target = request.url.strip_prefix(&self.origin).filter(|target| target.starts_with('/'));
        let url = format!("http://{}{}", self.hop, target.ok_or(io::ErrorKind::InvalidInput)?);
        let onward = self.client.request(request.method.parse().map_err(io::Error::other)?, url);
        let headers = request.headers.0.iter().filter(|(name, _)| !HOP_BY_HOP.contains(&name.as_str()));
        let onward =
            headers.fold(onward, |onward, (name, value)| onward.header(name, value)).body(request.body.clone());
        self.witness.record(Party::Hop, format!("{} {} at {}", request.method, peer.path, self.name), request, None);

        let mut response = hyper::Response::from(onward.send().await.map_err(io::Error::other)?);
        for name in HOP_BY_HOP {
            response.headers_mut().remove(name);
        }
        Ok(response.map(|body| body.map_err(io::Error::other).boxed()))
    }
}
