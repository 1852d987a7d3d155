//! The sequences. Each is written once, and played with its deviation as the attack and without it as the control.

mod call;
pub(crate) mod discovery;
mod follow_up;
mod inspection;
mod operation;
mod scopes;
mod stage;
mod state;
mod transport;

use std::sync::Arc;

use hopcheck_core::flow::Flow;
use hopcheck_core::forge::Unfit;
use hopcheck_core::transcript::Exchange;

pub(crate) use self::stage::Stage;

/// Why a flow stopped before its end.
#[derive(Debug)]
pub(crate) enum Halt {
    /// The scenario does not apply. The reason names the setting that would change that, if one would.
    Skip(String),
    /// An honest step was not served.
    Step(Arc<Exchange>),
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

fn skip(reason: impl Into<String>) -> Halt {
    Halt::Skip(reason.into())
}

/// Skips the scenario unless `holds`.
fn require(holds: bool, otherwise: &str) -> Result<(), Halt> {
    if holds { Ok(()) } else { Err(skip(otherwise)) }
}

pub(crate) async fn play(stage: &Stage<'_>, flow: &Flow) -> Result<(), Halt> {
    match flow {
        Flow::Call(script) => call::play(stage, script).await,
        Flow::FollowUp(script) => follow_up::play(stage, script).await,
        Flow::Transport(script) => transport::play(stage, script).await,
        Flow::Operation(script) => operation::play(stage, script.deviation).await,
        Flow::Handle(script) => state::handle(stage, script.deviation).await,
        Flow::Task(script) => state::task(stage, script.given.method, script.deviation).await,
        Flow::Resume(script) => state::resume(stage, script.deviation).await,
        Flow::Neighbour(script) => state::neighbour(stage, script.deviation).await,
        Flow::Discovery(_) => discovery::play(stage).await,
        Flow::Listing(_) => inspection::listing(stage).await,
        Flow::Identifiers(script) => inspection::identifiers(stage, script.given.of).await,
        Flow::Exposure(_) => inspection::exposure(stage).await,
    }
}
