//! Checks a DPoP proof at the token endpoint (RFC 9449, sections 4.3 and 8).

use url::Url;

use crate::{
    Guard,
    auth_server::{Server, Store, call::Call, clients::Client, failure::Failure, routes},
    proof::{self, HEADER, Proof},
};

#[derive(Default)]
pub struct Proofs {
    /// By the key's thumbprint and `jti`.
    used: Store<()>,
    /// Filled only by a server that lacks [`Guard::AuthDpopNonce`].
    challenged_keys: Store<()>,
}

/// The thumbprint of the key that the request proves it holds, if it has a proof.
pub fn proven_key(server: &Server, call: &Call, client: &Client) -> Result<Option<String>, Failure> {
    let guards = &server.guards;
    let count = call.headers.get_all(HEADER).iter().count();
    if count == 0 {
        let is_required = client.metadata.dpop_bound_access_tokens && guards.on(Guard::AuthDpopRequired);
        return invalid("This client always sends a proof").unless(!is_required).map(|()| None);
    }
    let Some(proof) = call.header(HEADER).and_then(Proof::decode) else {
        return invalid("The proof cannot be decoded").unless(guards.off(Guard::AuthDpopProof)).map(|()| None);
    };
    if guards.on(Guard::AuthDpopProof) {
        invalid("There is more than one proof").unless(count == 1)?;
        check(&proof, server)?;
    }
    Failure::new("use_dpop_nonce", "The proof needs the nonce in DPoP-Nonce").unless(has_nonce(&proof, server))?;
    if guards.on(Guard::AuthDpopReplay) {
        invalid("The proof has been used").unless(server.proofs.used.insert(proof.fingerprint(), ()))?;
    }
    Ok(Some(proof.thumbprint))
}

fn check(proof: &Proof, server: &Server) -> Result<(), Failure> {
    invalid("The proof has the wrong type").unless(proof.is_typed())?;
    invalid("The proof holds a private key").unless(proof.is_public())?;
    invalid("The proof's key did not sign it with ES256").unless(proof.is_signed())?;

    invalid("The proof has no jti").unless(proof.has_id())?;
    let is_for_here = proof.claims["htu"].as_str().is_some_and(|url| is_token_endpoint(server, url));
    invalid("The proof is for another request").unless(proof.claims["htm"] == "POST" && is_for_here)?;
    invalid("The proof is not fresh").unless(proof.is_fresh())
}

fn has_nonce(proof: &Proof, server: &Server) -> bool {
    if server.guards.off(Guard::AuthDpopNonce) {
        return proof.has_any_nonce(&server.proofs.challenged_keys);
    }
    proof.has_nonce(&server.keys.mac)
}

fn is_token_endpoint(server: &Server, htu: &str) -> bool {
    let endpoint = server.url(routes::TOKEN);
    if server.guards.off(Guard::AuthDpopNormalisation) {
        return htu == endpoint;
    }
    Url::parse(htu).is_ok_and(|url| url[..url::Position::AfterPath] == endpoint)
}

pub fn nonce(server: &Server) -> String {
    proof::nonce(&server.keys.mac)
}

fn invalid(description: &'static str) -> Failure {
    Failure::new("invalid_dpop_proof", description)
}
