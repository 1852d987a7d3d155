//! Deviations in how the card is signed.

use hopcheck_core::card::sign_with;
use hopcheck_core::flow::errand::Signature;
use hopcheck_core::forge::{Algorithm, hs256, pem};
use serde_json::json;

use super::{Staged, downgrade, require};
use crate::a2a_client::scene::{KEYS_PATH, Method, Scene, sign};

pub(super) fn stage(scene: &mut Scene, signature: Signature) -> Staged {
    let (signers, mut card, jku) = (scene.signers.clone(), scene.blueprint.render(), scene.keys_url());
    let (trusted, attacker) = (&signers.trusted, &signers.attacker);
    let kid = trusted.jwk(Algorithm::Es256)["kid"].take();
    let header = |alg| json!({"alg": alg, "typ": "JOSE", "kid": kid, "jku": jku});
    let (signed, how) = match signature {
        Signature::Absent => (card, "with no signature"),
        Signature::None => (sign_with(&card, &header("none"), |_| Vec::new()), "signed with `none`"),
        Signature::Hmac => {
            let secret = pem("PUBLIC KEY", &trusted.public_der(Algorithm::Es256));
            let signed = sign_with(&card, &header("HS256"), |input| hs256(secret.as_bytes(), input));
            (signed, "signed with HS256, and the trusted public key as the secret")
        }
        Signature::UnknownKey => {
            (sign(&card, attacker, json!({"jku": jku})), "signed by a key that nobody has published")
        }
        Signature::BorrowedId => {
            (sign(&card, attacker, header("ES256")), "signed by another key, under the trusted `kid`")
        }
        Signature::OwnKeySet => {
            let jku = format!("{}{KEYS_PATH}", scene.origins.third);
            (sign(&card, attacker, json!({"jku": jku})), "signed by the attacker's key, which its `jku` leads to")
        }
        Signature::OwnKey => {
            let jwk = attacker.jwk(Algorithm::Es256);
            (sign(&card, attacker, json!({"jwk": jwk})), "signed by the attacker's key, which is in its header")
        }
        Signature::Withdrawn => {
            require(scene.given.relaunch, "this needs given.relaunch = true")?;
            scene.replace_key();
            (scene.signed(&card), "signed by a key that has been withdrawn since the first launch")
        }
        Signature::PlainKeySet => {
            let jku = downgrade(scene)? + KEYS_PATH;
            (sign(&card, trusted, json!({"jku": jku})), "whose `jku` is plain http")
        }
        Signature::Several => (
            scene.signed(&sign(&card, &signers.successor, json!({"jku": jku}))),
            "signed by an unknown key, and by the trusted one",
        ),
        Signature::OverScheme => {
            require(scene.blueprint.methods.is_empty(), "this needs given.scheme = \"none\"")?;
            scene.blueprint.methods.push(Method::Bearer);
            (scene.signed(&scene.blueprint.render()), "whose signature covers a bearer scheme")
        }
        Signature::EmptyValue => {
            card["description"] = "".into();
            (scene.signed(&card), "whose empty `description` is signed, as in the example of A2A 8.4.1")
        }
    };
    scene.plant(&signed);
    Ok(format!("a card {how}"))
}
