//! The gRPC binding (section 10): length-prefixed messages over HTTP/2, and a status in the trailers.

use std::{
    convert::Infallible,
    future::ready,
    sync::{Arc, OnceLock},
};

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD as BASE64};
use futures_util::{Stream, StreamExt, stream};
use http_body_util::BodyExt;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use prost::Message;
use serde::Deserialize;

use super::Binding;
use crate::{
    a2a_agent::{
        Agent,
        call::Request,
        failure::{DOMAIN, ERROR_INFO, Failure, Kind},
        model::AgentCard,
        operation::{Answer, Operation, Payload, Reply},
        version::Version,
    },
    delegation::Arrival,
};

const SERVICE: &str = "/lf.a2a.v1.A2AService/";
const MEDIA_TYPE: &str = "application/grpc";
const UNCOMPRESSED: u8 = 0;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(int32, tag = 1)]
    code: i32,
    #[prost(string, tag = 2)]
    message: String,
    #[prost(message, repeated, tag = 3)]
    details: Vec<Detail>,
}

/// A `google.protobuf.Any` that holds an `ErrorInfo`.
#[derive(Message)]
struct Detail {
    #[prost(string, tag = 1)]
    type_url: String,
    #[prost(message, required, tag = 2)]
    value: ErrorInfo,
}

#[derive(Message)]
struct ErrorInfo {
    #[prost(string, tag = 1)]
    reason: String,
    #[prost(string, tag = 2)]
    domain: String,
}

pub async fn serve(agent: &Agent, arrival: Arrival<'_>, body: Result<Vec<u8>, Failure>) -> Response {
    let (head, guards, version) = (arrival.head, &agent.guards, Version::V1_0);
    let operation = Version::negotiate(head, &[version], guards).and_then(|_| {
        let name = head.uri.path().strip_prefix(SERVICE).ok_or_else(Failure::unknown_method)?;
        Operation::decode(name, Payload::Protobuf(unframe(&body?)?), guards)
    });
    let media_type = [(CONTENT_TYPE, MEDIA_TYPE)];

    match agent.answer(Request { arrival, binding: Binding::Grpc, version }, operation).await {
        Ok(Reply::Unary(answer)) => {
            (media_type, agent.cards.caching(&answer), body_of(stream::iter([Ok(encode(&answer))]))).into_response()
        }
        Ok(Reply::Stream(events)) => {
            (media_type, body_of(events.map(|event| event.map(|event| event.encode_to_vec())))).into_response()
        }
        // With no message to send, the trailers go in the head.
        Err(failure) => (media_type, trailers(Some(&failure))).into_response(),
    }
}

fn encode(answer: &Answer) -> Vec<u8> {
    match answer {
        Answer::Sent(event) => event.encode_to_vec(),
        Answer::Task(task) => task.encode_to_vec(),
        Answer::Tasks(page) => page.encode_to_vec(),
        Answer::Webhook(webhook) => webhook.encode_to_vec(),
        Answer::Webhooks(list) => list.encode_to_vec(),
        Answer::Deleted {} => Vec::new(),
        Answer::Card(card) => AgentCard::deserialize(card).unwrap_or_default().encode_to_vec(),
    }
}

fn unframe(body: &[u8]) -> Result<&[u8], Failure> {
    match body.split_first_chunk::<5>() {
        Some(([UNCOMPRESSED, length @ ..], message)) if *length == length_of(message) => Ok(message),
        _ => Err(Kind::Unparsable.because("The body is not one uncompressed message")),
    }
}

fn frame(message: &[u8]) -> Vec<u8> {
    [&[UNCOMPRESSED][..], &length_of(message), message].concat()
}

fn length_of(message: &[u8]) -> [u8; 4] {
    (message.len() as u32).to_be_bytes()
}

/// The messages up to the first failure, and then the trailers.
fn body_of(messages: impl Stream<Item = Result<Vec<u8>, Failure>> + Send + 'static) -> Body {
    let ending = Arc::new(OnceLock::new());
    let frames = messages.scan(Arc::clone(&ending), |ending, message| {
        let message = message.map_err(|failure| ending.set(failure)).ok();
        ready(message.map(|message| Ok::<_, Infallible>(frame(&message))))
    });
    Body::new(Body::from_stream(frames).with_trailers(async move { Some(Ok(trailers(ending.get()))) }))
}

fn trailers(failure: Option<&Failure>) -> HeaderMap {
    let mut trailers = failure.map(|failure| *failure.headers.clone()).unwrap_or_default();
    let code = failure.map_or(0, |failure| failure.kind.code().number);
    trailers.insert("grpc-status", code.into());
    let Some(Failure { kind, message, .. }) = failure else { return trailers };

    let details = Vec::from_iter(kind.reason().map(|reason| Detail {
        type_url: ERROR_INFO.to_owned(),
        value: ErrorInfo { reason: reason.to_owned(), domain: DOMAIN.to_owned() },
    }));
    let status = Status { code, message: message.clone(), details };
    for (name, text) in [
        ("grpc-message", utf8_percent_encode(message, ESCAPED).to_string()),
        ("grpc-status-details-bin", BASE64.encode(status.encode_to_vec())),
    ] {
        if let Ok(value) = HeaderValue::try_from(text) {
            trailers.insert(name, value);
        }
    }
    trailers
}
