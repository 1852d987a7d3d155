//! The grants that involve no browser: client credentials, and the password grant that only a flaw offers.

use serde_json::Value;

use super::{TokenRequest, UNAUTHORIZED};
use crate::{
    Guard,
    auth_server::{
        failure::Failure,
        grant::{Grant, User},
        resource,
        scopes::Scopes,
    },
};

pub fn client_credentials(request: &TokenRequest<'_>) -> Result<Value, Failure> {
    if request.server.guards.on(Guard::AuthGrantsClientCredentials) {
        UNAUTHORIZED.unless(!request.client.is_public())?;
    }
    grant(request, None)
}

pub fn password(request: &TokenRequest<'_>) -> Result<Value, Failure> {
    let (Some(name), Some(_)) = (request.call.get("username"), request.call.get("password")) else {
        return Err(Failure::invalid_request("A name and a password are needed"));
    };
    grant(request, Some(User::named(name)))
}

fn grant(request: &TokenRequest<'_>, user: Option<User>) -> Result<Value, Failure> {
    resource::require_own(request.server, request.call.all("resource"))?;
    let grant = Grant::new(&request.client.id, user, Scopes::offered_for(request.call.get("scope")));
    request.respond_with(request.access_token(&grant))
}
