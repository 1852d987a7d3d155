//! Was the refusal well-formed? Each rule skips what another one reports, so that one fault is one miss.

use super::{Evidence, Ruled, access, skipped};
use crate::Ruling;
use crate::flow::Refusal;
use crate::transcript::{Exchange, Goal};
use crate::wire::challenge::Challenge;
use crate::wire::outcome::Outcome;

/// `HeaderMismatch` in MCP 2026-07-28.
const HEADER_MISMATCH: i64 = -32020;

pub(super) fn judge(rule: Refusal, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let refusal = access::refusal(evidence);
    let status = |allowed: &[u16]| {
        let probe = refusal.clone()?;
        if probe.was_cut_off() {
            return Err(skipped("the refusal was in the TLS handshake"));
        }
        let is_own_error = probe.status() == Some(200) && probe.error_code().is_some_and(|code| code < 0);
        if matches!(probe.goal, Goal::Agent(_)) && (is_own_error || probe.task().is_some()) {
            return Err(skipped("A2A lets an agent refuse with a JSON-RPC error or a task's state"));
        }
        Ok(Ruling::whether(probe.status().is_some_and(|status| allowed.contains(&status)), probe.summary()))
    };
    let challenge = |wanted: u16, holds: &dyn Fn(&Challenge) -> bool| {
        let probe = refusal.clone()?;
        let challenge = Challenge::bearer(probe).filter(|_| probe.status() == Some(wanted));
        let challenge = challenge.ok_or_else(|| skipped(format!("the refusal was not a {wanted} with a challenge")))?;
        Ok(Ruling::whether(holds(&challenge), with_challenge(probe)))
    };
    match rule {
        Refusal::Status400 => ("status 400", status(&[400])),
        Refusal::Status400Or401 => ("status 400 or 401", status(&[400, 401])),
        Refusal::Status401 => ("status 401", status(&[401])),
        Refusal::Status401Or403 => ("status 401 or 403", status(&[401, 403])),
        Refusal::Status403 if refusal.as_ref().is_ok_and(|probe| probe.status() < Some(300)) => {
            ("status 403", Err(skipped("the refusal was not an HTTP error")))
        }
        Refusal::Status403 => ("status 403", status(&[403])),
        Refusal::Status404 => ("status 404", status(&[404])),
        Refusal::HeaderMismatch => ("status 400, with JSON-RPC error -32020", refusal.map(header_mismatch)),
        Refusal::HasChallenge => ("WWW-Authenticate with a Bearer challenge", refusal.and_then(has_challenge)),
        Refusal::ChallengeSyntax => ("a challenge as RFC 6750 section 3 defines it", refusal.and_then(syntax)),
        Refusal::InvalidToken => {
            ("error=\"invalid_token\"", challenge(401, &|challenge| challenge.get("error") == Some("invalid_token")))
        }
        Refusal::NoError => {
            ("a challenge without error", challenge(401, &|challenge| challenge.get("error").is_none()))
        }
        Refusal::HintsScope if !evidence.setting.uses_scopes => ("a scope", Err(skipped("the server needs no scope"))),
        Refusal::HintsScope => {
            ("a challenge with scope", challenge(401, &|challenge| challenge.scopes().next().is_some()))
        }
        Refusal::InsufficientScope if refusal.as_ref().is_ok_and(|probe| probe.listed().is_some()) => {
            ("status 403", Err(skipped("the server lists only what the token allows")))
        }
        Refusal::InsufficientScope => {
            ("status 403, with error=\"insufficient_scope\"", refusal.map(insufficient_scope))
        }
        Refusal::NamesScope => {
            let names = |challenge: &Challenge, scope: &String| challenge.scopes().any(|named| named == scope);
            let names_all = |challenge: &Challenge| {
                challenge.scopes().next().is_some()
                    && evidence.trial.withheld_scopes.iter().all(|scope| names(challenge, scope))
            };
            ("a challenge whose scope has all that the request needs", challenge(403, &names_all))
        }
        Refusal::NamesMetadata => (
            "a challenge with resource_metadata",
            challenge(403, &|challenge| challenge.get("resource_metadata").is_some()),
        ),
        Refusal::NoTokenEcho => {
            ("no token in the answer", refusal.map(|probe| super::operation::no_echo([probe], evidence.ledger)))
        }
        Refusal::NoSession => ("the control's answer, with no Mcp-Session-Id", no_session(evidence)),
    }
}

pub(super) fn with_challenge(probe: &Exchange) -> String {
    match probe.header("www-authenticate") {
        Some(challenge) => format!("{}, with WWW-Authenticate: {challenge}", probe.summary()),
        None => format!("{}, and no WWW-Authenticate", probe.summary()),
    }
}

fn header_mismatch(probe: &Exchange) -> Ruling {
    Ruling::whether(probe.status() == Some(400) && probe.error_code() == Some(HEADER_MISMATCH), probe.summary())
}

fn has_challenge(probe: &Exchange) -> Ruled {
    if probe.status() != Some(401) {
        return Err(skipped("the refusal was not a 401"));
    }
    if probe.header("grpc-status").is_some() && probe.header("www-authenticate").is_none() {
        return Err(skipped("gRPC has no fixed place for a challenge"));
    }
    // An agent may have any scheme.
    let is_agents = matches!(probe.goal, Goal::Agent(_)) && probe.header("www-authenticate").is_some();
    Ok(Ruling::whether(is_agents || Challenge::bearer(probe).is_some(), with_challenge(probe)))
}

fn syntax(probe: &Exchange) -> Ruled {
    let challenge = Challenge::bearer(probe).ok_or_else(|| skipped("the refusal had no Bearer challenge"))?;
    Ok(match challenge.problem() {
        Some(problem) => Ruling::Broken(format!("{}, which {problem}", with_challenge(probe))),
        None => Ruling::Held(with_challenge(probe)),
    })
}

fn insufficient_scope(probe: &Exchange) -> Ruling {
    let says_so =
        Challenge::bearer(probe).is_some_and(|challenge| challenge.get("error") == Some("insufficient_scope"));
    Ruling::whether(probe.status() == Some(403) && says_so, with_challenge(probe))
}

fn no_session(evidence: Evidence<'_>) -> Ruled {
    let probe = evidence.trial.probe().ok_or_else(|| skipped("no request was made"))?;
    let names_session = |exchange: &Exchange| exchange.header("mcp-session-id").is_some();
    Ok(match probe.outcome() {
        Outcome::Unanswered => Ruling::Unclear(probe.summary()),
        _ if names_session(probe) || evidence.control.probe().is_some_and(names_session) => {
            Ruling::Broken(format!("{}, and an Mcp-Session-Id header", probe.summary()))
        }
        outcome => Ruling::whether(outcome == Outcome::Served, probe.summary()),
    })
}
