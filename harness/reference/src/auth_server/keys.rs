//! The server's own keys: one that signs tokens, and one for the values that only the server reads back.

use aws_lc_rs::{
    constant_time,
    encoding::{AsBigEndian, EcPrivateKeyBin},
    hmac,
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use jsonwebtoken::{
    Algorithm, DecodingKey, EncodingKey, Header, Validation,
    jwk::{Jwk, PublicKeyUse, ThumbprintHash},
};
use serde_json::Value;

use super::failure::Failure;

pub struct Keys {
    private: EncodingKey,
    public: DecodingKey,
    pub jwk: Jwk,
    /// The private member of `jwk`, which only a flaw publishes.
    pub scalar: String,
    mac: hmac::Key,
}

impl Keys {
    pub fn generate() -> Option<Self> {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).ok()?;
        let scalar: EcPrivateKeyBin = pair.private_key().as_be_bytes().ok()?;
        let private = EncodingKey::from_ec_der(pair.to_pkcs8v1().ok()?.as_ref());
        let mut jwk = Jwk::from_encoding_key(&private, Algorithm::ES256).ok()?;
        jwk.common.key_id = jwk.thumbprint(ThumbprintHash::SHA256).ok();
        jwk.common.public_key_use = Some(PublicKeyUse::Signature);
        Some(Self {
            private,
            public: DecodingKey::from_jwk(&jwk).ok()?,
            jwk,
            scalar: BASE64URL.encode(scalar.as_ref()),
            mac: hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new()).ok()?,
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

    /// `purpose` keeps a tag that was made for one use from serving in another.
    pub fn tag(&self, purpose: &str, text: &str) -> String {
        BASE64URL.encode(hmac::sign(&self.mac, format!("{purpose}\n{text}").as_bytes()))
    }
}

/// The claims of an ES256 JWT that `key` signed. None of them has been checked.
pub fn signed_claims(token: &str, key: &DecodingKey) -> Option<Value> {
    let mut validation = Validation::new(Algorithm::ES256);
    validation.required_spec_claims.clear();
    (validation.validate_exp, validation.validate_aud) = (false, false);
    Some(jsonwebtoken::decode(token, key, &validation).ok()?.claims)
}

/// What a JWT says, whoever wrote it.
pub fn unverified_claims(token: &str) -> Option<Value> {
    jsonwebtoken::dangerous::insecure_decode_claims(token).ok()
}

/// Takes no longer for a near miss, so that a secret cannot be found piece by piece.
pub fn is_same_secret(presented: &str, expected: &str) -> bool {
    constant_time::verify_slices_are_equal(presented.as_bytes(), expected.as_bytes()).is_ok()
}

/// SHA-256 in base64url, as PKCE uses it.
pub fn s256(verifier: &str) -> String {
    BASE64URL.encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, verifier.as_bytes()))
}
