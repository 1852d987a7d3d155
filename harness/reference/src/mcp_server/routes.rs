//! The one way in. Every path but the metadata's leads through admission, however it is spelled.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::{ConnectInfo, State},
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode_str;

use super::{Server, admission, http_sse, jsonrpc::Rejection, request::Request, stateless, streamable};
use crate::{bearer::presented_token, listener::Connection};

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
    let is_endpoint = canonical(path) == canonical(&server.endpoint);
    if !is_endpoint && ![http_sse::STREAM_PATH, http_sse::MESSAGE_PATH].contains(&path) {
        return Ok(StatusCode::NOT_FOUND.into_response());
    }

    let request = Request::new(head, &body, connection);
    let caller = match admission::admit(&server, &request).await {
        Ok(caller) => caller,
        Err(refusal) => {
            let token = presented_token(&request.head, &server.guards).ok();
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

/// Like many routers, this one ignores letter case, escapes and extra slashes.
pub fn canonical(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    decoded.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}
