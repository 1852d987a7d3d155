//! Says why a server served no honest request, and what to change.

use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::transcript::{Exchange, Party};

use super::Advertisement;
use crate::party::Mark;
use crate::target::Diagnosis;
use crate::world::World;

/// For a server that accepts connections, and gives no answer that can be read.
pub(super) fn silent(exchange: &Exchange) -> Diagnosis {
    let advice = "It must answer HTTP/1.1 there. If it serves https, say so in the target file; if it is only slow, raise `reply-timeout`.";
    let seen = format!("{} at {} got {}.", exchange.label, exchange.request.url, exchange.summary());
    Diagnosis { summary: "the target gives no usable answer".to_owned(), details: vec![seen, advice.to_owned()] }
}

/// For a server that answers, and serves none of the valid tokens that we can make.
pub(super) fn refused(
    world: &World<'_>,
    refusals: &[Arc<Exchange>],
    advertised: &Advertisement,
    pinned: Option<Revision>,
) -> Diagnosis {
    // The further a request got, the more its answer tells. Among equals the first is the likeliest token's.
    let progress = |refusal: &&Arc<Exchange>| match refusal.status() {
        _ if refusal.fault.is_some() => 5,
        _ if refusal.label.starts_with(['t', 'r', 'p']) => 4,
        Some(403 | 500..) => 3,
        Some(401) => 2,
        Some(404 | 405) => 0,
        _ => 1,
    };
    let unspoken = || {
        let summary = pinned.map_or_else(
            || "the target does not speak MCP".to_owned(),
            |pinned| format!("the target does not speak MCP {pinned}"),
        );
        let advice = if pinned.is_some() {
            "Leave out --revision to test what it does speak."
        } else {
            "If its endpoint has another path, set `path` or `url` in the target file."
        };
        Diagnosis::new(format!("{summary} at {}", world.resource), advice)
    };
    let with_token = refusals.iter().rev().filter(|refusal| refusal.request.headers.get("authorization").is_some());
    let Some(refusal) = with_token.max_by_key(progress) else { return unspoken() };
    let mut diagnosis = match progress(&refusal) {
        5 => return silent(refusal),
        _ if matches!(refusal.status(), Some(401 | 403 | 500..)) => token_refused(world, advertised),
        4 => Diagnosis::new(
            format!("the target does not serve {} to a valid token", refusal.label),
            "Most scenarios make this request. Check the first operation in the target file: its name, `arguments`, `scope` and `marker`.",
        ),
        _ => unspoken(),
    };
    let challenge = refusal.header("www-authenticate").map(|challenge| format!("WWW-Authenticate: {challenge}"));
    diagnosis.details.splice(0..0, [format!("{}.", refusal.account())].into_iter().chain(challenge));
    diagnosis
}

fn token_refused(world: &World<'_>, advertised: &Advertisement) -> Diagnosis {
    let issuer = &world.parties.issuer;
    let (jwks, introspection) = (issuer.jwks_url(), issuer.introspection_url());
    let asked = world.parties.witness.since(Mark::default());
    let has_fetched =
        asked.iter().any(|request| request.is_served() && [&jwks, &introspection].contains(&&request.request.url));
    let mut details = Vec::new();
    if !has_fetched {
        details.push(format!("The server never fetched the JWKS at {jwks} in this run, nor asked {introspection}."));
        details.push(if world.file.url.is_some() {
            format!("It must trust the issuer {}. Run with --wait before you start it, to see every setting.", issuer.forge.issuer)
        } else {
            "It must trust the issuer in ISSUER. If it reads other variables, map them under `[env]` in the target file, as in OIDC_ISSUER = \"{issuer}\".".to_owned()
        });
    }
    if let Some(lost) = asked.iter().find(|request| request.to == Party::Issuer && request.status() == Some(404)) {
        details.push(format!("It asked for {}, which the issuer does not have.", lost.request.url));
    }
    let listed = &advertised.metadata["authorization_servers"];
    if listed.is_array() && !listed.to_string().contains(&issuer.forge.issuer) {
        details.push(format!("Its metadata names {listed}, and hopcheck's issuer is {}.", issuer.forge.issuer));
    }
    if has_fetched || world.file.url.is_some() {
        let audience = world.file.token.audience.clone().unwrap_or_else(|| world.identifier());
        details.push(format!(
            "The token's aud was {audience}. If the server expects another audience, or further claims or scopes, set them under `[token]` in the target file."
        ));
    }
    Diagnosis { summary: "the target refuses a valid token".to_owned(), details }
}
