//! From 2025-11-25 a server may close a request's stream before it answers, and have the client come back for the rest.

use std::time::Duration;

use hopcheck_core::transcript::{Exchange, Goal, Purpose};
use tokio::time::{Instant, sleep};

use super::{Caller, Message};

/// Polling any faster would only be spinning.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// If the stream of `exchange` ended without its answer, resumes it until that comes or a reply's time is up.
pub(super) async fn follow(caller: &Caller<'_>, exchange: &mut Exchange, mut retry: Duration) {
    let deadline = Instant::now() + caller.recorder.world.network.patience.limit;
    while matches!(exchange.goal, Goal::Result(_)) && exchange.fault.is_none() && exchange.answer().is_none() {
        let Some(response) = &mut exchange.response else { return };
        let Some(last) = response.event_ids.last() else { return };
        let pause = retry.max(SHORTEST_PAUSE);
        if pause > deadline.saturating_duration_since(Instant::now()) || response.body.len() > crate::http::LARGEST_BODY
        {
            return;
        }
        sleep(pause).await;

        let resumption = caller.prepare(&Message::stream().with_header("last-event-id", Some(last)));
        let mut resumption = Exchange { purpose: Purpose::Setup, goal: exchange.goal.clone(), ..resumption };
        let incoming = caller.perform(&mut resumption).await;
        exchange.fault = resumption.fault;
        // The request itself was let in, so a refusal to resume it is no refusal of the request.
        let Some((incoming, rest)) = incoming.zip(resumption.response).filter(|(_, rest)| rest.status == 200) else {
            return;
        };
        retry = incoming.retry().max(retry);
        response.body += &rest.body;
        response.messages.extend(rest.messages);
        response.event_ids.extend(rest.event_ids);
    }
}
