//! Streamable HTTP with sessions: revisions 2025-03-26 to 2025-11-25.

use axum::{
    http::{Method, StatusCode, header::ALLOW},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};

use super::{
    Server,
    jsonrpc::{Body, Rejection},
    methods,
    request::{Request, SESSION_HEADER, VERSION_HEADER},
    revision,
    sessions::{self, Session},
};
use crate::{bearer::Principal, sse};

pub async fn serve(server: &Server, request: &Request, caller: &Principal) -> Result<Response, Rejection> {
    let method = &request.head.method;
    if method == Method::POST
        && let Body::Single(message) = request.body()?
        && message.method == "initialize"
        && message.is_request()
    {
        let session =
            server.sessions.open(caller, revision::negotiate(message.params["protocolVersion"].as_str()), None);
        let response = post(server, request, caller, &session).await;
        return Ok(([(SESSION_HEADER, &session.id)], response).into_response());
    }

    revision::check(request.header(VERSION_HEADER), revision::STREAMABLE, &server.guards)?;
    let session = server.sessions.join(request, caller)?;
    if session.revision == revision::HTTP_SSE {
        return Err(sessions::not_found());
    }
    match *method {
        Method::POST => Ok(post(server, request, caller, &session).await),
        Method::GET => get(server, request, &session),
        Method::DELETE => {
            server.sessions.end(&session);
            Ok(StatusCode::OK.into_response())
        }
        _ => Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, POST, DELETE")]).into_response()),
    }
}

async fn post(server: &Server, request: &Request, caller: &Principal, session: &Session) -> Response {
    let replies = methods::answer_in_session(server, request, caller, session).await;
    if replies.is_empty() {
        return StatusCode::ACCEPTED.into_response();
    }
    sse::finished(server.events.record(&session.id, &replies))
}

fn get(server: &Server, request: &Request, session: &Session) -> Result<Response, Rejection> {
    let Some(last_id) = request.header("last-event-id") else {
        // The server's lists never change, so this stream has nothing to carry.
        return Ok(sse::open(sse::COMMENT.to_owned(), stream::pending().take_until(session.ended())));
    };
    let missed = server.events.replay(&session.id, last_id);
    missed.map(sse::finished).ok_or_else(|| Rejection::new(StatusCode::BAD_REQUEST, "This session has no such event"))
}
