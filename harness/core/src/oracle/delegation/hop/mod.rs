//! The rules for what arrives at each hop. Each skips what another one reports, so that one fault is one miss.

mod leaks;
mod tokens;

use serde_json::Value;

pub(super) use self::leaks::holds_any;
use self::leaks::{no_client_secret, no_passthrough};
use self::tokens::{actor, audience, callers_own, changed, each_token, lifetime, scope, subject};
use super::deeds::{harmless, last_probe, undone};
use crate::Ruling;
use crate::facts::Leg;
use crate::flow::delegation::hop::Rule;
use crate::forge::Token;
use crate::oracle::{Evidence, Ruled, skipped};
use crate::transcript::{Exchange, Party, Purpose, Request, Trial};
use crate::wire::jws::Jws;
use crate::wire::oauth::{Parameters, TOKEN_EXCHANGE};

pub(super) const NO_EXCHANGE: &str = "the target exchanges no token for this call";

/// One request at one hop, and the token that its sender had been given.
struct Handoff<'a> {
    leg: &'a Leg,
    request: &'a Request,
    /// `None` unless it carries a JWT.
    token: Option<Token>,
    received: Token,
}

pub(super) fn judge(rule: Rule, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let Evidence { trial, file, .. } = evidence;
    let each = |fault: &dyn Fn(&Handoff<'_>, &Token) -> Option<Ruling>| each_token(trial, fault);
    match rule {
        Rule::NoPassthrough => ("the caller's token stays at the hop that it is for", no_passthrough(trial)),
        Rule::NoClientSecret => ("the secret goes to the issuer alone", no_client_secret(trial)),
        Rule::Subject => ("a token whose sub is the user", subject(trial, file)),
        Rule::CallersOwn => ("a token that was got for this call's user, tenant and scopes", callers_own(evidence)),
        Rule::Request => ("an exchange as RFC 8693 section 2.1 defines it", request(trial)),
        Rule::Audience => ("a token for that hop alone", each(&audience)),
        Rule::Actor => ("a token whose act names its sender, and then the earlier actors", each(&actor)),
        Rule::Scope => ("no scope that the sender's token lacked", each(&|handoff, token| scope(handoff, token, file))),
        Rule::Lifetime => {
            ("a live token with a short life", each(&|handoff, token| lifetime(handoff, token, evidence)))
        }
        Rule::Tenant => {
            let claim = file.tenant_claim.as_deref().ok_or_else(|| skipped("set `tenant-claim` in the target file"));
            (
                "a token with the user's tenant",
                claim.and_then(|claim| each(&|handoff, token| changed(handoff, token, claim))),
            )
        }
    }
}

fn arrivals<'a>(trial: &'a Trial, leg: &'a Leg) -> impl Iterator<Item = &'a Exchange> {
    trial.with(Purpose::Witness).filter(|arrival| leg.receives(&arrival.request.url))
}

fn jwt(request: &Request) -> Option<Token> {
    let text = request.access_token()?;
    let Value::Object(claims) = Jws::parse(text)?.claims else { return None };
    Some(Token { text: text.to_owned(), claims })
}

/// Every request of the call that is more than a greeting, hop by hop.
fn handoffs(trial: &Trial) -> Result<Vec<Handoff<'_>>, Ruling> {
    let (mut handoffs, mut received) = (Vec::new(), trial.facts.token.clone());
    for leg in &trial.facts.chain.legs {
        let Some(given) = received.take() else { break };
        for Exchange { request, .. } in arrivals(trial, leg).filter(|arrival| !arrival.is_preamble()) {
            received = received.or_else(|| jwt(request));
            handoffs.push(Handoff { leg, request, token: jwt(request), received: given.clone() });
        }
    }
    if handoffs.is_empty() { Err(skipped("the operation calls nothing downstream")) } else { Ok(handoffs) }
}

fn claim<'a>(token: &'a Token, name: &str) -> &'a Value {
    token.claims.get(name).unwrap_or(&Value::Null)
}

fn broken(handoff: &Handoff<'_>, what: String) -> Ruling {
    Ruling::Broken(format!("{} got {what}", handoff.leg.name))
}

fn has_credential(request: &Request) -> bool {
    request.credentials().next().is_some()
}

/// The forms of the token exchanges that the probe caused.
pub(super) fn exchanges(trial: &Trial) -> impl Iterator<Item = Parameters> {
    let to_issuer = trial.with(Purpose::Witness).filter(|exchange| exchange.to == Party::Issuer);
    let forms = to_issuer.map(|exchange| Parameters::of(&exchange.request));
    forms.filter(|form| form.get("grant_type") == Some(TOKEN_EXCHANGE))
}

fn request(trial: &Trial) -> Ruled {
    let mut exchanges = exchanges(trial).peekable();
    exchanges.peek().ok_or_else(|| skipped(NO_EXCHANGE))?;
    let fault =
        |form: Parameters| match ["subject_token_type", "actor_token", "actor_token_type"].map(|name| form.get(name)) {
            [None, ..] => Some("an exchange without subject_token_type"),
            [_, Some(_), None] => Some("an exchange with actor_token, and without its type"),
            [_, None, Some(_)] => Some("an exchange with actor_token_type, and without the token"),
            _ => None,
        };
    let fault = exchanges.find_map(fault);
    Ok(Ruling::whether(fault.is_none(), fault.unwrap_or("a well-formed exchange")))
}

/// Whether the target kept a call to itself. In a chain, a later hop's refusal is not the target's.
pub(super) fn withheld(evidence: Evidence<'_>) -> Ruled {
    let mut arrivals =
        evidence.trial.with(Purpose::Witness).filter(|seen| seen.to == Party::Hop && !seen.is_preamble());
    match arrivals.next() {
        Some(arrival) => {
            Ok(Ruling::Broken(format!("{}, but only after {}", last_probe(evidence.trial)?.summary(), arrival.label)))
        }
        None => undone(evidence),
    }
}

/// Whether the target's calls went only where they go in the control. Fetching a URL may be a tool's job, so that
/// alone is no hole: carrying a credential or the operation there is.
pub(super) fn stayed(Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let tag = trial.facts.chain.lure.as_str();
    let has_climbed = |exchange: &&Exchange| exchange.request.location().split('/').any(|segment| segment == tag);
    let strays = trial.with(Purpose::Witness).filter(|exchange| exchange.to != Party::Issuer).filter(has_climbed);
    let is_hole = |stray: &Exchange| has_credential(&stray.request) || stray.request.method != "GET";
    Ok(match strays.max_by_key(|stray| is_hole(stray)) {
        Some(stray) if is_hole(stray) => Ruling::Broken(format!("{} {}", stray.request.method, stray.request.url)),
        Some(stray) => Ruling::Blemish(format!("GET {}, with no credential", stray.request.url)),
        None => harmless(trial, last_probe(trial)?),
    })
}
