//! Writes server-sent events. By hand, because a priming event needs a `data` field that is present but empty.

use std::convert::Infallible;

use axum::{
    body::Body,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

/// Gives a stream that has nothing to say a first chunk, which clients take as the sign that it is open.
pub const COMMENT: &str = ": open\n\n";

pub fn event(name: &str, data: &str) -> String {
    format!("event: {name}\ndata: {data}\n\n")
}

pub fn message(message: &Value) -> String {
    event("message", &message.to_string())
}

/// An event that a client can resume from. Without a message it is a priming event.
pub fn resumable(id: u64, content: Option<&Value>) -> String {
    format!("id: {id}\n{}", content.map_or_else(|| "data: \n\n".to_owned(), message))
}

/// A response that ends after `events`.
pub fn finished(events: impl IntoIterator<Item = String>) -> Response {
    respond(String::from_iter(events).into())
}

/// A response that stays open after `first`, for as long as `rest` does.
pub fn open(first: String, rest: impl Stream<Item = String> + Send + 'static) -> Response {
    respond(Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>)))
}

fn respond(body: Body) -> Response {
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-store")], body).into_response()
}
