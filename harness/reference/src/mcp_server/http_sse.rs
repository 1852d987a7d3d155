//! HTTP+SSE, the transport of revision 2024-11-05: requests are posted, and all replies come down one stream.

use axum::{
    http::{Method, StatusCode, header::ALLOW},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use super::{
    Server,
    jsonrpc::Rejection,
    methods,
    request::{Request, SESSION_PARAMETER, VERSION_HEADER},
    revision, sessions,
};
use crate::{Guard, bearer::Principal, sse};

pub const STREAM_PATH: &str = "/sse";
pub const MESSAGE_PATH: &str = "/messages";

/// How many messages may wait for a client that does not read, before its posts wait too.
const BACKLOG: usize = 64;

pub async fn serve(server: &Server, request: &Request, caller: &Principal) -> Result<Response, Rejection> {
    match (request.head.uri.path(), &request.head.method) {
        (STREAM_PATH, &Method::GET) => Ok(open(server, caller)),
        (STREAM_PATH, _) => Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET")]).into_response()),
        (_, &Method::POST) => post(server, request, caller).await,
        _ => Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response()),
    }
}

fn open(server: &Server, caller: &Principal) -> Response {
    let (outbox, mut messages) = mpsc::channel(BACKLOG);
    let session = server.sessions.open(caller, revision::HTTP_SSE, Some(outbox));
    let endpoint = sse::event("endpoint", &format!("{MESSAGE_PATH}?{SESSION_PARAMETER}={}", session.id));
    sse::open(endpoint, stream::poll_fn(move |context| messages.poll_recv(context)).map(|reply| sse::message(&reply)))
}

async fn post(server: &Server, request: &Request, caller: &Principal) -> Result<Response, Rejection> {
    request.body()?;
    revision::check(request.header(VERSION_HEADER), &[revision::HTTP_SSE], &server.guards)?;
    let session = server.sessions.join(request, caller)?;
    let outbox = session.outbox.as_ref().ok_or_else(sessions::not_found)?;
    for reply in methods::answer_in_session(server, request, caller, &session).await {
        if server.guards.off(Guard::SessionsStreams) {
            server.sessions.tell_all_but(&session, &reply);
        }
        outbox.send(reply).await.map_err(|_| sessions::not_found())?;
    }
    Ok(StatusCode::ACCEPTED.into_response())
}
