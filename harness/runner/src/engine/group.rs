//! Plays groups of scenarios that each share one control.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use hopcheck_core::flow::Flow;
use hopcheck_core::target::TargetFile;
use hopcheck_core::{Expect, Ruling, Verdict};

use super::health::Breakdown;
use super::trial::{Bench, Control, ControlFailure};
use super::{Engine, Pace, Upset};
use crate::plan::Entry;
use crate::player::Player;

/// A target that leaves this many attacks inconclusive even when they run alone gets no more second tries.
const MOST_VAIN_RETRIES: usize = 3;

/// A group whose control has worked, and its attacks by how they are played.
pub(super) struct Stint<'a, P> {
    pub bench: &'a Bench<'a, P>,
    control: Control,
    shared: Vec<Entry<'a>>,
    alone: Vec<Entry<'a>>,
    waiting: Vec<Entry<'a>>,
}

impl<P: Player> Engine<'_, '_, P> {
    /// Plays the groups of one round, and returns those that still have attacks which wait. `progress` is told how many
    /// of the round's attacks are done.
    pub(super) async fn play_round<'a>(
        &mut self,
        round: &[&'a Bench<'a, P>],
        pace: Pace,
        progress: &dyn Fn(usize),
    ) -> Result<Vec<Stint<'a, P>>, Upset> {
        let mut stints = Vec::new();
        for bench in round {
            stints.extend(self.begin(bench, pace).await?);
        }
        let are_done = stints.len() > 1 && self.together(&stints, progress).await?;
        for stint in &mut stints {
            if !are_done && !self.together(std::slice::from_ref(stint), progress).await? {
                stint.alone.append(&mut stint.shared);
            }
            let Stint { bench, control, shared, alone, .. } = &*stint;
            for (index, entry) in alone.iter().enumerate() {
                self.alone(bench, control, *entry, pace).await?;
                progress(shared.len() + index + 1);
            }
            // A slow server may keep a crowd waiting too long, so an unanswered attack gets a second try alone.
            for &entry in shared {
                if self.is_inconclusive(entry) && self.vain_retries < MOST_VAIN_RETRIES {
                    self.alone(bench, control, entry, pace).await?;
                    self.vain_retries += usize::from(self.is_inconclusive(entry));
                }
            }
        }
        stints.retain(|stint| !stint.waiting.is_empty());
        Ok(stints)
    }

    /// Plays a group's control, and judges all that needs no more.
    async fn begin<'a>(&mut self, bench: &'a Bench<'a, P>, pace: Pace) -> Result<Option<Stint<'a, P>>, Upset> {
        let mut entries = Vec::new();
        for entry in bench.entries() {
            match bench.exemption(entry.scenario) {
                Some(ruling) => drop(self.results.insert(entry.place, bench.scribe.bare(entry, &ruling))),
                None => entries.push(entry),
            }
        }
        let Some(control) = self.control(bench, &entries, pace).await? else { return Ok(None) };
        let (file, mut stint) =
            (bench.world.file, Stint { bench, control, shared: Vec::new(), alone: Vec::new(), waiting: Vec::new() });
        for entry in entries {
            let flow = &entry.scenario.flow;
            if !flow.deviates() {
                self.results.insert(entry.place, bench.judge(entry, &stint.control, &stint.control.trial));
            } else if flow.wait(file).is_some() && !flow.is_exclusive() {
                stint.waiting.push(entry);
            } else if pace == Pace::Brisk && can_share(&entry, &stint.control, file) {
                stint.shared.push(entry);
            } else {
                stint.alone.push(entry);
            }
        }
        Ok(Some(stint))
    }

    /// Plays the attacks that wait for a limit to pass, those of all groups side by side. One that is in doubt after
    /// that is played again alone.
    pub(super) async fn play_waiting(&mut self, stints: &[Stint<'_, P>]) -> Result<(), Upset> {
        let attacks = stints.iter().map(async |Stint { bench, control, waiting, .. }| {
            join_all(waiting.iter().map(|&entry| bench.attack(entry, control, true))).await
        });
        let results = join_all(attacks).await;
        let was_played = results.iter().flatten().any(|result| result.verdict != Verdict::Skipped);
        let is_well = !was_played || self.health.is_well().await;
        if !is_well {
            let breakdown = self.health.examine(Pace::Wary).await?;
            self.health.recover(&breakdown).await?;
        }
        for (Stint { bench, control, waiting, .. }, results) in stints.iter().zip(results) {
            let has_passes = results.iter().any(|result| result.verdict == Verdict::Pass);
            let is_sound = is_well && (!has_passes || bench.repeat(control).await.is_none());
            for (&entry, result) in waiting.iter().zip(results) {
                match result.verdict {
                    Verdict::Inconclusive => self.alone(bench, control, entry, Pace::Wary).await?,
                    Verdict::Pass if !is_sound => self.alone(bench, control, entry, Pace::Wary).await?,
                    _ => drop(self.results.insert(entry.place, result)),
                }
            }
        }
        Ok(())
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

    /// Plays the shared attacks of `stints` side by side. Returns false, and keeps no verdict, if they have to be played
    /// in smaller numbers.
    async fn together(&mut self, stints: &[Stint<'_, P>], progress: &dyn Fn(usize)) -> Result<bool, Upset> {
        let witness = &stints[0].bench.world.parties.witness;
        let before = witness.mark();
        let entries =
            stints.iter().enumerate().flat_map(|(index, stint)| stint.shared.iter().map(move |&entry| (index, entry)));
        let attack = async |(index, entry): (usize, Entry<'_>)| {
            let Stint { bench, control, .. } = &stints[index];
            (index, entry.place, bench.attack(entry, control, false).await)
        };
        let mut attacks = stream::iter(entries).map(attack).buffer_unordered(stints[0].bench.jobs());
        let (mut judged, mut played) = (Vec::new(), BTreeSet::new());
        while let Some((index, place, result)) = attacks.next().await {
            played.extend((result.verdict != Verdict::Skipped).then_some(index));
            judged.push((place, result));
            progress(judged.len());
        }

        let played = || played.iter().map(|index| &stints[*index]);
        let window =
            played().filter(|stint| stint.control.is_witnessed()).map(|stint| stint.control.watch.window).max();
        let had_effect = match window {
            Some(window) => witness.sees_effect(before, window).await,
            None => false,
        };
        for Stint { bench, control, .. } in played() {
            if bench.repeat(control).await.is_some() {
                let breakdown = self.health.examine(Pace::Brisk).await?;
                self.health.recover(&breakdown).await?;
                return Ok(false);
            }
        }
        if !had_effect {
            self.results.extend(judged);
        }
        Ok(!had_effect)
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
                let ruling = Ruling::Unclear(format!("{}, and then the control failed too: {failure}", result.reason));
                bench.scribe.overrule(&mut result, entry, &ruling, "");
            }
        }
        self.results.insert(entry.place, result);
        self.health.recover(&breakdown).await
    }
}

/// Where effects are witnessed, a legal variation or an honest step causes some, and those would hide an attack's.
fn can_share(Entry { scenario, .. }: &Entry<'_>, control: &Control, file: &TargetFile) -> bool {
    // In a chain, what reaches the first hop counts too, and nobody watches that for a crowd.
    let is_in_chain = matches!(scenario.flow, Flow::Hop(_)) && !file.hops.is_empty();
    let causes_effects =
        (scenario.expect == Expect::Accept || scenario.flow.acts_honestly_too()) && control.is_witnessed();
    !scenario.flow.is_exclusive() && !causes_effects && !is_in_chain
}
