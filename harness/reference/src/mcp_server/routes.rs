//! The one way in. Every path but the metadata's and the link pages' leads through admission, however it is spelled.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::{ConnectInfo, State},
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};

use super::{Server, admission, http_sse, jsonrpc::Rejection, request::Request, stateless, streamable};
use crate::{head::canonical, listener::Connection};

pub async fn route(
    State(server): State<Arc<Server>>,
    ConnectInfo(connection): ConnectInfo<Connection>,
    head: Parts,
    body: Bytes,
) -> Result<Response, Rejection> {
    server.names.check(&head.headers, &server.guards)?;

    let path = head.uri.path();
    if path == server.metadata.path && head.method == Method::GET {
        return Ok(server.metadata.respond());
    }
    if let Some(delegation) = &server.delegation
        && let Some(page) = delegation.links.page(&head).await
    {
        return Ok(page);
    }
    let is_endpoint = canonical(path) == canonical(&server.endpoint)
        || server.delegation.as_ref().is_some_and(|delegation| delegation.tenants.in_path(path).is_some());
    if !is_endpoint && ![http_sse::STREAM_PATH, http_sse::MESSAGE_PATH].contains(&path) {
        return Ok(StatusCode::NOT_FOUND.into_response());
    }

    let request = Request::new(head, &body, connection);
    let caller = match admission::admit(&server, &request).await {
        Ok(caller) => caller,
        Err(refusal) => {
            let token = admission::token(&server, &request).ok();
            return Ok(server.challenger.respond(&refusal, token.as_deref()));
        }
    };

    if !is_endpoint {
        http_sse::serve(&server, &request, &caller).await
    } else if stateless::applies_to(&request) {
        stateless::serve(&server, &request, &caller).await
    } else {
        streamable::serve(&server, &request, &caller).await
    }
}
