//! Signs a card (A2A 8.4.2).

use serde_json::{Value, json};

use super::jws::{encode, signing_input};
use super::{canonical, items};
use crate::forge::{Algorithm, KeyRing};

/// `card` with one more signature, which verifies with [`KeyRing::jwk`].
pub fn sign(card: &Value, keys: &KeyRing, algorithm: Algorithm) -> Value {
    let header = json!({"alg": algorithm, "typ": "JOSE", "kid": keys.jwk(algorithm)["kid"]});
    sign_with(card, &header, |input| keys.sign(algorithm, input))
}

/// `card` with one more signature: what `sign` makes of the signing input, under any protected `header`.
pub fn sign_with(card: &Value, header: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> Value {
    let protected = encode(header.to_string());
    let signature = encode(sign(signing_input(&protected, &canonical(card)).as_bytes()));
    let entry = json!({"protected": protected, "signature": signature});
    let mut signed = card.as_object().cloned().unwrap_or_default();
    signed.insert("signatures".to_owned(), items(&card["signatures"]).iter().cloned().chain([entry]).collect());
    signed.into()
}
