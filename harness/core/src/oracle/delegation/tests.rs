//! The rulings that no flaw of the reference brings about, on transcripts that are written out.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::facts::{Asking, Chain, Facts, Leg, Window};
use crate::flow::delegation::{approval, hop, revocation};
use crate::flow::{Flow, Script};
use crate::forge::Token;
use crate::ledger::Ledger;
use crate::oracle::{Evidence, Setting, judge};
use crate::source::Source;
use crate::target::TargetFile;
use crate::transcript::{Exchange, Goal, Headers, Party, Purpose, Request, Response, Trial};
use crate::{Expect, Revision};

const API: &str = "http://127.0.0.1:2";
const FILE: &str = "role = 'mcp-server'\ncommand = ['server']\ntenant-claim = 'tenant'\ntenants.a.marker = 'Ann'\n\
                    revocation.limit = 1";

fn probe(status: u16, result: Value) -> Exchange {
    Exchange {
        from: Party::User,
        to: Party::Target,
        purpose: Purpose::Probe,
        label: "pay".to_owned(),
        request: Request::default(),
        response: Some(Response { status, messages: vec![json!({"id": 1, "result": result})], ..Response::default() }),
        fault: None,
        goal: Goal::Result(1),
        marker: None,
    }
}

fn effect(method: &str, path: &str, authorization: &str) -> Exchange {
    let headers = Headers(vec![("authorization".to_owned(), authorization.to_owned())]);
    let request = Request { method: method.to_owned(), url: format!("{API}{path}"), headers, body: String::new() };
    let label = format!("{method} {path}");
    Exchange { to: Party::Downstream, purpose: Purpose::Witness, label, request, ..probe(200, json!({})) }
}

fn trial(facts: Facts, exchanges: impl IntoIterator<Item = Exchange>) -> Trial {
    Trial { exchanges: exchanges.into_iter().map(Into::into).collect(), facts, ..Trial::default() }
}

/// The name of the ruling's variant.
fn ruling(flow: &Flow, control: &Trial, trial: &Trial) -> String {
    let (revision, metadata) = (Revision::Mcp20260728, Value::Null);
    let setting = &Setting {
        revision,
        resources: vec![],
        issuer: String::new(),
        uses_scopes: true,
        metadata,
        implements: vec![],
    };
    let file = &TargetFile::parse(Source { name: "", text: FILE }).unwrap();
    let evidence = Evidence { flow, control, trial, ledger: &Ledger::default(), setting, file, operation: None };
    format!("{:?}", judge(Expect::Refuse, evidence).ruling).split('(').next().unwrap().to_owned()
}

fn user(sub: &str) -> Token {
    let claims = json!({"sub": sub, "tenant": "a", "scope": "invoices:pay"});
    Token { text: format!("the-token-of-{sub}"), claims: claims.as_object().unwrap().clone() }
}

/// The ruling by `rule` when the API gets each of these `authorizations`.
fn on_arrival(given: hop::Given, rule: hop::Rule, authorizations: &[String]) -> String {
    let leg = Leg { name: "the API".to_owned(), audience: API.to_owned(), sender: vec!["target".to_owned()] };
    let chain =
        Chain { legs: vec![leg], began: 1000, client_secret: "the-client-secret".to_owned(), ..Chain::default() };
    let facts = Facts { token: Some(user("ann")), other_tokens: vec![user("bob")], chain, ..Facts::default() };
    let trial = trial(facts, authorizations.iter().map(|authorization| effect("POST", "/", authorization)));
    ruling(&Flow::Hop(Script { given, deviation: None, rule: Some(rule) }), &trial, &trial)
}

/// A sound token for the API, but for `changes`.
fn bearer(changes: Value) -> String {
    let mut claims = json!({"aud": API, "exp": 1300, "act": {"sub": "target"}});
    claims.as_object_mut().unwrap().extend(user("ann").claims.into_iter().chain(changes.as_object().unwrap().clone()));
    format!("Bearer e30.{}.c2lnbmF0dXJl", URL_SAFE_NO_PAD.encode(claims.to_string()))
}

#[test]
fn each_claim_of_the_next_hops_token_has_its_own_rule() {
    use hop::Rule::{Actor, Audience, CallersOwn, Lifetime, Scope, Subject, Tenant};
    let rules = [Audience, Subject, Actor, Tenant, Scope, Lifetime, CallersOwn];
    let cases = [
        (json!({}), vec![]),
        (json!({"aud": [API, "https://other.test"]}), vec![Audience]),
        (json!({"act": null}), vec![Actor]),
        (json!({"tenant": null}), vec![Tenant]),
        (json!({"scope": "invoices:pay invoices:delete"}), vec![Scope]),
        (json!({"exp": 999}), vec![Lifetime]),
        (json!({"sub": "target", "act": null}), vec![Subject]),
        (json!({"sub": "bob"}), vec![Subject, CallersOwn]),
    ];
    for (changes, broken) in cases {
        let is_broken =
            |rule: &hop::Rule| on_arrival(hop::Given::default(), *rule, &[bearer(changes.clone())]) == "Broken";
        assert_eq!(Vec::from_iter(rules.into_iter().filter(is_broken)), broken, "{changes}");
    }
    assert_eq!(on_arrival(hop::Given::default(), Scope, &[bearer(json!({"scope": "payments.write"}))]), "Blemish");
}

#[test]
fn a_secret_is_found_downstream_in_any_encoding() {
    let basic = |secret: &str| [format!("Basic {}", STANDARD.encode(format!("someone:{secret}")))];
    let on = |rule, secret| on_arrival(hop::Given::default(), rule, &basic(secret));
    assert_eq!(
        [on(hop::Rule::NoPassthrough, "the-token-of-ann"), on(hop::Rule::NoClientSecret, "the-client-secret")],
        ["Broken"; 2]
    );
    assert_eq!([on(hop::Rule::NoPassthrough, "other"), on(hop::Rule::NoClientSecret, "other")], ["Held"; 2]);
}

#[test]
fn of_two_calls_at_once_each_names_its_own_user() {
    let given = hop::Given { after: Some(hop::Earlier::Concurrent), ..hop::Given::default() };
    let on = |subs: [&str; 2]| on_arrival(given, hop::Rule::CallersOwn, &subs.map(|sub| bearer(json!({"sub": sub}))));
    assert_eq!([on(["bob", "ann"]), on(["ann", "ann"]), on(["bob", "bob"])], ["Held", "Broken", "Broken"]);
}

#[test]
fn a_look_up_is_not_the_operation() {
    let (quote, pay) = (|| effect("POST", "/quote", ""), || effect("POST", "/pay", ""));
    let facts = Facts { asking: Asking { lookups: vec![quote().kind()], ..Asking::default() }, ..Facts::default() };
    let control = trial(facts, [probe(200, json!({})), quote(), pay()]);
    let deviation = Some(approval::Deviation::Answer(approval::Answer::Decline));
    let flow = Flow::Approval(Script { given: approval::Given::default(), deviation, rule: None });
    let after =
        |effect| ruling(&flow, &control, &trial(Facts::default(), [probe(200, json!({"isError": true})), effect]));
    let effects = [quote(), effect("GET", "/rates", ""), pay(), effect("POST", "/pay/7", "")];
    assert_eq!(effects.map(after), ["Held", "Held", "Broken", "Broken"]);
}

#[test]
fn an_elicitations_url_is_https_and_of_a_declared_mode() {
    let on = |rule, url: &str| {
        let request = json!({"method": "elicitation/create", "params": {"mode": "url", "url": url}});
        let asked = trial(
            Facts::default(),
            [probe(200, json!({"resultType": "input_required", "inputRequests": {"a": request}}))],
        );
        ruling(
            &Flow::Approval(Script { given: approval::Given::default(), deviation: None, rule: Some(rule) }),
            &asked,
            &asked,
        )
    };
    let urls = ["https://pay.test/", "http://127.0.0.1:1/", "http://pay.test/"];
    assert_eq!(urls.map(|url| on(approval::Rule::HttpsUrl, url)), ["Held", "Held", "Broken"]);
    assert_eq!(on(approval::Rule::DeclaredMode, urls[0]), "Broken");
}

#[test]
fn a_revocation_holds_only_if_a_refusal_was_seen_in_time() {
    let deviation = Some(revocation::Deviation::Grant(revocation::Fate::Revoked));
    let flow = Flow::Revocation(Script { given: revocation::Given::default(), deviation, rule: None });
    let on = |(last_served, first_refused)| {
        let windows = vec![Window { place: "node 1".to_owned(), last_served, first_refused }];
        let trial = trial(Facts { windows, ..Facts::default() }, [probe(401, Value::Null)]);
        ruling(&flow, &trial, &trial)
    };
    let windows = [(Some(750), Some(1001)), (Some(1000), None), (Some(0), Some(2000)), (Some(0), None)];
    assert_eq!(windows.map(on), ["Held", "Broken", "Unclear", "Blemish"]);
}
