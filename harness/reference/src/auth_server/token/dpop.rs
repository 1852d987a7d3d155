//! Checks a DPoP proof at the token endpoint (RFC 9449, sections 4.3 and 8).

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use jsonwebtoken::{
    DecodingKey,
    jwk::{Jwk, ThumbprintHash},
};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::{
    Guard,
    auth_server::{Server, Store, call::Call, clients::Client, failure::Failure, keys, routes},
    bearer::now,
};

pub const HEADER: &str = "dpop";
/// How far `iat` may be from now, and how often the nonce changes.
const WINDOW_SECONDS: f64 = 300.0;

#[derive(Default)]
pub struct Proofs {
    /// By the key's thumbprint and `jti`.
    used: Store<()>,
    /// Filled only by a server that lacks [`Guard::AuthDpopNonce`].
    challenged_keys: Store<()>,
}

struct Proof<'a> {
    text: &'a str,
    header: Value,
    claims: Value,
    jwk: Jwk,
    thumbprint: String,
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
        proof.check(server)?;
    }
    Failure::new("use_dpop_nonce", "The proof needs the nonce in DPoP-Nonce").unless(proof.has_nonce(server))?;
    if guards.on(Guard::AuthDpopReplay) {
        let id = format!("{} {}", proof.thumbprint, proof.claims["jti"]);
        invalid("The proof has been used").unless(server.proofs.used.insert(keys::s256(&id), ()))?;
    }
    Ok(Some(proof.thumbprint))
}

impl<'a> Proof<'a> {
    fn decode(text: &'a str) -> Option<Self> {
        // The library's own header type would drop a private key unseen.
        let header: Value = serde_json::from_slice(&BASE64URL.decode(text.split('.').next()?).ok()?).ok()?;
        let jwk = Jwk::deserialize(&header["jwk"]).ok()?;
        let thumbprint = jwk.thumbprint(ThumbprintHash::SHA256).ok()?;
        Some(Self { text, header, claims: keys::unverified_claims(text)?, jwk, thumbprint })
    }

    fn check(&self, server: &Server) -> Result<(), Failure> {
        let Self { text, header, claims, jwk, .. } = self;
        invalid("The proof has the wrong type").unless(header["typ"] == "dpop+jwt")?;
        invalid("The proof holds a private key").unless(header["jwk"].get("d").is_none())?;
        let is_signed = DecodingKey::from_jwk(jwk).is_ok_and(|key| keys::signed_claims(text, &key).is_some());
        invalid("The proof's key did not sign it with ES256").unless(is_signed)?;

        invalid("The proof has no jti").unless(claims["jti"].as_str().is_some_and(|id| !id.is_empty()))?;
        let is_for_here = claims["htu"].as_str().is_some_and(|url| is_token_endpoint(server, url));
        invalid("The proof is for another request").unless(claims["htm"] == "POST" && is_for_here)?;
        let is_fresh = claims["iat"].as_f64().is_some_and(|made| (now() - made).abs() < WINDOW_SECONDS);
        invalid("The proof is not fresh").unless(is_fresh)
    }

    fn has_nonce(&self, server: &Server) -> bool {
        let presented = self.claims["nonce"].as_str();
        if server.guards.off(Guard::AuthDpopNonce) {
            // The flaw asks each key for a nonce once, and never looks at it.
            return !server.proofs.challenged_keys.insert(self.thumbprint.clone(), ()) || presented.is_some();
        }
        // The one before is still taken, for a client that was given it a moment ago.
        [now(), now() - WINDOW_SECONDS].into_iter().any(|time| presented == Some(&nonce_at(server, time)))
    }
}

fn is_token_endpoint(server: &Server, htu: &str) -> bool {
    let endpoint = server.url(routes::TOKEN);
    if server.guards.off(Guard::AuthDpopNormalisation) {
        return htu == endpoint;
    }
    Url::parse(htu).is_ok_and(|url| url[..url::Position::AfterPath] == endpoint)
}

pub fn nonce(server: &Server) -> String {
    nonce_at(server, now())
}

fn nonce_at(server: &Server, time: f64) -> String {
    server.keys.tag("nonce", &(time / WINDOW_SECONDS).floor().to_string())
}

fn invalid(description: &'static str) -> Failure {
    Failure::new("invalid_dpop_proof", description)
}
