//! Turns a client's visits into results.

mod chance;

use std::collections::{BTreeMap, HashSet};

use hopcheck_core::report::ScenarioResult;
use hopcheck_core::visit::Conduct;
use hopcheck_core::{Ruling, Verdict};

use super::{Case, Played, Protocol, Theatre, Unplayed};
use crate::Progress;
use crate::results::Scribe;

type Trial<'t, P> = Result<&'t Played<<P as Protocol>::Visit>, &'t Unplayed>;

pub(super) struct Verdicts<'a, P: Protocol> {
    theatre: &'a Theatre<'a>,
    /// The client's visit to the plainest world.
    first: &'a P::Visit,
    results: BTreeMap<usize, ScenarioResult>,
    /// The places of those in which the client ended before it met the deviation.
    undelivered: HashSet<usize>,
    total: usize,
    progress: &'a dyn Fn(Progress<'_>),
}

impl<'a, P: Protocol> Verdicts<'a, P> {
    pub fn new(
        theatre: &'a Theatre<'a>,
        first: &'a P::Visit,
        total: usize,
        progress: &'a dyn Fn(Progress<'_>),
    ) -> Self {
        Self { theatre, first, results: BTreeMap::new(), undelivered: HashSet::new(), total, progress }
    }

    /// Those of `cases` that need a control. The rest are skipped on what is known already.
    pub fn open<'c>(&mut self, mut cases: Vec<Case<'c, P>>) -> Vec<Case<'c, P>> {
        for case in cases.extract_if(.., |case| case.skip.is_some()) {
            self.settle_bare(&case, &Ruling::Skipped(case.skip.clone().unwrap_or_default()));
        }
        cases
    }

    /// Settles `case` on its control where that is enough. Returns the control if its deviation is still to be played.
    pub fn consider<'c>(&mut self, case: &Case<'_, P>, control: Trial<'c, P>) -> Option<&'c P::Visit> {
        let played = control.inspect_err(|unplayed| self.unplayed(case, unplayed)).ok()?;
        let visit = &played.visit;
        match P::vet_control(self.first, case, visit) {
            Some(ruling) => {
                let result = self.scribe(case).uncontrolled(case.entry, &ruling, &visit.trial());
                self.settle_with_output(case, result, played);
            }
            None if case.script.deviation.is_none() => self.judge(case, visit, Ok(played)),
            None => return Some(visit),
        }
        None
    }

    /// Judges a rule in each of the `stops` of a tour. The worst result stands.
    pub fn tour<'c>(&mut self, case: &Case<'_, P>, stops: impl Iterator<Item = Trial<'c, P>>)
    where
        P::Visit: 'c,
    {
        let stops: Result<Vec<_>, _> = stops.collect();
        let Ok(stops) = stops.inspect_err(|unplayed| self.unplayed(case, unplayed)) else { return };
        let badness = |stop: &&Played<_>| match P::judge(self.first, case, &stop.visit, &stop.visit).ruling {
            Ruling::Broken(_) => 3,
            Ruling::Unclear(_) => 2,
            Ruling::Held(_) => 1,
            _ => 0,
        };
        if let Some(worst) = stops.into_iter().max_by_key(badness) {
            self.judge(case, &worst.visit, Ok(worst));
        }
    }

    pub fn judge(&mut self, case: &Case<'_, P>, control: &P::Visit, trial: Trial<'_, P>) {
        let Ok(played) = trial.inspect_err(|unplayed| self.unplayed(case, unplayed)) else { return };
        let judgement = P::judge(self.first, case, control, &played.visit);
        if case.script.deviation.is_some() && played.visit.ending().is_own() && !played.visit.is_delivered() {
            self.undelivered.insert(case.entry.place);
        } else {
            self.undelivered.remove(&case.entry.place);
        }
        let control = case.script.deviation.and(control.achievement());
        let result = self.scribe(case).judged(case.entry, &judgement, &played.visit.trial(), control);
        self.settle_with_output(case, result, played);
    }

    fn scribe<'s>(&'s self, case: &'s Case<'_, P>) -> Scribe<'s> {
        Scribe {
            plan: self.theatre.plan,
            ledger: &self.theatre.ledger,
            revision: case.revision,
            variant: &case.variant,
        }
    }

    fn unplayed(&mut self, case: &Case<'_, P>, unplayed: &Unplayed) {
        let reason = self.theatre.diagnose(unplayed).summary;
        let ruling =
            if matches!(unplayed, Unplayed::Unfit(_)) { Ruling::Skipped(reason) } else { Ruling::Unclear(reason) };
        self.settle_bare(case, &ruling);
    }

    fn settle_bare(&mut self, case: &Case<'_, P>, ruling: &Ruling) {
        self.settle(case, self.scribe(case).bare(case.entry, ruling));
    }

    /// What the client printed often says why it gave up, so it goes with whatever may be due to that.
    fn settle_with_output(&mut self, case: &Case<'_, P>, mut result: ScenarioResult, played: &Played<P::Visit>) {
        let has_given_up = result.is_miss() && case.misses_by_omission;
        let is_wanted = has_given_up || result.verdict == Verdict::Inconclusive || self.theatre.plan.verbose;
        if let Some(detail) = result.detail.as_mut().filter(|_| is_wanted) {
            detail.output.clone_from(&played.output);
        }
        self.settle(case, result);
    }

    fn settle(&mut self, case: &Case<'_, P>, result: ScenarioResult) {
        // What a client has once been seen to do stands, whatever comes of playing the trial again.
        if case.misses_by_omission || !self.result(case).is_some_and(ScenarioResult::is_miss) {
            self.results.insert(case.entry.place, result);
        }
        (self.progress)(Progress::Played { done: self.results.len(), total: self.total });
    }

    fn result(&self, case: &Case<'_, P>) -> Option<&ScenarioResult> {
        self.results.get(&case.entry.place)
    }

    pub fn into_results(self) -> Vec<ScenarioResult> {
        self.results.into_values().collect()
    }
}
