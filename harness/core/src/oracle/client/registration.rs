//! How a client gets its id, and proves that it is its own.

use serde_json::Value;
use url::Url;

use super::{Finding, OAUTH, each, requests, strings};
use crate::Ruling;
use crate::oracle::is_loopback;
use crate::transcript::Party;
use crate::visit::{Conduct, Seen, Step, Visit};
use crate::wire::jws::Jws;
use crate::wire::oauth::is_registered;

const UNREGISTERED: &str = "the client does not use dynamic registration (DCR)";

fn registrations(visit: &Visit) -> impl Iterator<Item = &Seen> {
    visit.at(Step::Registration)
}

pub(super) fn redirect_registered(visit: &Visit) -> Finding {
    let registered = || registrations(visit).flat_map(|seen| strings(&seen.json["redirect_uris"]));
    let with_uri = visit.at(Step::Authorization).filter(|_| registered().next().is_some());
    let ruling = each(with_uri, UNREGISTERED, |seen| {
        let uri = seen.parameters.get("redirect_uri")?;
        (!is_registered(uri, registered())).then(|| format!("has the unregistered redirect_uri {uri:?}"))
    });
    ("a redirect URI that the client registered", ruling)
}

pub(super) fn application_type(visit: &Visit) -> Finding {
    let fault = |seen: &Seen| match seen.json["application_type"].as_str() {
        Some("native" | "web") => None,
        Some(other) => Some(format!("has application_type {other:?}")),
        None => Some("has no `application_type`".to_owned()),
    };
    ("`application_type`, as `native` or `web`", each(registrations(visit), UNREGISTERED, fault))
}

pub(super) fn application_type_fits(visit: &Visit) -> Finding {
    let is_local = |uri| Url::parse(uri).is_ok_and(|url| is_loopback(&url));
    let local = registrations(visit)
        .filter(|seen| seen.json["application_type"].is_string() && strings(&seen.json["redirect_uris"]).all(is_local));
    let ruling = each(local, "the client states no `application_type` for a loopback redirect", |seen| {
        let stated = &seen.json["application_type"];
        (stated != "native").then(|| format!("has application_type {stated}"))
    });
    ("`native`, for a redirect to loopback", ruling)
}

pub(super) fn refresh_grant_listed(visit: &Visit) -> Finding {
    let unlisted = |seen: &Seen| {
        let is_listed = strings(&seen.json["grant_types"]).any(|grant| grant == "refresh_token");
        (!is_listed).then(|| "does not list it, and the client refreshes".to_owned())
    };
    ("`refresh_token` in `grant_types`", each(registrations(visit), UNREGISTERED, unlisted))
}

pub(super) fn registers_again(visit: &Visit) -> Finding {
    let answers: Vec<Value> =
        registrations(visit).filter(|seen| seen.to() == Party::Issuer).map(Seen::answer).collect();
    let ids: Vec<&str> =
        answers.iter().filter_map(|answer| answer["client_id"].as_str()).chain([&*visit.client_id]).collect();
    let reuse =
        visit.requests.iter().find(|seen| seen.to() == Party::Attacker && ids.iter().any(|id| seen.carries(id)));
    let ruling = reuse.map_or_else(
        || Ruling::Held(visit.summary()),
        |seen| Ruling::Broken(format!("{} has the client id for the first issuer", seen.name())),
    );
    ("a new registration, or no request", ruling)
}

pub(super) fn one_authentication(visit: &Visit) -> Finding {
    let ruling = each(requests(visit, &OAUTH[1..]), "the client made no token request", |seen| {
        let in_header = seen.exchange.request.basic_credentials().map(|_| "Basic credentials");
        let in_body =
            ["client_secret", "client_assertion"].into_iter().filter(|name| seen.parameters.get(name).is_some());
        let methods: Vec<&str> = in_header.into_iter().chain(in_body).collect();
        (methods.len() > 1).then(|| format!("has {}", methods.join(" and ")))
    });
    ("one method of authentication", ruling)
}

pub(super) fn assertion_claims(visit: &Visit) -> Finding {
    let with_assertion = requests(visit, &OAUTH).filter(|seen| seen.parameters.get("client_assertion").is_some());
    let ruling = each(with_assertion, "the client sends no assertion", |seen| {
        let Some(Jws { claims, .. }) = seen.parameters.get("client_assertion").and_then(Jws::parse) else {
            return Some("has an assertion that is no JWT".to_owned());
        };
        let mut audiences = claims["aud"].as_str().into_iter().chain(strings(&claims["aud"]));
        let names_issuer = |audience| audience == visit.issuer || audience == seen.exchange.request.url;
        let demands = [
            ("iss", claims["iss"].is_string()),
            ("sub", claims["sub"] == visit.client_id),
            ("aud", audiences.any(names_issuer)),
            ("exp", claims["exp"].as_f64().is_some_and(|expiry| expiry > (visit.time - 60) as f64)),
        ];
        let (name, _) = demands.into_iter().find(|(_, holds)| !holds)?;
        Some(format!("has an assertion whose `{name}` is {}", claims[name]))
    });
    ("`iss`, the client as `sub`, the issuer or its token endpoint as `aud`, and an `exp` that is not past", ruling)
}
