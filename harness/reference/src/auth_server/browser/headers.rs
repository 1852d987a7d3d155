//! The headers that go on every answer, so that no handler can forget them.

use axum::{
    extract::{Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::Response,
};

use crate::{Guard, auth_server::Shared};

const NO_STORE: HeaderValue = HeaderValue::from_static("no-store");

pub async fn for_browsers(State(server): Shared, request: Request, next: Next) -> Response {
    let origin = request.headers().get(header::ORIGIN).cloned();
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, NO_STORE);
    // With `no-referrer`, a browser would send our own forms with a null Origin.
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    if server.guards.on(Guard::AuthPagesFraming) {
        let policy = HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'");
        headers.insert(header::CONTENT_SECURITY_POLICY, policy);
        headers.insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    }
    if let Some(origin) = origin.filter(|_| server.guards.off(Guard::AuthRequestsCors)) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
    }
    response
}

pub async fn for_clients(State(server): Shared, request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    if server.guards.on(Guard::AuthTokensNoStore) {
        response.headers_mut().insert(header::CACHE_CONTROL, NO_STORE);
    }
    response
}
