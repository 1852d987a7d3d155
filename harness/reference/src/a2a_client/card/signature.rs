//! Verifies a card's signatures (A2A 8.4.3), with the keys that the client was given.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use jsonwebtoken::{
    Algorithm, DecodingKey,
    jwk::{AlgorithmParameters, Jwk, JwkSet},
};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{Client, canonical, items};
use crate::{
    Guard,
    driver::{
        failure::{Failure, Result},
        store::Key,
    },
};

/// The DER of a P-256 public key, up to its coordinates.
const P256_PREFIX: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00\x04";

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: String,
    jku: Option<Url>,
    jwk: Option<Jwk>,
}

pub async fn verify(client: &Client, card: &Value) -> Result<()> {
    let (guards, signatures) = (&client.guards, items(&card["signatures"]));
    if signatures.is_empty() && guards.off(Guard::A2aClientSignaturesRequired) {
        return Ok(());
    }
    let (payload, keys) = (BASE64_URL_SAFE_NO_PAD.encode(canonical::payload(card, guards)?), trusted_keys(client)?);
    let tried = if guards.on(Guard::A2aClientSignaturesRotation) { signatures.len() } else { 1 };
    for signature in signatures.iter().take(tried) {
        if holds(client, &keys, signature, &payload).await == Some(true) {
            return Ok(());
        }
    }
    Err(Failure::Stopped("no signature on the card holds"))
}

fn trusted_keys(Client { guards, store, trial, .. }: &Client) -> Result<Vec<Jwk>> {
    let mut keys = trial.card_keys.clone();
    if guards.off(Guard::A2aClientSignaturesDeadKeys) {
        keys.extend(store.load::<Vec<Jwk>>(Key::CardKeys).unwrap_or_default());
        store.save(Key::CardKeys, &keys)?;
    }
    Ok(keys)
}

async fn holds(client: &Client, trusted: &[Jwk], entry: &Value, payload: &str) -> Option<bool> {
    let (guards, protected) = (&client.guards, entry["protected"].as_str()?);
    let header: Header = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(protected).ok()?).ok()?;
    let Some(jwk) = key_for(client, trusted, &header).await else {
        return Some(guards.off(Guard::A2aClientSignaturesSigner));
    };
    let obeys_header = guards.off(Guard::A2aClientSignaturesAlgorithm);
    let (key, algorithm) = match header.alg.as_str() {
        "ES256" => (DecodingKey::from_jwk(&jwk).ok()?, Algorithm::ES256),
        "HS256" if obeys_header => (DecodingKey::from_secret(pem(&jwk)?.as_bytes()).ok()?, Algorithm::HS256),
        other => return Some(other == "none" && obeys_header),
    };
    let input = format!("{protected}.{payload}");
    let is_valid =
        jsonwebtoken::crypto::verify(entry["signature"].as_str()?, input.as_bytes(), &key, algorithm).ok()?;
    Some(is_valid || guards.off(Guard::A2aClientSignaturesAltered))
}

async fn key_for(client: &Client, trusted: &[Jwk], header: &Header) -> Option<Jwk> {
    let named = |keys: &[Jwk]| keys.iter().find(|key| key.common.key_id.as_ref() == Some(&header.kid)).cloned();
    let published = async || {
        let request = client.http.request(Method::GET, header.jku.clone()?);
        let body = client.http.send_behind(Guard::A2aClientCredentialsRedirects, request).await.ok()?;
        named(&serde_json::from_slice::<JwkSet>(&body).ok()?.keys)
    };
    match named(trusted) {
        // It looks whether the key is still published, wherever `jku` leads.
        Some(key) if client.guards.off(Guard::A2aClientSignaturesKeySets) => published().await.and(Some(key)),
        None if client.guards.off(Guard::A2aClientSignaturesOwnKeys) => header.jwk.clone().or(published().await),
        key => key,
    }
}

/// The key as a program that keeps it in a file would have it.
fn pem(jwk: &Jwk) -> Option<String> {
    let AlgorithmParameters::EllipticCurve(point) = &jwk.algorithm else { return None };
    let [x, y] = [&point.x, &point.y].map(|coordinate| BASE64_URL_SAFE_NO_PAD.decode(coordinate).ok());
    let text = BASE64_STANDARD.encode([P256_PREFIX, &x?, &y?].concat());
    let (first, second) = text.split_at_checked(64)?;
    Some(format!("-----BEGIN PUBLIC KEY-----\n{first}\n{second}\n-----END PUBLIC KEY-----\n"))
}
