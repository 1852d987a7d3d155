//! No card or key makes its reader panic, what we sign holds, and what is left unsigned changes no meaning.

#![no_main]

use std::sync::LazyLock;

use hopcheck_core::card::{Card, KeySet, PrivateKey, Rejection, Variant, canonical, sign};
use hopcheck_core::forge::{Algorithm, KeyRing};

static KEYS: LazyLock<KeyRing> = LazyLock::new(KeyRing::generate);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(PrivateKey::read(bytes));
    let Ok(card) = Card::read(bytes) else { return };
    drop(card.lint());
    drop(card.verify_with(&KeySet::new(&card.json)));
    for variant in [Variant::Python, Variant::JavaScript] {
        drop(variant.form(&card.json));
    }

    let payload = canonical(&card.json);
    let covered = Card::read(payload.as_bytes()).expect("the payload of a card is a card");
    assert_eq!(canonical(&covered.json), payload);
    assert_eq!(serde_json_canonicalizer::to_string(&covered.json).ok(), Some(payload));
    assert_eq!(covered.generation, card.generation);
    assert_eq!(covered.interfaces, card.interfaces);
    assert_eq!(covered.requirements, card.requirements);
    assert_eq!(covered.skills, card.skills);
    assert_eq!(covered.capabilities, card.capabilities);

    let signed = Card { json: sign(&card.json, &KEYS, Algorithm::EdDsa), ..card };
    assert!(matches!(signed.verify(&KEYS.jwk(Algorithm::EdDsa)), Ok(_) | Err(Rejection::Rounded { .. })));
});
