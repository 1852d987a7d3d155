//! A user has state on the server (a handle, a task, a stream), and somebody reaches for it.

use hopcheck_core::flow::Ask;
use hopcheck_core::flow::state::{Arrival, Deviation, NeighbourDeviation, Replay, ResumeDeviation, TaskMethod};
use hopcheck_core::target::{Handle, Operation};
use hopcheck_core::transcript::Party;
use serde_json::json;

use super::Stage;
use super::follow_up::{other_user, stand_in};
use super::stage::Errand;
use crate::mcp::{Caller, Lifecycle, Message, Variant};
use crate::player::{Halt, served, skip};

/// The first operation that takes a handle, and where that comes from.
pub(super) fn handle_taker<'a>(stage: &Stage<'a>) -> Result<(&'a Operation, &'a Handle), Halt> {
    let taker = stage.file().operations.values().find_map(|operation| Some((operation, operation.handle.as_ref()?)));
    taker.ok_or_else(|| skip("give an operation a `handle` in the target file"))
}

pub(super) async fn handle(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let (taker, _) = handle_taker(stage)?;
    let errand = stage.errand_for(taker).await?;
    let (mut caller, with) = returning(stage, deviation, &errand).await?;
    stage.narrate(format!("{} on the user's handle, with {with}", errand.message.label));
    caller.ask(&errand.message).await;
    Ok(())
}

/// A task that the user has started.
pub(super) struct Task<'a> {
    pub id: String,
    operation: &'a Operation,
    user: Caller<'a>,
}

pub(super) fn supports_tasks(variant: &Variant, operation: &Operation) -> bool {
    let tool = operation.tool.as_ref().and_then(|name| variant.tools.get(name));
    tool.is_some_and(|tool| matches!(tool["execution"]["taskSupport"].as_str(), Some("optional" | "required")))
}

/// Has the user run the first tool that supports tasks as one.
pub(super) async fn start_task<'a>(stage: &Stage<'a>) -> Result<Task<'a>, Halt> {
    stage.require_tasks()?;
    let operation = stage.file().operations.values().find(|operation| supports_tasks(stage.variant, operation));
    let operation =
        operation.ok_or_else(|| skip("name a tool that supports tasks under `[operations]` in the target file"))?;

    let mut start = stage.errand_for(operation).await?.message;
    (start.params["task"], start.marker) = (json!({"ttl": 60_000}), None);
    let mut user = stage.user(Some(operation));
    let started = served(user.ask(&start).await)?;
    let id = started
        .result()
        .and_then(|result| result["task"]["taskId"].as_str())
        .ok_or_else(|| skip("the server ran the tool without a task"))?;
    Ok(Task { id: id.to_owned(), operation, user })
}

pub(super) async fn task(stage: &Stage<'_>, method: TaskMethod, deviation: Option<Deviation>) -> Result<(), Halt> {
    let Task { id, operation, user } = start_task(stage).await?;
    let mut message = Message::request(method.as_str(), json!({"taskId": id}));
    if method == TaskMethod::List {
        (message.params, message.marker) = (json!({}), Some(format!("\"{id}\"")));
    }
    let errand = Errand { message, operation: Some(operation) };
    // A server may tie a task to the session that started it, so the user comes back in that one.
    let (mut caller, with) = match deviation {
        None => (user.probing(), "the user's own token".to_owned()),
        Some(_) => returning(stage, deviation, &errand).await?,
    };
    stage.narrate(format!("{method} for the user's task, with {with}"));
    caller.ask(&errand.message).await;
    Ok(())
}

/// Whoever comes back, on a connection and in a session of their own.
async fn returning<'a>(
    stage: &Stage<'a>,
    deviation: Option<Deviation>,
    errand: &Errand<'_>,
) -> Result<(Caller<'a>, String), Halt> {
    let Some(Deviation::Caller(who)) = deviation else {
        return Ok((stage.user(errand.operation).probing(), "the user's own token".to_owned()));
    };
    let pass = stage.bearer(errand.operation).pass()?;
    let (credentials, with) =
        stand_in(stage, who, &stage.world().valid_token(&pass), pass, errand, Ask::EachOperation).await?;
    Ok((stage.caller(Party::Attacker, credentials).probing(), with))
}

pub(super) async fn resume(stage: &Stage<'_>, deviation: Option<ResumeDeviation>) -> Result<(), Halt> {
    stage.require_lifecycle(Lifecycle::Initialized)?;
    let listing = stage.listing();
    let mut user = stage.user(None);
    let first = served(user.ask(&listing).await)?;
    // Resuming after the event that holds the result would replay nothing, so an earlier event is needed.
    let event_id = match first.response.as_ref().map(|response| &response.event_ids[..]) {
        Some([earlier, _, ..]) => earlier,
        _ => return Err(skip("the server's streams cannot be resumed")),
    };
    let (mut caller, wanted, sent) = match deviation {
        None => (user, first.clone(), "the user's own stream"),
        Some(ResumeDeviation::Replay(Replay::LaterStream)) => {
            let later = served(user.send(&listing).await)?;
            (user, later, "one stream, after a later request has been answered on another")
        }
        Some(ResumeDeviation::Replay(Replay::OtherUsersStream)) => {
            let mut attacker = stage.caller(Party::Attacker, other_user(stage).await?);
            attacker.connect().await?;
            (attacker, first.clone(), "the user's stream, as another user in a session of their own")
        }
    };
    stage.narrate(format!("GET with the Last-Event-ID of {sent}"));
    caller = caller.probing();
    caller.send(&Message::resume(event_id, &wanted.request)).await;
    Ok(())
}

pub(super) async fn neighbour(stage: &Stage<'_>, deviation: Option<NeighbourDeviation>) -> Result<(), Halt> {
    stage.require_lifecycle(Lifecycle::EventStream)?;
    let listing = stage.listing();
    let mut user = stage.user(None);
    let Some(NeighbourDeviation::Listener(arrival)) = deviation else {
        user.probing().ask(&listing).await;
        return Ok(());
    };
    let mut attacker = stage.caller(Party::Attacker, other_user(stage).await?);
    let [first, second] =
        if arrival == Arrival::Earlier { [&mut attacker, &mut user] } else { [&mut user, &mut attacker] };
    first.connect().await?;
    second.connect().await?;

    stage.narrate(format!("a ping from another user who connected {arrival}, after the user's {}", listing.label));
    let asked = user.send(&listing).await;
    if !attacker.probing().send(&Message::overhear(&asked.request)).await.is_served() {
        // Hearing nothing counts only if there was an answer to overhear.
        served(asked)?;
    }
    Ok(())
}
