//! One entry of a card's `signatures`: a JWS in JSON form, whose payload is detached (RFC 7515 7.2 and appendix F).

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::public_key::Key;
use super::{document, members};

/// A well-formed signature that has not been checked.
#[derive(Debug)]
pub(super) struct Signature<'a> {
    /// The protected header.
    pub(super) header: Value,
    protected: &'a str,
    bytes: Vec<u8>,
}

impl<'a> Signature<'a> {
    /// Reads `entry`, or says what is wrong with it.
    pub(super) fn read(entry: &'a Value) -> Result<Self, &'static str> {
        let protected = entry["protected"].as_str().ok_or("has no protected header")?;
        let header = decode(protected).and_then(|json| document::read(&json).ok());
        let header = header.ok_or("has a protected header that is not a sound JSON object in base64url")?;
        let unprotected = &entry["header"];
        if members(unprotected).any(|(name, _)| header.get(name).is_some()) {
            return Err("has a parameter in both its headers, which RFC 7515 forbids");
        }
        if header.get("crit").or(unprotected.get("crit")).is_some() {
            return Err("needs an extension of JWS (`crit`), and A2A defines none");
        }
        match header["alg"].as_str() {
            None => return Err("has no `alg` in its protected header"),
            Some(algorithm) if algorithm.eq_ignore_ascii_case("none") => {
                return Err("has `alg: none`, which signs nothing");
            }
            Some(_) => {}
        }
        let bytes = entry["signature"].as_str().and_then(decode).ok_or("has no `signature` in base64url")?;
        Ok(Self { header, protected, bytes })
    }

    /// Whether `key` made this signature over `payload`.
    pub(super) fn holds(&self, payload: &str, key: &Key) -> bool {
        self.header["alg"] == key.algorithm
            && key.verifies(signing_input(self.protected, payload).as_bytes(), &self.bytes)
    }
}

/// What a key signs, given the encoded protected header.
pub(super) fn signing_input(protected: &str, payload: &str) -> String {
    let mut input = format!("{protected}.");
    URL_SAFE_NO_PAD.encode_string(payload, &mut input);
    input
}

pub(super) fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}
