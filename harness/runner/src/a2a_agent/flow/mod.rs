//! The sequences. Each is written once, and played with its deviation as the attack and without it as the control.

mod card;
mod estate;
mod intruder;
mod message;
mod scheme;
mod stage;
mod step_up;
mod stream;
mod task;
mod token;
mod venue;
mod webhook;

use hopcheck_core::flow::Flow;
use hopcheck_core::flow::agent::card::Subject;

pub(super) use self::card::fetch as fetch_card;
pub(super) use self::stage::Stage;
pub(super) use self::webhook::deliver;
use crate::delegation;
use crate::player::Halt;

pub(super) async fn play(stage: &Stage<'_>, flow: &Flow) -> Result<(), Halt> {
    match flow {
        Flow::Call(script) => token::call(stage, script).await,
        Flow::FollowUp(script) => token::follow_up(stage, script.given, script.deviation).await,
        Flow::Identifiers(_) => task::identifiers(stage).await,
        Flow::AgentCard(script) => card::play(stage, script.given.of).await,
        Flow::AgentScheme(script) => scheme::play(stage, script.given, script.deviation).await,
        Flow::AgentMessage(script) => message::play(stage, script.deviation).await,
        Flow::AgentTask(script) => Box::pin(task::play(stage, script)).await,
        Flow::AgentWebhook(script) => webhook::play(stage, script.given, script.deviation).await,
        Flow::AgentStream(script) => stream::play(stage, script.deviation).await,
        Flow::AgentStepUp(script) => step_up::play(stage, script.given, script.deviation).await,
        _ => Box::pin(delegation::play(stage, flow)).await,
    }
}

/// Whether `flow` can be played against an agent that serves no message.
pub(super) fn needs_no_message(flow: &Flow) -> bool {
    matches!(flow, Flow::AgentCard(script) if script.given.of == Subject::Public)
}
