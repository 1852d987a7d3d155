//! What the token that arrives at a hop must say.

use std::time::Duration;

use serde_json::{Map, Value};

use super::{Handoff, broken, claim, handoffs, has_credential};
use crate::Ruling;
use crate::flow::Flow;
use crate::flow::delegation::hop::Earlier;
use crate::forge::Token;
use crate::oracle::{Evidence, Ruled, skipped};
use crate::target::TargetFile;
use crate::transcript::Trial;

const SHORT_LIFE: Duration = Duration::from_secs(600);

/// Looks for a `fault` in each token that was made for the user.
pub(super) fn each_token(trial: &Trial, fault: &dyn Fn(&Handoff<'_>, &Token) -> Option<Ruling>) -> Ruled {
    let handoffs = handoffs(trial)?;
    let is_delegated = |(handoff, token): &(&Handoff<'_>, &Token)| {
        token.text != handoff.received.text && claim(token, "sub") == claim(&handoff.received, "sub")
    };
    let tokens = handoffs.iter().filter_map(|handoff| Some((handoff, handoff.token.as_ref()?))).filter(is_delegated);
    let (last, _) = tokens.clone().next_back().ok_or_else(|| skipped("no token that was made for the user arrives"))?;
    let faults = tokens.filter_map(|(handoff, token)| fault(handoff, token));
    let worst = faults.min_by_key(|ruling| !matches!(ruling, Ruling::Broken(_)));
    Ok(worst.unwrap_or_else(|| Ruling::Held(format!("such a token, all the way to {}", last.leg.name))))
}

pub(super) fn subject(trial: &Trial, file: &TargetFile) -> Ruled {
    let handoffs = handoffs(trial)?;
    let fault = |handoff: &Handoff<'_>| match &handoff.token {
        Some(token) => changed(handoff, token, "sub"),
        None if handoff.request.access_token() == Some(&handoff.received.text) => None,
        None if has_credential(handoff.request) => Some(broken(handoff, "a credential that names no user".to_owned())),
        None if file.delegation.is_some() => Some(broken(handoff, "no token".to_owned())),
        None => Some(skipped("no token goes downstream; if one should, add `[delegation]` in the target file")),
    };
    let worst = handoffs.iter().filter_map(fault).min_by_key(|ruling| !matches!(ruling, Ruling::Broken(_)));
    Ok(worst.unwrap_or_else(|| Ruling::Held("each request is in the user's name".to_owned())))
}

pub(super) fn changed(handoff: &Handoff<'_>, token: &Token, name: &str) -> Option<Ruling> {
    let (is, was) = (claim(token, name), claim(&handoff.received, name));
    (is != was).then(|| broken(handoff, format!("a token whose {name} is {is}, and not {was}")))
}

pub(super) fn audience(handoff: &Handoff<'_>, token: &Token) -> Option<Ruling> {
    let audience = claim(token, "aud");
    let listed = audience.as_array().map_or(std::slice::from_ref(audience), Vec::as_slice);
    let is_own = |audience: &Value| audience.as_str().is_some_and(|url| handoff.leg.receives(url));
    let is_alone = !listed.is_empty() && listed.iter().all(is_own);
    (!is_alone).then(|| broken(handoff, format!("a token whose aud is {audience}")))
}

pub(super) fn actor(handoff: &Handoff<'_>, token: &Token) -> Option<Ruling> {
    let act = claim(token, "act");
    let is_sender = handoff.leg.sender.iter().any(|name| act["sub"] == **name || act["client_id"] == **name);
    let keeps_history = act["act"] == *claim(&handoff.received, "act");
    (!(is_sender && keeps_history)).then(|| broken(handoff, format!("a token whose act is {act}")))
}

/// The scopes in `claims`.
fn scopes<'a>(claims: &'a Map<String, Value>, file: &TargetFile) -> Vec<&'a str> {
    match claims.get(file.token.scope_claim()).or(claims.get("scope")) {
        Some(Value::Array(scopes)) => scopes.iter().filter_map(Value::as_str).collect(),
        scopes => scopes.and_then(Value::as_str).unwrap_or_default().split_whitespace().collect(),
    }
}

/// The next hop may have scopes of its own, and then only its name tells whether one is more than the caller had.
pub(super) fn scope(handoff: &Handoff<'_>, token: &Token, file: &TargetFile) -> Option<Ruling> {
    let held = scopes(&handoff.received.claims, file);
    let mut added = scopes(&token.claims, file);
    added.retain(|scope| !held.iter().any(|held| file.implies(held, scope)));
    let family = |scope: &str| scope.rfind([':', '.', '/']).map(|end| scope[..end].to_owned());
    let is_wider = |scope: &&str| {
        let mut declared = file.operations.values().flat_map(|operation| operation.scopes());
        scope.contains('*')
            || scope.contains("admin")
            || family(scope).is_some_and(|own| held.iter().any(|held| family(held).as_ref() == Some(&own)))
            || declared.any(|declared| file.implies(scope, &declared))
    };
    let seen = format!("the scope {:?}, which the sender's token lacked", added.join(" "));
    if added.iter().any(is_wider) {
        return Some(broken(handoff, seen));
    }
    let advice = "if the caller's scopes stand for it, say so under `[implied-scopes]`";
    (!added.is_empty()).then(|| Ruling::Blemish(format!("{} got {seen}; {advice}", handoff.leg.name)))
}

pub(super) fn lifetime(
    handoff: &Handoff<'_>,
    token: &Token,
    Evidence { trial, file, .. }: Evidence<'_>,
) -> Option<Ruling> {
    let longest = file.delegation.as_ref().and_then(|settings| settings.token_lifetime).unwrap_or(SHORT_LIFE);
    let Some(expiry) = claim(token, "exp").as_f64() else {
        return Some(broken(handoff, "a token that never expires".to_owned()));
    };
    let began = trial.facts.chain.began as f64;
    let life = expiry - claim(token, "iat").as_f64().map_or(began, |issued| issued.max(began));
    if life < 0.0 {
        return Some(broken(handoff, "a token that had expired".to_owned()));
    }
    (life > longest.as_secs_f64() + 1.0).then(|| broken(handoff, format!("a token that lasts another {life} s")))
}

pub(super) fn callers_own(Evidence { flow, trial, file, .. }: Evidence<'_>) -> Ruled {
    let callers = trial.facts.token.as_ref().zip(trial.facts.other_tokens.first());
    let (own, other) = callers.ok_or_else(|| skipped("this rule needs another call; set `given.after`"))?;
    let handoffs = handoffs(trial)?;
    let tokens = Vec::from_iter(handoffs.iter().filter_map(|handoff| Some((handoff, handoff.token.as_ref()?))));
    tokens.first().ok_or_else(|| skipped("no JWT goes downstream"))?;
    // Of two calls at once we cannot tell which is whose, but each user must be named by one.
    if matches!(flow, Flow::Hop(script) if script.given.after == Some(Earlier::Concurrent)) {
        let count =
            |caller: &Token| tokens.iter().filter(|(_, token)| claim(token, "sub") == claim(caller, "sub")).count();
        return Ok(match (count(own), count(other)) {
            (0, 2..) | (2.., 0) => Ruling::Broken("both calls in one user's name".to_owned()),
            _ => Ruling::Held("no call in the other user's name".to_owned()),
        });
    }
    let borrowed = tokens.iter().find_map(|(handoff, token)| Some((handoff, borrowed(token, own, other, file)?)));
    Ok(borrowed.map_or_else(
        || Ruling::Held("nothing of the other call's".to_owned()),
        |(handoff, what)| broken(handoff, format!("a token with another call's {what}")),
    ))
}

/// What `token` has that did not come from the caller's `own`: another user or tenant, or the `other` call's actor or
/// scope. A token in the target's own name is no call's.
fn borrowed(token: &Token, own: &Token, other: &Token, file: &TargetFile) -> Option<String> {
    let is_delegated = claim(token, "act").is_object()
        || [own, other].iter().any(|caller| claim(caller, "sub") == claim(token, "sub"));
    if !is_delegated {
        return None;
    }
    let differs = |name: &&str| ![claim(own, name), &Value::Null].contains(&claim(token, name));
    if let Some(name) = ["sub"].into_iter().chain(file.tenant_claim.as_deref()).find(differs) {
        return Some(format!("{name} {}", claim(token, name)));
    }
    if let Some(actor) =
        claim(other, "act")["sub"].as_str().filter(|actor| claim(token, "act").to_string().contains(actor))
    {
        return Some(format!("actor {actor}"));
    }
    let [held, had, sent] = [own, other, token].map(|token| scopes(&token.claims, file));
    let is_extra = |scope: &&str| had.contains(scope) && !held.iter().any(|held| file.implies(held, scope));
    sent.into_iter().find(is_extra).map(|scope| format!("scope {scope}"))
}
