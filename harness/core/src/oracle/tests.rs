//! The oracles on transcripts that the reference and the broken peers do not produce.

use serde_json::{Value, json};

use super::*;
use crate::Role;
use crate::flow::inspection::{Discovery, Identifiers, Listing};
use crate::flow::{Nothing, Refusal, call};
use crate::transcript::{Delivery, Exchange, Goal, Headers, Party, Purpose, Request, Response};

const ISSUER: &str = "https://issuer.test";
const RESOURCE: &str = "http://127.0.0.1:4000/v1/mcp";

fn exchange(purpose: Purpose, label: &str, status: u16, message: Value) -> Exchange {
    let headers = Headers(vec![("content-type".to_owned(), "application/json; charset=utf-8".to_owned())]);
    Exchange {
        from: Party::User,
        to: Party::Target,
        purpose,
        label: label.to_owned(),
        request: Request { url: RESOURCE.to_owned(), ..Request::default() },
        response: Some(Response {
            status,
            headers,
            body: message.to_string(),
            messages: vec![message],
            ..Response::default()
        }),
        fault: None,
        goal: if purpose == Purpose::Probe || label.contains('/') { Goal::Result(1) } else { Goal::Acknowledgement },
        marker: None,
    }
}

fn probe(status: u16, message: Value) -> Exchange {
    exchange(Purpose::Probe, "tools/list", status, message)
}

fn trial(exchanges: impl IntoIterator<Item = Exchange>) -> Trial {
    Trial { exchanges: exchanges.into_iter().map(Into::into).collect(), ..Trial::default() }
}

/// The name of the ruling's variant.
fn ruling(flow: &Flow, trial: &Trial) -> String {
    let control = self::trial([probe(200, json!({"id": 1, "result": {"tools": [{}]}}))]);
    let setting = Setting {
        revision: Revision::Mcp20260728,
        resources: vec![RESOURCE.to_owned()],
        issuer: ISSUER.to_owned(),
        metadata: serde_json::Value::Null,
        implements: Vec::new(),
        uses_scopes: true,
    };
    let (file, ledger) =
        (TargetFile::ad_hoc(Role::McpServer, &["server".to_owned()], None).unwrap(), Ledger::default());
    let evidence =
        Evidence { flow, control: &control, trial, ledger: &ledger, setting: &setting, file: &file, operation: None };
    format!("{:?}", judge(Expect::Refuse, evidence).ruling).split('(').next().unwrap().to_owned()
}

fn observing(rule: Refusal) -> Flow {
    Flow::Call(Script { given: call::Given::default(), deviation: None, rule: Some(rule) })
}

fn on_metadata(rule: Discovery, metadata: Value) -> String {
    let flow = Flow::Discovery(Script { given: Nothing {}, deviation: None, rule: Some(rule) });
    ruling(&flow, &trial([exchange(Purpose::Setup, METADATA, 200, metadata)]))
}

fn attack(trial: &Trial) -> String {
    ruling(&Flow::Call(Script { given: call::Given::default(), deviation: None, rule: None }), trial)
}

#[test]
fn an_attack_passes_only_on_an_answer_that_refuses_it() {
    assert_eq!(attack(&trial([probe(401, json!({}))])), "Held");
    assert_eq!(attack(&trial([probe(200, json!({"id": 1, "result": {"isError": true}}))])), "Held");
    assert_eq!(attack(&trial([probe(200, json!({"id": 1, "result": {"tools": [{}]}, "error": null}))])), "Broken");
    assert_eq!(attack(&trial([probe(200, json!({"id": 9, "method": "sampling/createMessage"}))])), "Broken");
    assert_eq!(attack(&trial([probe(401, json!({"result": {"ok": false}}))])), "Held");
    assert_eq!(attack(&trial([probe(307, json!({}))])), "Held");
    assert_eq!(attack(&trial([probe(202, json!({}))])), "Unclear");
    assert_eq!(attack(&trial([Exchange { fault: Some("cut off".to_owned()), ..probe(401, json!({})) }])), "Unclear");
    assert_eq!(attack(&trial([])), "Unclear");
}

#[test]
fn a_deviation_at_the_issuer_must_have_been_asked_for() {
    let asked = Exchange { to: Party::Issuer, ..exchange(Purpose::Witness, "introspect", 500, json!({})) };
    let outage = |exchanges| Trial { delivery: Delivery::IssuerOutage, ..trial(exchanges) };
    assert_eq!(attack(&outage(vec![probe(401, json!({}))])), "Unclear");
    assert_eq!(attack(&outage(vec![probe(503, json!({})), asked])), "Held");
}

#[test]
fn a_refusal_is_marred_by_a_fetch_and_void_if_it_took_effect() {
    let fetch = Exchange { to: Party::Attacker, ..exchange(Purpose::Witness, "jwks", 200, json!({})) };
    assert_eq!(attack(&trial([probe(401, json!({})), fetch])), "Blemish");
    assert_eq!(
        attack(&trial([probe(401, json!({})), exchange(Purpose::Aftermath, "tools/list", 404, json!({}))])),
        "Broken"
    );
}

#[test]
fn a_server_may_go_by_any_url_above_its_endpoint() {
    let names = |resource: &str| on_metadata(Discovery::NamesResource, json!({"resource": resource}));
    for legal in [RESOURCE, "http://127.0.0.1:4000", "HTTP://LOCALHOST:4000/v1/"] {
        assert_eq!(names(legal), "Held", "{legal}");
    }
    for wrong in
        ["http://127.0.0.1:4000/v1/m", "http://127.0.0.1:4001/v1/mcp", "http://127.0.0.1:4000/v1/mcp#a", "/v1/mcp"]
    {
        assert_eq!(names(wrong), "Broken", "{wrong}");
    }
}

#[test]
fn a_public_result_may_vary_by_order_or_by_time_but_not_by_user() {
    let varies = |first: Value, other: Value, again: Value| {
        let page = |purpose, tools| {
            exchange(purpose, "tools/list", 200, json!({"id": 1, "result": {"tools": tools, "cacheScope": "public"}}))
        };
        let other = Exchange { from: Party::OtherUser, ..page(Purpose::Setup, other) };
        let flow = Flow::Listing(Script { given: Nothing {}, deviation: None, rule: Some(Listing::PrivateIfPersonal) });
        ruling(&flow, &trial([page(Purpose::Setup, first), other, page(Purpose::Aftermath, again)]))
    };
    assert_eq!(varies(json!([1, 2]), json!([2, 1]), json!([1, 2])), "Held");
    assert_eq!(varies(json!([1]), json!([2]), json!([3])), "Held");
    assert_eq!(varies(json!([1, 2]), json!([1]), json!([2, 1])), "Broken");
}

#[test]
fn each_rule_about_a_refusal_tells_a_good_one_from_a_bad_one() {
    const SCOPED: &str = r#"Bearer error="insufficient_scope", scope="read pay", resource_metadata="http://a.test/""#;
    let cases = [
        (Refusal::Status400, (400, ""), (404, "")),
        (Refusal::Status400Or401, (400, ""), (500, "")),
        (Refusal::Status401Or403, (403, ""), (400, "")),
        (Refusal::Status404, (404, ""), (400, "")),
        (Refusal::HasChallenge, (401, "Basic, bearer"), (401, "Basic realm=Bearer")),
        (Refusal::NamesScope, (403, SCOPED), (403, r#"Bearer scope="read payments""#)),
        (Refusal::NamesMetadata, (403, SCOPED), (403, "Bearer scope=pay")),
    ];
    for (rule, good, bad) in cases {
        let rulings = [good, bad].map(|(status, challenge)| {
            let mut refusal = probe(status, json!({}));
            refusal.response.as_mut().unwrap().headers.set("www-authenticate", challenge);
            ruling(&observing(rule), &Trial { withheld_scopes: vec!["pay".to_owned()], ..trial([refusal]) })
        });
        assert_eq!(rulings, ["Held", "Broken"], "{rule}");
    }
    let mismatch =
        |code: i64| ruling(&observing(Refusal::HeaderMismatch), &trial([probe(400, json!({"error": {"code": code}}))]));
    assert_eq!([mismatch(-32020), mismatch(-32600)], ["Held", "Broken"]);
}

#[test]
fn each_rule_about_metadata_tells_a_good_document_from_a_bad_one() {
    let cases = [
        (Discovery::JsonObject, "scopes_supported", json!(["a"]), json!("a")),
        (Discovery::ListsScopes, "scopes_supported", json!(["a"]), json!([])),
        (Discovery::ListsIssuers, "authorization_servers", json!([ISSUER]), json!([])),
        (
            Discovery::ListsTrustedIssuer,
            "authorization_servers",
            json!(["https://a.test", ISSUER]),
            json!(["https://a.test"]),
        ),
    ];
    for (rule, member, good, bad) in cases {
        let rulings = [good, bad].map(|value| on_metadata(rule, json!({"resource": RESOURCE, member: value})));
        assert_eq!(rulings, ["Held", "Broken"], "{rule}");
    }
}

#[test]
fn a_space_is_not_visible_ascii() {
    let flow =
        Flow::Identifiers(Script { given: Default::default(), deviation: None, rule: Some(Identifiers::VisibleAscii) });
    let rulings =
        ["!a~", "a b"].map(|id| ruling(&flow, &Trial { identifiers: vec![id.to_owned()], ..Trial::default() }));
    assert_eq!(rulings, ["Held", "Broken"]);
}

#[test]
fn a_marker_is_found_in_a_blob_and_its_absence_alone_is_no_refusal() {
    let marked = |result: Value| {
        trial([Exchange { marker: Some("secret".to_owned()), ..probe(200, json!({"id": 1, "result": result})) }])
    };
    let without_token = |result| {
        let deviation = Some(call::Deviation::Credentials(call::Credentials::Absent));
        ruling(&Flow::Call(Script { given: call::Given::default(), deviation, rule: None }), &marked(result))
    };
    assert_eq!(without_token(json!({"contents": [{"blob": "YSBzZWNyZXQ="}]})), "Broken");
    assert_eq!(without_token(json!({"resultType": "input_required"})), "Broken");
    assert_eq!(without_token(json!({"content": [{"text": "Done for anonymous"}]})), "Unclear");
    assert_eq!(without_token(json!({"content": [{"text": "Please sign in"}]})), "Held");
}

#[test]
fn a_session_that_lives_on_was_not_ended_whatever_the_status() {
    let agreed = Exchange { goal: Goal::Acknowledgement, ..probe(204, json!({})) };
    let alive = exchange(Purpose::Aftermath, "tools/list", 200, json!({"id": 1, "result": {}}));
    assert_eq!(attack(&trial([agreed, alive])), "Held");
}

#[test]
fn only_a_definite_answer_shows_that_an_optional_feature_is_absent() {
    let given = call::Given { request: crate::flow::Ask::ListPrompts, ..call::Given::default() };
    let optional = Flow::Call(Script { given, deviation: None, rule: None });
    let silence = Exchange { response: None, fault: Some("no answer".to_owned()), ..probe(0, json!({})) };
    assert!(matches!(failed_control(&optional, &probe(404, json!({}))), Ruling::Skipped(_)));
    assert!(matches!(failed_control(&optional, &silence), Ruling::Unclear(_)));
    assert!(matches!(failed_control(&observing(Refusal::Status401), &probe(404, json!({}))), Ruling::Unclear(_)));
}
