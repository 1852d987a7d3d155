//! The paths, and who answers at each.

use std::sync::Arc;

use axum::{
    Router, middleware,
    routing::{get, post},
};

use super::{
    Server,
    authorization::{self, consent, verification},
    browser::{headers, login},
    clients::registration,
    introspection, metadata, proxy, revocation, token,
};

pub const AUTHORIZE: &str = "/authorize";
pub const CALLBACK: &str = "/upstream/callback";
pub const CONSENT: &str = "/consent";
pub const DEVICE_AUTHORIZATION: &str = "/device-authorization";
pub const INTROSPECT: &str = "/introspect";
pub const KEYS: &str = "/jwks";
pub const LOGIN: &str = "/login";
pub const REGISTER: &str = "/register";
pub const REVOKE: &str = "/revoke";
pub const TOKEN: &str = "/token";
pub const VERIFICATION: &str = "/device";

pub fn router(server: &Arc<Server>) -> Router {
    let sign_in = match server.upstream {
        Some(_) => Router::new().route(CALLBACK, get(proxy::callback)),
        None => Router::new().route(LOGIN, get(login::show).post(login::submit)),
    };
    let for_browsers = sign_in
        .route(AUTHORIZE, get(authorization::authorize))
        .route(CONSENT, get(consent::show).post(consent::submit))
        .route(VERIFICATION, get(verification::verify).post(verification::verify))
        .layer(middleware::from_fn_with_state(server.clone(), headers::for_browsers));

    let for_clients = Router::new()
        .route(REGISTER, post(registration::register))
        .route(&format!("{REGISTER}/{{id}}"), get(registration::read).put(registration::update))
        .route(TOKEN, post(token::respond))
        .route(DEVICE_AUTHORIZATION, post(token::authorize_device))
        .route(INTROSPECT, post(introspection::introspect))
        .route(REVOKE, post(revocation::revoke))
        .layer(middleware::from_fn_with_state(server.clone(), headers::for_clients));

    Router::new()
        .route("/.well-known/oauth-authorization-server", get(metadata::document))
        .route(KEYS, get(metadata::key_set))
        .merge(for_browsers)
        .merge(for_clients)
        .with_state(server.clone())
}
