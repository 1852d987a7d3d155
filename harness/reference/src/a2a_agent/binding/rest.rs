//! The HTTP+JSON binding (section 11).

use axum::{
    Json,
    http::{Method, header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use super::Binding;
use crate::{
    a2a_agent::{
        Agent,
        call::Request,
        failure::{Code, Failure, Kind},
        operation::{Operation, Payload, Reply, name},
        version::Version,
    },
    delegation::Arrival,
    guard::Guards,
    sse,
};

pub const MEDIA_TYPE: &str = "application/a2a+json";

/// The members of a request that its path holds, still escaped.
type Captures<'a> = Vec<(&'static str, &'a str)>;

/// `route` is the path below the interface's URL.
pub async fn serve(agent: &Agent, arrival: Arrival<'_>, route: &str, body: Result<Vec<u8>, Failure>) -> Response {
    let (head, guards, version) = (arrival.head, &agent.guards, Version::V1_0);
    let operation = Version::negotiate(head, &[version], guards).and_then(|_| decode(head, route, &body?, guards));
    let media_type = [(CONTENT_TYPE, MEDIA_TYPE)];

    match agent.answer(Request { arrival, binding: Binding::Rest, version }, operation).await {
        Ok(Reply::Unary(answer)) => (media_type, agent.cards.caching(&answer), Json(answer)).into_response(),
        Ok(Reply::Stream(events)) => {
            let events = events.map(|event| match event {
                Ok(event) => sse::message(&json!(event)),
                Err(failure) => sse::event("error", &error(&failure).to_string()),
            });
            sse::open(String::new(), events)
        }
        Err(failure) => {
            let body = Json(error(&failure));
            (failure.kind.code().status, media_type, *failure.headers, body).into_response()
        }
    }
}

/// The path has the last word, so that what is done is what a gateway saw.
fn decode(head: &Parts, route: &str, body: &[u8], guards: &Guards) -> Result<Operation, Failure> {
    let below_tenant = || {
        let (tenant, route) = route.split_once('/')?;
        let (name, mut captures) = find(&head.method, route)?;
        captures.push(("tenant", tenant));
        Some((name, captures))
    };
    let (name, captures) = find(&head.method, route).or_else(below_tenant).ok_or_else(Failure::unknown_method)?;

    let mut members: Map<_, _> = if head.method == Method::POST && !body.is_empty() {
        serde_json::from_slice(body).map_err(|_| Kind::Unparsable.because("The body is not a JSON object"))?
    } else {
        let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        query.map(|(name, value)| (name.into_owned(), value.into())).collect()
    };
    for (member, escaped) in captures {
        members.insert(member.to_owned(), percent_decode_str(escaped).decode_utf8_lossy().into());
    }
    Operation::decode(name, Payload::Json(members.into()), guards)
}

fn find<'a>(method: &Method, route: &'a str) -> Option<(&'static str, Captures<'a>)> {
    const WEBHOOKS: &str = "pushNotificationConfigs";
    let (path, verb) = route.rsplit_once(':').filter(|(_, verb)| !verb.contains('/')).unwrap_or((route, ""));
    Some(match (method.as_str(), &Vec::from_iter(path.split('/'))[..], verb) {
        ("POST", ["message"], "send") => (name::SEND, vec![]),
        ("POST", ["message"], "stream") => (name::STREAM, vec![]),
        ("GET", ["tasks"], "") => (name::LIST, vec![]),
        ("GET", ["tasks", id], "") => (name::GET, vec![("id", id)]),
        ("POST", ["tasks", id], "cancel") => (name::CANCEL, vec![("id", id)]),
        // The specification's text says POST, and its proto file GET.
        ("GET" | "POST", ["tasks", id], "subscribe") => (name::SUBSCRIBE, vec![("id", id)]),
        ("POST", ["tasks", task, WEBHOOKS], "") => (name::CREATE_WEBHOOK, vec![("taskId", task)]),
        ("GET", ["tasks", task, WEBHOOKS], "") => (name::LIST_WEBHOOKS, vec![("taskId", task)]),
        ("GET", ["tasks", task, WEBHOOKS, id], "") => (name::GET_WEBHOOK, vec![("taskId", task), ("id", id)]),
        ("DELETE", ["tasks", task, WEBHOOKS, id], "") => (name::DELETE_WEBHOOK, vec![("taskId", task), ("id", id)]),
        ("GET", ["extendedAgentCard"], "") => (name::EXTENDED_CARD, vec![]),
        _ => return None,
    })
}

fn error(Failure { kind, message, .. }: &Failure) -> Value {
    let Code { status, name, .. } = kind.code();
    json!({ "error": { "code": status.as_u16(), "status": name, "message": message, "details": kind.details() } })
}
