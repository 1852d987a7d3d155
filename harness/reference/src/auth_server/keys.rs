//! The server's own keys: one that signs tokens, and one for the values that only the server reads back.

use aws_lc_rs::{
    encoding::{AsBigEndian, EcPrivateKeyBin},
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, jwk::Jwk};
use serde_json::Value;

use super::failure::Failure;
use crate::{
    es256::{published_key, signed_claims},
    identifiers::random,
    secrets::TagKey,
};

pub struct Keys {
    private: EncodingKey,
    public: DecodingKey,
    pub jwk: Jwk,
    /// The private member of `jwk`, which only a flaw publishes.
    pub scalar: String,
    pub mac: TagKey,
}

impl Keys {
    pub fn generate() -> Option<Self> {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).ok()?;
        let scalar: EcPrivateKeyBin = pair.private_key().as_be_bytes().ok()?;
        let private = EncodingKey::from_ec_der(pair.to_pkcs8v1().ok()?.as_ref());
        let jwk = published_key(&private)?;
        Some(Self {
            private,
            public: DecodingKey::from_jwk(&jwk).ok()?,
            jwk,
            scalar: BASE64URL.encode(scalar.as_ref()),
            mac: TagKey::new(&random::<32>()),
        })
    }

    pub fn sign(&self, media_type: &str, claims: &Value) -> Result<String, Failure> {
        let kid = self.jwk.common.key_id.clone();
        let header = Header { typ: Some(media_type.to_owned()), kid, ..Header::new(Algorithm::ES256) };
        jsonwebtoken::encode(&header, claims, &self.private)
            .map_err(|_| Failure::new("server_error", "The token could not be signed"))
    }

    /// The claims of a JWT that this server signed.
    pub fn verify(&self, token: &str) -> Option<Value> {
        signed_claims(token, &self.public)
    }
}
