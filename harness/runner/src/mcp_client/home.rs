//! What lasts for a client's whole run: its key, and the callback and metadata document that we host for it.

use std::net::Ipv4Addr;

use hopcheck_core::Place;
use hopcheck_core::flow::visit::Given;
use hopcheck_core::forge::KeyRing;
use hopcheck_core::transcript::Request;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::Error;
use crate::party::{Acceptors, Listener, Peer, Reply, Site, reply};
use crate::theatre::{Theatre, Venue};

pub(super) struct Home {
    tls: Acceptors,
    /// Where the public parties are, in the sealed network.
    public: Option<Venue>,
    /// The client's keys, for `private_key_jwt`.
    pub keys: KeyRing,
    pub redirect_uri: String,
    pub document_url: String,
    _listeners: JoinSet<()>,
}

impl Home {
    pub async fn open(Theatre { plan, authority, tls, .. }: &Theatre<'_>) -> Result<Self, Error> {
        let public = plan.sealed().ok().map(|sealed| {
            let (address, name) = (sealed.address(Place::Public), Some(sealed.name(Place::Public)));
            authority.acceptors(name, address.into()).map(|tls| Venue { address, name, tls: Some(tls) })
        });
        let bind = |tls| Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), None, tls);
        let (callback, document) = (bind(None).await?, bind(Some(tls.clone())).await?);
        let (redirect_uri, document_url) =
            (format!("{}/callback", callback.origin), format!("{}/client.json", document.origin));
        let metadata = json!({
            "client_id": document_url,
            "client_name": "The client under test",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_method": "none",
        });
        Ok(Self {
            _listeners: JoinSet::from_iter([callback.serve(Page(json!({"ok": true}))), document.serve(Page(metadata))]),
            tls: tls.clone(),
            public: public.transpose()?,
            keys: KeyRing::generate(),
            redirect_uri,
            document_url,
        })
    }

    /// Where the parties of the world `given` listen. A public one has no place outside the sealed network.
    pub fn venue(&self, given: Given) -> Option<Venue> {
        if given.public { self.public.clone() } else { Some(Venue::on_loopback(given.tls.then(|| self.tls.clone()))) }
    }
}

/// A host with one document at every path.
struct Page(Value);

impl Site for Page {
    const KEEPS_ALIVE: bool = false;

    fn answer(&self, _: Request, _: Peer<'_>) -> Option<Reply> {
        Some(reply(200, &self.0).into())
    }
}
