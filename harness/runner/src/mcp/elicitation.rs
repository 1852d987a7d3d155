//! Answering when the server asks its user: by a retry in 2026-07-28, and before that on the request's stream or the
//! session's.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::transcript::{Exchange, Party, Purpose};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{Caller, Message, Session};
use crate::approver::{self, Answering, MOST_ROUNDS};
use crate::http::Incoming;

/// A server that holds back the head of its session's stream for this long is taken to ask nothing there.
const STREAM_WAIT: Duration = Duration::from_millis(100);

/// Answers the question in `exchange` by a retry, and any that follow. Returns the last exchange.
pub(super) async fn answer_rounds(
    caller: &Caller<'_>,
    message: &Message,
    mut exchange: Arc<Exchange>,
) -> Arc<Exchange> {
    let (Some(approval), Answering::Approve | Answering::Delegating(_)) = (&message.approval, &message.answering)
    else {
        return exchange;
    };
    let (recorder, mut retry) = (caller.recorder, message.clone());
    let opener = message.answering.opener(recorder.world, &caller.credentials);
    for _ in 0..MOST_ROUNDS {
        let Some(question) = exchange.question().filter(|_| exchange.open_elicitation().is_none()) else { break };
        retry.answering = Answering::With(approver::approve(recorder, opener, &question, approval).await);
        exchange = caller.round(&retry).await;
    }
    if exchange.question().is_none() || caller.party == Party::Attacker {
        return exchange;
    }
    recorder.record(approver::unheeded(&exchange))
}

/// Answers each elicitation that waits on the request's own `stream`, and reads on for the result.
pub(super) async fn answer_on_stream(
    caller: &Caller<'_>,
    message: &Message,
    exchange: &mut Exchange,
    stream: &mut Incoming,
) {
    for _ in 0..MOST_ROUNDS {
        if !respond(caller, message, exchange).await {
            return;
        }
        exchange.fault =
            caller.recorder.world.network.patience.wait(caller.party, stream.read(&exchange.goal)).await.err();
        exchange.response = Some(stream.take());
    }
}

/// Performs `exchange`. If it may bring a question, the session's own stream is listened to meanwhile, and a question
/// there that gets no answer becomes its response.
pub(super) async fn perform_listening(
    caller: &Caller<'_>,
    message: &Message,
    exchange: &mut Exchange,
) -> Option<Incoming> {
    let may_ask = message.approval.is_some() && matches!(caller.session, Session::Id(_));
    let stream = if may_ask { timeout(STREAM_WAIT, open_stream(caller)).await.ok().flatten() } else { None };
    let Some(mut stream) = stream else { return caller.perform(exchange).await };
    let mut asked = exchange.clone();
    let listening = async {
        for _ in 0..=MOST_ROUNDS {
            let read = stream.read(&asked.goal).await;
            asked.response = Some(stream.take());
            if read.is_err() || asked.open_elicitation().is_none() {
                break;
            }
            if !respond(caller, message, &asked).await {
                return;
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        incoming = caller.perform(exchange) => return incoming,
        () = listening => {}
    }
    exchange.response = asked.response;
    None
}

/// A session has one such stream, and the server may not have seen the last one close yet.
async fn open_stream(caller: &Caller<'_>) -> Option<Incoming> {
    loop {
        let mut opening = Exchange { purpose: Purpose::Setup, ..caller.prepare(&Message::stream()) };
        let stream = caller.perform(&mut opening).await;
        if opening.status() != Some(409) {
            return stream.filter(|_| opening.is_served());
        }
        sleep(STREAM_WAIT / 20).await;
    }
}

/// Answers the elicitation that waits in `asked`, if there is one and `message` has an answer. Returns whether the
/// server took it.
async fn respond(caller: &Caller<'_>, message: &Message, asked: &Exchange) -> bool {
    let recorder = caller.recorder;
    let (Some(request), Some(question), Some(approval)) =
        (asked.open_elicitation(), asked.question(), &message.approval)
    else {
        return false;
    };
    let answer = match &message.answering {
        Answering::Never => return false,
        Answering::With(answer) => answer.clone(),
        honest => {
            approver::approve(recorder, honest.opener(recorder.world, &caller.credentials), &question, approval).await
        }
    };
    let result = answer.responses.into_iter().flatten().next().map_or(Value::Null, |(_, result)| result);
    // The question goes in the transcript by itself, so that the request's own exchange ends with its result.
    recorder.record(Exchange { purpose: Purpose::Setup, ..asked.clone() });
    let mut response =
        Exchange { purpose: Purpose::Setup, ..caller.prepare(&Message::response(&request["id"], result)) };
    caller.perform(&mut response).await;
    recorder.record(response).is_served()
}
