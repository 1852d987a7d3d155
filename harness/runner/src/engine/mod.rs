//! Plays the plan, one group of scenarios at a time, and keeps the target alive while it does.
//!
//! A group's attacks run side by side, between two runs of their control. That is enough while nothing else happens.
//! If the target crashes, stops serving the control or calls downstream, the attacks run again one at a time, so
//! that the blame falls on the right one.

mod group;
mod trial;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use hopcheck_core::Ruling;
use hopcheck_core::report::{Problem, ScenarioResult};
use tokio::time::{Instant, sleep};

use self::trial::{Bench, is_well};
use crate::plan::Group;
use crate::results::Scribe;
use crate::survey::Profile;
use crate::target::{Diagnosis, Target};
use crate::world::World;
use crate::{Plan, Progress};

/// A target that has to be launched more often than this is not worth going on with.
const MOST_RELAUNCHES: usize = 12;
/// How long after a request a crash is still laid at its door.
const AFTERSHOCK: Duration = Duration::from_millis(100);

pub(crate) struct Engine<'a, 't> {
    plan: &'a Plan<'a>,
    world: &'a World<'a>,
    profile: &'a Profile,
    target: &'a mut Target<'t>,
    results: BTreeMap<usize, ScenarioResult>,
    problems: Vec<Problem>,
    relaunches: usize,
    vain_retries: usize,
    /// A crash that no scenario has been blamed for yet.
    unexplained: Option<Problem>,
}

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
    Together,
    /// One attack at a time, each followed by a wait for a crash.
    Wary,
}

impl<'a, 't> Engine<'a, 't> {
    pub fn new(plan: &'a Plan<'a>, world: &'a World<'a>, profile: &'a Profile, target: &'a mut Target<'t>) -> Self {
        Self {
            plan,
            world,
            profile,
            target,
            results: BTreeMap::new(),
            problems: Vec::new(),
            relaunches: 0,
            vain_retries: 0,
            unexplained: None,
        }
    }

    pub async fn play(mut self, progress: &dyn Fn(Progress<'_>)) -> (Vec<ScenarioResult>, Vec<Problem>) {
        let groups = self.plan.groups(&self.profile.variants);
        let total = groups.iter().map(|group| group.entries.len()).sum();
        let mut queue: VecDeque<_> = groups.iter().map(|group| (group, Pace::Together)).collect();
        let mut finished: Vec<(&Group<'_>, Instant)> = Vec::new();

        while let Some((group, pace)) = queue.pop_front() {
            let started = Instant::now();
            let done = self.results.len();
            match self
                .play_group(group, pace, &|played| {
                    progress(Progress::Played { done: (done + played).min(total), total })
                })
                .await
            {
                Ok(()) if pace == Pace::Together => finished.push((group, Instant::now())),
                Ok(()) => {}
                Err(Upset::Crash) => {
                    queue.push_front((group, Pace::Wary));
                    while let Some((suspect, _)) = finished.pop_if(|(_, ended)| *ended + AFTERSHOCK > started) {
                        queue.push_front((suspect, Pace::Wary));
                        suspect.entries.iter().for_each(|entry| drop(self.results.remove(&entry.place)));
                    }
                }
                Err(Upset::Fatal(problem)) => {
                    self.abandon(&groups, problem);
                    break;
                }
            }
        }
        self.problems.extend(self.unexplained);
        (self.results.into_values().collect(), self.problems)
    }

    fn bench(&self, group: &'a Group<'a>) -> Bench<'a> {
        Bench::new(self.plan, self.world, self.profile, group)
    }

    /// Leaves every scenario that has no verdict yet inconclusive.
    fn abandon(&mut self, groups: &[Group<'_>], problem: Problem) {
        for group in groups {
            let scribe = Scribe { plan: self.plan, world: self.world, group };
            for entry in &group.entries {
                let unplayed = || scribe.bare(*entry, &Ruling::Unclear(format!("not run: {}", problem.summary)));
                self.results.entry(entry.place).or_insert_with(unplayed);
            }
        }
        self.unexplained = None;
        self.problems.push(problem);
    }

    /// Gives the run a working target again, after one that `failure` describes.
    async fn relaunch(&mut self, failure: &str) -> Result<(), Upset> {
        self.relaunches += 1;
        let launched = if !self.target.is_launched() {
            Err(Diagnosis::new(
                format!("the target {failure}"),
                "Restart it, and leave out the scenario that did this with --skip.",
            ))
        } else if self.relaunches > MOST_RELAUNCHES {
            let advice = format!("It has been launched again {MOST_RELAUNCHES} times, which is the limit.");
            Err(Diagnosis::new(format!("the target keeps breaking down; the last time it {failure}"), advice))
        } else {
            self.launch_and_prove().await
        };
        match launched {
            Ok(()) => Ok(()),
            Err(diagnosis) => Err(Upset::Fatal(self.target.problem(diagnosis).await)),
        }
    }

    /// A server that is still starting refuses everything, so no attack is sent until it serves a valid request.
    async fn launch_and_prove(&mut self) -> Result<(), Diagnosis> {
        self.target.launch().await?;
        let deadline = Instant::now() + self.world.network.patience.limit;
        while !is_well(self.world, self.profile).await {
            if Instant::now() > deadline {
                return Err(Diagnosis::new(
                    "the target serves no valid request after a restart",
                    "It did when it was first launched.",
                ));
            }
            sleep(AFTERSHOCK).await;
        }
        Ok(())
    }

    /// Handles a crash that cannot be pinned on one request.
    async fn crashed(&mut self, death: &str) -> Upset {
        let advice = "No scenario made it crash again when it was played alone.";
        self.unexplained =
            Some(self.target.problem(Diagnosis::new(format!("the target {death} during the run"), advice)).await);
        self.relaunch(death).await.err().unwrap_or(Upset::Crash)
    }
}
