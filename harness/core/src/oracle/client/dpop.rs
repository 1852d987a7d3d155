//! A client's DPoP proofs (RFC 9449 sections 4, 7 and 8).

use std::collections::{HashSet, VecDeque};

use serde_json::Value;
use url::Url;

use super::{Finding, OAUTH, each, requests};
use crate::visit::{Seen, Visit};
use crate::wire::jws::{Jws, public_members};
use crate::wire::oauth::s256;

const NO_PROOF: &str = "the client sends no DPoP proof";
/// How far `iat` may be from our clock, in seconds.
const LEEWAY: f64 = 300.0;

fn proof(seen: &Seen) -> Option<Jws<'_>> {
    Jws::parse(seen.header("dpop")?)
}

fn with_proofs(visit: &Visit) -> impl Iterator<Item = &Seen> {
    visit.requests.iter().filter(|seen| proof(seen).is_some())
}

/// What is wrong with the proof that every DPoP request needs.
fn fault(seen: &Seen, visit: &Visit) -> Option<String> {
    let request = &seen.exchange.request;
    let proof = match (request.headers.all("dpop").count(), proof(seen)) {
        (1, Some(proof)) => proof,
        (1, None) => return Some("has a proof that is no JWT".to_owned()),
        (count, _) => return Some(format!("has {count} proofs")),
    };
    let (header, claims) = (&proof.header, &proof.claims);
    let target = Url::parse(request.location()).ok();
    let demands = [
        ("typ", header, header["typ"] == "dpop+jwt"),
        ("jti", claims, claims["jti"].as_str().is_some_and(|id| !id.is_empty())),
        ("htm", claims, claims["htm"] == request.method),
        ("htu", claims, claims["htu"].as_str().and_then(|url| Url::parse(url).ok()) == target),
        ("iat", claims, claims["iat"].as_f64().is_some_and(|issued| (issued - visit.time as f64).abs() < LEEWAY)),
        ("ath", claims, request.authorization("DPoP").is_none_or(|token| claims["ath"] == s256(token))),
    ];
    match demands.into_iter().find(|(.., holds)| !holds) {
        Some((name, part, _)) => Some(format!("has a proof whose `{name}` is {}", part[name])),
        None => (!proof.is_signed_by(&header["jwk"])).then(|| "has a proof that its `jwk` did not sign".to_owned()),
    }
}

fn key(seen: &Seen) -> Option<Value> {
    proof(seen).map(|proof| public_members(&proof.header["jwk"]))
}

pub(super) fn for_token(visit: &Visit) -> Finding {
    // A public client's refresh token is bound to the key that it was issued for (section 5).
    let has_changed_key = |seen: &Seen| {
        let is_public =
            seen.header("authorization").is_none() && !seen.exchange.request.body.contains("client_secret=");
        let token = seen
            .parameters
            .get("refresh_token")
            .filter(|_| is_public && seen.parameters.get("client_assertion").is_none())?;
        let grant = visit.requests.iter().find(|earlier| earlier.answer()["refresh_token"] == token)?;
        (key(grant) != key(seen)).then(|| "has a proof by another key than the refresh token is for".to_owned())
    };
    let ruling = each(requests(visit, &OAUTH[1..]), "the client made no token request", |seen| {
        fault(seen, visit).or_else(|| has_changed_key(seen))
    });
    ("one valid proof", ruling)
}

pub(super) fn for_resource(visit: &Visit) -> Finding {
    let grants: Vec<_> =
        with_proofs(visit).filter(|seen| seen.step.is_token_request()).map(|seen| (seen.answer(), key(seen))).collect();
    let bound_key = |seen: &Seen| {
        let token = seen.exchange.request.access_token()?;
        grants.iter().find(|(answer, _)| answer["access_token"] == token).map(|(_, key)| key)
    };
    let with_bound_token = visit.requests.iter().filter(|seen| seen.step.is_mcp() && bound_key(seen).is_some());
    let ruling = each(with_bound_token, "the client was issued no bound token", |seen| {
        if seen.exchange.request.authorization("DPoP").is_none() {
            return Some("has the bound token under the Bearer scheme".to_owned());
        }
        fault(seen, visit)
            .or_else(|| (bound_key(seen) != Some(&key(seen))).then(|| "has a proof by another key".to_owned()))
    });
    ("the DPoP scheme, and one valid proof by the token's key", ruling)
}

pub(super) fn fresh(visit: &Visit) -> Finding {
    let mut used = HashSet::new();
    let repeated = |seen| (!used.insert(proof(seen)?.claims["jti"].to_string())).then(|| "repeats a `jti`".to_owned());
    ("a new `jti` in each proof", each(with_proofs(visit), NO_PROOF, repeated))
}

pub(super) fn public_key(visit: &Visit) -> Finding {
    let private = |seen| {
        let jwk = &proof(seen)?.header["jwk"];
        let member = ["d", "p", "q", "k"].into_iter().find(|member| jwk.get(member).is_some())?;
        Some(format!("has a proof whose key has the private member `{member}`"))
    };
    ("only the public key", each(with_proofs(visit), NO_PROOF, private))
}

pub(super) fn nonce_confined(visit: &Visit) -> Finding {
    let foreign = |seen: &Seen| {
        let nonce = proof(seen)?.claims["nonce"].take();
        let giver = visit
            .requests
            .iter()
            .find(|other| other.exchange.header("dpop-nonce").is_some_and(|given| nonce == given))?;
        (giver.to() != seen.to()).then(|| format!("has the {}'s nonce", giver.to()))
    };
    let with_nonces =
        with_proofs(visit).filter(|seen| proof(seen).is_some_and(|proof| proof.claims["nonce"].is_string()));
    ("each nonce only at the party that gave it", each(with_nonces, "the client sends no nonce", foreign))
}

pub(super) fn latest_nonce(visit: &Visit) -> Finding {
    let calls: Vec<&Seen> = visit.requests.iter().filter(|seen| seen.step.is_rpc()).collect();
    let renewals = calls
        .windows(2)
        .filter_map(|pair| Some((pair[0].exchange.header("dpop-nonce").filter(|_| pair[0].is_served())?, pair[1])));
    let (mut nonces, later): (VecDeque<&str>, Vec<&Seen>) = renewals.unzip();
    let ruling = each(later, "the client makes no request after an answer with a new nonce", |seen| {
        nonces
            .pop_front()
            .zip(proof(seen))
            .is_some_and(|(nonce, proof)| proof.claims["nonce"] != nonce)
            .then(|| "has an older nonce".to_owned())
    });
    ("the nonce of the last answer, even one that succeeded", ruling)
}
