//! Plays trials side by side, one on each driver.
//!
//! A client may be the worse for an earlier trial, and would then seem to refuse what it only failed at. So a trial in
//! which it stopped short stands only once it has gone all the way again, in the same process if it is resident. If it
//! cannot, those trials are played again, each in a new process.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;
use hopcheck_core::flow::visit::{Given, Script};
use hopcheck_core::visit::Step;

use super::trial::{Outcome, Played, Theatre, Unplayed};
use crate::driver::Driver;

/// A client has to go all the way at least once in this many trials.
const MOST_DOUBTS: usize = 16;

pub(super) struct Troupe<'a> {
    theatre: &'a Theatre<'a>,
    drivers: Vec<Driver<'a>>,
    /// A world that the client can sign in to.
    pub plainest: Given,
    /// How far it gets there.
    pub reach: Option<Step>,
    has_faltered: Cell<bool>,
}

pub(super) fn honest(given: Given) -> Script {
    Script { given, deviation: None, rule: None }
}

impl<'a> Troupe<'a> {
    pub fn new(theatre: &'a Theatre<'a>, drivers: Vec<Driver<'a>>) -> Self {
        Self { theatre, drivers, plainest: Given::default(), reach: None, has_faltered: Cell::new(false) }
    }

    /// Plays `script` with nothing beside it.
    pub async fn play_alone(&mut self, script: &Script) -> Outcome {
        play(self.theatre, &mut self.drivers[0], script).await
    }

    /// Plays each of `scripts`, and hands `done` its index and outcome. A later outcome replaces an earlier one.
    pub async fn play(&mut self, scripts: &[Script], done: impl FnMut(usize, Outcome)) {
        let queue = RefCell::new(0..scripts.len());
        let shift = Shift {
            theatre: self.theatre,
            plainest: self.plainest,
            reach: self.reach,
            has_faltered: &self.has_faltered,
            scripts,
            queue,
            done: RefCell::new(done),
        };
        join_all(self.drivers.iter_mut().map(|driver| shift.work(driver))).await;
    }

    /// Whether the client has ever stopped short in the plainest world.
    pub fn has_faltered(&self) -> bool {
        self.has_faltered.get()
    }

    /// Has trials played one at a time from now on.
    pub async fn thin_out(&mut self) {
        self.disband().await;
        self.drivers.truncate(1);
    }

    pub async fn disband(&mut self) {
        join_all(self.drivers.iter_mut().map(Driver::stop)).await;
    }
}

/// Some trials, and who hears of them.
struct Shift<'a, F> {
    theatre: &'a Theatre<'a>,
    plainest: Given,
    reach: Option<Step>,
    has_faltered: &'a Cell<bool>,
    scripts: &'a [Script],
    queue: RefCell<std::ops::Range<usize>>,
    done: RefCell<F>,
}

impl<F: FnMut(usize, Outcome)> Shift<'_, F> {
    async fn work(&self, driver: &mut Driver<'_>) {
        let mut doubts = Vec::new();
        for index in std::iter::from_fn(|| self.queue.borrow_mut().next()) {
            let losses = driver.losses();
            let outcome = play(self.theatre, driver, &self.scripts[index]).await;
            let is_complete = self.is_complete(&outcome);
            self.done.borrow_mut()(index, outcome);

            if driver.losses() > losses {
                self.play_again(driver, std::mem::take(&mut doubts)).await;
            } else if is_complete {
                doubts.clear();
            } else {
                doubts.push(index);
            }
            if doubts.len() == MOST_DOUBTS {
                self.settle(driver, std::mem::take(&mut doubts)).await;
            }
        }
        self.settle(driver, doubts).await;
    }

    fn is_complete(&self, outcome: &Outcome) -> bool {
        matches!(outcome, Ok(Played { visit, .. }) if visit.reached >= self.reach)
    }

    async fn completes(&self, driver: &mut Driver<'_>) -> bool {
        self.is_complete(&self.theatre.play(driver, &honest(self.plainest)).await)
    }

    async fn settle(&self, driver: &mut Driver<'_>, doubts: Vec<usize>) {
        if !doubts.is_empty() && !self.completes(driver).await {
            self.has_faltered.set(true);
            self.play_again(driver, doubts).await;
        }
    }

    async fn play_again(&self, driver: &mut Driver<'_>, doubts: Vec<usize>) {
        if doubts.is_empty() {
            return;
        }
        driver.stop().await;
        let is_able = self.completes(driver).await;
        for index in doubts {
            driver.stop().await;
            let outcome =
                if is_able { play(self.theatre, driver, &self.scripts[index]).await } else { Err(Unplayed::Lapsed) };
            self.done.borrow_mut()(index, outcome);
        }
        driver.stop().await;
    }
}

/// Plays `script`. Many scenarios hang on a control, so one that has cost a resident process gets a second try.
async fn play(theatre: &Theatre<'_>, driver: &mut Driver<'_>, script: &Script) -> Outcome {
    let losses = driver.losses();
    let played = theatre.play(driver, script).await?;
    if script.deviation.is_none() && driver.losses() > losses { theatre.play(driver, script).await } else { Ok(played) }
}
