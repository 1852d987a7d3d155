//! Plays the scenarios that share one control.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use hopcheck_core::{Expect, Ruling, Verdict};

use super::health::Breakdown;
use super::trial::{Bench, Control, ControlFailure};
use super::{Engine, Pace, Upset};
use crate::plan::Entry;
use crate::player::Player;

/// A target that leaves this many attacks inconclusive even when they run alone gets no more second tries.
const MOST_VAIN_RETRIES: usize = 3;

/// The attacks of a group that are put off, because they wait.
pub(super) struct Waiting<'a> {
    control: Control,
    entries: Vec<Entry<'a>>,
}

impl<P: Player> Engine<'_, '_, P> {
    /// `progress` is told how many of the group's scenarios are done.
    pub(super) async fn play_group<'b>(
        &mut self,
        bench: &Bench<'b, P>,
        pace: Pace,
        progress: &dyn Fn(usize),
    ) -> Result<Option<Waiting<'b>>, Upset> {
        let mut entries = Vec::new();
        for entry in bench.entries() {
            match bench.exemption(entry.scenario) {
                Some(ruling) => drop(self.results.insert(entry.place, bench.scribe.bare(entry, &ruling))),
                None => entries.push(entry),
            }
        }
        let Some(control) = self.control(bench, &entries, pace).await? else { return Ok(None) };

        let (attacks, observers): (Vec<Entry<'_>>, _) =
            entries.into_iter().partition(|entry| entry.scenario.flow.deviates());
        self.results
            .extend(observers.into_iter().map(|entry| (entry.place, bench.judge(entry, &control, &control.trial))));

        let (waiting, attacks): (Vec<_>, Vec<_>) =
            attacks.into_iter().partition(|entry| entry.scenario.flow.wait(bench.world.file).is_some());
        let (mut shared, mut alone): (Vec<_>, _) =
            attacks.into_iter().partition(|entry| pace == Pace::Brisk && can_share(entry, &control));
        if !self.together(bench, &control, &shared, progress).await? {
            alone.append(&mut shared);
        }
        for (index, entry) in alone.iter().enumerate() {
            self.alone(bench, &control, *entry, pace).await?;
            progress(shared.len() + index + 1);
        }
        // A slow server may keep a crowd waiting too long, so an unanswered attack gets a second try alone.
        for entry in shared {
            if self.is_inconclusive(entry) && self.vain_retries < MOST_VAIN_RETRIES {
                self.alone(bench, &control, entry, pace).await?;
                self.vain_retries += usize::from(self.is_inconclusive(entry));
            }
        }
        Ok(Some(Waiting { control, entries: waiting }).filter(|waiting| !waiting.entries.is_empty()))
    }

    /// Plays the attacks that wait for a limit to pass, those of all groups side by side.
    pub(super) async fn play_waiting(&mut self, groups: &[(&Bench<'_, P>, Waiting<'_>)]) {
        let attacks = groups.iter().map(async |(bench, Waiting { control, entries })| {
            join_all(entries.iter().map(|&entry| bench.attack(entry, control, true))).await
        });
        for ((bench, waiting), results) in groups.iter().zip(join_all(attacks).await) {
            let has_passes = results.iter().any(|result| result.verdict == Verdict::Pass);
            let failure = if has_passes { bench.repeat(&waiting.control).await } else { None };
            for (&entry, mut result) in waiting.entries.iter().zip(results) {
                if let Some(failure) = failure.as_ref().filter(|_| result.verdict == Verdict::Pass) {
                    let ruling = doubted(&result.reason, failure);
                    bench.scribe.overrule(&mut result, entry, &ruling, "");
                }
                self.results.insert(entry.place, result);
            }
        }
    }

    fn is_inconclusive(&self, entry: Entry<'_>) -> bool {
        self.results.get(&entry.place).is_some_and(|result| result.verdict == Verdict::Inconclusive)
    }

    /// The control for `entries`. If it fails, they have their results already.
    async fn control(
        &mut self,
        bench: &Bench<'_, P>,
        entries: &[Entry<'_>],
        pace: Pace,
    ) -> Result<Option<Control>, Upset> {
        if entries.is_empty() {
            return Ok(None);
        }
        let ControlFailure { mut ruling, trial } = match bench.control().await {
            Ok(control) => return Ok(Some(control)),
            Err(failure) => failure,
        };
        // The failure says something about these scenarios only if the target is otherwise well.
        if !trial.exchanges.is_empty() && !self.health.is_well().await {
            let breakdown = self.health.examine(pace).await?;
            self.health.recover(&breakdown).await?;
            ruling = match breakdown {
                Breakdown::RateLimited => match bench.control().await {
                    Ok(control) => return Ok(Some(control)),
                    Err(failure) => failure.ruling,
                },
                _ => Ruling::Unclear(format!("{breakdown} during the control")),
            };
        }
        self.results
            .extend(entries.iter().map(|&entry| (entry.place, bench.scribe.uncontrolled(entry, &ruling, &trial))));
        Ok(None)
    }

    /// Plays `entries` side by side. Returns false, and keeps no verdict, if they have to be played one at a time.
    async fn together(
        &mut self,
        bench: &Bench<'_, P>,
        control: &Control,
        entries: &[Entry<'_>],
        progress: &dyn Fn(usize),
    ) -> Result<bool, Upset> {
        let witness = &bench.world.parties.witness;
        let before = witness.mark();
        let attack = async |entry: Entry<'_>| (entry.place, bench.attack(entry, control, false).await);
        let mut attacks = stream::iter(entries).map(|&entry| attack(entry)).buffer_unordered(bench.jobs());
        let mut judged = Vec::new();
        while let Some(result) = attacks.next().await {
            judged.push(result);
            progress(judged.len());
        }

        if judged.iter().any(|(_, result)| result.verdict != Verdict::Skipped) {
            let had_effect = control.is_witnessed() && witness.sees_effect(before, control.watch.window).await;
            if bench.repeat(control).await.is_some() {
                let breakdown = self.health.examine(Pace::Brisk).await?;
                self.health.recover(&breakdown).await?;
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
    async fn alone(
        &mut self,
        bench: &Bench<'_, P>,
        control: &Control,
        entry: Entry<'_>,
        pace: Pace,
    ) -> Result<(), Upset> {
        let mut result = bench.attack(entry, control, true).await;
        let was_played = result.verdict != Verdict::Skipped;
        if was_played && pace == Pace::Wary {
            self.health.await_aftershock().await;
        }
        let failure = if was_played { bench.repeat(control).await } else { None };
        let Some(failure) = failure else {
            self.results.insert(entry.place, result);
            return Ok(());
        };

        let mut breakdown = self.health.examine(pace).await?;
        if let Breakdown::RateLimited = breakdown {
            self.health.recover(&breakdown).await?;
            result = bench.attack(entry, control, true).await;
            if bench.repeat(control).await.is_none() {
                self.results.insert(entry.place, result);
                return Ok(());
            }
            breakdown = self.health.examine(pace).await?;
        }
        match &breakdown {
            // What an attack gained stands, whatever became of the target afterwards.
            _ if result.verdict == Verdict::Fail => {}
            Breakdown::Died { output, .. } => {
                bench.scribe.overrule(&mut result, entry, &Ruling::Crashed(format!("a crash: {breakdown}")), output);
            }
            Breakdown::NotServing | Breakdown::RateLimited => {
                let ruling = doubted(&result.reason, &failure);
                bench.scribe.overrule(&mut result, entry, &ruling, "");
            }
        }
        self.results.insert(entry.place, result);
        self.health.recover(&breakdown).await
    }
}

fn doubted(seen: &str, failure: &str) -> Ruling {
    Ruling::Unclear(format!("{seen}, and then the control failed too: {failure}"))
}

/// Where effects are witnessed, a legal variation or an honest step causes some, and those would hide an attack's.
fn can_share(Entry { scenario, .. }: &Entry<'_>, control: &Control) -> bool {
    let causes_effects =
        (scenario.expect == Expect::Accept || scenario.flow.acts_honestly_too()) && control.is_witnessed();
    !scenario.flow.is_exclusive() && !causes_effects
}
