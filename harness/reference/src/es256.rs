//! ES256, which proofs, assertions, SVIDs and the targets' own keys always use.

use jsonwebtoken::{
    Algorithm, DecodingKey, EncodingKey, Validation,
    jwk::{Jwk, PublicKeyUse, ThumbprintHash},
};
use serde_json::Value;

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

/// The public half of a signing key, named by its thumbprint.
pub fn published_key(private: &EncodingKey) -> Option<Jwk> {
    let mut jwk = Jwk::from_encoding_key(private, Algorithm::ES256).ok()?;
    jwk.common.key_id = jwk.thumbprint(ThumbprintHash::SHA256).ok();
    jwk.common.public_key_use = Some(PublicKeyUse::Signature);
    Some(jwk)
}
