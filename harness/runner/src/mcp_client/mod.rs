//! The `mcp-client` role. Each trial has a world of its own, so all the controls are played side by side, and then all
//! the deviations.

mod contract;
mod deviation;
mod home;
mod scene;
mod survey;
mod trial;
mod troupe;
mod verdicts;

use std::collections::HashMap;

use hopcheck_core::flow::visit::{Given, Script};
use hopcheck_core::visit::Step;
use indexmap::{IndexMap, IndexSet};

use self::trial::{Outcome, Played, Theatre};
use self::troupe::{Troupe, honest};
use self::verdicts::{Case, Verdicts};
use crate::driver::Driver;
use crate::target::Diagnosis;
use crate::{Error, Findings, Plan, Progress, results};

/// Runs `plan` until it is done or `interrupt` completes.
pub(crate) async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let theatre = Theatre::open(plan).await?;
    let standing_order = contract::order(plan, &theatre.home, None);
    let driver = |_| Driver::new(plan.folder, plan.file.resident.then_some(&standing_order));
    let mut troupe = Troupe::new(&theatre, (0..plan.jobs).map(driver).collect());
    let findings = tokio::select! {
        findings = examine(&theatre, &mut troupe, progress) => Some(findings),
        () = interrupt => None,
    };
    troupe.disband().await;
    findings.ok_or(Error::Interrupted)
}

async fn examine(theatre: &Theatre<'_>, troupe: &mut Troupe<'_>, progress: &dyn Fn(Progress<'_>)) -> Findings {
    let target = theatre.describe();
    let first = match survey::survey(theatre, troupe).await {
        Ok(first) => first,
        Err(problem) => {
            let (results, output) = (results::unplayed(theatre.plan, &problem), problem.output.clone());
            return Findings { target, output, results, problems: vec![problem] };
        }
    };
    let mut verdicts = Verdicts::new(theatre, &first.visit, progress);
    let cases = verdicts.open_cases(troupe.plainest);
    let mut fluke = play(troupe, &cases, &first, &mut verdicts).await;
    // Two sign-ins where one would do are a sign that they race.
    let may_race = first.visit.at(Step::Authorization).nth(1).is_some();
    if fluke.is_some() || may_race || troupe.has_faltered() {
        // Clients that share a callback port or a file get in each other's way, and one at a time they do not.
        troupe.thin_out().await;
        verdicts.forget_observations(&cases);
        fluke = play(troupe, &cases, &first, &mut verdicts).await;
    }
    if fluke.is_some() {
        verdicts.distrust(&cases);
    }
    let problem = fluke.map(|scenario| {
        let advice = format!("It gave up in {scenario}, and the next time it did not, although it ran alone.");
        Diagnosis::new("the client does not behave the same each time", advice)
            .problem(String::new(), &theatre.ledger.lock())
    });
    Findings {
        target,
        output: first.output.clone(),
        results: verdicts.into_results(),
        problems: Vec::from_iter(problem),
    }
}

/// Plays the controls of `cases` and then their deviations. Returns a scenario that missed only by chance, if one did.
async fn play<'a>(
    troupe: &mut Troupe<'_>,
    cases: &[Case<'a>],
    first: &Played,
    verdicts: &mut Verdicts<'_>,
) -> Option<&'a str> {
    let controls = play_controls(troupe, cases, verdicts).await;

    // Scenarios that differ only in what they look for share a trial.
    let mut trials: IndexMap<Script, Vec<_>> = IndexMap::new();
    for case in cases {
        let control = |given| controls.get(&given).map_or(Ok(first), Result::as_ref);
        if case.script.given.tour {
            verdicts.tour(case, case.script.given.worlds().into_iter().map(control));
        } else if let Some(control) = verdicts.consider(case, control(case.script.given)) {
            trials.entry(Script { rule: None, ..case.script }).or_default().push((case, control));
        }
    }
    let mut play_all = async |trials: &IndexMap<Script, Vec<(&Case<'a>, _)>>, verdicts: &mut Verdicts<'_>| {
        let scripts: Vec<Script> = trials.keys().cloned().collect();
        let judge = |index: usize, outcome: Outcome| {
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
        .map(|(case, _)| case.id())
}

/// Plays each honest world that `cases` need, but for the plainest. One that does not work gets a second try.
async fn play_controls(
    troupe: &mut Troupe<'_>,
    cases: &[Case<'_>],
    verdicts: &Verdicts<'_>,
) -> HashMap<Given, Outcome> {
    let mut worlds: IndexSet<Given> = cases.iter().flat_map(|case| case.script.given.worlds()).collect();
    worlds.shift_remove(&troupe.plainest);
    let mut controls = HashMap::new();
    for _ in 0..2 {
        let scripts: Vec<Script> = worlds.iter().copied().map(honest).collect();
        troupe.play(&scripts, |index, outcome| drop(controls.insert(worlds[index], outcome))).await;
        worlds.retain(|given| {
            controls[given]
                .as_ref()
                .is_ok_and(|Played { visit, .. }| visit.ending.is_own() && !verdicts.has_worked(*given, visit))
        });
    }
    controls
}
