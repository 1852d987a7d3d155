//! Plays the scenarios that share one control.

use futures_util::{StreamExt, stream};
use hopcheck_core::report::ScenarioResult;
use hopcheck_core::{Expect, Ruling, Verdict};

use super::trial::{Bench, Control, ControlFailure, is_well};
use super::{AFTERSHOCK, Engine, Pace, Upset};
use crate::plan::{Entry, Group};

const NOT_SERVING: &str = "stopped serving valid requests";
/// A target that leaves this many attacks inconclusive even when they run alone gets no more second tries.
const MOST_VAIN_RETRIES: usize = 3;

impl<'a> Engine<'a, '_> {
    pub(super) async fn play_group(
        &mut self,
        group: &'a Group<'a>,
        pace: Pace,
        progress: &dyn Fn(usize),
    ) -> Result<(), Upset> {
        let bench = self.bench(group);
        let mut entries = Vec::new();
        for &entry in &group.entries {
            match bench.exemption(entry.scenario) {
                Some(ruling) => drop(self.results.insert(entry.place, bench.scribe.bare(entry, &ruling))),
                None => entries.push(entry),
            }
        }
        if entries.is_empty() {
            return Ok(());
        }
        let control = match self.control(&bench, pace).await? {
            Ok(control) => control,
            Err(ControlFailure { ruling, trial }) => {
                self.results.extend(
                    entries.iter().map(|&entry| (entry.place, bench.scribe.uncontrolled(entry, &ruling, &trial))),
                );
                return Ok(());
            }
        };

        let (attacks, observers): (Vec<Entry<'_>>, _) =
            entries.into_iter().partition(|entry| entry.scenario.flow.deviates());
        self.results
            .extend(observers.into_iter().map(|entry| (entry.place, bench.judge(entry, &control, &control.trial))));
        // Only a target that we can launch again can be asked twice which attack killed it.
        let may_share = pace == Pace::Together && self.target.is_launched();
        let (mut shared, mut alone): (Vec<_>, Vec<_>) =
            attacks.into_iter().partition(|entry| may_share && can_share(entry, &control));
        if !shared.is_empty() && !self.together(&bench, &control, &shared, progress).await? {
            alone.append(&mut shared);
        }
        for (index, entry) in alone.iter().enumerate() {
            self.alone(&bench, &control, *entry, pace).await?;
            progress(group.entries.len() - alone.len() + index + 1);
        }
        // Some servers cannot serve two clients at once, so an attack that got no answer in company gets a second try.
        for entry in shared {
            let is_open = |engine: &Self| {
                engine.results.get(&entry.place).is_some_and(|result| result.verdict == Verdict::Inconclusive)
            };
            if is_open(self) && self.vain_retries < MOST_VAIN_RETRIES {
                self.alone(&bench, &control, entry, pace).await?;
                self.vain_retries += usize::from(is_open(self));
            }
        }
        Ok(())
    }

    /// Plays the group's control. Its failure says something about the scenarios only if the target is otherwise well.
    async fn control(&mut self, bench: &Bench<'_>, pace: Pace) -> Result<Result<Control, ControlFailure>, Upset> {
        let failure = match bench.control().await {
            Err(failure) if !failure.trial.exchanges.is_empty() && !is_well(self.world, self.profile).await => failure,
            other => return Ok(other),
        };
        let death = self.target.death().await;
        let breakdown = match &death {
            Some(death) if pace == Pace::Together && self.target.is_launched() => {
                return Err(self.crashed(death).await);
            }
            Some(death) => death,
            None => NOT_SERVING,
        };
        self.relaunch(breakdown).await?;
        Ok(Err(ControlFailure {
            ruling: Ruling::Unclear(format!("the target {breakdown} during the control")),
            ..failure
        }))
    }

    /// Plays `entries` side by side. Returns false, and keeps no verdict, if they have to be played one at a time.
    async fn together(
        &mut self,
        bench: &Bench<'_>,
        control: &Control,
        entries: &[Entry<'_>],
        progress: &dyn Fn(usize),
    ) -> Result<bool, Upset> {
        let witness = &self.world.parties.witness;
        let before = witness.mark();
        let attacks =
            stream::iter(entries).map(|&entry| async move { (entry.place, bench.attack(entry, control, false).await) });
        let counted = attacks.buffer_unordered(self.plan.jobs).enumerate().map(|(index, judged)| {
            progress(index + 1);
            judged
        });
        let judged: Vec<(usize, ScenarioResult)> = counted.collect().await;

        if judged.iter().any(|(_, result)| result.verdict != Verdict::Skipped) {
            let had_effect = control.is_witnessed() && witness.sees_effect(before, control.watch.window).await;
            if bench.repeat(control).await.is_some() {
                if let Some(death) = self.target.death().await {
                    return Err(self.crashed(&death).await);
                }
                self.relaunch(NOT_SERVING).await?;
                return Ok(false);
            }
            if had_effect {
                return Ok(false);
            }
        }
        self.results.extend(judged);
        Ok(true)
    }

    /// Plays one attack with nothing else under way, and then its control.
    async fn alone(&mut self, bench: &Bench<'_>, control: &Control, entry: Entry<'_>, pace: Pace) -> Result<(), Upset> {
        let mut result = bench.attack(entry, control, true).await;
        let mut breakdown = None;
        if result.verdict != Verdict::Skipped {
            if pace == Pace::Wary {
                self.target.ending(AFTERSHOCK).await;
            }
            breakdown = bench.repeat(control).await;
        }
        let Some(failure) = breakdown else {
            self.results.insert(entry.place, result);
            return Ok(());
        };
        let death = self.target.death().await;
        let ruling = match &death {
            Some(death) if pace == Pace::Together && self.target.is_launched() => {
                return Err(self.crashed(death).await);
            }
            Some(death) => {
                self.unexplained = None;
                self.target.stop().await;
                Ruling::Crashed(format!("a crash: the target {death}"))
            }
            None => Ruling::Unclear(format!("{}, and then the control failed too: {failure}", result.reason)),
        };
        // What an attack gained stands, whatever became of the target afterwards.
        if result.verdict != Verdict::Fail {
            bench.scribe.overrule(&mut result, entry, &ruling, self.target.output());
        }
        self.results.insert(entry.place, result);
        match death {
            Some(death) => self.relaunch(&death).await,
            None if !self.target.is_launched() && bench.repeat(control).await.is_none() => Ok(()),
            None => self.relaunch(NOT_SERVING).await,
        }
    }
}

/// Where effects are witnessed, a legal variation causes some, and those would hide an attack's.
fn can_share(Entry { scenario, .. }: &Entry<'_>, control: &Control) -> bool {
    let causes_effects = scenario.expect == Expect::Accept && control.is_witnessed();
    !scenario.flow.is_exclusive() && !causes_effects
}
