//! Finds the plainest world that the client can sign in to, or says why there is none, and picks its scenarios.

use hopcheck_core::Revision;
use hopcheck_core::check::Scenario;
use hopcheck_core::flow::Flow;
use hopcheck_core::flow::visit::discovery::ResourceRoute;
use hopcheck_core::flow::visit::{Enrolment, Given, Identification, Script};
use hopcheck_core::oracle::client::{lack, misses_by_omission};
use hopcheck_core::report::Problem;
use hopcheck_core::transcript::Party;
use hopcheck_core::visit::{Ending, Seen, Step, Visit};

use super::Mcp;
use crate::Plan;
use crate::plan::Entry;
use crate::target::Diagnosis;
use crate::theatre::{Case, Played, Survey, Theatre, Troupe, contract_advice, with_last_requests};

pub(super) async fn survey<'a, 'm>(
    theatre: &Theatre<'a>,
    troupe: &mut Troupe<'_, Mcp<'m>>,
) -> Result<Survey<'a, Mcp<'m>>, Problem> {
    let usual = Given { tls: theatre.plan.file.tls, ..Given::default() };
    let handed = |client| Given { client: Some(client), ..usual };
    let worlds = [
        usual,
        Given { resource_metadata: Some(ResourceRoute::Root), ..usual },
        Given { resource_metadata: Some(ResourceRoute::Absent), ..usual },
        Given { iss: Some(Identification::Advertised), ..usual },
        handed(Enrolment::PreRegistered),
        handed(Enrolment::Secret),
        handed(Enrolment::Assertion),
        Given { tls: true, ..usual },
    ];
    let mut furthest: Option<Played<Visit>> = None;
    for given in indexmap::IndexSet::from(worlds) {
        // A client that got itself an id and then failed has a fault, which handing it one would hide.
        if given.client.is_some()
            && furthest.as_ref().and_then(|best| progress(&best.visit)) >= Some(Step::Registration)
        {
            continue;
        }
        let played = troupe.explore(given).await?;
        let is_lost = matches!(played.visit.ending, Ending::Lost(_));
        if played.visit.reached.is_some() && played.visit.ending.is_own() {
            // Two sign-ins where one would do are a sign that they race.
            let may_race = played.visit.at(Step::Authorization).nth(1).is_some();
            let cases = cases(theatre.plan, given, &played.visit);
            return Ok(Survey { controls: [(given, played)].into(), cases, may_race });
        }
        if furthest.as_ref().is_none_or(|best| progress(&played.visit) > progress(&best.visit)) {
            furthest = Some(played);
        }
        // Another world would only be waited for too.
        if is_lost {
            break;
        }
    }
    let Played { visit, output } = furthest.expect("there is a first world");
    Err(theatre.problem(diagnose(&visit, theatre.plan.file.resident), output))
}

/// Each scenario, set in the `plainest` world, to which `first` was the visit.
fn cases<'a, 'm>(plan: &Plan<'a>, plainest: Given, first: &Visit) -> Vec<Case<'a, Mcp<'m>>> {
    let revision = first.revision.unwrap_or(Revision::Mcp20260728);
    let case = |(place, &(_, scenario)): (usize, &(_, &'a Scenario))| {
        let Flow::Visit(script) = &scenario.flow else { return None };
        let script = Script { given: script.given.over(plainest), ..*script };
        let unsealed = plan.sealed().err().filter(|_| script.given.public);
        let undeclared = script.defence().and_then(|defence| defence.lack(plan.file));
        let other_revision = script.given.revision.filter(|own| plan.revision.is_some_and(|pinned| pinned != *own));
        let other_revision =
            other_revision.map(|own| format!("this is about {own}, which is not the revision of this run"));
        let mut known = script.needs().into_iter().filter(|feature| feature.shows_in_plainest_world());
        Some(Case {
            entry: Entry { place, scenario },
            revision,
            variant: revision.to_string(),
            misses_by_omission: misses_by_omission(&script, scenario.expect),
            skip: unsealed.or(undeclared).or(other_revision).or_else(|| known.find_map(|feature| lack(feature, first))),
            script,
        })
    };
    plan.scenarios.iter().enumerate().filter_map(case).collect()
}

/// The furthest step of a sign-in that was answered as the client hoped.
fn progress(visit: &Visit) -> Option<Step> {
    visit.requests.iter().filter(|seen| seen.is_served()).map(|seen| seen.step).filter(|step| *step <= Step::Call).max()
}

fn diagnose(visit: &Visit, is_resident: bool) -> Diagnosis {
    let ending = visit.ending.phrase();
    let is_refused = visit
        .requests
        .last()
        .is_some_and(|last| last.to() == Party::Issuer && matches!(last.exchange.status(), Some(400 | 401)));
    let advice = match progress(visit) {
        _ if let Some(advice) = contract_advice(&visit.ending, visit.requests.is_empty(), is_resident) => advice,
        _ if visit.reached.is_some() => {
            "It must end once it has listed and called the tools. If it is only slow, raise `reply-timeout`."
        }
        _ if is_refused => "The issuer refused its last request, for the reason below.",
        None => "It must answer the 401 by fetching the resource metadata that the challenge names.",
        Some(Step::ResourceMetadata) => "It must go on to the metadata of the issuer that the resource metadata names.",
        Some(Step::IssuerMetadata | Step::Registration) => {
            "It must get a client id, and GET the authorization URL itself: there is no browser."
        }
        Some(Step::Authorization) => "It must take the callback from the Location header, and redeem the code.",
        Some(_) => "It must repeat its request to the server with the token, in a revision that the server speaks.",
    };
    let summary = match visit.requests.is_empty() {
        true => format!("the client made no request, and {ending}"),
        false if visit.reached.is_some() => format!("the client signed in, but {ending}"),
        false => format!("the client did not finish an honest sign-in, and {ending}"),
    };
    with_last_requests(summary, advice, visit.requests.iter().map(Seen::account))
}
