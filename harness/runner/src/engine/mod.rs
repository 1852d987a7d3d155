//! Plays the plan, one round of groups at a time, and keeps the target alive while it does.
//!
//! A group's attacks run side by side, between two runs of their control. That is enough while nothing else happens.
//! If the target crashes, stops serving the control or calls downstream, the attacks run again one at a time, so
//! that the blame falls on the right one. Attacks that wait come last, and wait together.

mod group;
mod health;
mod trial;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use hopcheck_core::Ruling;
use hopcheck_core::report::{Problem, ScenarioResult};
use indexmap::IndexMap;
use tokio::time::Instant;

use self::group::Stint;
use self::health::Health;
use self::trial::Bench;
use crate::plan::Group;
use crate::player::Player;
use crate::target::Target;
use crate::world::World;
use crate::{Plan, Progress};

/// How long after a request a crash is still laid at its door.
const AFTERSHOCK: Duration = Duration::from_millis(100);

/// Why a group was not played to its end.
enum Upset {
    /// The target crashed, and any recent request could be the cause. It has been launched again.
    Crash,
    /// The run cannot go on.
    Fatal(Problem),
}

/// How a group is played.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// Side by side where that is possible. A crash is blamed on nobody, and has recent groups played again warily.
    Brisk,
    /// One attack at a time. A crash is blamed on the last one.
    Wary,
}

struct Engine<'a, 't, P> {
    health: Health<'a, 't, P>,
    results: BTreeMap<usize, ScenarioResult>,
    vain_retries: usize,
}

/// Plays every scenario of `plan` on every variant that `player` found.
pub(crate) async fn play<P: Player>(
    plan: &Plan<'_>,
    world: &World<'_>,
    player: &P,
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> (Vec<ScenarioResult>, Vec<Problem>) {
    let groups = plan.groups(player.variants().iter().map(P::label).collect());
    let mut promptness = HashMap::<_, Rc<Cell<bool>>>::new();
    let benches: Vec<_> = groups
        .iter()
        .map(|group| {
            Bench::new(
                plan,
                world,
                player,
                group,
                promptness.entry(group.operation.map(std::ptr::from_ref)).or_default().clone(),
            )
        })
        .collect();
    let total = groups.iter().map(|group| group.entries.len()).sum();
    // Only a target that we can launch again can be asked twice which attack killed it.
    let pace = if target.is_launched() { Pace::Brisk } else { Pace::Wary };
    let mut engine = Engine { health: Health::new(world, player, target), results: BTreeMap::new(), vain_retries: 0 };

    let mut queue: VecDeque<_> = rounds(&groups, &benches).into_iter().map(|round| (round, pace)).collect();
    let mut played_briskly: Vec<(Vec<&Bench<'_, P>>, Instant)> = Vec::new();
    let mut waiting: Vec<Stint<'_, P>> = Vec::new();
    while let Some((round, pace)) = queue.pop_front() {
        let (started, earlier) = (Instant::now(), engine.results.len());
        let advance = |played: usize| progress(Progress::Played { done: (earlier + played).min(total), total });
        match engine.play_round(&round, pace, &advance).await {
            Ok(put_off) => {
                waiting.extend(put_off);
                played_briskly.extend((pace == Pace::Brisk).then(|| (round, Instant::now())));
            }
            Err(Upset::Crash) => {
                let recent = std::iter::from_fn(|| played_briskly.pop_if(|(_, ended)| *ended + AFTERSHOCK > started));
                for suspect in std::iter::once(round).chain(recent.map(|(round, _)| round)).flatten() {
                    suspect.entries().for_each(|entry| drop(engine.results.remove(&entry.place)));
                    waiting.retain(|stint| !std::ptr::eq(stint.bench, suspect));
                    queue.push_front((vec![suspect], Pace::Wary));
                }
            }
            Err(Upset::Fatal(problem)) => return engine.give_up(&benches, problem),
        }
    }
    if let Err(Upset::Fatal(problem)) = engine.play_waiting(&waiting).await {
        return engine.give_up(&benches, problem);
    }
    (engine.results.into_values().collect(), Vec::from_iter(engine.health.unexplained))
}

/// The groups that are played together. Those that call downstream with one operation are, so that a single wait shows
/// that none of their attacks had an effect.
fn rounds<'a, B>(groups: &[Group<'_>], benches: &'a [B]) -> Vec<Vec<&'a B>> {
    let mut rounds = IndexMap::<_, Vec<_>>::new();
    for (index, (group, bench)) in groups.iter().zip(benches).enumerate() {
        let has_effects = group.operation.is_some_and(|operation| operation.calls_downstream);
        rounds.entry((&group.label, (!has_effects).then_some(index))).or_default().push(bench);
    }
    rounds.into_values().collect()
}

impl<P: Player> Engine<'_, '_, P> {
    /// The results of a run that `problem` has stopped.
    fn give_up(mut self, benches: &[Bench<'_, P>], problem: Problem) -> (Vec<ScenarioResult>, Vec<Problem>) {
        let unplayed = Ruling::Unclear(format!("not run: {}", problem.summary));
        for (bench, entry) in benches.iter().flat_map(|bench| bench.entries().map(move |entry| (bench, entry))) {
            self.results.entry(entry.place).or_insert_with(|| bench.scribe.bare(entry, &unplayed));
        }
        (self.results.into_values().collect(), vec![problem])
    }
}
