//! The order of a run: the survey, the controls, the deviations, and again whatever may have been chance.

use std::collections::HashMap;

use hopcheck_core::visit::Conduct;
use indexmap::{IndexMap, IndexSet};

use super::verdicts::Verdicts;
use super::{Case, Outcome, Played, Protocol, Script, Survey, Troupe, honest};
use crate::driver::Driver;
use crate::target::Diagnosis;
use crate::{Error, Findings, Progress, results};

/// Runs the plan of `protocol` until it is done or `interrupt` completes.
pub(crate) async fn run(
    protocol: &impl Protocol,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let (plan, standing_order) = (protocol.theatre().plan, protocol.standing_order());
    let driver = |_| Driver::new(plan.folder, plan.file.resident.then_some(&standing_order));
    let mut troupe = Troupe::new(protocol, (0..plan.jobs).map(driver).collect());
    let findings = tokio::select! {
        findings = examine(protocol, &mut troupe, progress) => Some(findings),
        () = interrupt => None,
    };
    troupe.disband().await;
    findings.ok_or(Error::Interrupted)
}

async fn examine<P: Protocol>(protocol: &P, troupe: &mut Troupe<'_, P>, progress: &dyn Fn(Progress<'_>)) -> Findings {
    let theatre = protocol.theatre();
    let target = theatre.describe();
    let Survey { controls, cases, may_race } = match protocol.survey(troupe).await {
        Ok(survey) => survey,
        Err(problem) => {
            let (results, output) = (results::unplayed(theatre.plan, &problem), problem.output.clone());
            return Findings { target, output, results, problems: vec![problem] };
        }
    };
    let (plainest, first) = controls.first().expect("a survey that succeeds has found a world");
    troupe.expect(*plainest, &first.visit);
    let mut verdicts = Verdicts::new(theatre, &first.visit, cases.len(), progress);
    let cases = verdicts.open(cases);
    let mut fluke = play(troupe, &cases, &controls, &mut verdicts).await;
    if fluke.is_some() || may_race || troupe.has_faltered() {
        // Clients that share a callback port or a file get in each other's way, and one at a time they do not.
        troupe.thin_out().await;
        verdicts.forget_observations(&cases);
        fluke = play(troupe, &cases, &controls, &mut verdicts).await;
    }
    if fluke.is_some() {
        verdicts.distrust(&cases);
    }
    let problem = fluke.map(|scenario| {
        let advice = format!("It gave up in {scenario}, and the next time it did not, although it ran alone.");
        theatre.problem(Diagnosis::new("the client does not behave the same each time", advice), String::new())
    });
    Findings {
        target,
        output: first.output.clone(),
        results: verdicts.into_results(),
        problems: Vec::from_iter(problem),
    }
}

/// Plays the controls of `cases` and then their deviations. Returns a scenario that missed only by chance, if one did.
async fn play<'a, P: Protocol>(
    troupe: &mut Troupe<'_, P>,
    cases: &[Case<'a, P>],
    surveyed: &IndexMap<P::Given, Played<P::Visit>>,
    verdicts: &mut Verdicts<'_, P>,
) -> Option<&'a str> {
    let worlds = cases.iter().flat_map(|case| P::tour(case.script.given).unwrap_or(vec![case.script.given]));
    let unsurveyed = worlds.filter(|given| !surveyed.contains_key(given)).collect();
    let controls = play_controls(troupe, unsurveyed, &surveyed[0].visit).await;
    let control = |given| controls.get(&given).map_or_else(|| Ok(&surveyed[&given]), Result::as_ref);

    // Scenarios that differ only in what they look for share a trial.
    let mut trials: IndexMap<Script<P>, Vec<_>> = IndexMap::new();
    for case in cases {
        if let Some(stops) = P::tour(case.script.given) {
            verdicts.tour(case, stops.into_iter().map(control));
        } else if let Some(control) = verdicts.consider(case, control(case.script.given)) {
            trials.entry(Script::<P> { rule: None, ..case.script }).or_default().push((case, control));
        }
    }
    let mut play_all = async |trials: &IndexMap<Script<P>, Vec<(&Case<'a, P>, _)>>, verdicts: &mut Verdicts<'_, P>| {
        let scripts = Vec::from_iter(trials.keys().cloned());
        let judge = |index: usize, outcome: Outcome<P::Visit>| {
            trials[index].iter().for_each(|&(case, control)| verdicts.judge(case, control, outcome.as_ref()));
        };
        troupe.play(&scripts, judge).await;
    };
    play_all(&trials, verdicts).await;

    // What a client failed to do counts against it only if it fails twice.
    trials.retain(|_, cases| {
        cases.retain(|(case, _)| verdicts.may_be_chance(case));
        !cases.is_empty()
    });
    play_all(&trials, verdicts).await;
    trials
        .into_values()
        .flatten()
        .find(|(case, _)| verdicts.is_judged(case) && !verdicts.may_be_chance(case))
        .map(|(case, _)| case.entry.scenario.id.as_str())
}

/// Plays each of the honest `worlds`. One that does not work gets a second try.
async fn play_controls<P: Protocol>(
    troupe: &mut Troupe<'_, P>,
    mut worlds: IndexSet<P::Given>,
    first: &P::Visit,
) -> HashMap<P::Given, Outcome<P::Visit>> {
    let mut controls = HashMap::new();
    for _ in 0..2 {
        let scripts = Vec::from_iter(worlds.iter().copied().map(honest));
        troupe.play(&scripts, |index, outcome| drop(controls.insert(worlds[index], outcome))).await;
        worlds.retain(|given| {
            controls[given]
                .as_ref()
                .is_ok_and(|Played { visit, .. }| visit.ending().is_own() && !P::has_worked(first, *given, visit))
        });
    }
    controls
}
