//! What a caller presents with every request, whatever the protocol: a token, a proof of its key, and a workload's
//! identity.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use hopcheck_core::forge::proof::{Proof, ProofFault};
use hopcheck_core::forge::{Algorithm, KeyRing, Token};
use hopcheck_core::transcript::{Exchange, Headers, Request};
use hopcheck_core::wire::challenge::Challenge;
use hopcheck_core::wire::jws::{Jws, thumbprint};
use serde_json::Value;

use crate::http::{Connection, Incoming};
use crate::party::now;
use crate::recorder::Recorder;
use crate::world::World;

/// A node that wants a new nonce more often than this for one request will never be satisfied.
const MOST_NONCES: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Credentials {
    pub headers: Headers,
    pub query: Vec<(String, String)>,
    pub client_info: Option<Value>,
    /// Its token's `sub`.
    pub subject: Option<Value>,
    pub prover: Option<Prover>,
    /// The headers that name its workload and its tenant, where those are not the default caller's.
    pub passport: Option<Headers>,
}

/// How a caller makes its DPoP proofs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Prover {
    /// The token that `ath` is the hash of.
    pub token: Option<String>,
    pub fault: Option<ProofFault>,
    /// The `htu`, where that is not the request's URL.
    pub url: Option<String>,
    /// The `jti`, where that is not a fresh one.
    pub id: Option<String>,
    /// A proof to send in place of making one.
    pub ready_made: Option<String>,
}

/// The key that every bound token of a run is bound to, and the nonce that each node last gave.
pub(crate) struct Holder {
    keys: KeyRing,
    nonces: RefCell<HashMap<usize, String>>,
    changes: Cell<usize>,
}

impl Holder {
    pub fn new() -> Self {
        Self { keys: KeyRing::generate(), nonces: RefCell::default(), changes: Cell::default() }
    }

    /// What `cnf.jkt` holds.
    pub fn thumbprint(&self) -> String {
        thumbprint(&self.keys.jwk(Algorithm::Es256))
    }

    pub fn has_nonce(&self) -> bool {
        !self.nonces.borrow().is_empty()
    }

    /// Whether the nonce has changed so often that requests side by side would spoil each other's.
    pub fn nonce_rotates(&self) -> bool {
        self.changes.get() > MOST_NONCES
    }

    fn remember(&self, node: usize, nonce: &str) {
        let earlier = self.nonces.borrow_mut().insert(node, nonce.to_owned());
        self.changes.update(|changes| changes + usize::from(earlier.is_some_and(|earlier| earlier != nonce)));
    }

    /// The DPoP headers of a request to `node`.
    pub fn prove(&self, prover: &Prover, node: usize, method: &str, url: &str) -> Vec<String> {
        let Prover { token, fault, url: htu, id, ready_made } = prover;
        let nonces = self.nonces.borrow();
        let (nonce, url) = (nonces.get(&node).map(String::as_str), htu.as_deref().unwrap_or(url));
        let proof =
            Proof { keys: &self.keys, method, url, nonce, token: token.as_deref(), id: id.as_deref(), now: now() };
        ready_made.clone().map_or_else(|| proof.headers(*fault), |proof| vec![proof])
    }
}

impl Prover {
    pub fn of(token: &Token) -> Self {
        Self { token: Some(token.text.clone()), ..Self::default() }
    }
}

impl Credentials {
    pub fn authorization(value: impl Into<String>) -> Self {
        Self { headers: Headers(vec![("authorization".to_owned(), value.into())]), ..Self::default() }
    }

    /// The scheme that `token` is presented under.
    pub fn scheme(token: &Token) -> &'static str {
        if token.claims.get("cnf").is_some_and(|cnf| cnf["jkt"].is_string()) { "DPoP" } else { "Bearer" }
    }

    /// `token`, presented as its holder would.
    pub fn of(token: &Token) -> Self {
        Self::under(Self::scheme(token), token)
    }

    /// `token` after `scheme`, with a proof if that is DPoP in any spelling.
    pub fn under(scheme: &str, token: &Token) -> Self {
        Self {
            subject: token.claims.get("sub").cloned(),
            prover: scheme.eq_ignore_ascii_case("dpop").then(|| Prover::of(token)),
            ..Self::authorization(format!("{scheme} {}", token.text))
        }
    }

    /// Adds the passport and a fresh proof to `request`, which has the `headers` already.
    pub fn stamp(&self, world: &World<'_>, connection: &Connection, request: &mut Request) {
        for (name, value) in &self.passport.as_ref().unwrap_or(&world.passport).0 {
            if request.headers.get(name).is_none() {
                request.headers.set(name, value);
            }
        }
        let Some(prover) = &self.prover else { return };
        let proofs = world.holder.prove(prover, connection.node(), &request.method, request.location());
        request.headers.remove("dpop");
        request.headers.0.extend(proofs.into_iter().map(|proof| ("dpop".to_owned(), proof)));
    }

    /// Performs `exchange`, and again whenever the node asks for a proof with a nonce that it has not had.
    pub async fn perform(
        &self,
        recorder: &Recorder<'_>,
        connection: &Connection,
        exchange: &mut Exchange,
    ) -> Option<Incoming> {
        let world = recorder.world;
        let is_sound = |prover: &&Prover| prover.ready_made.is_none() && prover.fault.is_none();
        let mut tries = 0;
        loop {
            let incoming =
                recorder.perform_with(connection, exchange, |request| self.stamp(world, connection, request)).await;
            let (Some(nonce), Some(prover)) = (exchange.header("dpop-nonce"), &self.prover) else { return incoming };
            world.holder.remember(connection.node(), nonce);
            let sent = exchange.request.headers.get("dpop").and_then(Jws::parse);
            let is_news = sent.is_some_and(|proof| proof.claims["nonce"] != nonce);
            let is_deliberate = prover.ready_made.is_some()
                || matches!(prover.fault, Some(ProofFault::NoNonce | ProofFault::WrongNonce));
            tries += 1;
            if !(demands_nonce(exchange) && is_news) || is_deliberate || exchange.is_served() {
                return incoming;
            }
            if tries == MOST_NONCES {
                exchange.fault =
                    Some(prover).filter(is_sound).map(|_| "a demand for another nonce each time".to_owned());
                return incoming;
            }
        }
    }
}

fn demands_nonce(exchange: &Exchange) -> bool {
    const ERROR: &str = "use_dpop_nonce";
    Challenge::of(exchange, "dpop").is_some_and(|challenge| challenge.get("error") == Some(ERROR))
        || exchange.messages().iter().any(|message| message["error"] == ERROR)
}
