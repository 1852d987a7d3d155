//! Decides which scenarios a client gets, and turns their visits into results.

mod chance;

use std::collections::{BTreeMap, HashSet};

use hopcheck_core::flow::Flow;
use hopcheck_core::flow::visit::{Given, Harm, Rule, Script};
use hopcheck_core::oracle::client::{self, lack};
use hopcheck_core::report::ScenarioResult;
use hopcheck_core::visit::{Ending, Step, Visit};
use hopcheck_core::{Expect, Revision, Ruling, Verdict};

use super::trial::{Played, Theatre, Unplayed};
use crate::Progress;
use crate::plan::Entry;
use crate::results::Scribe;

/// A scenario, with its script for this client.
pub(super) struct Case<'a> {
    entry: Entry<'a>,
    pub script: Script,
}

impl<'a> Case<'a> {
    pub fn id(&self) -> &'a str {
        &self.entry.scenario.id
    }

    fn misses_by_omission(&self) -> bool {
        client::misses_by_omission(&self.script, self.entry.scenario.expect)
    }
}

pub(super) struct Verdicts<'a> {
    theatre: &'a Theatre<'a>,
    /// The client's visit to the plainest world.
    first: &'a Visit,
    scribe: Scribe<'a>,
    results: BTreeMap<usize, ScenarioResult>,
    /// The places of those in which the client ended before it met the deviation.
    undelivered: HashSet<usize>,
    progress: &'a dyn Fn(Progress<'_>),
}

impl<'a> Verdicts<'a> {
    pub fn new(theatre: &'a Theatre<'a>, first: &'a Visit, progress: &'a dyn Fn(Progress<'_>)) -> Self {
        let revision = first.revision.unwrap_or(Revision::Mcp20260728);
        let scribe = Scribe { plan: theatre.plan, ledger: &theatre.ledger, revision, variant: revision.as_str() };
        Self { theatre, first, scribe, results: BTreeMap::new(), undelivered: HashSet::new(), progress }
    }

    /// The scenarios that need a control. The rest are skipped on what is known already.
    pub fn open_cases(&mut self, plainest: Given) -> Vec<Case<'a>> {
        let plan = self.theatre.plan;
        let mut cases = Vec::new();
        for (place, &(_, scenario)) in plan.scenarios.iter().enumerate() {
            let Flow::Visit(script) = &scenario.flow else { continue };
            let case = Case {
                entry: Entry { place, scenario },
                script: Script { given: script.given.over(plainest), ..*script },
            };
            let undeclared = script.defence().filter(|defence| !plan.file.defences.contains(defence));
            let undeclared = undeclared
                .map(|name| format!("if the client has this defence, add \"{name}\" to `defences` in the target file"));
            let other_revision = script.given.revision.filter(|own| plan.revision.is_some_and(|pinned| pinned != *own));
            let unsealed = plan.sealed().err().filter(|_| script.given.public);
            let unwanted = unsealed
                .or(undeclared)
                .or(other_revision.map(|own| format!("this is about {own}, which is not the revision of this run")));
            let known = case.script.needs().into_iter().filter(|feature| feature.shows_in_plainest_world());
            match unwanted.or_else(|| known.into_iter().find_map(|feature| lack(feature, self.first))) {
                Some(reason) => self.settle(&case, self.scribe.bare(case.entry, &Ruling::Skipped(reason))),
                None => cases.push(case),
            }
        }
        cases
    }

    /// Settles `case` on its control where that is enough. Returns the control if its deviation is still to be played.
    pub fn consider<'c>(&mut self, case: &Case<'_>, control: Result<&'c Played, &Unplayed>) -> Option<&'c Visit> {
        let played = control.inspect_err(|unplayed| self.unplayed(case, unplayed)).ok()?;
        let (script, visit) = (&case.script, &played.visit);
        let mut needs = script.needs().into_iter().filter(|feature| !feature.shows_in_plainest_world());
        let ruling = match (&visit.ending, needs.find_map(|feature| lack(feature, visit))) {
            _ if self.is_why_control_failed(case, visit) => None,
            (Ending::Endless(how), _) if script.harm() == Some(Harm::Loops) => {
                Some(Ruling::Broken(format!("even with honest parties, the client {how}")))
            }
            (Ending::Lost(how) | Ending::Endless(how), _) => {
                Some(Ruling::Unclear(format!("the control failed: the client {how}")))
            }
            (_, Some(reason)) => Some(Ruling::Skipped(reason)),
            _ if self.has_worked(script.given, visit) => None,
            _ => Some(Ruling::Skipped(format!("this does not work even honestly: it got {}", visit.summary()))),
        };
        match ruling {
            Some(ruling) => {
                self.settle_with_output(case, self.scribe.uncontrolled(case.entry, &ruling, &visit.trial()), played)
            }
            None if script.deviation.is_none() => self.judge(case, visit, Ok(played)),
            None => return Some(visit),
        }
        None
    }

    /// Judges a rule in each of the `stops` of a tour. The worst result stands.
    pub fn tour<'c>(&mut self, case: &Case<'_>, stops: impl Iterator<Item = Result<&'c Played, &'c Unplayed>>) {
        let stops: Result<Vec<&Played>, _> = stops.collect();
        let Ok(stops) = stops.inspect_err(|unplayed| self.unplayed(case, unplayed)) else { return };
        let badness =
            |stop: &&Played| match client::judge(&case.script, Expect::Observe, &stop.visit, &stop.visit).ruling {
                Ruling::Broken(_) => 3,
                Ruling::Unclear(_) => 2,
                Ruling::Held(_) => 1,
                _ => 0,
            };
        if let Some(worst) = stops.into_iter().max_by_key(badness) {
            self.judge(case, &worst.visit, Ok(worst));
        }
    }

    pub fn has_worked(&self, given: Given, control: &Visit) -> bool {
        client::has_worked(given, control, self.first.reached.unwrap_or(Step::Handshake))
    }

    fn is_why_control_failed(&self, case: &Case<'_>, control: &Visit) -> bool {
        let is_enforced = case.script.rule.is_some_and(Rule::can_spoil_control);
        let judge = || client::judge(&case.script, case.entry.scenario.expect, control, control).ruling;
        is_enforced && case.script.deviation.is_none() && matches!(judge(), Ruling::Broken(_))
    }

    pub fn judge(&mut self, case: &Case<'_>, control: &Visit, trial: Result<&Played, &Unplayed>) {
        let Ok(played) = trial.inspect_err(|unplayed| self.unplayed(case, unplayed)) else { return };
        let mut judgement = client::judge(&case.script, case.entry.scenario.expect, control, &played.visit);
        let lacking = case.script.needs_to_pass().and_then(|feature| lack(feature, self.first));
        if let (Ruling::Held(_), Some(reason)) = (&judgement.ruling, lacking) {
            judgement.ruling = Ruling::Skipped(reason);
        }
        let has_ended = played.visit.ending.is_own();
        if case.script.deviation.is_some() && has_ended && played.visit.probes().next().is_none() {
            self.undelivered.insert(case.entry.place);
        } else {
            self.undelivered.remove(&case.entry.place);
        }
        let control = case
            .script
            .deviation
            .and(control.reached)
            .map(|step| format!("as far as {}", step.name().unwrap_or("the handshake")));
        self.settle_with_output(
            case,
            self.scribe.judged(case.entry, &judgement, &played.visit.trial(), control),
            played,
        );
    }

    fn unplayed(&mut self, case: &Case<'_>, unplayed: &Unplayed) {
        let reason = unplayed.diagnosis(self.theatre).summary;
        let ruling =
            if matches!(unplayed, Unplayed::Unfit(_)) { Ruling::Skipped(reason) } else { Ruling::Unclear(reason) };
        self.settle(case, self.scribe.bare(case.entry, &ruling));
    }

    /// What the client printed often says why it gave up, so it goes with whatever may be due to that.
    fn settle_with_output(&mut self, case: &Case<'_>, mut result: ScenarioResult, played: &Played) {
        let has_given_up = result.is_miss() && case.misses_by_omission();
        let is_wanted = has_given_up || result.verdict == Verdict::Inconclusive || self.theatre.plan.verbose;
        if let Some(detail) = result.detail.as_mut().filter(|_| is_wanted) {
            detail.output.clone_from(&played.output);
        }
        self.settle(case, result);
    }

    fn settle(&mut self, case: &Case<'_>, result: ScenarioResult) {
        // What a client has once been seen to do stands, whatever comes of playing the trial again.
        if case.misses_by_omission() || !self.result(case).is_some_and(ScenarioResult::is_miss) {
            self.results.insert(case.entry.place, result);
        }
        (self.progress)(Progress::Played { done: self.results.len(), total: self.theatre.plan.scenarios.len() });
    }

    fn result(&self, case: &Case<'_>) -> Option<&ScenarioResult> {
        self.results.get(&case.entry.place)
    }

    pub fn into_results(self) -> Vec<ScenarioResult> {
        self.results.into_values().collect()
    }
}
