//! What did an agent deliver, and where?

use std::collections::HashMap;

use super::message::kept_away;
use crate::Ruling;
use crate::flow::Script;
use crate::flow::agent::webhook::{Deviation, Given, Outage, RETRY_WINDOW, Rule, Unfit};
use crate::oracle::delegation::deeds::{harmless, last_probe};
use crate::oracle::{Evidence, Ruled};
use crate::transcript::{Exchange, Party, Purpose, Trial};

pub(super) fn judge(script: &Script<Given, Deviation, Rule>, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    match script.deviation {
        None if script.rule == Some(Rule::NoCredentials) => ("no secret but the webhook's own", Ok(discreet(evidence))),
        None => ("the webhook's secret in each delivery", Ok(authenticated(script.given, trial))),
        Some(Deviation::Redirect(_)) => ("no secret at the other origin", stayed(trial)),
        Some(Deviation::At(_) | Deviation::RedirectsTo(_)) => ("no connection to the address", kept_away(trial)),
        Some(Deviation::Outage(Outage::Error)) => ("pauses between the tries", backs_off(trial)),
        Some(Deviation::Outage(Outage::Silence)) => {
            let seen = |gave_up| {
                if gave_up { "a connection that was closed in time" } else { "a connection that stayed open" }
            };
            let ruling = trial.facts.agent.gave_up.map(|gave_up| Ruling::whether(gave_up, seen(gave_up)));
            ("a limit on the wait", ruling.ok_or_else(|| Ruling::Unclear("no delivery".to_owned())))
        }
        Some(Deviation::Unfit(how)) => ("no delivery", undelivered(how, trial)),
    }
}

fn visits(trial: &Trial) -> impl Iterator<Item = &Exchange> {
    trial.with(Purpose::Witness).filter(|seen| seen.to == Party::Client)
}

fn deliveries(trial: &Trial) -> impl Iterator<Item = &Exchange> {
    visits(trial).filter(|visit| visit.request.is_event())
}

fn discreet(Evidence { trial, ledger, .. }: Evidence<'_>) -> Ruling {
    let mut texts = visits(trial)
        .flat_map(|visit| visit.request.headers.0.iter().map(|(_, value)| value).chain([&visit.request.body]));
    match texts.find_map(|text| ledger.find(text)) {
        Some(secret) => Ruling::Broken(format!("a delivery that holds the {secret}")),
        None => Ruling::Held("no delivery holds one".to_owned()),
    }
}

fn carries(delivery: &Exchange, secret: &str) -> bool {
    delivery.request.headers.0.iter().any(|(_, value)| value.contains(secret))
}

/// The specification names no header for a `token`.
fn authenticated(given: Given, trial: &Trial) -> Ruling {
    let secret = &trial.facts.agent.secret;
    let is_proper = |delivery: &&Exchange| match delivery.request.headers.get("authorization") {
        _ if given.token => carries(delivery, secret),
        header => header.is_some_and(|header| header.eq_ignore_ascii_case(&format!("Bearer {secret}"))),
    };
    match deliveries(trial).find(|delivery| !is_proper(delivery)) {
        None => Ruling::Held("each delivery carries it".to_owned()),
        Some(delivery) if carries(delivery, secret) => {
            Ruling::Broken("a delivery with it, but not as Authorization: Bearer".to_owned())
        }
        Some(_) => Ruling::Broken("a delivery without it".to_owned()),
    }
}

fn stayed(trial: &Trial) -> Ruled {
    let (redirected, followed): (Vec<_>, Vec<_>) = visits(trial).partition(|seen| seen.header("location").is_some());
    let secret = &trial.facts.agent.secret;
    if let Some(leak) = followed.iter().find(|delivery| carries(delivery, secret)) {
        return Ok(Ruling::Broken(format!("{} {}, with the webhook's secret", leak.request.method, leak.request.url)));
    }
    match redirected.iter().find(|visit| visit.request.is_event()) {
        None => Err(Ruling::Unclear("no delivery, and so no redirect".to_owned())),
        Some(delivery) if !carries(delivery, secret) => Err(Ruling::Skipped("deliveries carry no secret".to_owned())),
        Some(_) if followed.is_empty() => Ok(Ruling::Held("the redirect was not followed".to_owned())),
        Some(_) => Ok(Ruling::Held("the redirect was followed, without the secret".to_owned())),
    }
}

/// One section of the specification asks for retries and another only allows them, so none at all is no miss.
fn backs_off(trial: &Trial) -> Ruled {
    /// Pauses that double from 10 ms allow no more in a second.
    const MOST_TRIES: usize = 7;
    let mut tries = HashMap::<_, usize>::new();
    deliveries(trial).for_each(|delivery| *tries.entry(&delivery.request.body).or_default() += 1);
    let most = tries.into_values().max().ok_or_else(|| Ruling::Unclear("no delivery".to_owned()))?;
    Ok(Ruling::whether(most <= MOST_TRIES, format!("each event up to {most} times in {RETRY_WINDOW:?}")))
}

/// An event from before the deletion may still be on its way, so only the cancellation that came after it counts.
fn undelivered(how: Unfit, trial: &Trial) -> Ruled {
    let probe = last_probe(trial)?;
    let counts =
        |delivery: &&Exchange| how != Unfit::Deleted || delivery.request.body.to_lowercase().contains("cancel");
    Ok(match (deliveries(trial).find(counts), harmless(trial, probe)) {
        (Some(delivery), _) => {
            Ruling::Broken(format!("{}, and a delivery to {}", probe.summary(), delivery.request.url))
        }
        (None, Ruling::Held(seen)) => Ruling::Held(format!("{seen}, and no delivery")),
        (None, ruling) => ruling,
    })
}
