//! The signed cards in `fixtures/cards`. Each records what the official SDKs sign for it, and what they say of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::card::{Card, Rejection, Variant, canonical};

const SDKS: [(&str, Variant); 3] =
    [("py", Variant::Python), ("js", Variant::JavaScript), ("js-resolver", Variant::JavaScriptTyped)];

/// How each fixture must be answered: it holds, it is unreadable at a member, or it is rejected in one way.
const ANSWERS: &[(&str, &str)] = &[
    ("edit-add-anonymous-alternative", "variant: securityRequirements[0]"),
    ("edit-add-empty-scope", "variant: securitySchemes.o.oauth2SecurityScheme.flows.clientCredentials.scopes.admin"),
    ("edit-add-legacy-scheme", "variant: securitySchemes security"),
    ("edit-add-legacy-url", "variant: url preferredTransport protocolVersion"),
    ("edit-add-scheme", "variant: securitySchemes"),
    ("edit-add-unknown-field", "variant: instructions"),
    ("edit-big-int-neighbour", "rounded: capabilities.extensions[0].params.n"),
    ("edit-change-token-url-js-typed", "variant: securitySchemes"),
    ("edit-duplicate-first", "unreadable: supportedInterfaces"),
    ("edit-legacy-url-js-signed", "variant: url protocolVersion preferredTransport"),
    ("edit-params-add-empty-allowlist", "variant: capabilities.extensions[0].params.allow"),
    ("edit-params-add-proto-key", "variant: capabilities.extensions[0].params.__proto__"),
    (
        "edit-params-shift-array",
        "variant: capabilities.extensions[0].params.k[0] capabilities.extensions[0].params.k[1]",
    ),
    ("edit-remove-mtls-scheme", "variant: securityRequirements"),
    ("edit-remove-requirement", "variant: securitySchemes.mtls"),
    ("edit-second-oneof-member", "unreadable: securitySchemes.bearer"),
    ("edit-snake-case-alias-after", "variant: supported_interfaces"),
    ("edit-snake-case-alias-holds-signed", "variant: supportedInterfaces"),
    ("edit-string-to-array", "variant: name"),
    ("edit-string-to-number", "variant: version"),
    ("edit-swap-requirement", "variant: securitySchemes.mtls securityRequirements"),
    ("edit-true-to-string-false", "variant: capabilities.streaming"),
    ("jws-deep-header-then-good", "holds"),
    ("jws-no-typ", "holds"),
    ("jws-unprotected-repeats-kid", "malformed"),
    ("sign-bearer-scheme-by-py", "holds"),
    ("sign-empty-capabilities-by-spec", "holds"),
    ("sign-empty-description-by-spec", "holds"),
    ("sign-legacy-0.3-card-by-js", "variant: url protocolVersion preferredTransport"),
    ("sign-legacy-0.3-card-by-py", "variant: "),
    ("sign-lone-surrogate-by-js", "unreadable: name"),
    ("sign-oauth-scheme-by-py", "holds"),
    (
        "sign-params-depth-200-by-js",
        "unreadable: capabilities.extensions[0].params.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.…",
    ),
    ("sign-params-depth-60-by-js", "holds"),
    ("sign-params-empty-values-by-spec", "holds"),
    ("sign-params-null-by-spec", "holds"),
    ("sign-params-overflow-by-js", "unreadable: capabilities.extensions[0].params.n"),
    ("sign-params-proto-key-by-js", "variant: capabilities.extensions[0].params.__proto__"),
    ("sign-params-proto-key-by-py", "holds"),
    ("sign-scopeless-requirement-by-py", "variant: securityRequirements"),
    ("sign-unknown-field-by-spec", "holds"),
    ("spec-example", "holds"),
];

fn fixtures() -> BTreeMap<String, Value> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cards")).unwrap();
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), serde_json::from_str(&text).unwrap())
    };
    files.map(|file| read(file.unwrap().path())).collect()
}

fn card(fixture: &Value) -> Result<Card, String> {
    Card::read(fixture["card"].as_str().unwrap().as_bytes()).map_err(|error| error.member)
}

fn answer(fixture: &Value) -> String {
    match card(fixture).map(|card| card.verify(&fixture["jwks"])) {
        Err(member) => format!("unreadable: {member}"),
        Ok(Ok(_)) => "holds".to_owned(),
        Ok(Err(Rejection::Variant { unsigned, .. })) => format!("variant: {}", unsigned.join(" ")),
        Ok(Err(Rejection::Rounded { member })) => format!("rounded: {member}"),
        Ok(Err(Rejection::Malformed { .. })) => "malformed".to_owned(),
        Ok(Err(other)) => other.to_string(),
    }
}

#[test]
fn each_gets_its_answer() {
    let fixtures = fixtures();
    assert_eq!(fixtures.len(), ANSWERS.len());
    for (name, expected) in ANSWERS {
        assert_eq!(answer(&fixtures[*name]), *expected, "{name}");
    }
}

#[test]
fn payloads_are_those_that_were_recorded() {
    let mut compared = 0;
    for (name, fixture) in fixtures() {
        let Ok(card) = card(&fixture) else { continue };
        let ours = SDKS.map(|(sdk, variant)| (&fixture["canonical"][sdk], variant.form(&card.json).payload));
        for (recorded, ours) in ours.into_iter().chain([(&fixture["signed_payload"], canonical(&card.json))]) {
            if let Some(recorded) = recorded.as_str() {
                assert_eq!(ours, recorded, "{name}");
                compared += 1;
            }
        }
    }
    assert!(compared > 100);
}

#[test]
fn the_variants_named_are_the_sdks_that_accept() {
    for (name, fixture) in fixtures() {
        let Ok(Err(Rejection::Variant { variants, .. })) = card(&fixture).map(|card| card.verify(&fixture["jwks"]))
        else {
            continue;
        };
        for (sdk, variant) in &SDKS[..2] {
            assert_eq!(variants.contains(variant), fixture["verdicts"][sdk]["ok"] == true, "{name}, {sdk}");
        }
    }
}
