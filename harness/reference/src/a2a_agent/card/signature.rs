//! Signs a card (section 8.4), with a key that all nodes share.

use std::path::Path;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use jsonwebtoken::{Algorithm, EncodingKey};
use serde_json::{Value, json};

use crate::{
    Error,
    es256::published_key,
    guard::{Guard, Guards},
    store::agree_on,
};

pub struct Signer {
    key: EncodingKey,
    header: Value,
    drops_empty_values: bool,
}

impl Signer {
    /// Leaves the public key in `card-jwks.json`.
    pub fn publish(state_dir: &Path, guards: &Guards) -> Result<Self, Error> {
        let offer = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).and_then(|pair| pair.to_pkcs8v1());
        let agreed = agree_on(state_dir, "card-key", &BASE64URL.encode(offer.map_err(|_| Error::SigningKey)?))?;
        let key = EncodingKey::from_ec_der(&BASE64URL.decode(agreed).map_err(|_| Error::SigningKey)?);
        let jwk = published_key(&key).ok_or(Error::SigningKey)?;
        agree_on(state_dir, "card-jwks.json", &json!({ "keys": [jwk] }).to_string())?;

        let mut header = json!({ "alg": "ES256", "kid": jwk.common.key_id });
        if guards.on(Guard::AgentCardSignature) {
            header["typ"] = "JOSE".into();
        }
        Ok(Self { key, header, drops_empty_values: guards.off(Guard::AgentCardSignature) })
    }

    pub fn sign(&self, mut card: Value) -> Result<Value, Error> {
        let mut payload = card.clone();
        if self.drops_empty_values {
            payload = without_empty_values(payload).unwrap_or_default();
        }
        // Our cards have no numbers and only ASCII names, so sorting is all that RFC 8785 asks of them.
        payload.sort_all_objects();
        let [protected, payload] = [&self.header, &payload].map(|json| BASE64URL.encode(json.to_string()));
        let signature =
            jsonwebtoken::crypto::sign(format!("{protected}.{payload}").as_bytes(), &self.key, Algorithm::ES256);
        let signature = signature.map_err(|_| Error::SigningKey)?;
        card["signatures"] = json!([{ "protected": protected, "signature": signature }]);
        Ok(card)
    }
}

/// The flaw of the official SDKs, which drop what is empty even where it is required.
fn without_empty_values(value: Value) -> Option<Value> {
    let value = match value {
        Value::Array(items) => items.into_iter().filter_map(without_empty_values).collect(),
        Value::Object(members) => {
            members.into_iter().filter_map(|(name, value)| Some((name, without_empty_values(value)?))).collect()
        }
        scalar => scalar,
    };
    (![json!(""), json!([]), json!({})].contains(&value)).then_some(value)
}
