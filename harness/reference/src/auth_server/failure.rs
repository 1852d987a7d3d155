//! OAuth's errors (RFC 6749, sections 4.1.2.1 and 5.2).

use axum::{
    Json,
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{IntoResponse, Response},
};
use serde_json::json;

/// It holds no text of the caller's, so nothing can be reflected through it.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub error: &'static str,
    pub description: &'static str,
}

impl Failure {
    pub const fn new(error: &'static str, description: &'static str) -> Self {
        Self { error, description }
    }

    pub const fn invalid_request(description: &'static str) -> Self {
        Self::new("invalid_request", description)
    }

    pub const fn invalid_client(description: &'static str) -> Self {
        Self::new("invalid_client", description)
    }

    pub const fn invalid_grant(description: &'static str) -> Self {
        Self::new("invalid_grant", description)
    }

    pub fn unless(self, condition: bool) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(self) }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = Json(json!({ "error": self.error, "error_description": self.description }));
        let challenge = match self.error {
            "invalid_client" => r#"Basic realm="clients""#,
            "invalid_token" => r#"Bearer error="invalid_token""#,
            "server_error" => return (StatusCode::INTERNAL_SERVER_ERROR, body).into_response(),
            _ => return (StatusCode::BAD_REQUEST, body).into_response(),
        };
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)], body).into_response()
    }
}
