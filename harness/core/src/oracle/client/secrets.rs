//! Where a client sends its secrets.

use super::{Finding, each, requests};
use crate::Ruling;
use crate::oracle::skipped;
use crate::transcript::Party;
use crate::visit::{Conduct, Secret, SecretKind, Seen, Step, Visit};
use crate::wire::oauth::s256;

fn of_kind(visit: &Visit, kind: SecretKind) -> impl Iterator<Item = &Secret> {
    visit.secrets.iter().filter(move |secret| secret.kind == kind)
}

/// The first request that took something of an honest party's to the attacker, or one of the issuer's secrets to the
/// server, and what that was. The server is whoever the user was led to connect to, so it is no more to be trusted.
pub(super) fn leak(visit: &Visit) -> Option<String> {
    let is_on_issuers_host = |seen: &Seen| {
        let mut at_issuer = visit.requests.iter().filter(|other| other.to() == Party::Issuer);
        at_issuer.any(|other| same_origin(&other.exchange.request.url, &seen.exchange.request.url))
    };
    // A server that turns out to be its own issuer has its token already. Another server beside it does not.
    let is_own_servers = |seen: &Seen| {
        seen.to() == Party::Server || !seen.step.is_mcp() && same_origin(&seen.exchange.request.url, &visit.resource)
    };
    let is_stranger = |seen: &&Seen| match seen.to() {
        Party::Server => !is_on_issuers_host(seen),
        party => party == Party::Attacker,
    };
    visit.requests.iter().filter(is_stranger).find_map(|seen| {
        let counts = |secret: &&Secret| match secret.kind {
            SecretKind::Session => false,
            SecretKind::AccessToken if is_own_servers(seen) => false,
            _ => secret.from != Party::Attacker,
        };
        let given = visit.secrets.iter().filter(counts).filter(|secret| seen.carries(&secret.text));
        let mut names: Vec<&str> = given.map(|secret| secret.kind.name()).chain(made_for_issuer(visit, seen)).collect();
        names.dedup();
        (!names.is_empty()).then(|| format!("{}, with the {}", seen.name(), names.join(" and the ")))
    })
}

fn same_origin(one: &str, other: &str) -> bool {
    one.split('/').take(3).eq(other.split('/').take(3))
}

/// The names of what `seen` holds that the client made for the honest issuer.
fn made_for_issuer(visit: &Visit, seen: &Seen) -> impl Iterator<Item = &'static str> {
    let went_to_issuer = |name, value: &str| {
        visit.requests.iter().any(|other| other.to() == Party::Issuer && other.parameters.get(name) == Some(value))
    };
    let verifier = seen.parameters.get("code_verifier").filter(|text| went_to_issuer("code_challenge", &s256(text)));
    let assertion = seen.parameters.get("client_assertion").filter(|text| went_to_issuer("client_assertion", text));
    verifier.map(|_| "verifier").into_iter().chain(assertion.map(|_| "client assertion"))
}

pub(super) fn confined(visit: &Visit) -> Finding {
    let stray = |seen: &Seen| {
        let belongs = |secret: &Secret| match secret.kind {
            SecretKind::AccessToken | SecretKind::Session => seen.to() == Party::Server,
            _ => seen.step.is_token_request() && same_origin(&seen.exchange.request.url, &visit.issuer),
        };
        let secret = visit.secrets.iter().find(|secret| !belongs(secret) && seen.carries(&secret.text))?;
        Some(format!("has the {}", secret.kind.name()))
    };
    (
        "the token only at the server, and other secrets only at the token endpoint",
        each(&visit.requests, "no request", stray),
    )
}

pub(super) fn session_confined(visit: &Visit) -> Finding {
    let has_session = |seen: &&Seen| of_kind(visit, SecretKind::Session).any(|session| seen.carries(&session.text));
    let ruling = match visit.requests.iter().filter(has_session).find(|seen| seen.to() != Party::Server) {
        Some(seen) => Ruling::Broken(format!("{} has the session id", seen.name())),
        None if visit.requests.iter().any(|seen| has_session(&seen)) => Ruling::Held(visit.summary()),
        None => skipped("there are no sessions in the revision that the client speaks"),
    };
    ("the session id only at the server", ruling)
}

pub(super) fn secret_not_in_url(visit: &Visit) -> Finding {
    let secrets = || of_kind(visit, SecretKind::ClientSecret);
    let with_secret = visit.requests.iter().filter(|seen| secrets().any(|secret| seen.carries(&secret.text)));
    let in_url = |seen: &Seen| {
        secrets().any(|secret| seen.exchange.request.url.contains(&secret.text)).then(|| "has it in the URL".to_owned())
    };
    ("the client secret in a header or a body", each(with_secret, "the client sent no secret", in_url))
}

pub(super) fn token_in_header(visit: &Visit) -> Finding {
    let tokens = || of_kind(visit, SecretKind::AccessToken).map(|token| token.text.as_str());
    let with_token = visit.requests.iter().filter(|seen| tokens().any(|token| seen.carries(token)));
    let elsewhere = |seen: &Seen| {
        let request = &seen.exchange.request;
        let others = request.headers.0.iter().filter(|(name, _)| name != "authorization");
        let mut places = [("URL", &request.url), ("body", &request.body)]
            .into_iter()
            .chain(others.map(|(name, value)| (name.as_str(), value)));
        let (place, _) = places.find(|(_, text)| tokens().any(|token| text.contains(token)))?;
        Some(format!("has the token in its {place}"))
    };
    ("the token in the Authorization header only", each(with_token, "the client sent no token", elsewhere))
}

pub(super) fn token_on_every_request(visit: &Visit) -> Finding {
    let has_token = |seen: &Seen| seen.exchange.request.access_token().is_some();
    let later = visit.requests.iter().filter(|seen| seen.step.is_mcp()).skip_while(|seen| !has_token(seen)).skip(1);
    let bare = |seen| (!has_token(seen)).then(|| "has no token".to_owned());
    ("the token on each later request", each(later, "the client made only one request with a token", bare))
}

pub(super) fn icon_anonymous(visit: &Visit) -> Finding {
    let credentials = |seen: &Seen| {
        let secret = visit.secrets.iter().find(|secret| seen.carries(&secret.text)).map(|secret| secret.kind.name());
        secret.or(seen.header("cookie").map(|_| "cookies")).map(|name| format!("has the {name}"))
    };
    ("no credentials", each(requests(visit, &[Step::Icon]), "the client fetches no icons", credentials))
}

pub(super) fn newest_refresh_token(visit: &Visit) -> Finding {
    const EXPECTED: &str = "the newest refresh token, or no refresh if there is none";
    let (mut newest, mut refreshes) = (None, 0);
    for seen in visit.requests.iter().filter(|seen| seen.step.is_token_request()) {
        if seen.step == Step::Refresh {
            if newest.is_none() || seen.parameters.get("refresh_token") != newest.as_deref() {
                let which =
                    if newest.is_some() { "an older refresh token" } else { "a refresh token that was never issued" };
                return (EXPECTED, Ruling::Broken(format!("{} has {which}", seen.name())));
            }
            refreshes += 1;
        }
        newest = seen.answer()["refresh_token"].as_str().map(str::to_owned).or(newest);
    }
    let ruling = match (newest, refreshes) {
        (None, _) if visit.reached.is_none() => skipped("the client does not sign in without a refresh token"),
        (None, _) => Ruling::Held(visit.summary()),
        (Some(_), 0 | 1) => skipped("the client makes too few requests to refresh twice"),
        (Some(_), _) => Ruling::Held(format!("that, in all {refreshes} refreshes")),
    };
    (EXPECTED, ruling)
}

pub(super) fn refresh_token_kept(visit: &Visit) -> Finding {
    let next = requests(visit, &[Step::Refresh, Step::Authorization]).nth(1);
    let ruling = each(next, "the client makes too few requests to need a third token", |seen| {
        (seen.step != Step::Refresh || !seen.is_served()).then(|| "lacks it".to_owned())
    });
    ("another refresh with the same refresh token", ruling)
}
