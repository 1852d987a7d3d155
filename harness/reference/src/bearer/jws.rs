//! Decodes a compact JWS (RFC 7515, section 7.1). Nothing that comes out of here is verified yet.
//!
//! `jsonwebtoken` would do this, but its rules cannot be switched off one at a time.

use std::fmt;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value};

use super::{Refusal, claims::Claims, require};
use crate::guard::{Guard, Guards};

/// A token's three segments, still encoded.
#[derive(Clone, Copy)]
pub struct Compact<'a> {
    header: &'a str,
    claims: &'a str,
    pub signing_input: &'a str,
    pub signature: &'a str,
}

pub struct Jws<'a> {
    pub header: Map<String, Value>,
    pub claims: Claims,
    pub compact: Compact<'a>,
}

impl<'a> Compact<'a> {
    pub fn split(token: &'a str) -> Option<Self> {
        let (signing_input, signature) = token.rsplit_once('.')?;
        let (header, claims) = signing_input.split_once('.')?;
        (!claims.contains('.')).then_some(Self { header, claims, signing_input, signature })
    }

    pub fn decode(self, guards: &Guards) -> Result<Jws<'a>, Refusal> {
        let (header, claims) = (object(self.header, guards)?, Claims(object(self.claims, guards)?));
        if guards.off(Guard::TokensLegalForms) {
            require(self.signing_input.len() <= 2048, "The token is too long")?;
            let is_known = |name: &String| ["alg", "kid", "typ"].contains(&name.as_str());
            require(header.keys().all(is_known), "The token's header has an unknown member")?;
        }
        Ok(Jws { header, claims, compact: self })
    }
}

impl Jws<'_> {
    pub fn header_text(&self, name: &str) -> Option<&str> {
        self.header.get(name)?.as_str()
    }
}

fn object(segment: &str, guards: &Guards) -> Result<Map<String, Value>, Refusal> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(segment).map_err(|_| Refusal::Malformed)?;
    let json = text(bytes, guards).ok_or(Refusal::Invalid("The token is not UTF-8"))?;
    if guards.off(Guard::TokensLegalForms) {
        require(json.chars().all(|c| c.is_ascii() && !c.is_control()), "The token has unexpected characters")?;
    }

    let Members(members) = serde_json::from_str(&json).map_err(|_| Refusal::Malformed)?;
    let mut object = Map::new();
    for (name, value) in members {
        if guards.on(Guard::TokensDuplicates) {
            require(!object.contains_key(&name), "The token has two members with one name")?;
        }
        object.entry(name).or_insert(value);
    }
    Ok(object)
}

fn text(bytes: Vec<u8>, guards: &Guards) -> Option<String> {
    // JSON starts with an ASCII character, so parsers that guess the encoding tell UTF-16LE by its first bytes.
    let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [_, 0, ..]);
    if !is_utf16 {
        return String::from_utf8(bytes).ok();
    }
    if guards.on(Guard::TokensEncoding) {
        return None;
    }
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    Some(String::from_utf16(&units).ok()?.trim_start_matches('\u{feff}').to_owned())
}

/// A JSON object's members as they were written. A map would hide duplicates.
struct Members(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(json: impl AsRef<[u8]>, flaws: &[Guard]) -> Result<Map<String, Value>, Refusal> {
        object(&BASE64_URL_SAFE_NO_PAD.encode(json), &Guards::without(flaws))
    }

    #[test]
    fn an_escape_does_not_hide_a_duplicate() {
        let json = r#"{"aud": "first", "\u0061ud": "last"}"#;
        assert!(matches!(decode(json, &[]), Err(Refusal::Invalid(_))));
        assert_eq!(decode(json, &[Guard::TokensDuplicates]).unwrap()["aud"], "first");
    }

    #[test]
    fn utf16_is_read_only_without_its_guard() {
        for json in [r#"{"sub":"é"}"#, "\u{feff}{\"sub\":\"é\"}"] {
            let bytes: Vec<_> = json.encode_utf16().flat_map(u16::to_le_bytes).collect();
            assert!(matches!(decode(&bytes, &[]), Err(Refusal::Invalid(_))));
            assert_eq!(decode(&bytes, &[Guard::TokensEncoding]).unwrap()["sub"], "é");
        }
    }

    #[test]
    fn deep_nesting_does_not_exhaust_the_stack() {
        let json = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(decode(json, &[]), Err(Refusal::Malformed));
    }
}
