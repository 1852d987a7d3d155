//! The public vectors of RFC 8785 and RFC 7520. They are other people's work, so they are read from the folder that
//! `HOPCHECK_VECTORS` names, which holds `rfc8785/{input,output}` and `rfc7520/{jws,curve25519}`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::card::canonical::jcs;
use crate::card::jws::{Signature, encode, signing_input};
use crate::card::{KeySet, PrivateKey, document, items};

fn files(folder: &str) -> Vec<PathBuf> {
    let Some(vectors) = std::env::var_os("HOPCHECK_VECTORS") else {
        eprintln!("{folder} was not tried: set HOPCHECK_VECTORS");
        return Vec::new();
    };
    let files: Vec<_> = fs::read_dir(Path::new(&vectors).join(folder)).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!files.is_empty());
    files
}

fn jws_examples() -> impl Iterator<Item = Value> {
    let files = [files("rfc7520/jws"), files("rfc7520/curve25519")].concat();
    files.into_iter().map(|file| document::read(&fs::read(file).unwrap()).unwrap())
}

/// `value`, or each of its items in the example that has several keys.
fn each(value: &Value) -> &[Value] {
    if value.is_array() { items(value) } else { std::slice::from_ref(value) }
}

#[test]
fn canonical_forms_are_those_of_rfc_8785() {
    for input in files("rfc8785/input") {
        // Some inputs are arrays, and a card's reader takes only an object.
        let wrapped = document::read(format!("{{\"a\": {}}}", fs::read_to_string(&input).unwrap()).as_bytes()).unwrap();
        let output = input.parent().unwrap().with_file_name("output").join(input.file_name().unwrap());
        assert_eq!(jcs(&wrapped["a"]), fs::read_to_string(output).unwrap(), "{}", input.display());
    }
}

#[test]
fn the_signatures_of_rfc_7520_hold_for_their_payload_alone() {
    for example in jws_examples() {
        let (title, payload) = (&example["title"], example["input"]["payload"].as_str().unwrap());
        let entries = items(&example["output"]["json"]["signatures"]);
        assert!(!entries.is_empty(), "{title}");
        for ((entry, jwk), signing) in entries.iter().zip(each(&example["input"]["key"])).zip(each(&example["signing"]))
        {
            // A2A, unlike JWS, needs `alg` to be protected.
            let signature = Signature::read(entry);
            assert_eq!(signature.is_ok(), signing["protected"]["alg"].is_string(), "{title}");
            let Ok(signature) = signature else { continue };
            let keys = KeySet::new(jwk);
            let holds = |payload: &str| {
                keys.named(jwk["kid"].as_str().unwrap_or_default()).any(|key| signature.holds(payload, key))
            };
            assert!(holds(payload), "{title}");
            assert!(!holds(&payload[1..]), "{title}");
        }
    }
}

#[test]
fn deterministic_keys_make_the_signatures_of_rfc_7520() {
    for example in jws_examples().filter(|it| it["reproducible"] == true && it["input"]["key"]["d"].is_string()) {
        let (input, signing) = (&example["input"], &example["signing"]);
        let key = PrivateKey::read(input["key"].to_string().as_bytes()).unwrap();
        let message = signing_input(signing["protected_b64u"].as_str().unwrap(), input["payload"].as_str().unwrap());
        assert_eq!(encode(key.sign(message.as_bytes())), signing["sig"], "{}", example["title"]);
    }
}
