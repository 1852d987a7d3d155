//! A DPoP proof, and the questions that both a token endpoint and a resource ask of it (RFC 9449, section 4.3).

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use jsonwebtoken::{
    DecodingKey,
    jwk::{Jwk, ThumbprintHash},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    bearer::now,
    es256,
    recent::Recent,
    secrets::{TagKey, s256},
};

pub const HEADER: &str = "dpop";
/// How far `iat` may be from now, and how often the nonce changes.
pub const WINDOW_SECONDS: f64 = 300.0;

pub struct Proof<'a> {
    text: &'a str,
    header: Value,
    pub claims: Value,
    jwk: Jwk,
    pub thumbprint: String,
}

impl<'a> Proof<'a> {
    pub fn decode(text: &'a str) -> Option<Self> {
        // The library's own header type would drop a private key unseen.
        let header: Value = serde_json::from_slice(&BASE64URL.decode(text.split('.').next()?).ok()?).ok()?;
        let jwk = Jwk::deserialize(&header["jwk"]).ok()?;
        let thumbprint = jwk.thumbprint(ThumbprintHash::SHA256).ok()?;
        Some(Self { text, header, claims: es256::unverified_claims(text)?, jwk, thumbprint })
    }

    pub fn is_typed(&self) -> bool {
        self.header["typ"] == "dpop+jwt"
    }

    pub fn is_public(&self) -> bool {
        self.header["jwk"].get("d").is_none()
    }

    pub fn is_signed(&self) -> bool {
        DecodingKey::from_jwk(&self.jwk).is_ok_and(|key| es256::signed_claims(self.text, &key).is_some())
    }

    pub fn has_id(&self) -> bool {
        self.claims["jti"].as_str().is_some_and(|id| !id.is_empty())
    }

    pub fn is_fresh(&self) -> bool {
        self.claims["iat"].as_f64().is_some_and(|made| (now() - made).abs() < WINDOW_SECONDS)
    }

    /// The nonce before the current one is still taken, for a client that was given it a moment ago.
    pub fn has_nonce(&self, key: &TagKey) -> bool {
        [now(), now() - WINDOW_SECONDS].into_iter().any(|time| self.claims["nonce"] == nonce_at(key, time))
    }

    /// The flaw that asks each key for a nonce once, and never looks at it.
    pub fn has_any_nonce<const N: usize>(&self, challenged_keys: &Recent<String, (), N>) -> bool {
        !challenged_keys.insert(self.thumbprint.clone(), ()) || self.claims["nonce"].is_string()
    }

    /// Names the proof by its key and `jti`, so that signing it again does not make it new.
    pub fn fingerprint(&self) -> String {
        s256(format!("{} {}", self.thumbprint, self.claims["jti"]))
    }
}

pub fn nonce(key: &TagKey) -> String {
    nonce_at(key, now())
}

fn nonce_at(key: &TagKey, time: f64) -> String {
    key.tag("nonce", &(time / WINDOW_SECONDS).floor().to_string())
}
