//! Bearer tokens (RFC 6750) on HTTP and gRPC. The SDK's own authorizer hook can answer neither 401 nor UNAUTHENTICATED.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::JwkSet};
use serde::de::IgnoredAny;
use tonic::{Status, service::Interceptor};

/// Accepts the JWTs that the issuer signed for this agent.
pub struct Verifier {
    keys: JwkSet,
    validation: Validation,
}

impl Verifier {
    pub fn new(keys: JwkSet, issuer: &str, resource: &str) -> Self {
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[resource]);
        // jsonwebtoken compares `iss` and `aud` only when the token has them.
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        Self { keys, validation }
    }

    fn key_for(&self, token: &str) -> Option<DecodingKey> {
        let kid = jsonwebtoken::decode_header(token).ok()?.kid?;
        DecodingKey::from_jwk(self.keys.find(&kid)?).ok()
    }

    fn accepts(&self, token: &str) -> bool {
        self.key_for(token).is_some_and(|key| jsonwebtoken::decode::<IgnoredAny>(token, &key, &self.validation).is_ok())
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then_some(token)
}

/// Lets an HTTP request through only with a valid token.
pub async fn require_token(State(verifier): State<Arc<Verifier>>, request: Request, next: Next) -> Response {
    let challenge = match bearer_token(request.headers()) {
        Some(token) if verifier.accepts(token) => return next.run(request).await,
        Some(_) => r#"Bearer error="invalid_token""#,
        None => "Bearer",
    };
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
}

/// Lets a gRPC call through only with a valid token.
pub fn interceptor(verifier: Arc<Verifier>) -> impl Interceptor + Clone {
    move |request: tonic::Request<()>| match bearer_token(request.metadata().as_ref()) {
        Some(token) if verifier.accepts(token) => Ok(request),
        _ => Err(Status::unauthenticated("A valid bearer token is required")),
    }
}
