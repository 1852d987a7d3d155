//! Signs a card (A2A 8.4.2).

use serde_json::{Value, json};

use super::canonical::{ROUNDED, rounded_member};
use super::jws::{Signature, encode, signing_input};
use super::{Card, CardError, MAX_SIGNATURES, PrivateKey, canonical, items};
use crate::forge::{Algorithm, KeyRing};

/// `card` with one more signature, which verifies with [`KeyRing::jwk`].
pub fn sign(card: &Value, keys: &KeyRing, algorithm: Algorithm) -> Value {
    sign_with(card, &header(&keys.jwk(algorithm)), |input| keys.sign(algorithm, input))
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

impl Card {
    /// The card with a signature by `key`, in place of any earlier one under that key's id. `jku` says where the
    /// public key is published.
    pub fn sign(&self, key: &PrivateKey, jku: Option<&str>) -> Result<Value, CardError> {
        if let Some(member) = rounded_member(&self.json) {
            return Err(CardError::at(member, ROUNDED));
        }
        let mut header = header(&key.public_jwk());
        if let Some(jku) = jku {
            header["jku"] = jku.into();
        }
        let is_replaced = |entry| Signature::read(entry).is_ok_and(|earlier| earlier.header["kid"] == header["kid"]);
        let others: Vec<Value> =
            items(&self.json["signatures"]).iter().filter(|it| !is_replaced(it)).cloned().collect();
        if others.len() >= MAX_SIGNATURES {
            return Err(CardError::at("signatures", "has no room for another entry"));
        }
        let mut card = self.json.clone();
        card["signatures"] = others.into();
        Ok(sign_with(&card, &header, |input| key.sign(input)))
    }
}

fn header(jwk: &Value) -> Value {
    json!({"alg": jwk["alg"], "typ": "JOSE", "kid": jwk["kid"]})
}
