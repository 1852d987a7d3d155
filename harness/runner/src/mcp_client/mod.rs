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

use hopcheck_core::flow::visit::Script;
use indexmap::IndexMap;

use self::trial::Theatre;
use self::troupe::{Troupe, honest};
use self::verdicts::{Case, Verdicts};
use crate::driver::Driver;
use crate::{Error, Findings, Plan, Progress, results, target};

/// Runs `plan` until it is done or `interrupt` completes.
pub(crate) async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let theatre = Theatre::open(plan).await?;
    let standing_order = contract::order(plan, &theatre.home, None);
    let driver = |_| Driver::new(plan.folder, plan.file.resident.then_some(&standing_order));
    let drivers = (0..plan.jobs.min(plan.scenarios.len()).max(1)).map(driver).collect();
    let mut troupe = Troupe { theatre: &theatre, drivers };
    let findings = tokio::select! {
        findings = play(&mut troupe, progress) => Some(findings),
        () = interrupt => None,
    };
    troupe.disband().await;
    findings.ok_or(Error::Interrupted)
}

async fn play(troupe: &mut Troupe<'_>, progress: &dyn Fn(Progress<'_>)) -> Findings {
    let theatre = troupe.theatre;
    let (plan, target) = (theatre.plan, target::describe(&theatre.command(), &theatre.ledger.lock()));
    // The residents start side by side. The survey reports a command that cannot.
    troupe.drivers.iter_mut().for_each(|driver| drop(driver.warm_up()));
    let (plainest, first) = match survey::survey(theatre, &mut troupe.drivers[0]).await {
        Ok(found) => found,
        Err(problem) => {
            let (results, output) = (results::unplayed(plan, &problem), problem.output.clone());
            return Findings { target, output, results, problems: vec![problem] };
        }
    };

    let mut verdicts = Verdicts::new(theatre, &first.visit, progress);
    let mut worlds: IndexMap<Script, Vec<Case<'_>>> = IndexMap::from([(honest(plainest), Vec::new())]);
    for case in verdicts.open_cases(plainest) {
        worlds.entry(honest(case.script.given)).or_default().push(case);
    }
    let scripts: Vec<Script> = worlds.keys().skip(1).cloned().collect();
    let mut played = IndexMap::new();
    troupe.play(&scripts, plainest, |index, outcome| drop(played.insert(index + 1, outcome))).await;

    // Scenarios that differ only in what they look for share a trial.
    let mut trials: IndexMap<Script, Vec<_>> = IndexMap::new();
    for (index, cases) in worlds.into_values().enumerate() {
        let control = played.get(&index).map_or(Ok(&first), Result::as_ref);
        for case in cases {
            if let Some(control) = verdicts.consider(&case, control) {
                trials.entry(Script { rule: None, ..case.script }).or_default().push((case, control));
            }
        }
    }
    let scripts: Vec<Script> = trials.keys().cloned().collect();
    let judge = |index: usize, outcome: troupe::Outcome| {
        trials[index].iter().for_each(|(case, control)| verdicts.judge(case, control, outcome.as_ref()));
    };
    troupe.play(&scripts, plainest, judge).await;
    Findings { target, output: first.output.clone(), results: verdicts.into_results(), problems: Vec::new() }
}
