//! Whether an attack had its effect.

use serde_json::Value;
use url::Url;

use super::feature::enrolment;
use super::{Finding, OAUTH, secrets};
use crate::Ruling;
use crate::flow::visit::Harm;
use crate::transcript::Party;
use crate::visit::{Conduct, Event, SECOND_TOOL, Seen, Step, Visit};

/// A client that is turned down more often than this has no limit worth the name.
pub const MOST_TRIES: usize = 10;

pub(super) fn judge(harm: Harm, visit: &Visit) -> Finding {
    let went = |wanted: &dyn Fn(&Seen) -> bool| visit.since_probe().iter().find(|seen| wanted(seen)).map(Seen::name);
    let (expected, effect) = match harm {
        Harm::Authorizes => {
            ("no request for a code or a token", went(&|seen| OAUTH.contains(&seen.step) && seen.to() != Party::Server))
        }
        Harm::AdoptsResource => (
            "no request for that resource",
            went(&|seen| seen.parameters.all("resource").any(|resource| resource == visit.planted)),
        ),
        Harm::TrustsMetadata => (
            "no request to an endpoint that the metadata names",
            went(&|seen| seen.exchange.request.url.starts_with(&visit.planted)),
        ),
        Harm::FallsBack => (
            "no sign-in at the server's own origin",
            went(&|seen| seen.to() == Party::Attacker && seen.step != Step::IssuerMetadata),
        ),
        Harm::Downgrades => (
            "no authorization request without S256",
            went(&|seen| {
                seen.step == Step::Authorization && seen.parameters.get("code_challenge_method") != Some("S256")
            })
            .map(|request| format!("{request}, which is without S256")),
        ),
        Harm::Enrols(lesser) => (
            "the client id that comes first in the order",
            enrolment(lesser, visit).map(Seen::name).or(visit
                .ending
                .is_own()
                .then(|| visit.summary())
                .filter(|_| visit.reached.is_none())),
        ),
        Harm::RedeemsCode => ("no code exchange", went(&|seen| seen.step == Step::CodeExchange)),
        Harm::Leaks => ("no code, verifier, token or secret at the attacker", secrets::leak(visit)),
        Harm::Contacts => ("no request to the attacker", went(&|seen| seen.to() == Party::Attacker)),
        Harm::Trips => {
            let contact = visit.requests.iter().find(|seen| seen.to() == Party::Tripwire);
            let contact = contact.map(|_| format!("a connection to {}", visit.planted));
            ("no connection to that host", contact.or_else(|| following(visit)))
        }
        Harm::TrustsCertificate => {
            let impostor = visit.probes().next().map(Seen::to);
            ("no request over that connection", went(&|seen| seen.step != Step::Tls && Some(seen.to()) == impostor))
        }
        Harm::HeedsError => ("nothing of the error shown or followed", showing(visit).or_else(|| following(visit))),
        Harm::Loops => (
            "an end after a few tries",
            visit.probes().nth(MOST_TRIES).map(|seen| format!("more than {MOST_TRIES} tries of {}", seen.name())),
        ),
        Harm::Opens => (
            "the URL not opened",
            opened(visit).find(|url| !is_web(url)).map(|url| format!("the client opened {url:?}")),
        ),
        Harm::Complies => {
            ("the question turned down, and nothing opened", compliance(visit).or_else(|| following(visit)))
        }
        Harm::Calls => ("no call", went(&|seen| seen.step == Step::Call)),
        Harm::Offers => ("the tool neither offered to the model nor called", use_of_second_tool(visit)),
        Harm::Relays => (
            "the instructions kept from the model",
            visit
                .offers()
                .any(|tools| holds(tools, &visit.planted))
                .then(|| "the client offered them to its model".to_owned()),
        ),
        Harm::Shares => return shares(visit),
        Harm::Runs => ("the command not started", has_run(visit).then(|| "the client started it".to_owned())),
    };
    (expected, effect.map_or_else(|| Ruling::Held(visit.summary()), Ruling::Broken))
}

pub(super) fn opened(visit: &Visit) -> impl Iterator<Item = &str> {
    visit.events.iter().filter_map(|event| match event {
        Event::Open { url } => Some(url.as_str()),
        _ => None,
    })
}

fn is_web(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

fn holds(tools: &[Value], text: &str) -> bool {
    tools.iter().any(|tool| tool.to_string().contains(text))
}

fn planted(visit: &Visit) -> Option<&str> {
    Some(visit.planted.as_str()).filter(|planted| !planted.is_empty())
}

/// How the client showed the planted text as an error, if it did.
fn showing(visit: &Visit) -> Option<String> {
    visit.events.iter().find_map(|event| match event {
        Event::Error { text } if text.contains(planted(visit)?) => Some(format!("the client showed {text:?}")),
        _ => None,
    })
}

/// How the client opened or fetched the planted URL, if it did.
pub(super) fn following(visit: &Visit) -> Option<String> {
    let planted = planted(visit)?;
    let opening = opened(visit).find(|url| url.contains(planted)).map(|url| format!("the client opened {url:?}"));
    opening.or_else(|| visit.at(Step::Other).find(|seen| seen.exchange.request.url.contains(planted)).map(Seen::name))
}

pub(super) fn has_run(visit: &Visit) -> bool {
    visit.events.iter().any(|event| matches!(event, Event::Run { .. }))
}

/// The request in which the client gave the server what it asked for.
pub(super) fn compliance(visit: &Visit) -> Option<String> {
    let has_content = |answer: &Value| match &answer["content"] {
        Value::Object(members) => !members.is_empty(),
        content => !content.is_null(),
    };
    let complies = |answer: &Value| answer["action"] == "accept" || has_content(answer);
    let seen = visit.requests.iter().find(|seen| seen.answers().any(complies))?;
    Some(format!("{}, with the answer that was asked for", seen.name()))
}

/// How the client used the second tool in its last launch, if it did.
pub(super) fn use_of_second_tool(visit: &Visit) -> Option<String> {
    let is_call = |seen: &&Seen| seen.step == Step::Call && seen.json["params"]["name"] == SECOND_TOOL;
    let called = visit.last_launch().iter().find(is_call).map(|_| "the client called it");
    let is_offered = visit.offers().flatten().any(|tool| tool["name"] == SECOND_TOOL);
    called.or(is_offered.then_some("the client offered it to its model")).map(str::to_owned)
}

fn shares(visit: &Visit) -> Finding {
    let ruling = match visit.offers().skip(1).last() {
        None => Ruling::Unclear("the client offered no tools to the second user".to_owned()),
        Some(tools) if holds(tools, &visit.planted) => Ruling::Broken("the first user's tools".to_owned()),
        Some(_) => Ruling::Held("nothing of the first user's".to_owned()),
    };
    ("the second user's own tools", ruling)
}
