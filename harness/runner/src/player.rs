//! What the engine needs from a role. It knows nothing else about one.

use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::flow::Flow;
use hopcheck_core::forge::Unfit;
use hopcheck_core::oracle::Setting;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::Exchange;
use hopcheck_core::wire::outcome::Outcome;

use crate::recorder::Recorder;
use crate::world::World;

/// Plays a role's flows against a target that it has surveyed.
pub(crate) trait Player {
    /// One way in which the target can be spoken to.
    type Variant;

    /// Those to test, in the order of the report.
    fn variants(&self) -> &[Self::Variant];

    /// The variant's name in results, and the revision that sets its levels.
    fn label(variant: &Self::Variant) -> (String, Revision);

    /// Whether trials can run side by side without getting in each other's way.
    fn has_room(&self, variant: &Self::Variant) -> bool;

    /// What oracles may take for granted about the variant.
    fn setting(&self, world: &World<'_>, variant: &Self::Variant) -> Setting;

    /// Plays `flow` once. `operation` is the one whose turn it is, in a scenario that runs on each.
    async fn play(
        &self,
        recorder: &Recorder<'_>,
        variant: &Self::Variant,
        operation: Option<&Operation>,
        flow: &Flow,
    ) -> Result<(), Halt>;

    /// Repeats an honest flow that worked in the survey, to see whether the target still does.
    async fn take_pulse(&self, recorder: &Recorder<'_>) -> Result<(), Halt>;
}

/// Why a flow stopped before its end.
#[derive(Debug)]
pub(crate) enum Halt {
    /// The scenario does not apply. The reason names the setting that would change that, if one would.
    Skip(String),
    /// An honest step was not served.
    Step(Arc<Exchange>),
    /// Something that the flow needs beside the target is not in order.
    Trouble(String),
}

impl Halt {
    /// What happened, in words.
    pub fn account(&self) -> String {
        match self {
            Self::Skip(reason) | Self::Trouble(reason) => reason.clone(),
            Self::Step(step) => step.account(),
        }
    }
}

impl From<Arc<Exchange>> for Halt {
    fn from(step: Arc<Exchange>) -> Self {
        Self::Step(step)
    }
}

impl From<Unfit> for Halt {
    fn from(Unfit(reason): Unfit) -> Self {
        skip(reason)
    }
}

pub(crate) fn skip(reason: impl Into<String>) -> Halt {
    Halt::Skip(reason.into())
}

/// Skips the scenario unless `holds`.
pub(crate) fn require(holds: bool, otherwise: &str) -> Result<(), Halt> {
    if holds { Ok(()) } else { Err(skip(otherwise)) }
}

/// The exchange, as an error unless it was served.
pub(crate) fn served(exchange: Arc<Exchange>) -> Result<Arc<Exchange>, Arc<Exchange>> {
    if exchange.is_served() { Ok(exchange) } else { Err(exchange) }
}

/// Goes on only if a second user's own request got `answer`, and was served.
pub(crate) fn second_user(answer: Arc<Exchange>) -> Result<(), Halt> {
    let advice = "the server refuses the second user; set `token.other-user` in the target file";
    require(answer.outcome() != Outcome::Refused, advice)?;
    Ok(served(answer).map(drop)?)
}
