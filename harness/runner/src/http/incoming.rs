//! A response that is still arriving.

use std::collections::VecDeque;
use std::time::Duration;

use hopcheck_core::transcript::{Goal, Response};
use hopcheck_core::wire::events::{Event, EventReader};
use hopcheck_core::wire::json;
use http_body_util::BodyExt;
use hyper_util::client::legacy::connect::HttpInfo;
use serde_json::Value;

use super::{describe, headers_of};
use crate::a2a::protobuf::{Codec, MEDIA_TYPE};

pub(crate) const LARGEST_BODY: usize = 8 << 20;
/// Parsed JSON can take many times the memory of its text, so a limit on bytes is not enough.
const MOST_VALUES: usize = 250_000;
const MOST_EVENTS: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Incoming {
    wire: reqwest::Body,
    /// What reads the body, if that is gRPC's, and the bytes that are no whole message yet.
    frames: Option<(Codec, Vec<u8>)>,
    response: Response,
    body: Vec<u8>,
    reader: EventReader,
    unread: VecDeque<Event>,
    events: usize,
    values: usize,
}

impl Incoming {
    pub(super) fn new(wire: reqwest::Response) -> Self {
        let response = Response {
            status: wire.status().as_u16(),
            headers: headers_of(wire.headers()),
            connection: wire.extensions().get::<HttpInfo>().map(|info| info.local_addr().port()),
            ..Response::default()
        };
        Self {
            wire: wire.into(),
            frames: None,
            response,
            body: Vec::new(),
            reader: EventReader::default(),
            unread: VecDeque::new(),
            events: 0,
            values: 0,
        }
    }

    /// The same response to a gRPC call, whose messages will read as events with JSON in them.
    pub(super) fn framed(mut self, codec: Codec, own_port: u16) -> Self {
        let is_grpc = self.response.headers.get("content-type").is_some_and(|name| name.starts_with(MEDIA_TYPE));
        self.frames = is_grpc.then_some((codec, Vec::new()));
        self.response.connection = Some(own_port);
        self
    }

    pub fn head(&self) -> &Response {
        &self.response
    }

    /// How long the stream has asked us to wait before we reconnect.
    pub fn retry(&self) -> Duration {
        self.reader.retry.unwrap_or_default()
    }

    pub fn is_stream(&self) -> bool {
        self.response.headers.has_media_type("text/event-stream") || self.frames.is_some()
    }

    /// Reads until `goal` is settled or the body ends. What was read is kept, even if this fails or is cancelled.
    pub async fn read(&mut self, goal: &Goal) -> Result<(), String> {
        if !self.is_stream() {
            while self.next_chunk().await?.is_some() {}
            self.response.messages = messages(&self.body, &mut self.values)?;
        } else if matches!(goal, Goal::Agent(method) if !method.streams()) {
            self.read_events(|_| false).await?;
        } else if matches!(goal, Goal::Result(_) | Goal::Replay(_) | Goal::Agent(_)) {
            self.read_events(|message| goal.is_settled_by(message)).await?;
        }
        Ok(())
    }

    /// Reads events until one holds a message for which `is_last` is true, or the stream ends.
    pub async fn read_events(&mut self, is_last: impl Fn(&Value) -> bool) -> Result<(), String> {
        while let Some(event) = self.next_event().await? {
            let messages = messages(event.data.as_bytes(), &mut self.values)?;
            let is_done = messages.iter().any(&is_last);
            self.response.messages.extend(messages);
            if is_done {
                break;
            }
        }
        Ok(())
    }

    pub async fn next_event(&mut self) -> Result<Option<Event>, String> {
        while self.unread.is_empty() {
            let Some(start) = self.next_chunk().await? else { return Ok(None) };
            self.unread.extend(self.reader.feed(&self.body[start..]));
        }
        self.events += 1;
        if self.events > MOST_EVENTS {
            return Err(format!("more than the limit of {MOST_EVENTS} events"));
        }
        let event = self.unread.pop_front();
        self.response.event_ids.extend(event.as_ref().and_then(|event| event.id.clone()));
        Ok(event)
    }

    /// Appends one chunk to the body, and returns where it starts.
    async fn next_chunk(&mut self) -> Result<Option<usize>, String> {
        let Some(frame) = self.wire.frame().await.transpose().map_err(|error| describe(&error))? else {
            return Ok(None);
        };
        self.response.headers.0.extend(frame.trailers_ref().into_iter().flat_map(|trailers| headers_of(trailers).0));
        let mut chunk = frame.into_data().unwrap_or_default();
        if let Some((codec, pending)) = &mut self.frames {
            pending.extend_from_slice(&chunk);
            let mut events = String::new();
            while let Some(message) = codec.unframe(pending)?.filter(|_| events.len() <= LARGEST_BODY) {
                events += &format!("data: {message}\n\n");
            }
            chunk = events.into();
        }
        let start = self.body.len();
        if start + chunk.len() > LARGEST_BODY {
            return Err(format!("a body over the limit of {} MiB", LARGEST_BODY >> 20));
        }
        self.body.extend_from_slice(&chunk);
        Ok(Some(start))
    }

    /// Reads to the end, which frees the connection for another request.
    pub async fn drain(&mut self) {
        while let Ok(Some(_)) = self.next_chunk().await {}
    }

    /// The head, and what has been read since the last call.
    pub fn take(&mut self) -> Response {
        let body = String::from_utf8(std::mem::take(&mut self.body));
        Response {
            body: body.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
            messages: std::mem::take(&mut self.response.messages),
            event_ids: std::mem::take(&mut self.response.event_ids),
            ..self.response.clone()
        }
    }
}

/// The JSON in `bytes`, with a batch taken apart. Its values are added to `count` before any is built.
fn messages(bytes: &[u8], count: &mut usize) -> Result<Vec<Value>, String> {
    *count += json::count_values(bytes);
    if *count > MOST_VALUES {
        return Err(format!("more than the limit of {MOST_VALUES} JSON values"));
    }
    // serde_json refuses nesting deeper than 128.
    Ok(match serde_json::from_slice(bytes) {
        Ok(Value::Array(batch)) => batch,
        Ok(message) => vec![message],
        Err(_) => Vec::new(),
    })
}
