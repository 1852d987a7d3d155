//! The rules of RFC 9449 that are more than "was it served".

use super::deeds::race;
use crate::flow::Script;
use crate::flow::delegation::dpop::{Deviation, Given, Replay, Rule};
use crate::forge::proof::ProofFault::{Future, Old};
use crate::oracle::{Evidence, Ruled, access, skipped};
use crate::transcript::{Exchange, Purpose};
use crate::wire::challenge::Challenge;
use crate::wire::jws::Jws;
use crate::{Expect, Ruling};

pub(super) fn judge(
    expect: Expect,
    script: &Script<Given, Deviation, Rule>,
    evidence: Evidence<'_>,
) -> (&'static str, Ruled) {
    match (script.rule, script.deviation) {
        (Some(Rule::Algorithms), _) => ("a DPoP challenge with algs", challenge(evidence, "algs")),
        (Some(Rule::Error), _) => ("a DPoP challenge with an error", challenge(evidence, "error")),
        (_, Some(Deviation::Replay(Replay::Raced))) => {
            let winners = evidence.trial.with(Purpose::Probe).filter(|probe| probe.is_served()).count();
            // If none won, the proof was no good to begin with, as when its nonce has lapsed.
            let ruled = match race(evidence.trial, winners, "served") {
                Ok(Ruling::Held(seen)) if winners == 0 => Err(Ruling::Unclear(seen)),
                ruled => ruled,
            };
            ("one is served at most", ruled)
        }
        // RFC 9449 section 4.3, item 11.
        (_, Some(Deviation::Proof(Old | Future)))
            if evidence.trial.probe().is_some_and(|probe| probe.is_served() && has_nonce(probe)) =>
        {
            ("a refusal", Err(skipped("the server may judge a proof's age by its nonce")))
        }
        _ => access::judge(expect, evidence),
    }
}

fn has_nonce(exchange: &Exchange) -> bool {
    exchange.request.headers.get("dpop").and_then(Jws::parse).is_some_and(|proof| proof.claims["nonce"].is_string())
}

fn challenge(evidence: Evidence<'_>, parameter: &str) -> Ruled {
    let probe = access::refusal(evidence)?;
    let has_it = Challenge::of(probe, "dpop").is_some_and(|challenge| challenge.get(parameter).is_some());
    Ok(Ruling::whether(has_it, crate::oracle::refusal::with_challenge(probe)))
}
