//! Plays trials side by side, one on each driver.
//!
//! A client may be the worse for an earlier trial, and would then seem to refuse what it only failed at. So a trial in
//! which it stopped short stands only once it has gone all the way again, in the same process if it is resident. If it
//! cannot, those trials are played again, each in a new process.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;
use hopcheck_core::report::Problem;
use hopcheck_core::visit::Conduct;

use super::{Outcome, Played, Protocol, Script, Unplayed, honest};
use crate::driver::Driver;

/// A client has to go all the way at least once in this many trials.
const MOST_DOUBTS: usize = 16;

pub(crate) struct Troupe<'a, P: Protocol> {
    protocol: &'a P,
    drivers: Vec<Driver<'a>>,
    /// A world that the client gets through.
    plainest: P::Given,
    /// How far it gets there.
    reach: usize,
    has_faltered: Cell<bool>,
}

impl<'a, P: Protocol> Troupe<'a, P> {
    pub(super) fn new(protocol: &'a P, drivers: Vec<Driver<'a>>) -> Self {
        Self { protocol, drivers, plainest: P::Given::default(), reach: 0, has_faltered: Cell::new(false) }
    }

    /// Plays the honest world `given` with nothing beside it.
    pub async fn explore(&mut self, given: P::Given) -> Result<Played<P::Visit>, Problem> {
        let theatre = self.protocol.theatre();
        let outcome = play(self.protocol, &mut self.drivers[0], &honest(given)).await;
        outcome.map_err(|unplayed| theatre.problem(theatre.diagnose(&unplayed), String::new()))
    }

    /// Takes `visit` to the world `plainest` for what it is to go all the way.
    pub(super) fn expect(&mut self, plainest: P::Given, visit: &P::Visit) {
        (self.plainest, self.reach) = (plainest, visit.reach());
    }

    /// Plays each of `scripts`, and hands `done` its index and outcome. A later outcome replaces an earlier one.
    pub(super) async fn play(&mut self, scripts: &[Script<P>], done: impl FnMut(usize, Outcome<P::Visit>)) {
        let queue = RefCell::new(0..scripts.len());
        let shift = Shift {
            protocol: self.protocol,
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
    pub(super) fn has_faltered(&self) -> bool {
        self.has_faltered.get()
    }

    /// Has trials played one at a time from now on.
    pub(super) async fn thin_out(&mut self) {
        self.disband().await;
        self.drivers.truncate(1);
    }

    pub(super) async fn disband(&mut self) {
        join_all(self.drivers.iter_mut().map(Driver::stop)).await;
    }
}

/// Some trials, and who hears of them.
struct Shift<'a, P: Protocol, F> {
    protocol: &'a P,
    plainest: P::Given,
    reach: usize,
    has_faltered: &'a Cell<bool>,
    scripts: &'a [Script<P>],
    queue: RefCell<std::ops::Range<usize>>,
    done: RefCell<F>,
}

impl<P: Protocol, F: FnMut(usize, Outcome<P::Visit>)> Shift<'_, P, F> {
    async fn work(&self, driver: &mut Driver<'_>) {
        let mut doubts = Vec::new();
        for index in std::iter::from_fn(|| self.queue.borrow_mut().next()) {
            let losses = driver.losses();
            let outcome = play(self.protocol, driver, &self.scripts[index]).await;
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

    fn is_complete(&self, outcome: &Outcome<P::Visit>) -> bool {
        matches!(outcome, Ok(Played { visit, .. }) if visit.reach() >= self.reach)
    }

    async fn completes(&self, driver: &mut Driver<'_>) -> bool {
        self.is_complete(&self.protocol.play(driver, &honest(self.plainest)).await)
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
                if is_able { play(self.protocol, driver, &self.scripts[index]).await } else { Err(Unplayed::Lapsed) };
            self.done.borrow_mut()(index, outcome);
        }
        driver.stop().await;
    }
}

/// Plays `script`. Many scenarios hang on a control, so one that has cost a resident process gets a second try.
async fn play<P: Protocol>(protocol: &P, driver: &mut Driver<'_>, script: &Script<P>) -> Outcome<P::Visit> {
    let losses = driver.losses();
    let played = protocol.play(driver, script).await?;
    if script.deviation.is_none() && driver.losses() > losses {
        protocol.play(driver, script).await
    } else {
        Ok(played)
    }
}
