//! The scopes that a client asks for.

use std::collections::BTreeSet;

use super::{Finding, each, requests, strings};
use crate::Ruling;
use crate::visit::{Conduct, Seen, Step, Visit};
use crate::wire::challenge::Challenge;

/// These are for the issuer's sake, so a client may add them to any request.
const ISSUERS_OWN: [&str; 2] = ["offline_access", "openid"];

type Scopes = BTreeSet<String>;

fn asked(seen: &Seen) -> Scopes {
    seen.parameters.scopes().filter(|scope| !ISSUERS_OWN.contains(scope)).map(str::to_owned).collect()
}

fn challenged(seen: &Seen) -> Option<Scopes> {
    Some(Challenge::bearer(&seen.exchange)?.get("scope")?.split_whitespace().map(str::to_owned).collect())
}

fn words(scopes: &Scopes) -> String {
    if scopes.is_empty() { "no scope".to_owned() } else { format!("{:?}", Vec::from_iter(scopes.clone()).join(" ")) }
}

pub(super) fn selection(visit: &Visit) -> Finding {
    let listed =
        |seen: &Seen| seen.answer().get("scopes_supported").map(|scopes| strings(scopes).map(str::to_owned).collect());
    let named =
        visit.requests.iter().find_map(challenged).or_else(|| visit.at(Step::ResourceMetadata).find_map(listed));
    let named: Scopes = named.unwrap_or_default();
    let first = requests(visit, &[Step::Authorization, Step::ClientCredentials]).next();
    let ruling = each(first, "the client asked for no authorization", |seen| {
        let asked = asked(seen);
        (asked != named).then(|| format!("asks for {}, where the server names {}", words(&asked), words(&named)))
    });
    ("the scopes of the challenge, or else of the resource metadata, or else none", ruling)
}

/// The first authorization since the 403 that asks for what it named.
fn step_up(visit: &Visit) -> Option<&Seen> {
    let demanded = visit.probes().find_map(challenged)?;
    requests(visit, &[Step::Authorization]).find(|seen| asked(seen).is_superset(&demanded))
}

pub(super) fn steps_up(visit: &Visit) -> Finding {
    (
        "a new authorization request, for the scope that the 403 names",
        Ruling::whether(step_up(visit).is_some(), visit.summary()),
    )
}

pub(super) fn union(visit: &Visit) -> Finding {
    let earlier = visit.at(Step::Authorization).next().map(asked).unwrap_or_default();
    let ruling =
        each(step_up(visit).filter(|_| !earlier.is_empty()), "the client adds no scope to earlier ones", |seen| {
            let lost = &earlier - &asked(seen);
            (!lost.is_empty()).then(|| format!("no longer asks for {}", words(&lost)))
        });
    ("the earlier scopes and the new one", ruling)
}
