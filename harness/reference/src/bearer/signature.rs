//! Decides which key and algorithm a JWT must verify under (RFC 8725, section 3.1), and verifies it.

use aws_lc_rs::{encoding::AsDer, rsa::PublicKeyComponents};
use base64::{Engine, prelude::BASE64_STANDARD};
use jsonwebtoken::{
    Algorithm, DecodingKey, DecodingKeyKind,
    jwk::{Jwk, JwkSet},
};
use serde::Deserialize;

use super::{Refusal, jws::Jws, keys::IssuerKeys, require};
use crate::{
    environment::Environment,
    guard::{Guard, Guards},
    outbound::Outbound,
};

pub struct Signatures {
    keys: IssuerKeys,
    client_secret: String,
    outbound: Outbound,
    guards: Guards,
}

impl Signatures {
    pub fn new(environment: &Environment, outbound: &Outbound, guards: &Guards) -> Self {
        Self {
            keys: IssuerKeys::new(environment.jwks_url.clone(), outbound.clone()),
            client_secret: environment.client.secret.clone(),
            outbound: outbound.clone(),
            guards: guards.clone(),
        }
    }

    pub async fn verify(&self, jws: &Jws<'_>) -> Result<(), Refusal> {
        let Some(label) = jws.header_text("alg").filter(|label| !label.eq_ignore_ascii_case("none")) else {
            return require(self.guards.off(Guard::TokensUnsigned), "The token is not signed");
        };
        let labelled = label.parse::<Algorithm>().ok();
        let verifies_as_labelled = |key: &DecodingKey| labelled.is_some_and(|algorithm| verifies(jws, key, algorithm));

        if self.guards.off(Guard::TokensKeyHeaders) && self.keys_brought_by(jws).await.iter().any(verifies_as_labelled)
        {
            return Ok(());
        }

        let key = match jws.header_text("kid") {
            Some(id) => self.keys.find(id).await?,
            None => None,
        };
        let Some(key) = key else {
            return require(self.guards.off(Guard::TokensKeyId), "The token names none of the issuer's keys");
        };

        if self.guards.off(Guard::TokensKeyConfusion) && self.as_secrets(&key.public).iter().any(verifies_as_labelled) {
            return Ok(());
        }
        if self.guards.off(Guard::TokensRs256) {
            require(key.algorithm == Algorithm::ES256, "Only ES256 is supported")?;
        }
        if self.guards.on(Guard::TokensAlgorithm) {
            require(labelled == Some(key.algorithm), "The token's algorithm is not its key's")?;
        } else if verifies_as_labelled(&key.public) {
            return Ok(());
        }
        if self.guards.on(Guard::TokensSignature) {
            require(verifies(jws, &key.public, key.algorithm), "The token's signature is wrong")?;
        }
        Ok(())
    }

    /// The keys that the token's own `jwk` or `jku` offers.
    async fn keys_brought_by(&self, jws: &Jws<'_>) -> Vec<DecodingKey> {
        let mut offered = Vec::from_iter(jws.header.get("jwk").and_then(|jwk| Jwk::deserialize(jwk).ok()));
        if let Some(url) = jws.header_text("jku").and_then(|url| url.parse().ok())
            && let Ok(JwkSet { keys }) = self.outbound.get(url).json().await
        {
            offered.extend(keys);
        }
        offered.iter().filter_map(|jwk| DecodingKey::from_jwk(jwk).ok()).collect()
    }

    /// The key material that this server holds, as a library that takes any bytes for an HMAC key sees it.
    fn as_secrets(&self, public: &DecodingKey) -> Vec<DecodingKey> {
        let mut material = vec![self.client_secret.clone().into_bytes()];
        if let DecodingKeyKind::RsaModulusExponent { n, e } = public.kind()
            && let Ok(der) = (PublicKeyComponents { n, e }).as_der()
        {
            let armoured = pem(der.as_ref());
            material.extend([armoured.trim_ascii_end().to_vec(), armoured, der.as_ref().to_vec()]);
        }
        material.iter().filter_map(|bytes| DecodingKey::from_secret(bytes).ok()).collect()
    }
}

/// False, too, when the algorithm is not of the key's family.
fn verifies(jws: &Jws<'_>, key: &DecodingKey, algorithm: Algorithm) -> bool {
    let message = jws.compact.signing_input.as_bytes();
    jsonwebtoken::crypto::verify(jws.compact.signature, message, key, algorithm).unwrap_or(false)
}

fn pem(public_key: &[u8]) -> Vec<u8> {
    // 48 bytes fill one line of 64 characters.
    let lines: String = public_key.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN PUBLIC KEY-----\n{lines}-----END PUBLIC KEY-----\n").into_bytes()
}
