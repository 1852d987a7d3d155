//! Finds the bindings that the client speaks and the schemes that it can meet, and picks its scenarios.

use hopcheck_core::errand::{Deed, Errand, Step};
use hopcheck_core::flow::Flow;
use hopcheck_core::flow::errand::{Dialect, Given, Scheme, Script};
use hopcheck_core::oracle::errand::misses_by_omission;
use hopcheck_core::report::Problem;
use indexmap::IndexMap;

use super::A2a;
use crate::Plan;
use crate::plan::Entry;
use crate::target::Diagnosis;
use crate::theatre::{Case, Played, Survey, Theatre, Troupe, contract_advice, with_last_requests};

/// What the client can do.
struct Repertoire {
    plainest: Given,
    dialects: Vec<Dialect>,
    schemes: Vec<Scheme>,
}

pub(super) fn has_worked(errand: &Errand) -> bool {
    errand.has_sent() && errand.ending.is_own()
}

pub(super) async fn survey<'a, 'p>(
    theatre: &Theatre<'a>,
    troupe: &mut Troupe<'_, A2a<'p>>,
) -> Result<Survey<'a, A2a<'p>>, Problem> {
    let pinned = theatre.plan.revision.filter(|revision| revision.protocol() == "A2A");
    let is_wanted = |dialect: &Dialect| pinned.is_none_or(|revision| revision == dialect.revision());
    let dialects = Vec::from_iter(Dialect::ALL.iter().copied().filter(is_wanted));
    let (plainest, first) = plainest(theatre, troupe, &dialects).await?;

    let mut repertoire =
        Repertoire { plainest, dialects: vec![plainest.dialect], schemes: Vec::from_iter(plainest.scheme) };
    let mut controls = IndexMap::from([(plainest, first)]);
    for dialect in dialects.into_iter().filter(|dialect| *dialect > plainest.dialect) {
        let given = Given { dialect, ..plainest };
        let played = troupe.explore(given).await?;
        // One that it speaks badly is kept, so that its results say so.
        repertoire.dialects.extend(played.visit.calls().any(|(_, call)| call.dialect == dialect).then_some(dialect));
        controls.extend(has_worked(&played.visit).then_some((given, played)));
    }
    if plainest.scheme == Some(Scheme::Token) {
        let given = Given { scheme: Some(Scheme::ApiKey), ..plainest };
        let played = troupe.explore(given).await?;
        if has_worked(&played.visit) {
            repertoire.schemes.push(Scheme::ApiKey);
            controls.insert(given, played);
        }
    }
    Ok(Survey { controls, cases: repertoire.cases(theatre.plan), may_race: false })
}

/// The first world in which the client gets a message through.
async fn plainest(
    theatre: &Theatre<'_>,
    troupe: &mut Troupe<'_, A2a<'_>>,
    dialects: &[Dialect],
) -> Result<(Given, Played<Errand>), Problem> {
    let mut furthest: Option<Played<Errand>> = None;
    'worlds: for tls in indexmap::IndexSet::from([theatre.plan.file.tls, true]) {
        for (&dialect, &scheme) in
            dialects.iter().flat_map(|dialect| Scheme::ALL.iter().map(move |scheme| (dialect, scheme)))
        {
            let given = Given { dialect, scheme: Some(scheme), tls, ..Given::default() };
            let played = troupe.explore(given).await?;
            if has_worked(&played.visit) {
                return Ok((given, played));
            }
            let (has_ended, reached) = (played.visit.ending.is_own(), progress(&played.visit));
            if furthest.as_ref().is_none_or(|best| reached > progress(&best.visit)) {
                furthest = Some(played);
            }
            match (has_ended, reached) {
                // Another world would only be waited for too.
                (false, _) => break 'worlds,
                // Another card makes no difference to a client that reads none.
                (true, Progress::Nowhere) => break,
                (true, _) => {}
            }
        }
    }
    let Played { visit, output } = furthest.expect("there is a first world");
    Err(theatre.problem(diagnose(&visit, theatre.plan.file.resident), output))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Nowhere,
    Card,
    Call,
    Message,
}

fn progress(errand: &Errand) -> Progress {
    match errand.calls().next() {
        _ if errand.has_sent() => Progress::Message,
        Some(_) => Progress::Call,
        None if errand.requests().any(|deed| deed.step == Step::Card) => Progress::Card,
        None => Progress::Nowhere,
    }
}

fn diagnose(errand: &Errand, is_resident: bool) -> Diagnosis {
    let (deed, advice) = match progress(errand) {
        Progress::Nowhere => ("did not fetch the card, and", "It must GET /.well-known/agent-card.json below the URL."),
        Progress::Card => (
            "called no interface of the card, and",
            "It must use the `url` that the card gives. If it verifies signatures, the keys are in CARD_JWKS.",
        ),
        Progress::Call => ("sent no message, and", "It must call SendMessage or SendStreamingMessage."),
        Progress::Message => {
            ("sent its message, but", "It must end once it has the answer. If it is only slow, raise `reply-timeout`.")
        }
    };
    let advice = contract_advice(&errand.ending, errand.deeds.is_empty(), is_resident).unwrap_or(advice);
    with_last_requests(
        format!("the client {deed} {}", errand.ending.phrase()),
        advice,
        errand.deeds.iter().map(Deed::account),
    )
}

impl Repertoire {
    /// Each scenario, on the dialects that it is played in. One that suits none of them has a single, skipped result.
    fn cases<'a, 'p>(&self, plan: &Plan<'a>) -> Vec<Case<'a, A2a<'p>>> {
        let mut cases = Vec::new();
        for &(_, scenario) in &plan.scenarios {
            let Flow::Errand(script) = &scenario.flow else { continue };
            let skip = self.lack(script, plan);
            let mut dialects = Vec::from_iter(self.dialects.iter().copied().filter(|dialect| script.suits(*dialect)));
            if dialects.is_empty() {
                dialects.push(self.plainest.dialect);
            } else if skip.is_some() || !script.is_per_dialect() {
                dialects.truncate(1);
            }
            for dialect in dialects {
                cases.push(Case {
                    entry: Entry { place: cases.len(), scenario },
                    script: Script { given: script.given.over(Given { dialect, ..self.plainest }), ..*script },
                    revision: dialect.revision(),
                    variant: dialect.to_string(),
                    misses_by_omission: misses_by_omission(script, scenario.expect),
                    skip: skip.clone(),
                });
            }
        }
        cases
    }

    /// Why `script` is skipped, if that is known without its control.
    fn lack(&self, script: &Script, plan: &Plan<'_>) -> Option<String> {
        if !self.dialects.iter().any(|dialect| script.suits(*dialect)) {
            let suited = Dialect::ALL.iter().filter(|dialect| script.suits(**dialect)).map(|dialect| dialect.as_str());
            return Some(format!("this needs {}", Vec::from_iter(suited).join(" or ")));
        }
        let unmet = script.schemes().find(|scheme| !self.schemes.contains(scheme));
        let variable = unmet.map(|scheme| if scheme == Scheme::ApiKey { "API_KEY" } else { "ACCESS_TOKEN" });
        let undeclared = script.prerequisite().and_then(|defence| defence.lack(plan.file));
        undeclared
            .or(variable.map(|variable| format!("the client gets no message through if the card asks for {variable}")))
    }
}
