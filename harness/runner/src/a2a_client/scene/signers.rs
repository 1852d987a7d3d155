//! Who can sign a card.

use hopcheck_core::card::sign_with;
use hopcheck_core::forge::{Algorithm, KeyRing};
use serde_json::{Value, json};

const ALGORITHM: Algorithm = Algorithm::Es256;

pub(in crate::a2a_client) struct Signers {
    pub trusted: KeyRing,
    /// What is trusted once that has been withdrawn.
    pub successor: KeyRing,
    pub attacker: KeyRing,
}

impl Signers {
    pub fn generate() -> Self {
        Self { trusted: KeyRing::generate(), successor: KeyRing::generate(), attacker: KeyRing::generate() }
    }
}

pub(super) fn key_set(keys: &KeyRing) -> Value {
    json!({"keys": [keys.jwk(ALGORITHM)]})
}

/// `card` with a signature by `keys`. `header` has members to add to the protected header, or to replace there.
pub(in crate::a2a_client) fn sign(card: &Value, keys: &KeyRing, mut header: Value) -> Value {
    for (name, usual) in [("alg", json!(ALGORITHM)), ("typ", json!("JOSE")), ("kid", keys.jwk(ALGORITHM)["kid"].take())]
    {
        if header[name].is_null() {
            header[name] = usual;
        }
    }
    sign_with(card, &header, |input| keys.sign(ALGORITHM, input))
}
