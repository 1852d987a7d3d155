//! The sequences. Each is written once, and played with its deviation as the attack and without it as the control.

mod call;
mod discovery;
mod follow_up;
mod inspection;
mod operation;
mod stage;
mod state;
mod transport;
mod venue;

use hopcheck_core::flow::Flow;

pub(crate) use self::discovery::WELL_KNOWN;
pub(super) use self::discovery::explore;
pub(super) use self::stage::Stage;
use crate::delegation;
use crate::player::Halt;

pub(super) async fn play(stage: &Stage<'_>, flow: &Flow) -> Result<(), Halt> {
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
        _ => Box::pin(delegation::play(stage, flow)).await,
    }
}
