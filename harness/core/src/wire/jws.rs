//! A JWT that a target signed: an access token, a DPoP proof or a client assertion.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, DecodingKey};
use serde_json::Value;

/// A compact JWS whose signature has not been checked.
#[derive(Debug, Clone)]
pub struct Jws<'a> {
    /// Its protected header.
    pub header: Value,
    /// Its payload.
    pub claims: Value,
    message: &'a str,
    signature: &'a str,
}

impl<'a> Jws<'a> {
    /// Reads `text`, if it has three parts of which two are JSON objects.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (message, signature) = text.rsplit_once('.')?;
        let (header, claims) = message.split_once('.')?;
        let json = |part| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok().filter(Value::is_object);
        Some(Self { header: json(header)?, claims: json(claims)?, message, signature })
    }

    /// Whether it is typed as RFC 9068 asks.
    pub fn is_access_token(&self) -> bool {
        let media_type = self.header["typ"].as_str().unwrap_or_default().to_ascii_lowercase();
        media_type.trim_start_matches("application/") == "at+jwt"
    }

    /// Whether the public key `jwk` signed it. A shared secret proves nothing, so none counts.
    pub fn is_signed_by(&self, jwk: &Value) -> bool {
        let verify = || {
            let algorithm: Algorithm = self.header["alg"].as_str()?.parse().ok()?;
            let key = DecodingKey::from_jwk(&serde_json::from_value(public_members(jwk)).ok()?).ok()?;
            let fits = jwk["kty"] != "oct" && key.family().algorithms().contains(&algorithm);
            fits.then(|| jsonwebtoken::crypto::verify(self.signature, self.message.as_bytes(), &key, algorithm).ok())?
        };
        verify() == Some(true)
    }
}

/// The members of `jwk` that say which public key it is (RFC 7638 section 3.2).
pub fn public_members(jwk: &Value) -> Value {
    ["crv", "e", "kty", "n", "x", "y"].into_iter().filter_map(|name| Some((name, jwk.get(name)?.clone()))).collect()
}

/// The RFC 7638 thumbprint of `jwk`.
pub fn thumbprint(jwk: &Value) -> String {
    super::oauth::s256(&public_members(jwk).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::forge::{self, KeyRing};

    #[test]
    fn only_the_right_key_verifies() {
        let (keys, others) = (KeyRing::untrusted(), KeyRing::generate());
        for algorithm in [forge::Algorithm::Es256, forge::Algorithm::EdDsa, forge::Algorithm::Ps256] {
            let message = format!("{}.e30", URL_SAFE_NO_PAD.encode(json!({"alg": algorithm}).to_string()));
            let text = format!("{message}.{}", URL_SAFE_NO_PAD.encode(keys.sign(algorithm, message.as_bytes())));
            let jws = Jws::parse(&text).unwrap();
            assert!(jws.is_signed_by(&keys.jwk(algorithm)));
            assert!(!jws.is_signed_by(&others.jwk(forge::Algorithm::Es256)));
            assert!(!jws.is_signed_by(&json!({"kty": "oct", "k": "AAAA"})));
        }
    }
}
