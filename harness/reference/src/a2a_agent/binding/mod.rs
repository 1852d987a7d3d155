//! The ways in. A binding only translates: every request that it reads, well or not, goes to [`Agent::answer`].

mod grpc;
mod jsonrpc;
pub mod legacy;
mod rest;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, State},
    http::{
        HeaderValue, Method, StatusCode,
        header::{CACHE_CONTROL, STRICT_TRANSPORT_SECURITY},
        request::Parts,
    },
    middleware::map_response_with_state,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;

pub use rest::MEDIA_TYPE;

use super::{
    Agent,
    failure::{Failure, Kind},
    interfaces::{CARD_PATH, REST_PATH},
};
use crate::{Guard, delegation::Arrival, head::canonical, listener::Connection};

const BODY_LIMIT: usize = 1 << 20;
/// Reading stops here, even in a flawed agent.
const READ_LIMIT: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    JsonRpc,
    Rest,
    Grpc,
}

pub fn http(agent: &Arc<Agent>) -> Router {
    finished(Router::new().fallback(route_http), agent)
}

pub fn grpc(agent: &Arc<Agent>) -> Router {
    finished(Router::new().fallback(route_grpc), agent)
}

fn finished(router: Router<Arc<Agent>>, agent: &Arc<Agent>) -> Router {
    router.layer(map_response_with_state(Arc::clone(agent), protect)).with_state(Arc::clone(agent))
}

async fn route_http(
    State(agent): State<Arc<Agent>>,
    ConnectInfo(connection): ConnectInfo<Connection>,
    head: Parts,
    body: Body,
) -> Response {
    let (interfaces, path) = (&agent.interfaces, head.uri.path());
    let arrival = Arrival { origin: &interfaces.origin, head: &head, connection: &connection };
    let body = read(&agent, body).await;
    let below_rest = path.strip_prefix(&interfaces.path).and_then(|below| below.strip_prefix(REST_PATH));

    if let Some(route) = below_rest.and_then(|below| below.strip_prefix('/')) {
        return rest::serve(&agent, arrival, route, body).await;
    }
    let is_endpoint = canonical(path) == canonical(&interfaces.path) || agent.tenants.in_path(path).is_some();
    match head.method {
        Method::GET if path == CARD_PATH => agent.cards.respond(),
        Method::GET if path == agent.metadata.path => agent.metadata.respond(),
        Method::POST if is_endpoint => jsonrpc::serve(&agent, arrival, body).await,
        _ if is_endpoint => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn route_grpc(
    State(agent): State<Arc<Agent>>,
    ConnectInfo(connection): ConnectInfo<Connection>,
    head: Parts,
    body: Body,
) -> Response {
    let origin = agent.interfaces.grpc_origin(&head).await;
    let arrival = Arrival { origin: &origin, head: &head, connection: &connection };
    grpc::serve(&agent, arrival, read(&agent, body).await).await
}

/// What is over the limit is read and dropped, since a sender who is cut off may never see the refusal.
async fn read(agent: &Agent, body: Body) -> Result<Vec<u8>, Failure> {
    let limit = if agent.guards.on(Guard::AgentInputLimits) { BODY_LIMIT } else { READ_LIMIT };
    let (mut chunks, mut kept, mut size) = (body.into_data_stream(), Vec::new(), 0);
    while size <= READ_LIMIT
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| Kind::Unparsable.because("The request broke off"))?;
        size += chunk.len();
        if size <= limit {
            kept.extend_from_slice(&chunk);
        }
    }
    if size <= limit { Ok(kept) } else { Err(Kind::TooLarge.because(format!("A request may have {limit} bytes"))) }
}

/// No response is stored unless it says otherwise, and none invites a step down to http (section 13.4).
async fn protect(State(agent): State<Arc<Agent>>, mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("private, no-store"));
    if agent.interfaces.is_https() {
        headers.insert(STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"));
    }
    response
}
