//! Turns rulings into results. Everything that a target said passes through the ledger on its way.

use hopcheck_core::catalog::Standing;
use hopcheck_core::check::Scenario;
use hopcheck_core::ledger::Ledger;
use hopcheck_core::oracle::Judgement;
use hopcheck_core::report::{Detail, Problem, ScenarioResult};
use hopcheck_core::transcript::{Trial, excerpt};
use hopcheck_core::{Revision, Ruling, Verdict};
use parking_lot::Mutex;

use crate::Plan;
use crate::plan::Entry;

/// A report holds no more of a transcript than its last exchanges.
const KEPT_EXCHANGES: usize = 40;

/// Writes the results of one variant.
#[derive(Clone, Copy)]
pub(crate) struct Scribe<'a> {
    pub plan: &'a Plan<'a>,
    pub ledger: &'a Mutex<Ledger>,
    /// The revision that sets the levels.
    pub revision: Revision,
    pub variant: &'a str,
}

impl Scribe<'_> {
    /// The result of a scenario that has no transcript.
    pub fn bare(&self, entry: Entry<'_>, ruling: &Ruling) -> ScenarioResult {
        let result = result(self.plan, entry.scenario, self.revision, self.variant.to_owned(), ruling);
        ScenarioResult { reason: self.clean(&result.reason), ..result }
    }

    /// The result of a scenario whose honest steps failed.
    pub fn uncontrolled(&self, entry: Entry<'_>, ruling: &Ruling, trial: &Trial) -> ScenarioResult {
        let mut result = self.bare(entry, ruling);
        if result.verdict != Verdict::Skipped || self.plan.verbose && !trial.exchanges.is_empty() {
            result.detail = Some(self.detail(trial));
        }
        result
    }

    /// The result of a scenario that an oracle ruled on. `control` is what its control got, if that was another trial.
    pub fn judged(
        &self,
        entry: Entry<'_>,
        judgement: &Judgement,
        trial: &Trial,
        control: Option<String>,
    ) -> ScenarioResult {
        let mut result = self.bare(entry, &judgement.ruling);
        let is_quiet = matches!(result.verdict, Verdict::Pass | Verdict::Skipped) && !self.plan.verbose;
        // A pass keeps its story without the transcript, in case the target turns out to have crashed.
        let detail =
            if is_quiet { Detail { sent: self.clean(&trial.sent), ..Detail::default() } } else { self.detail(trial) };
        result.detail = Some(Detail {
            expected: judgement.expected.to_owned(),
            control: control.map(|summary| self.clean(&summary)),
            fix: if result.is_miss() { entry.scenario.fix.clone() } else { String::new() },
            windows: trial.facts.windows.clone(),
            ..detail
        });
        result
    }

    /// Replaces a verdict by what became of the target afterwards.
    pub fn overrule(&self, result: &mut ScenarioResult, entry: Entry<'_>, ruling: &Ruling, output: &str) {
        let mut detail = result.detail.take().unwrap_or_default();
        detail.fix.clear();
        if let Ruling::Crashed(_) = ruling {
            detail.fix = "Catch the error that the output shows, and refuse the request instead.".to_owned();
            output.clone_into(&mut detail.output);
        }
        *result = ScenarioResult { detail: Some(detail), ..self.bare(entry, ruling) };
    }

    fn detail(&self, trial: &Trial) -> Detail {
        let sent = self.clean(&trial.sent);
        let ledger = self.ledger.lock();
        let kept = &trial.exchanges[trial.exchanges.len().saturating_sub(KEPT_EXCHANGES)..];
        Detail {
            sent,
            transcript: kept.iter().map(|exchange| exchange.for_report(&ledger)).collect(),
            ..Detail::default()
        }
    }

    fn clean(&self, text: &str) -> String {
        excerpt(text, &self.ledger.lock())
    }
}

/// The results of a run that stopped before it learnt what the target speaks.
pub(crate) fn unplayed(plan: &Plan<'_>, problem: &Problem) -> Vec<ScenarioResult> {
    alike(plan, &Ruling::Unclear(format!("not run: {}", problem.summary)))
}

/// The same ruling on every scenario of `plan`.
pub(crate) fn alike(plan: &Plan<'_>, ruling: &Ruling) -> Vec<ScenarioResult> {
    let variant = plan.revision.map_or("unknown", Revision::as_str);
    let revision =
        plan.revision.unwrap_or(if plan.file.role.is_a2a() { Revision::A2a10 } else { Revision::Mcp20260728 });
    plan.scenarios.iter().map(|(_, scenario)| result(plan, scenario, revision, variant.to_owned(), ruling)).collect()
}

fn result(
    plan: &Plan<'_>,
    scenario: &Scenario,
    revision: Revision,
    variant: String,
    ruling: &Ruling,
) -> ScenarioResult {
    let Standing { level, basis } = scenario.standing(revision, plan.file).unwrap_or(Standing::HARDENING);
    ScenarioResult {
        scenario: scenario.id.clone(),
        title: scenario.title.clone(),
        requirements: scenario.requirements_of(plan.file.role).map(|requirement| requirement.id.to_owned()).collect(),
        variant,
        level,
        basis,
        expect: scenario.expect,
        verdict: ruling.verdict(level, scenario.gains(plan.file)),
        reason: ruling.reason().to_owned(),
        detail: None,
        baseline: None,
    }
}
