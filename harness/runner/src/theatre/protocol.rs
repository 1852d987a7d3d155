//! What a client's role brings: its worlds, and how a visit to one is judged.

use std::hash::Hash;

use hopcheck_core::oracle::Judgement;
use hopcheck_core::report::Problem;
use hopcheck_core::visit::Conduct;
use hopcheck_core::{Expect, Revision, Ruling, flow};
use indexmap::IndexMap;

use super::{Outcome, Played, Theatre, Troupe};
use crate::driver::{Driver, Order};
use crate::plan::Entry;

pub(crate) type Script<P> = flow::Script<<P as Protocol>::Given, <P as Protocol>::Deviation, <P as Protocol>::Rule>;

pub(crate) fn honest<G, D, R>(given: G) -> flow::Script<G, D, R> {
    flow::Script { given, deviation: None, rule: None }
}

/// `first` is always the client's visit to the plainest world.
pub(crate) trait Protocol: Sized {
    type Given: Copy + Default + Eq + Hash;
    type Deviation: Copy + Eq + Hash;
    type Rule: Copy + Eq + Hash;
    type Visit: Conduct;

    fn theatre(&self) -> &Theatre<'_>;

    /// What a resident client is started with.
    fn standing_order(&self) -> Order;

    /// Finds what the client can do, or says why it can do nothing.
    async fn survey(&self, troupe: &mut Troupe<'_, Self>) -> Result<Survey<'_, Self>, Problem>;

    async fn play(&self, driver: &mut Driver<'_>, script: &Script<Self>) -> Outcome<Self::Visit>;

    /// The worlds that `given` stands for, if it is a tour of several.
    fn tour(_given: Self::Given) -> Option<Vec<Self::Given>> {
        None
    }

    fn has_worked(first: &Self::Visit, given: Self::Given, control: &Self::Visit) -> bool;

    /// The ruling on a scenario whose control leaves nothing to play or to judge.
    fn vet_control(first: &Self::Visit, case: &Case<'_, Self>, control: &Self::Visit) -> Option<Ruling>;

    /// For a scenario without a deviation, `visit` is the control again.
    fn judge(first: &Self::Visit, case: &Case<'_, Self>, control: &Self::Visit, visit: &Self::Visit) -> Judgement;
}

/// What the first, honest visits showed.
pub(crate) struct Survey<'a, P: Protocol> {
    /// Those that worked, the plainest first.
    pub controls: IndexMap<P::Given, Played<P::Visit>>,
    pub cases: Vec<Case<'a, P>>,
    /// Whether there is a sign that several of the client get in each other's way.
    pub may_race: bool,
}

/// A scenario on one variant, with its script for this client.
pub(crate) struct Case<'a, P: Protocol> {
    pub entry: Entry<'a>,
    pub script: Script<P>,
    /// The revision that sets its level.
    pub revision: Revision,
    pub variant: String,
    /// Whether a client that merely broke down would miss it too.
    pub misses_by_omission: bool,
    /// Why it is skipped, if that is known before its control.
    pub skip: Option<String>,
}

impl<P: Protocol> Case<'_, P> {
    pub fn expect(&self) -> Expect {
        self.entry.scenario.expect
    }
}
