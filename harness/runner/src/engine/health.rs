//! Tells what has become of a target whose control failed, and gets the run a working one again.

use std::fmt;
use std::time::Duration;

use hopcheck_core::report::Problem;
use tokio::time::{Instant, sleep};

use super::trial::failure;
use super::{AFTERSHOCK, Pace, Upset};
use crate::player::Player;
use crate::recorder::{Recorder, Watch};
use crate::target::{Diagnosis, Target};
use crate::world::World;

/// A target that has to be launched more often than this is not worth going on with.
const MOST_RELAUNCHES: usize = 12;
/// A fresh process has a fresh allowance, and one of twenty registrations an hour is used up this often.
const MOST_FRESH_STARTS: usize = 100;

/// What is wrong with the target.
pub(super) enum Breakdown {
    Died {
        how: String,
        output: String,
    },
    NotServing,
    /// It answers 429, and asks for a longer wait than a run can give.
    RateLimited,
}

impl fmt::Display for Breakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Died { how, .. } => f.write_str(how),
            Self::NotServing => f.write_str("the target stopped serving valid requests"),
            Self::RateLimited => f.write_str("the target's rate limit was reached"),
        }
    }
}

pub(super) struct Health<'a, 't, P> {
    world: &'a World<'a>,
    player: &'a P,
    target: &'a mut Target<'t>,
    relaunches: usize,
    fresh_starts: usize,
    /// A crash that no scenario has been blamed for.
    pub unexplained: Option<Problem>,
}

impl<'a, 't, P: Player> Health<'a, 't, P> {
    pub fn new(world: &'a World<'a>, player: &'a P, target: &'a mut Target<'t>) -> Self {
        Self { world, player, target, relaunches: 0, fresh_starts: 0, unexplained: None }
    }

    /// Whether the target still serves what it served in the survey.
    pub async fn is_well(&self) -> bool {
        let recorder = Recorder::new(self.world, Watch::after(Duration::ZERO));
        let played = self.player.take_pulse(&recorder).await;
        // A late effect of this request must not be laid at the door of the next attack.
        if self.world.file.default_operation().is_some_and(|first| first.calls_downstream) {
            recorder.settle().await;
        }
        failure(played, &recorder.finish(false).await).is_none()
    }

    /// Gives a crash that the last request set off the time to happen.
    pub async fn await_aftershock(&mut self) {
        self.target.ending(AFTERSHOCK).await;
    }

    /// What is wrong, now that a control has failed. At a brisk pace a crash has no known cause, and upsets the group.
    pub async fn examine(&mut self, pace: Pace) -> Result<Breakdown, Upset> {
        let Some(how) = self.target.death().await else {
            return Ok(if self.world.network.patience.was_shut_out() {
                Breakdown::RateLimited
            } else {
                Breakdown::NotServing
            });
        };
        let advice = "No scenario made it crash again when it was played alone.";
        let problem = self.target.problem(Diagnosis::new(format!("{how} during the run"), advice)).await;
        let breakdown = Breakdown::Died { how, output: problem.output.clone() };
        self.unexplained = (pace == Pace::Brisk).then_some(problem);
        if pace == Pace::Wary {
            return Ok(breakdown);
        }
        self.recover(&breakdown).await?;
        Err(Upset::Crash)
    }

    pub async fn recover(&mut self, breakdown: &Breakdown) -> Result<(), Upset> {
        let is_limited = matches!(breakdown, Breakdown::RateLimited);
        *if is_limited { &mut self.fresh_starts } else { &mut self.relaunches } += 1;
        let recovered = if is_limited {
            let can_start_afresh = self.target.is_launched() && self.fresh_starts <= MOST_FRESH_STARTS;
            let limited = Diagnosis::new(breakdown.to_string(), "Raise the limit for the test, or switch it off.");
            if can_start_afresh && self.relaunch().await.is_ok() { Ok(()) } else { Err(limited) }
        } else if !self.target.is_launched() {
            let advice = "Restart it, and leave out the scenario that did this with --skip.";
            if self.is_well().await { Ok(()) } else { Err(Diagnosis::new(breakdown.to_string(), advice)) }
        } else if self.relaunches > MOST_RELAUNCHES {
            let account = format!("It has been launched again {MOST_RELAUNCHES} times. The last time, {breakdown}.");
            Err(Diagnosis::new("the target keeps breaking down", account))
        } else {
            self.relaunch().await
        };
        match recovered {
            Ok(()) => Ok(()),
            Err(diagnosis) => Err(Upset::Fatal(self.target.problem(diagnosis).await)),
        }
    }

    /// A server that is still starting refuses everything, so no attack is sent until it serves a valid request.
    async fn relaunch(&mut self) -> Result<(), Diagnosis> {
        self.target.launch().await?;
        let deadline = Instant::now() + self.world.network.patience.limit;
        while !self.is_well().await {
            if Instant::now() > deadline || self.world.network.patience.was_shut_out() {
                return Err(Diagnosis::new("the target serves no valid request after a restart", "It did at first."));
            }
            sleep(AFTERSHOCK).await;
        }
        Ok(())
    }
}
