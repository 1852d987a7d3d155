//! Remembers what was sent on each request's stream, so that a client that lost the stream can resume it.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use crate::{
    guard::{Guard, Guards},
    recent::Recent,
    sse,
};

pub struct Events {
    by_id: Recent<u64, Event>,
    next_id: AtomicU64,
    guards: Guards,
}

#[derive(Clone)]
struct Event {
    id: u64,
    /// The id of the stream's priming event.
    stream: u64,
    session: String,
    text: String,
}

impl Events {
    pub fn new(guards: &Guards) -> Self {
        Self { by_id: Recent::default(), next_id: AtomicU64::new(1), guards: guards.clone() }
    }

    /// The events of a new stream: one that primes the client with an id, then one for each message.
    pub fn record(&self, session: &str, messages: &[Value]) -> Vec<String> {
        let stream = self.next_id.fetch_add(1 + messages.len() as u64, Ordering::Relaxed);
        let contents = [None].into_iter().chain(messages.iter().map(Some));
        let record = |(id, content)| {
            let text = sse::resumable(id, content);
            self.by_id.insert(id, Event { id, stream, session: session.to_owned(), text: text.clone() });
            text
        };
        (stream..).zip(contents).map(record).collect()
    }

    /// What followed `last_id` on its stream, or `None` if `session` was sent no such event.
    pub fn replay(&self, session: &str, last_id: &str) -> Option<Vec<String>> {
        let last = self.by_id.get(&last_id.parse::<u64>().ok()?)?;
        let is_confined = self.guards.on(Guard::SessionsResumption);
        if is_confined && last.session != session {
            return None;
        }
        let missed = self.by_id.select(|event| event.id > last.id && (event.stream == last.stream || !is_confined));
        Some(missed.into_iter().map(|event| event.text).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_rest_of_the_sessions_own_stream_is_replayed() {
        let events = Events::new(&Guards::without(&[]));
        let first = events.record("own", &[json!("log"), json!("response")]);
        events.record("own", &[json!("later")]);

        assert_eq!(events.replay("own", "1").unwrap(), first[1..]);
        assert_eq!(events.replay("own", "2").unwrap(), first[2..]);
        assert_eq!(events.replay("other", "1"), None);
    }
}
