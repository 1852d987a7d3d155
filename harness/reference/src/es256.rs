//! Reads JWTs that are always signed with ES256, such as proofs, assertions and SVIDs.

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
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
