//! A session of the HTTP+SSE transport: requests go to an announced URL, and answers come on one stream.

use hopcheck_core::transcript::{Exchange, Goal, Purpose};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::{Caller, Message};
use crate::credentials::Credentials;
use crate::http::Incoming;

#[derive(Debug)]
pub(crate) struct EventSession {
    /// Where requests go.
    pub endpoint: Url,
    stream: Mutex<Incoming>,
    owner: Credentials,
}

impl EventSession {
    /// Waits for the `endpoint` event on a stream that `greeting` opened. Without one, the greeting has failed.
    pub(super) async fn open(caller: &Caller<'_>, mut stream: Incoming, greeting: &mut Exchange) -> Option<Self> {
        let network = &caller.recorder.world.network;
        let announced = async {
            loop {
                let event = stream.next_event().await?.ok_or("a stream that ended before its endpoint event")?;
                if event.name == "endpoint" {
                    let url = caller
                        .endpoint
                        .join(event.data.trim())
                        .map_err(|error| format!("an endpoint that is no URL: {error}"))?;
                    let foreign =
                        format!("an endpoint where hopcheck does not go without --allow-host {}", url.authority());
                    return if network.allows(&url) { Ok(url) } else { Err(foreign) };
                }
            }
        };
        let endpoint = network.patience.wait(caller.party, announced).await;
        greeting.response = Some(stream.take());
        greeting.fault = endpoint.as_ref().err().cloned();
        Some(Self { endpoint: endpoint.ok()?, stream: stream.into(), owner: caller.credentials.clone() })
    }

    /// Adds to `exchange` whatever the stream carries in answer to it.
    pub(super) async fn collect(&self, caller: &Caller<'_>, exchange: &mut Exchange) {
        let (Goal::Result(wanted) | Goal::Replay(wanted)) = exchange.goal else { return };
        let awaited = match exchange.status().filter(|_| exchange.fault.is_none()) {
            Some(200..300) if exchange.answer().is_none() => exchange.request.id(),
            Some(300..) if caller.purpose == Purpose::Probe => self.fence(caller).await,
            _ => None,
        };
        let Some(awaited) = awaited else { return };

        let is_about = |message: &Value, id: u64| message["id"] == id || message.get("method").is_some();
        let mut stream = self.stream.lock().await;
        let read =
            stream.read_events(|message| is_about(message, awaited) && Goal::Result(awaited).is_settled_by(message));
        let fault = caller.recorder.world.network.patience.wait(caller.party, read).await.err();
        exchange.fault = fault.filter(|_| exchange.request.id() == Some(awaited));
        if let Some(response) = &mut exchange.response {
            for message in stream.take().messages.into_iter().filter(|message| is_about(message, wanted)) {
                response.body.push_str(&format!("\n{message}"));
                response.messages.push(message);
            }
        }
    }

    /// A server may refuse a request and answer it on the stream all the same. Has the owner send a ping, and returns
    /// its id: once that is answered, there has been time for the other answer too.
    async fn fence(&self, caller: &Caller<'_>) -> Option<u64> {
        let mut owner = caller.clone();
        (owner.credentials, owner.purpose) = (self.owner.clone(), Purpose::Setup);
        let mut ping = owner.prepare(&Message::plain("ping"));
        owner.perform(&mut ping).await;
        ping.request.id().filter(|_| matches!(ping.status(), Some(200..300)))
    }
}
