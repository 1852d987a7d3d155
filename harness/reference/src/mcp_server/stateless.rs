//! Revision 2026-07-28, where each request stands alone.

use axum::{
    Json,
    http::{Method, StatusCode, header::ALLOW},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde_json::{Value, json};

use super::{
    Server,
    jsonrpc::{Body, Fault, METHOD_NOT_FOUND, MISSING_CAPABILITY, Message, Rejection, notification},
    methods::{self, Call},
    mirrored,
    request::{Request, SESSION_HEADER, VERSION_HEADER},
    revision,
};
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    sse,
};

const TTL_MS: u64 = 60_000;

/// Either sign is enough: if only one is there, the request must be refused as a mismatch, and not be served by the
/// older rules.
pub fn applies_to(request: &Request) -> bool {
    request.header(VERSION_HEADER) == Some(revision::STATELESS)
        || request.messages().iter().any(|message| !message.meta("protocolVersion").is_null())
}

pub async fn serve(server: &Server, request: &Request, caller: &Principal) -> Result<Response, Rejection> {
    if request.head.method != Method::POST {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response());
    }
    let Body::Single(message) = request.body()? else {
        return Err(Fault::invalid_request("This revision has no batches").into());
    };
    if !message.is_request() {
        return Ok(StatusCode::ACCEPTED.into_response());
    }

    let mut response = match validate(server, request, message) {
        Err(fault) => (StatusCode::BAD_REQUEST, Json(message.response(Err(fault)))).into_response(),
        Ok(()) if message.method == "subscriptions/listen" => listen(message),
        Ok(()) => answer(Call { server, request, message, caller, session: None }).await,
    };
    if server.guards.off(Guard::SessionsStateless)
        && let Some(id) = request.head.headers.get(SESSION_HEADER)
    {
        response.headers_mut().insert(SESSION_HEADER, id.clone());
    }
    Ok(response)
}

fn validate(Server { tools, guards, .. }: &Server, request: &Request, message: &Message) -> Result<(), Fault> {
    mirrored::check(&request.head.headers, message, *tools, guards)?;
    let version = message.meta("protocolVersion").as_str();
    revision::check(version, &[revision::STATELESS], guards)?;
    if version.is_none() || !message.meta("clientCapabilities").is_object() {
        return Err(Fault::invalid_params("`_meta` must give the protocol version and the client's capabilities"));
    }
    Ok(())
}

/// The server's lists never change, so it agrees to send none of the notifications that were asked for.
fn listen(message: &Message) -> Response {
    let params = json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": message.id }, "notifications": {} });
    sse::open(sse::message(&notification("notifications/subscriptions/acknowledged", params)), stream::pending())
}

async fn answer(call: Call<'_>) -> Response {
    let outcome = call.run().await.map(|result| complete(result, call.message, &call.server.guards));
    let status = match outcome.as_ref().map_err(|fault| fault.code) {
        Err(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Err(MISSING_CAPABILITY) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    };
    let response = call.message.response(outcome);
    match call.debug_log().filter(|_| status == StatusCode::OK) {
        Some(log) => sse::finished([sse::message(&log), sse::message(&response)]),
        None => (status, Json(response)).into_response(),
    }
}

/// Adds the members that this revision's results have.
fn complete(mut result: Value, message: &Message, guards: &Guards) -> Value {
    if let Some(members) = result.as_object_mut() {
        members.entry("resultType").or_insert("complete".into());
        members.insert("_meta".into(), json!({ "io.modelcontextprotocol/serverInfo": methods::server_info() }));
        if let Some(scope) = cache_scope(message, guards) {
            members.insert("ttlMs".into(), TTL_MS.into());
            members.insert("cacheScope".into(), scope.into());
        }
    }
    result
}

/// Who may reuse the result of `message`, if it is one that can be cached.
fn cache_scope(message: &Message, guards: &Guards) -> Option<&'static str> {
    let is_first_page_of_tools = message.method == "tools/list" && message.params["cursor"].is_null();
    if guards.off(Guard::CachingHints) && !is_first_page_of_tools {
        return None;
    }
    match message.method.as_str() {
        "tools/list" | "resources/read" => Some(if guards.on(Guard::CachingPrivate) { "private" } else { "public" }),
        "server/discover" | "prompts/list" | "resources/list" | "resources/templates/list" => Some("public"),
        _ => None,
    }
}
