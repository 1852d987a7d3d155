//! The forge against a verifier that we did not write.

use std::sync::LazyLock;

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::{Value, json};

use super::claims::{Audience, Duplicate, Expiry, Issuer, Kind, NotBefore};
use super::header::{Hmac, KeyId, Mismatch, OwnKey, Unsigned};
use super::text::{Malformed, Signature, Spelling};
use super::*;

const AUDIENCE: &str = "https://server.test/mcp";

static FORGE: LazyLock<Forge> = LazyLock::new(|| Forge {
    issuer: "https://issuer.test".to_owned(),
    keys: KeyRing::generate(),
    client_id: "target".to_owned(),
    client_secret: "a-client-secret".to_owned(),
    downstream: "https://downstream.test".to_owned(),
    attacker: "https://attacker.test".to_owned(),
    attacker_keys: KeyRing::untrusted(),
});

fn draft(algorithm: Algorithm, audience: &str) -> Draft<'static> {
    let grant = Grant {
        audience: audience.to_owned(),
        scopes: Some(vec!["read".to_owned()]),
        scope_claim: "scope".to_owned(),
        scope_format: ScopeFormat::String,
        identity: serde_json::from_value(json!({"sub": "user", "client_id": "client"})).unwrap(),
        algorithm,
        media_type: "at+jwt",
    };
    FORGE.draft(&grant, "id", jsonwebtoken::get_current_timestamp().cast_signed())
}

fn tampered(algorithm: Algorithm, audience: &str, tamper: &dyn Tamper) -> Option<String> {
    let mut draft = draft(algorithm, audience);
    tamper.apply(&mut draft).ok().map(|_| draft.seal().text)
}

fn verifies(token: &str, key: &DecodingKey, algorithm: &str, audience: &str) -> bool {
    let mut validation = Validation::new(algorithm.parse().unwrap());
    validation.set_audience(&[audience]);
    validation.set_required_spec_claims(&["exp", "aud"]);
    validation.validate_nbf = true;
    let claims = jsonwebtoken::decode::<Value>(token, key, &validation).map(|token| token.claims);
    claims.is_ok_and(|claims| {
        claims["iss"] == FORGE.issuer && claims.get("scope").is_some() && claims.get("nbf").is_none_or(Value::is_number)
    })
}

fn key(ring: &KeyRing, algorithm: Algorithm) -> DecodingKey {
    DecodingKey::from_jwk(&serde_json::from_value::<JwkSet>(ring.jwks(algorithm)).unwrap().keys[0]).unwrap()
}

fn each<T: Tamper>(all: &'static [T]) -> impl Iterator<Item = &'static dyn Tamper> {
    all.iter().map(|tamper| tamper as &dyn Tamper)
}

#[test]
fn a_tampered_token_verifies_exactly_when_it_is_legal() {
    for &algorithm in Algorithm::ALL {
        let key = key(&FORGE.keys, algorithm);
        assert!(verifies(&draft(algorithm, AUDIENCE).seal().text, &key, algorithm.as_str(), AUDIENCE), "{algorithm}");
        let claims = each(Issuer::ALL)
            .chain(each(Expiry::ALL))
            .chain(each(NotBefore::ALL))
            .chain(each(Kind::ALL))
            .chain(each(Duplicate::ALL));
        let headers = each(Unsigned::ALL)
            .chain(each(Hmac::ALL))
            .chain(each(Mismatch::ALL))
            .chain(each(KeyId::ALL))
            .chain(each(OwnKey::ALL));
        let texts = each(Signature::ALL).chain(each(Malformed::ALL)).chain(each(Spelling::ALL));
        for tamper in claims.chain(headers).chain(texts) {
            let Some(token) = tampered(algorithm, AUDIENCE, tamper) else { continue };
            assert_eq!(
                verifies(&token, &key, algorithm.as_str(), AUDIENCE),
                tamper.is_issuable(),
                "{algorithm} {token}"
            );
        }
    }
}

#[test]
fn a_wrong_audience_is_wrong_whatever_the_right_one_looks_like() {
    let key = key(&FORGE.keys, Algorithm::Es256);
    for own in
        [AUDIENCE, "https://server.test", "https://server.test/", "http://[::1]:8080/a/mcp/", "api://invoices", "é"]
    {
        for tamper in Audience::ALL {
            let is_legal = matches!(tamper, Audience::SelfInArray | Audience::SelfAndOther | Audience::OtherAndSelf);
            let Some(token) = tampered(Algorithm::Es256, own, tamper) else { continue };
            assert_eq!(verifies(&token, &key, "ES256", own), is_legal, "{own} {tamper}");
        }
    }
}

#[test]
fn forgeries_verify_under_the_key_that_a_careless_server_would_pick() {
    let attackers = key(&FORGE.attacker_keys, Algorithm::Rs256);
    for tamper in [&Signature::AttackerKey as &dyn Tamper, &KeyId::Unknown, &OwnKey::Jku] {
        assert!(verifies(&tampered(Algorithm::Rs256, AUDIENCE, tamper).unwrap(), &attackers, "RS256", AUDIENCE));
    }
    let pem = keys::pem("PUBLIC KEY", &FORGE.keys.public_der(Algorithm::Rs256));
    let confused = tampered(Algorithm::Rs256, AUDIENCE, &Hmac::PublicPem).unwrap();
    assert!(verifies(&confused, &DecodingKey::from_secret(pem.as_bytes()).unwrap(), "HS256", AUDIENCE));
}

#[test]
fn stored_keys_come_back_the_same() {
    let restored = KeyRing::restore(&FORGE.keys.store()).unwrap();
    assert!(Algorithm::ALL.iter().all(|&algorithm| restored.jwk(algorithm) == FORGE.keys.jwk(algorithm)));
}
