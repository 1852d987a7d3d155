//! Approving an operation when the server asks: by a retry in 2026-07-28, and on the request's stream before that.

use std::sync::Arc;

use hopcheck_core::transcript::{Exchange, Party, Purpose};

use super::{Caller, Message};
use crate::approver::{self, MOST_ROUNDS};
use crate::http::Incoming;

/// Answers the question in `exchange` and any that follow. Returns the last exchange.
pub(super) async fn answer_rounds(
    caller: &Caller<'_>,
    message: &Message,
    mut exchange: Arc<Exchange>,
) -> Arc<Exchange> {
    let Some(approval) = &message.approval else { return exchange };
    let (recorder, person) = (caller.recorder, caller.recorder.world.person(&caller.credentials));
    for _ in 0..MOST_ROUNDS {
        let Some(question) = exchange.question() else { return exchange };
        let answer = approver::approve(recorder, person, &question, approval).await;
        exchange = caller.round(&message.clone().with_answer(&answer)).await;
    }
    if exchange.question().is_none() || caller.party == Party::Attacker {
        return exchange;
    }
    recorder.record(approver::unheeded(&exchange))
}

/// Answers each elicitation that waits on `stream`, and reads on for the result.
pub(super) async fn answer_on_stream(
    caller: &Caller<'_>,
    message: &Message,
    exchange: &mut Exchange,
    stream: &mut Incoming,
) {
    let Some(approval) = &message.approval else { return };
    let (recorder, world) = (caller.recorder, caller.recorder.world);
    for _ in 0..MOST_ROUNDS {
        let Some(asked) = exchange.open_elicitation().cloned() else { return };
        approver::open(recorder, world.person(&caller.credentials), &asked["params"]).await;
        // The question goes in the transcript by itself, so that the request's own exchange ends with its result.
        recorder.record(Exchange { purpose: Purpose::Setup, ..exchange.clone() });
        let answer = caller.prepare(&Message::response(&asked["id"], approval.accept(&asked["params"])));
        let mut answer = Exchange { purpose: Purpose::Setup, ..answer };
        caller.perform(&mut answer).await;
        if !recorder.record(answer).is_served() {
            return;
        }
        exchange.fault = world.network.patience.wait(caller.party, stream.read(&exchange.goal)).await.err();
        exchange.response = Some(stream.take());
    }
}
