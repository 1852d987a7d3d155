//! Cards of each generation, and files that are no card.

use serde_json::{Value, json};

use super::{legacy, read, sound};
use crate::card::{Binding, Card, FlowKind, Generation, MAX_BYTES, Place, Requirement, Scheme};

fn interfaces(card: &Card) -> Vec<String> {
    card.interfaces.iter().map(|it| format!("{} {} {}", it.binding, it.version, it.url)).collect()
}

#[test]
fn both_layouts_say_the_same() {
    let flows = json!({"clientCredentials": {"tokenUrl": "https://as.test/token", "scopes": {"pay": "Pay"}}});
    let current = read(&sound(json!({
        "capabilities": {"extendedAgentCard": true},
        "securitySchemes": {
            "key": {"apiKeySecurityScheme": {"location": "query", "name": "key"}},
            "http": {"httpAuthSecurityScheme": {"scheme": "Bearer"}},
            "oauth": {"oauth2SecurityScheme": {"flows": flows}},
            "oidc": {"openIdConnectSecurityScheme": {"openIdConnectUrl": "https://as.test/oidc"}},
            "mtls": {"mtlsSecurityScheme": {}},
        },
        "securityRequirements": [{"schemes": {"oauth": {"list": ["pay"]}, "mtls": {}}}, {}],
        "skills": [{"id": "pay", "securityRequirements": [{"schemes": {"key": {}}}]}],
    })));
    let older = read(&legacy(
        Some("0.3.0"),
        json!({
            "capabilities": {},
            "supportsAuthenticatedExtendedCard": true,
            "securitySchemes": {
                "key": {"type": "apiKey", "in": "query", "name": "key"},
                "http": {"type": "http", "scheme": "Bearer"},
                "oauth": {"type": "oauth2", "flows": flows},
                "oidc": {"type": "openIdConnect", "openIdConnectUrl": "https://as.test/oidc"},
                "mtls": {"type": "mutualTLS"},
            },
            "security": [{"oauth": ["pay"], "mtls": []}, {}],
            "skills": [{"id": "pay", "security": [{"key": []}]}],
        }),
    ));
    for card in [&current, &older] {
        assert_eq!(card.schemes["key"], Scheme::ApiKey { place: Place::Query, name: "key".into() });
        let Scheme::OAuth { flows, .. } = &card.schemes["oauth"] else { panic!("not OAuth") };
        assert_eq!((flows[0].kind, &flows[0].scopes[..]), (FlowKind::ClientCredentials, &["pay".to_owned()][..]));
        let both = Requirement::from([("oauth".into(), vec!["pay".into()]), ("mtls".into(), vec![])]);
        assert_eq!(card.requirements, [both, Requirement::new()]);
        assert_eq!(card.skills[0].requirements, [Requirement::from([("key".into(), vec![])])]);
        assert!(card.capabilities.extended_card);
    }
    assert_eq!(current.schemes, older.schemes);
    assert_eq!((current.generation, older.generation), (Generation::V1_0, Generation::V0_3));
}

#[test]
fn an_interface_is_counted_once_however_often_it_is_listed() {
    let additional = json!([
        {"url": "https://ledger.test/rpc", "transport": "JSONRPC"},
        {"url": "ledger.test:443", "transport": "GRPC"},
    ]);
    let older = read(&legacy(Some("0.3.0"), json!({"additionalInterfaces": additional})));
    assert_eq!(interfaces(&older), ["JSONRPC 0.3 https://ledger.test/rpc", "GRPC 0.3 ledger.test:443"]);

    let hybrid = read(&sound(json!({
        "supportedInterfaces": [
            {"url": "https://ledger.test/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": "a"},
            {"url": "https://ledger.test/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "0.3", "tenant": ""},
        ],
        "url": "https://ledger.test/rpc",
        "protocolVersion": "0.3.0",
        "additionalInterfaces": additional,
    })));
    assert_eq!(hybrid.generation, Generation::V1_0);
    assert_eq!(interfaces(&hybrid)[1..], interfaces(&older));
    assert_eq!([hybrid.interfaces[0].tenant.as_deref(), hybrid.interfaces[1].tenant.as_deref()], [Some("a"), None]);
}

#[test]
fn the_oldest_cards_are_told_apart() {
    assert_eq!(read(&legacy(Some("0.2.6"), json!({}))).generation, Generation::V0_2);
    assert_eq!(read(&legacy(None, json!({}))).generation, Generation::V0_2);
    let oldest = read(&legacy(None, json!({"authentication": {"schemes": ["Bearer"]}})));
    assert_eq!((oldest.generation, &oldest.interfaces[0].binding), (Generation::V0_1, &Binding::JsonRpc));
    assert_eq!(oldest.schemes["Bearer"], Scheme::Http { scheme: "Bearer".into() });
    assert_eq!(oldest.requirements.len(), 1);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let card = sound(json!({}));
    let saved = format!("\u{feff}{card:#}\n").replace('\n', "\r\n");
    assert_eq!(Card::read(saved.as_bytes()).unwrap(), read(&card));
}

#[test]
fn an_error_names_the_member() {
    let scheme = |scheme: Value| json!({"securitySchemes": {"s": scheme}}).to_string();
    for (text, expected) in [
        (String::new(), "the document is empty"),
        ("<html>".to_owned(), "the document is not JSON"),
        ("[]".to_owned(), "the document is not a JSON object"),
        ("{} {}".to_owned(), "the document is not JSON"),
        (json!({"name": "a".repeat(MAX_BYTES)}).to_string(), "the document is larger than 1 MiB"),
        (r#"{"skills": [{}, {"id": tru}]}"#.to_owned(), "`skills[1].id` is not JSON"),
        (r#"{"skills": [{"id": 1, "\u0069d": 2}]}"#.to_owned(), "`skills[0].id` is a duplicate member"),
        (format!(r#"{{"deep": {}"#, "[".repeat(100_000)), "[0][…` is nested more than 100 deep"),
        (json!({"signatures": vec![0; 33]}).to_string(), "`signatures` has more than 32"),
        (scheme(json!({"scheme": {"$case": "mtlsSecurityScheme", "value": {}}})), "serve `AgentCard.toJSON(card)`"),
        (scheme(json!({})), "`securitySchemes.s` is not a readable scheme: it has neither"),
        (scheme(json!({"type": "bearer"})), "its `type` is `bearer`"),
        (scheme(json!({"mtlsSecurityScheme": true})), "its `mtlsSecurityScheme` is not an object"),
        (scheme(json!({"type": "apiKey", "in": "body"})), "its `in` is not"),
        (json!({"securityRequirements": "bearer"}).to_string(), "`securityRequirements` is not an array"),
        (json!({"skills": [{"security": [{"s": "read"}]}]}).to_string(), "`skills[0].security[0]` does not map"),
    ] {
        let error = Card::read(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
