//! What lasts for a client's whole run: the CA, its key, and the callback and metadata document that we host for it.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use hopcheck_core::Place;
use hopcheck_core::flow::visit::Given;
use hopcheck_core::forge::KeyRing;
use hopcheck_core::transcript::Request;
use rcgen::KeyPair;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::JoinSet;

use super::scene::Venue;
use crate::party::{Acceptors, Authority, Listener, Peer, Reply, Site, reply};
use crate::{Error, Sealed};

pub(super) struct Home {
    tls: Acceptors,
    /// Where the public parties are, in the sealed network.
    public: Option<Venue>,
    /// Where the client finds the certificate of the CA.
    pub authority_file: PathBuf,
    /// The client's keys, for `private_key_jwt`.
    pub keys: KeyRing,
    pub redirect_uri: String,
    pub document_url: String,
    scratch: TempDir,
    _listeners: JoinSet<()>,
}

impl Home {
    pub async fn open(sealed: Option<Sealed>) -> Result<Self, Error> {
        let scratch = crate::scratch()?;
        let authority = Authority::new(KeyPair::generate()?)?;
        let tls = authority.acceptors(None, Ipv4Addr::LOCALHOST.into())?;
        let public = sealed.map(|sealed| {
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
            authority_file: authority.publish(scratch.path())?,
            _listeners: JoinSet::from_iter([callback.serve(Page(json!({"ok": true}))), document.serve(Page(metadata))]),
            tls,
            public: public.transpose()?,
            keys: KeyRing::generate(),
            redirect_uri,
            document_url,
            scratch,
        })
    }

    /// Where the parties of the world `given` listen. A public one has no place outside the sealed network.
    pub fn venue(&self, given: Given) -> Option<Venue> {
        let on_loopback =
            || Venue { address: Ipv4Addr::LOCALHOST, name: None, tls: given.tls.then(|| self.tls.clone()) };
        if given.public { self.public.clone() } else { Some(on_loopback()) }
    }

    /// A folder that is removed when the run ends.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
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
