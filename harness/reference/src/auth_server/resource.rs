//! The one resource: which requests name it (RFC 8707), and which tokens open it.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{Method, StatusCode, header::WWW_AUTHENTICATE, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::json;
use url::Url;

use super::{Server, Shared, failure::Failure, tokens::Kind};
use crate::{
    Guard,
    bearer::{self, Principal, Refusal},
    es256,
};

/// Refuses every target but the resource.
pub fn require_own<'a>(server: &Server, mut targets: impl Iterator<Item = &'a str>) -> Result<(), Failure> {
    let is_own = |target: &str| {
        if server.guards.on(Guard::AuthRequestsLegalForms) {
            Url::parse(target).is_ok_and(|target| target == server.resource)
        } else {
            target == server.resource.as_str()
        }
    };
    Failure::new("invalid_target", "No tokens are issued for that resource").unless(targets.all(is_own))
}

/// The audiences of a token that was asked for `targets`. Without `guard`, they are whatever was asked for.
pub fn audiences<'a>(
    server: &Server,
    targets: impl Iterator<Item = &'a str>,
    guard: Guard,
) -> Result<Vec<String>, Failure> {
    let targets: Vec<_> = targets.collect();
    match require_own(server, targets.iter().copied()) {
        Ok(()) => Ok(vec![server.resource.to_string()]),
        Err(_) if server.guards.off(guard) => Ok(targets.into_iter().map(String::from).collect()),
        Err(failure) => Err(failure),
    }
}

impl bearer::Issuer for Server {
    fn verify(&self, presented: &str) -> Result<Principal, Refusal> {
        // The resource takes no proofs, so a token that is bound to a key must not open it (RFC 9449, section 7.2).
        let token = self.token(presented).filter(|token| token.is_live() && token.key.is_none());
        match token {
            Some(token) if token.kind == Kind::Access && token.audiences.contains(&self.resource.to_string()) => {
                Ok(Principal::new(&token.subject, bearer::Grant::Scopes(token.scopes.0.clone())))
            }
            _ => stand_in(self, presented).ok_or(Refusal::Invalid("The token is not good here")),
        }
    }
}

/// Whom a flawed server takes the bearer of something else for. With every guard on, that is nobody.
fn stand_in(server: &Server, presented: &str) -> Option<Principal> {
    if server.guards.off(Guard::AuthTokensKind) {
        let other_token = server.token(presented).filter(|token| token.kind != Kind::Access && token.is_live());
        let grant = other_token.map(|token| token.grant.clone()).or_else(|| server.codes.grant(presented));
        if let Some(grant) = grant {
            return Some(Principal::unchecked(grant.subject()));
        }
    }
    let upstream = server.upstream.as_ref().filter(|_| server.guards.off(Guard::ProxyUpstreamRefused))?;
    let claims = es256::unverified_claims(presented).filter(|claims| claims["iss"] == upstream.issuer)?;
    claims["sub"].as_str().map(Principal::unchecked)
}

/// A plain API that tells the bearer of a token who they are.
pub fn api(server: &Arc<Server>) -> Router {
    Router::new().fallback(answer).with_state(server.clone())
}

async fn answer(State(server): Shared, head: Parts) -> Response {
    if head.uri.path() != server.resource.path() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let Ok(token) = bearer::presented_token(&head, &server.guards) else {
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")]).into_response();
    };
    match bearer::Issuer::verify(&*server, &token) {
        Ok(caller) if head.method == Method::GET => Json(json!({ "sub": caller.subject })).into_response(),
        Ok(_) => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        Err(_) => Failure::new("invalid_token", "The token is not good here").into_response(),
    }
}
