//! A client's own site, for its metadata documents or its webhooks, over https and over plain http.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use hopcheck_core::Place;
use hopcheck_core::transcript::{Party, Request, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinSet;

use super::Parties;
use super::listener::{Listener, Peer, reply};
use super::witness::Mock;
use crate::{Error, Sealed};

/// Listens until it is dropped.
pub(crate) struct Documents {
    pub origin: String,
    pub plain_origin: String,
    pub address: IpAddr,
    shelf: Arc<Shelf>,
    _tasks: JoinSet<()>,
}

/// What is served, by the last segment of its path.
#[derive(Default)]
struct Shelf(Mutex<HashMap<String, Response>>);

impl Documents {
    /// On loopback, or at the public-looking address in the `sealed` network.
    pub async fn open(parties: &Parties, sealed: Option<Sealed>) -> Result<Self, Error> {
        let address = sealed.map_or(Ipv4Addr::LOCALHOST, |sealed| sealed.address(Place::Public));
        let (name, address) = (sealed.map(|sealed| sealed.name(Place::Public)), SocketAddr::from((address, 0)));
        let tls = parties.authority.acceptors(name, address.ip())?;
        let listeners = [Listener::bind(address, name, Some(tls)).await?, Listener::bind(address, name, None).await?];
        let [origin, plain_origin] = listeners.each_ref().map(|listener| listener.origin.clone());
        let shelf = Arc::new(Shelf::default());
        let serve = |listener| parties.witness.clone().serve(listener, Party::Client, shelf.clone());
        Ok(Self {
            origin,
            plain_origin,
            address: address.ip(),
            _tasks: listeners.map(serve).into_iter().collect(),
            shelf,
        })
    }

    pub fn publish(&self, name: &str, response: Response) {
        self.shelf.0.lock().insert(name.to_owned(), response);
    }
}

impl Mock for Shelf {
    fn answer(&self, _: &Request, peer: Peer<'_>) -> Option<Response> {
        let published = self.0.lock().get(peer.path.rsplit('/').next().unwrap_or_default()).cloned();
        Some(published.unwrap_or_else(|| reply(404, &json!({"error": "not_found"}))))
    }
}
