//! What is signed, and which signatures hold.

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use super::{legacy, read, sound};
use crate::card::jws::{encode, signing_input};
use crate::card::{PrivateKey, Rejection, Variant, Verified, canonical, sign, sign_with};
use crate::forge::Algorithm::{self, EdDsa, Es256, Rs256};
use crate::forge::KeyRing;

fn verify(card: &Value, jwks: &Value) -> Result<Verified, Rejection> {
    read(card).verify(jwks)
}

#[test]
fn presence_follows_the_kind_of_each_field() {
    let card = json!({
        "description": "", "iconUrl": "", "documentationUrl": null, "provider": {}, "signatures": [{}],
        "supportedInterfaces": [{"url": "", "tenant": ""}],
        "capabilities": {"streaming": false, "extensions": [{"uri": "", "required": false, "params": {"uri": ""}}]},
        "securitySchemes": {"m": {"mtlsSecurityScheme": {"description": ""}}},
        "securityRequirements": [{"schemes": {}}, {"schemes": {"m": {"list": []}}}],
        "skills": [{"tags": [], "examples": [], "inputModes": "", "signatures": []}],
    });
    let signed = json!({
        "capabilities": {"extensions": [{"params": {"uri": ""}}], "streaming": false},
        "description": "", "iconUrl": "", "provider": {},
        "securityRequirements": [{}, {"schemes": {"m": {}}}],
        "securitySchemes": {"m": {"mtlsSecurityScheme": {}}},
        "skills": [{"inputModes": "", "signatures": [], "tags": []}],
        "supportedInterfaces": [{"url": ""}],
    });
    assert_eq!(canonical(&card), signed.to_string());
}

#[test]
fn a_signature_holds_until_the_card_changes() {
    let keys = KeyRing::untrusted();
    for &algorithm in Algorithm::ALL {
        let mut card = sign(&sound(json!({})), &keys, algorithm);
        assert_eq!(verify(&card, &keys.jwks(algorithm)).unwrap().algorithm, algorithm.as_str());
        card["name"] = "Other".into();
        assert!(matches!(verify(&card, &keys.jwks(algorithm)), Err(Rejection::BadSignature { .. })));
    }
}

#[test]
fn one_trusted_signature_among_others_is_enough() {
    let [trusted, stranger] = [KeyRing::generate(), KeyRing::generate()];
    let card = sound(json!({}));
    assert_eq!(verify(&card, &trusted.jwk(Es256)), Err(Rejection::Unsigned));
    let card = sign(&card, &stranger, Es256);
    assert!(matches!(verify(&card, &trusted.jwk(Es256)), Err(Rejection::NoTrustedKey { .. })));
    assert!(verify(&sign(&card, &trusted, Es256), &trusted.jwk(Es256)).is_ok());
}

#[test]
fn a_key_that_the_card_offers_is_not_used() {
    let [trusted, stranger] = [KeyRing::generate(), KeyRing::generate()];
    let header = json!({"alg": "ES256", "kid": trusted.jwk(Es256)["kid"], "jwk": stranger.jwk(Es256)});
    let card = sign_with(&sound(json!({})), &header, |input| stranger.sign(Es256, input));
    assert!(matches!(verify(&card, &trusted.jwk(Es256)), Err(Rejection::BadSignature { .. })));
}

#[test]
fn an_unsound_header_is_refused_though_the_right_key_signed() {
    let keys = KeyRing::generate();
    let kid = &keys.jwk(Es256)["kid"];
    for header in [
        json!({"alg": "none", "kid": kid}),
        json!({"kid": kid}),
        json!({"alg": "ES256"}),
        json!({"alg": "ES256", "kid": kid, "crit": ["b64"], "b64": true}),
        json!(["ES256"]),
    ] {
        let card = sign_with(&sound(json!({})), &header, |input| keys.sign(Es256, input));
        assert!(matches!(verify(&card, &keys.jwk(Es256)), Err(Rejection::Malformed { .. })), "{header}");
    }
}

#[test]
fn a_public_key_is_never_a_shared_secret() {
    let mut jwk = KeyRing::untrusted().jwk(Rs256);
    let secret = [7; 32];
    jwk["k"] = encode(secret).into();
    jwk.as_object_mut().unwrap().remove("alg");
    let mac = |input: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), input).as_ref().to_vec();
    let card = sign_with(&sound(json!({})), &json!({"alg": "HS256", "kid": jwk["kid"]}), mac);
    assert!(matches!(verify(&card, &jwk), Err(Rejection::NoTrustedKey { .. })));
    jwk["kty"] = "oct".into();
    assert!(verify(&card, &jwk).is_ok());
}

#[test]
fn a_key_is_used_only_as_it_allows() {
    let keys = KeyRing::untrusted();
    let card = sign(&sound(json!({})), &keys, Rs256);
    for (name, value) in [("alg", json!("PS256")), ("use", json!("enc")), ("key_ops", json!(["encrypt"]))] {
        let mut jwk = keys.jwk(Rs256);
        jwk[name] = value;
        assert!(matches!(verify(&card, &jwk), Err(Rejection::NoTrustedKey { .. })), "{name}");
    }
}

#[test]
fn a_signature_over_all_that_is_written_holds_only_before_1_0() {
    let keys = KeyRing::generate();
    let verdict = |mut card: Value| {
        let protected = encode(json!({"alg": "EdDSA", "kid": keys.jwk(EdDsa)["kid"]}).to_string());
        let payload = serde_json_canonicalizer::to_string(&card).unwrap();
        let signature = encode(keys.sign(EdDsa, signing_input(&protected, &payload).as_bytes()));
        card["signatures"] = json!([{"protected": protected, "signature": signature}]);
        verify(&card, &keys.jwk(EdDsa))
    };
    let defaults = json!({"securitySchemes": {}});
    assert!(verdict(legacy(Some("0.3.0"), defaults.clone())).is_ok());
    assert_eq!(
        verdict(sound(defaults)),
        Err(Rejection::Variant { variants: vec![Variant::Verbatim], unsigned: vec![] })
    );
}

#[test]
fn what_is_left_out_of_the_payload_cannot_hide_a_requirement() {
    let mut card = legacy(Some("0.3.0"), json!({"security": [{"key": []}]}));
    let signed = canonical(&card);
    card["securityRequirements"] = json!([]);
    assert_eq!(canonical(&card), signed);
    assert_eq!(read(&card).requirements.len(), 1);

    let [plain, padded] =
        [json!([{"key": []}]), json!([{"key": [], "schemes": {}}])].map(|it| json!({"securityRequirements": it}));
    assert_eq!(canonical(&plain), canonical(&padded));
    assert_eq!(read(&plain).requirements, read(&padded).requirements);
}

#[test]
fn a_key_from_pem_replaces_its_own_signature_and_keeps_others() {
    let keys = KeyRing::untrusted();
    for algorithm in [Es256, EdDsa, Rs256] {
        let key = PrivateKey::read(keys.private_pem(algorithm).as_bytes()).unwrap();
        assert_eq!(key.public_jwk(), keys.jwk(algorithm));
        let card = sign(&sign(&sound(json!({})), &keys, algorithm), &KeyRing::generate(), Es256);
        let signed = read(&card).sign(&key, None).unwrap();
        assert_eq!(signed["signatures"].as_array().unwrap().len(), 2);
        assert_eq!(signed["signatures"][0], card["signatures"][1]);
        assert!(verify(&signed, &keys.jwk(algorithm)).is_ok());
    }
}

#[test]
fn an_integer_that_would_be_rounded_is_not_signed() {
    let key = PrivateKey::read(KeyRing::generate().private_pem(Es256).as_bytes()).unwrap();
    let signed = |number: u64| read(&sound(json!({"n": number}))).sign(&key, None);
    assert!(signed(1 << 53).is_ok());
    assert_eq!(signed((1 << 53) + 1).unwrap_err().member, "n");
}
