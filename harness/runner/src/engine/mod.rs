//! Plays the plan, one group of scenarios at a time, and keeps the target alive while it does.
//!
//! A group's attacks run side by side, between two runs of their control. That is enough while nothing else happens.
//! If the target crashes, stops serving the control or calls downstream, the attacks run again one at a time, so
//! that the blame falls on the right one. Attacks that wait come last, and wait together.

mod group;
mod health;
mod trial;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use hopcheck_core::Ruling;
use hopcheck_core::report::{Problem, ScenarioResult};
use tokio::time::Instant;

use self::health::Health;
use self::trial::Bench;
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
    let benches: Vec<_> = groups.iter().map(|group| Bench::new(plan, world, player, group)).collect();
    let total = groups.iter().map(|group| group.entries.len()).sum();
    // Only a target that we can launch again can be asked twice which attack killed it.
    let pace = if target.is_launched() { Pace::Brisk } else { Pace::Wary };
    let mut engine = Engine { health: Health::new(world, player, target), results: BTreeMap::new(), vain_retries: 0 };

    let mut queue: VecDeque<_> = benches.iter().map(|bench| (bench, pace)).collect();
    let mut played_briskly: Vec<(&Bench<'_, P>, Instant)> = Vec::new();
    let mut waiting: Vec<(&Bench<'_, P>, _)> = Vec::new();
    while let Some((bench, pace)) = queue.pop_front() {
        let (started, earlier) = (Instant::now(), engine.results.len());
        let advance = |played: usize| progress(Progress::Played { done: (earlier + played).min(total), total });
        match engine.play_group(bench, pace, &advance).await {
            Ok(put_off) => {
                waiting.retain(|(earlier, _)| !std::ptr::eq(*earlier, bench));
                waiting.extend(put_off.map(|put_off| (bench, put_off)));
                played_briskly.extend((pace == Pace::Brisk).then(|| (bench, Instant::now())));
            }
            Err(Upset::Crash) => {
                let recent = std::iter::from_fn(|| played_briskly.pop_if(|(_, ended)| *ended + AFTERSHOCK > started));
                for suspect in std::iter::once(bench).chain(recent.map(|(bench, _)| bench)) {
                    suspect.entries().for_each(|entry| drop(engine.results.remove(&entry.place)));
                    queue.push_front((suspect, Pace::Wary));
                }
            }
            Err(Upset::Fatal(problem)) => {
                let unplayed = Ruling::Unclear(format!("not run: {}", problem.summary));
                for (bench, entry) in benches.iter().flat_map(|bench| bench.entries().map(move |entry| (bench, entry)))
                {
                    engine.results.entry(entry.place).or_insert_with(|| bench.scribe.bare(entry, &unplayed));
                }
                return (engine.results.into_values().collect(), vec![problem]);
            }
        }
    }
    engine.play_waiting(&waiting).await;
    (engine.results.into_values().collect(), Vec::from_iter(engine.health.unexplained))
}
