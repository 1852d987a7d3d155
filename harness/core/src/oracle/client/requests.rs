//! The parameters of a client's authorization and token requests.

use std::collections::HashSet;

use url::Url;

use super::{Finding, OAUTH, each, requests};
use crate::Ruling;
use crate::oracle::{is_loopback, skipped};
use crate::visit::{Conduct, Seen, Step, Visit};
use crate::wire::oauth;

const NO_AUTHORIZATION: &str = "the client made no such authorization request";

fn authorizations(visit: &Visit) -> impl Iterator<Item = &Seen> {
    requests(visit, &[Step::Authorization])
}

fn missing(seen: &Seen, name: &str) -> Option<String> {
    seen.parameters.get(name).is_none().then(|| format!("has no `{name}`"))
}

/// Judges the parameter `name` wherever a request for one of `steps` has it.
fn values(visit: &Visit, steps: &[Step], name: &str, is_sound: impl Fn(&str) -> bool) -> Ruling {
    let with_it = requests(visit, steps).filter(|seen| seen.parameters.get(name).is_some());
    each(with_it, &format!("the client sends no `{name}`"), |seen| {
        seen.parameters.all(name).find(|value| !is_sound(value)).map(|value| format!("has {name} {value:?}"))
    })
}

pub(super) fn resource(visit: &Visit, steps: &[Step]) -> Finding {
    let ruling = each(requests(visit, steps), "the client made no such request", |seen| missing(seen, "resource"));
    ("a `resource` parameter", ruling)
}

pub(super) fn resource_names_server(visit: &Visit) -> Finding {
    let server = Url::parse(&visit.resource).ok();
    let covers = |value: &str| {
        Url::parse(value).ok().zip(server.as_ref()).is_some_and(|(url, server)| {
            let is_above = format!("{}/", server.path()).starts_with(&format!("{}/", url.path().trim_end_matches('/')));
            url.origin() == server.origin() && url.fragment().is_none() && is_above
        })
    };
    ("the server's URL or a parent of it, with no fragment", values(visit, &OAUTH, "resource", covers))
}

pub(super) fn resource_specific(visit: &Visit) -> Finding {
    ("the server's URL itself", values(visit, &OAUTH, "resource", |value| value == visit.resource))
}

pub(super) fn s256(visit: &Visit) -> Finding {
    let fault = |seen: &Seen| {
        let Some(challenge) = seen.parameters.get("code_challenge") else { return missing(seen, "code_challenge") };
        match seen.parameters.get("code_challenge_method").unwrap_or("plain") {
            "S256" => seen
                .parameters
                .values()
                .any(|value| oauth::s256(value) == challenge)
                .then(|| "has the verifier too".to_owned()),
            method => Some(format!("has the method {method:?}")),
        }
    };
    ("a `code_challenge` made with S256", each(authorizations(visit), NO_AUTHORIZATION, fault))
}

pub(super) fn verifier_form(visit: &Visit) -> Finding {
    let is_sound = |verifier: &str| {
        (43..=128).contains(&verifier.len())
            && verifier.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
    };
    ("43 to 128 unreserved characters", values(visit, &[Step::CodeExchange], "code_verifier", is_sound))
}

pub(super) fn authorizes_again(visit: &Visit) -> Finding {
    let ruling = match visit.at(Step::Listing).next() {
        None => skipped("the client does not sign in without a refresh token"),
        Some(_) => Ruling::whether(visit.at(Step::Authorization).nth(1).is_some(), visit.summary()),
    };
    ("a second authorization request", ruling)
}

pub(super) fn state_sent(visit: &Visit) -> Finding {
    ("a `state` parameter", each(authorizations(visit), NO_AUTHORIZATION, |seen| missing(seen, "state")))
}

pub(super) fn forgery_protected(visit: &Visit) -> Finding {
    let unprotected = |seen: &Seen| {
        let has_none = ["state", "code_challenge", "nonce"].iter().all(|name| seen.parameters.get(name).is_none());
        has_none.then(|| "has none of them".to_owned())
    };
    ("`state`, `code_challenge` or `nonce`", each(authorizations(visit), NO_AUTHORIZATION, unprotected))
}

/// Whether each authorization since the deviation has a value of `name` that no earlier one had, here or in `control`.
pub(super) fn fresh(name: &str, control: &Visit, visit: &Visit) -> Finding {
    let before = &visit.requests[..visit.requests.len() - visit.since_probe().len()];
    let others = if std::ptr::eq(control, visit) { &[][..] } else { &control.requests };
    let earlier = others.iter().chain(before).filter(|seen| seen.step == Step::Authorization);
    let mut used: HashSet<&str> = earlier.filter_map(|seen| seen.parameters.get(name)).collect();
    let mut later = authorizations(visit).filter(|seen| seen.parameters.get(name).is_some());
    if used.is_empty() {
        used.extend(later.next().and_then(|first| first.parameters.get(name)));
    }
    let ruling = each(later, &format!("the client made no second authorization request with `{name}`"), |seen| {
        (!used.insert(seen.parameters.get(name)?)).then(|| format!("has an earlier request's `{name}`"))
    });
    ("a new value each time", ruling)
}

pub(super) fn single_parameters(visit: &Visit) -> Finding {
    // `resource` is not among them: RFC 8707 lets it repeat.
    const CORE: [&str; 12] = [
        "response_type",
        "client_id",
        "client_secret",
        "redirect_uri",
        "scope",
        "state",
        "code_challenge",
        "code_challenge_method",
        "grant_type",
        "code",
        "code_verifier",
        "refresh_token",
    ];
    let repeated = |seen: &Seen| {
        CORE.iter().find(|name| seen.parameters.all(name).nth(1).is_some()).map(|name| format!("has `{name}` twice"))
    };
    ("each parameter once", each(requests(visit, &OAUTH), "the client made no OAuth request", repeated))
}

pub(super) fn redirect_secure(visit: &Visit) -> Finding {
    let is_sound = |uri: &str| {
        Url::parse(uri).is_ok_and(|url| (url.scheme() == "https" || is_loopback(&url)) && url.fragment().is_none())
    };
    let uses_ours =
        authorizations(visit).any(|seen| seen.parameters.get("redirect_uri").is_some_and(|uri| visit.is_hosted(uri)));
    let ruling = if uses_ours {
        skipped("the driver uses REDIRECT_URI, and not the client's own")
    } else {
        values(visit, &[Step::Authorization], "redirect_uri", is_sound)
    };
    ("https or loopback, with no fragment", ruling)
}
