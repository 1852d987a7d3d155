//! Plays trials side by side, one on each driver.
//!
//! A resident process may be the worse for an earlier trial, and would then seem to refuse what it only failed at. So
//! a trial in which it did not sign in stands only once the same process has signed in again. If it cannot, those
//! trials are played again, each in a new process.

use std::cell::RefCell;

use futures_util::future::join_all;
use hopcheck_core::flow::visit::{Given, Script};
use hopcheck_core::visit::Ending;

use super::trial::{Played, Theatre, Unplayed};
use crate::driver::Driver;

/// A resident has to sign in at least once in this many trials.
const MOST_DOUBTS: usize = 16;

pub(super) type Outcome = Result<Played, Unplayed>;

pub(super) struct Troupe<'a> {
    pub theatre: &'a Theatre<'a>,
    pub drivers: Vec<Driver<'a>>,
}

pub(super) fn honest(given: Given) -> Script {
    Script { given, deviation: None, rule: None }
}

impl Troupe<'_> {
    /// Plays each of `scripts`, and hands `done` its index and outcome. A later outcome replaces an earlier one.
    /// `plainest` is a world that the client can sign in to.
    pub async fn play(&mut self, scripts: &[Script], plainest: Given, done: impl FnMut(usize, Outcome)) {
        let (queue, done) = (RefCell::new(scripts.iter().enumerate()), RefCell::new(done));
        let theatre = self.theatre;
        let work = async |driver: &mut Driver<'_>| {
            let mut doubts = Vec::new();
            loop {
                let next = queue.borrow_mut().next();
                if let Some((index, script)) = next {
                    let is_used = driver.is_used();
                    let outcome = play_surely(theatre, driver, script).await;
                    match &outcome {
                        Ok(Played { visit, .. }) if visit.reached.is_some() && is_used => doubts.clear(),
                        Ok(_) if is_used && driver.is_used() => doubts.push(index),
                        _ => {}
                    }
                    done.borrow_mut()(index, outcome);
                }
                let is_due = next.is_none() || doubts.len() == MOST_DOUBTS || !driver.is_used();
                if is_due && !doubts.is_empty() {
                    let is_well = driver.is_used() && has_signed_in(&theatre.play(driver, &honest(plainest)).await);
                    for index in std::mem::take(&mut doubts).into_iter().filter(|_| !is_well) {
                        driver.stop().await;
                        let outcome = play_surely(theatre, driver, &scripts[index]).await;
                        done.borrow_mut()(index, outcome);
                        driver.stop().await;
                    }
                }
                if next.is_none() {
                    return;
                }
            }
        };
        join_all(self.drivers.iter_mut().map(|driver| work(driver))).await;
    }

    pub async fn disband(&mut self) {
        join_all(self.drivers.iter_mut().map(Driver::stop)).await;
    }
}

fn has_signed_in(outcome: &Outcome) -> bool {
    outcome.as_ref().is_ok_and(|played| played.visit.reached.is_some())
}

/// Plays `script`. Many scenarios hang on a control, so one that a resident's breakdown has cost gets a second try.
pub(super) async fn play_surely(theatre: &Theatre<'_>, driver: &mut Driver<'_>, script: &Script) -> Outcome {
    let played = theatre.play(driver, script).await?;
    let is_lost = matches!(played.visit.ending, Ending::Lost(_));
    if is_lost && script.deviation.is_none() && theatre.plan.file.resident {
        theatre.play(driver, script).await
    } else {
        Ok(played)
    }
}
