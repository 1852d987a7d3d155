//! Finds the plainest world that the client can sign in to, or says why there is none.

use hopcheck_core::flow::visit::discovery::ResourceRoute;
use hopcheck_core::flow::visit::{Enrolment, Given, Identification};
use hopcheck_core::report::Problem;
use hopcheck_core::transcript::Party;
use hopcheck_core::visit::{Ending, Step, Visit};

use super::trial::{Played, Theatre, Unplayed};
use super::troupe::{Troupe, honest};
use crate::target::Diagnosis;

/// How many of the last requests a diagnosis shows.
const SHOWN: usize = 8;

/// Tells `troupe` that world, and returns the client's visit to it.
pub(super) async fn survey(theatre: &Theatre<'_>, troupe: &mut Troupe<'_>) -> Result<Played, Problem> {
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
    let mut furthest: Option<Played> = None;
    for given in indexmap::IndexSet::from(worlds) {
        // A client that got itself an id and then failed has a fault, which handing it one would hide.
        if given.client.is_some()
            && furthest.as_ref().and_then(|best| progress(&best.visit)) >= Some(Step::Registration)
        {
            continue;
        }
        let played = troupe.play_alone(&honest(given)).await;
        let played =
            played.map_err(|unplayed| unplayed.diagnosis(theatre).problem(String::new(), &theatre.ledger.lock()))?;
        let is_lost = matches!(played.visit.ending, Ending::Lost(_));
        if played.visit.reached.is_some() && played.visit.ending.is_own() {
            (troupe.plainest, troupe.reach) = (given, played.visit.reached);
            return Ok(played);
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
    Err(diagnose(&visit, theatre.plan.file.resident).problem(output, &theatre.ledger.lock()))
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
    let advice = match (progress(visit), &visit.ending) {
        (_, Ending::Lost(_)) if is_resident => {
            "A resident driver answers each line with {\"id\": ID, \"ok\": true or false}, flushes that, and logs to standard error only."
        }
        _ if visit.reached.is_some() => {
            "It must end once it has listed and called the tools. If it is only slow, raise `reply-timeout`."
        }
        _ if visit.requests.is_empty() && is_resident => "It must connect to the `url` in each line.",
        _ if visit.requests.is_empty() => "It must connect to the URL that it is given as its last argument.",
        _ if is_refused => "The issuer refused its last request, for the reason below.",
        (None, _) => "It must answer the 401 by fetching the resource metadata that the challenge names.",
        (Some(Step::ResourceMetadata), _) => {
            "It must go on to the metadata of the issuer that the resource metadata names."
        }
        (Some(Step::IssuerMetadata | Step::Registration), _) => {
            "It must get a client id, and GET the authorization URL itself: there is no browser."
        }
        (Some(Step::Authorization), _) => "It must take the callback from the Location header, and redeem the code.",
        (Some(_), _) => {
            "It must repeat its request to the server with the token, in a revision that the server speaks."
        }
    };
    let summary = match visit.requests.is_empty() {
        true => format!("the client made no request, and {ending}"),
        false if visit.reached.is_some() => format!("the client signed in, but {ending}"),
        false => format!("the client did not finish an honest sign-in, and {ending}"),
    };
    let shown = &visit.requests[visit.requests.len().saturating_sub(SHOWN)..];
    let steps = shown.iter().map(|seen| format!("  {}", seen.account()));
    let heading = (!shown.is_empty()).then(|| "Its last requests:".to_owned());
    Diagnosis { summary, details: [advice.to_owned()].into_iter().chain(heading).chain(steps).collect() }
}

impl Unplayed {
    pub(super) fn diagnosis(&self, theatre: &Theatre<'_>) -> Diagnosis {
        match self {
            Self::Launch(error) => Diagnosis::unlaunched(&theatre.plan.file.command[0], error),
            Self::Ours(error) => {
                Diagnosis::new(error.to_string(), "If the system is short of files or ports, lower --jobs.")
            }
            Self::Lapsed => Diagnosis::new("the client no longer finishes the honest sign-in that it did at first", ""),
            Self::Unfit(unfit) => Diagnosis::new(unfit.0, "Change the check file."),
        }
    }
}
