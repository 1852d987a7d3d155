//! The oracles of the flows that only an A2A agent gets.

mod card;
mod existence;
mod message;
mod step_up;
mod task;
mod webhook;

pub use self::existence::telling_word;
use super::delegation::deeds::last_probe;
use super::{Evidence, Ruled, access};
use crate::flow::Flow;
use crate::{Expect, Ruling};

pub(super) fn judge(expect: Expect, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    match evidence.flow {
        Flow::AgentCard(script) if let Some(rule) = script.rule => card::judge(rule, evidence),
        Flow::AgentMessage(script) if expect != Expect::Accept => message::judge(script, evidence),
        Flow::AgentTask(script) if expect != Expect::Accept => task::judge(script.given, script.rule, evidence),
        Flow::AgentWebhook(script) => webhook::judge(script, evidence),
        Flow::AgentStepUp(script) => step_up::judge(script.rule, evidence),
        Flow::AgentStream(_) => ("no further event", stream_ended(evidence)),
        _ => access::judge(expect, evidence),
    }
}

/// The probe is the rest of a stream. Whether that was closed, broken off or silent, it gave nothing away.
fn stream_ended(Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let rest = last_probe(trial)?;
    Ok(match rest.task() {
        Some(_) => Ruling::Broken(format!("{}, on the stream that was still open", rest.summary())),
        None => Ruling::Held("no further event".to_owned()),
    })
}
