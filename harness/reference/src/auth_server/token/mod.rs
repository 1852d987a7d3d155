//! The token endpoint. It authenticates the client and checks its proof, and only then looks at the grant.

mod code;
mod device;
mod direct;
mod dpop;
mod exchange;
mod issuance;
mod refresh;

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{AppendHeaders, IntoResponse, Response},
};
pub use code::Codes;
pub use device::{Device, Devices, authorize_device};
pub use dpop::Proofs;
use serde_json::Value;

use super::{
    Server, Shared,
    call::Call,
    clients::{self, Client},
    failure::Failure,
};
use crate::{Guard, guard::Guards};

pub const CODE: &str = "authorization_code";
const REFRESH: &str = "refresh_token";
const CLIENT_CREDENTIALS: &str = "client_credentials";
const DEVICE: &str = "urn:ietf:params:oauth:grant-type:device_code";
const EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const PASSWORD: &str = "password";

const UNAUTHORIZED: Failure = Failure::new("unauthorized_client", "The client may not use this grant");

pub fn grant_types(guards: &Guards) -> Vec<&'static str> {
    let password = guards.off(Guard::AuthGrantsPassword).then_some(PASSWORD);
    [CODE, REFRESH, CLIENT_CREDENTIALS, DEVICE, EXCHANGE].into_iter().chain(password).collect()
}

/// A request whose client and proof have been checked.
struct TokenRequest<'a> {
    server: &'a Server,
    call: &'a Call,
    client: Arc<Client>,
    /// The thumbprint of the key that made its DPoP proof.
    key: Option<String>,
}

pub async fn respond(State(server): Shared, call: Call) -> Response {
    let nonce = call.headers.contains_key(crate::proof::HEADER).then(|| ("dpop-nonce", dpop::nonce(&server)));
    (AppendHeaders(nonce), answer(&server, &call).await.map(Json)).into_response()
}

async fn answer(server: &Server, call: &Call) -> Result<Value, Failure> {
    let client = match presumed_client(server, call) {
        Some(id) => server.clients.find(&id).await?,
        None => clients::authenticate(server, call, Guard::AuthClientsSecret).await?,
    };
    let key = dpop::proven_key(server, call, &client)?;

    let grant_type = call.get("grant_type").ok_or(Failure::invalid_request("There is no grant_type"))?;
    let is_allowed = client.metadata.may_use(grant_type);
    let request = TokenRequest { server, call, client, key };
    match grant_type {
        CODE if is_allowed => code::redeem(&request).await,
        // Every user's grant comes with a refresh token, so no client has to register for it.
        REFRESH => refresh::refresh(&request).await,
        CLIENT_CREDENTIALS if is_allowed => direct::client_credentials(&request),
        DEVICE if is_allowed => device::poll(&request).await,
        EXCHANGE if is_allowed => exchange::exchange(&request),
        PASSWORD if server.guards.off(Guard::AuthGrantsPassword) => direct::password(&request),
        CODE | CLIENT_CREDENTIALS | DEVICE | EXCHANGE => Err(UNAUTHORIZED),
        _ => Err(Failure::new("unsupported_grant_type", "There is no such grant")),
    }
}

/// A flawed server takes a caller who names no client for the one that the grant belongs to.
fn presumed_client(server: &Server, call: &Call) -> Option<String> {
    if server.guards.on(Guard::AuthClientsSecret) || clients::named_client(call).is_some() {
        return None;
    }
    let grant = match call.get("code") {
        Some(code) => server.codes.grant(code)?,
        None => server.token(call.get("refresh_token")?)?.grant.clone(),
    };
    Some(grant.client_id.clone())
}

impl TokenRequest<'_> {
    /// Refuses the grant unless `condition` holds, or `guard` is off.
    fn require(&self, guard: Guard, condition: bool, problem: &'static str) -> Result<(), Failure> {
        Failure::invalid_grant(problem).unless(condition || self.server.guards.off(guard))
    }
}
