//! Checks that whoever sends a token holds the key that it is bound to (RFC 9449, sections 4.3, 7 and 9).

use std::time::Duration;

use serde_json::Value;
use url::{Position, Url};

use super::{
    Arrival, Settings,
    settings::Dpop,
    spent::{Against, Spent},
};
use crate::{
    Error,
    bearer::{Refusal, Scheme, presented_under, require},
    environment::Environment,
    guard::{Guard, Guards},
    head::header,
    proof::{self, HEADER, Proof, WINDOW_SECONDS},
    recent::Recent,
    secrets::{TagKey, s256},
    store::SharedSet,
};

const AGAINST: Against = Against { replay: Guard::DpopReplay, race: Guard::DpopRace, other_node: Guard::DpopCluster };

pub struct Proofs {
    nonce_key: Option<TagKey>,
    used: Spent,
    /// Filled only by a server that lacks [`Guard::DpopNonce`].
    challenged_keys: Recent<String, ()>,
    guards: Guards,
}

impl Proofs {
    pub fn new(
        environment: &Environment,
        settings: &Settings,
        key: &TagKey,
        guards: &Guards,
    ) -> Result<Option<Self>, Error> {
        if settings.dpop == Dpop::Off {
            return Ok(None);
        }
        // A proof that is dated ahead is fresh for two windows.
        let used =
            SharedSet::open(environment.state_dir.join("proofs"), Duration::from_secs_f64(2.0 * WINDOW_SECONDS))?;
        Ok(Some(Self {
            nonce_key: (settings.dpop == Dpop::WithNonce).then(|| key.clone()),
            used: Spent::behind(&AGAINST, used, guards),
            challenged_keys: Recent::default(),
            guards: guards.clone(),
        }))
    }

    pub async fn check(&self, request: Arrival<'_>, token: &str, claims: &Value) -> Result<(), Refusal> {
        let has_scheme = presented_under(Scheme::Dpop, request.head, &self.guards).is_ok();
        let (bound_key, text) = (claims["cnf"]["jkt"].as_str(), header(request.head, HEADER));
        if self.guards.off(Guard::DpopRequired) && !(has_scheme && bound_key.is_some() && text.is_some()) {
            return Ok(());
        }
        require(has_scheme && bound_key.is_some(), "The token must be bound to a key, and sent under DPoP")?;
        let proof = text.and_then(Proof::decode).ok_or(Refusal::InvalidProof("No proof can be decoded"))?;

        let is_alone = request.head.headers.get_all(HEADER).iter().count() == 1;
        let is_well_formed = is_alone && proof.is_typed() && proof.is_public() && proof.has_id();
        self.demand(Guard::DpopForm, is_well_formed, "There must be one well-formed proof")?;
        self.demand(Guard::DpopSignature, proof.is_signed(), "The proof's key did not sign it with ES256")?;
        self.demand(Guard::DpopRequest, self.is_for(&proof, request), "The proof is for another request")?;
        self.demand(Guard::DpopTokenHash, proof.claims["ath"] == s256(token), "The proof is for another token")?;
        self.demand(Guard::DpopFreshness, proof.is_fresh(), "The proof is not fresh")?;
        if self.guards.on(Guard::DpopBinding) {
            require(bound_key == Some(&proof.thumbprint), "The token is bound to another key")?;
        }
        self.check_nonce(&proof)?;

        // Last, so that only a token's holder can add to the store.
        if proof.has_id() && !self.used.spend(&proof.fingerprint()).await.map_err(|_| Refusal::Outage)? {
            return Err(Refusal::InvalidProof("The proof has been used"));
        }
        Ok(())
    }

    fn demand(&self, guard: Guard, holds: bool, reason: &'static str) -> Result<(), Refusal> {
        if holds || self.guards.off(guard) { Ok(()) } else { Err(Refusal::InvalidProof(reason)) }
    }

    fn is_for(&self, proof: &Proof, Arrival { origin, head, .. }: Arrival<'_>) -> bool {
        let Some(named) = proof.claims["htu"].as_str() else { return false };
        let is_same_url = if self.guards.on(Guard::DpopNormalisation) {
            let normalised = |url: &str| Url::parse(url).ok().map(|url| url[..Position::AfterPath].to_owned());
            normalised(named).is_some_and(|named| Some(named) == normalised(&format!("{origin}{}", head.uri.path())))
        } else {
            named == format!("{origin}{}", head.uri)
        };
        is_same_url && proof.claims["htm"] == head.method.as_str()
    }

    fn check_nonce(&self, proof: &Proof) -> Result<(), Refusal> {
        let Some(key) = &self.nonce_key else { return Ok(()) };
        let has_nonce = if self.guards.on(Guard::DpopNonce) {
            proof.has_nonce(key)
        } else {
            proof.has_any_nonce(&self.challenged_keys)
        };
        if has_nonce { Ok(()) } else { Err(Refusal::NonceNeeded(proof::nonce(key))) }
    }
}
