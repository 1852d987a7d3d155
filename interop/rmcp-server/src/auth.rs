//! Bearer tokens (RFC 6750), and the metadata that tells a client where to get one (RFC 9728).

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::JwkSet};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource/mcp";
const BASE_SCOPE: &str = "invoices:read";

/// This server as OAuth sees it.
pub struct ProtectedResource {
    pub url: Url,
    pub issuer: String,
    pub keys: JwkSet,
}

/// What a verified token says. Tools find it in the request's extensions.
#[derive(Clone, Deserialize)]
pub struct Claims {
    #[serde(default)]
    scope: String,
}

impl Claims {
    pub fn grants(&self, scope: &str) -> bool {
        self.scope.split(' ').any(|granted| granted == scope)
    }
}

impl ProtectedResource {
    fn verify(&self, token: &str) -> Option<Claims> {
        let kid = jsonwebtoken::decode_header(token).ok()?.kid?;
        let key = DecodingKey::from_jwk(self.keys.find(&kid)?).ok()?;
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[&self.url]);
        // jsonwebtoken compares `iss` and `aud` only when the token has them.
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        let verified = jsonwebtoken::decode(token, &key, &validation).ok()?;
        Some(verified.claims)
    }

    fn challenge(&self, status: StatusCode, error: Option<&str>) -> Response {
        let origin = self.url.origin().ascii_serialization();
        let mut challenge = format!(r#"Bearer resource_metadata="{origin}{METADATA_PATH}", scope="{BASE_SCOPE}""#);
        if let Some(error) = error {
            challenge += &format!(r#", error="{error}""#);
        }
        (status, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    authorization.strip_prefix("Bearer ")
}

/// Lets a request through only with a valid token that grants the base scope.
pub async fn require_token(
    State(resource): State<Arc<ProtectedResource>>,
    mut request: Request,
    next: Next,
) -> Response {
    let Some(token) = bearer_token(request.headers()) else {
        return resource.challenge(StatusCode::UNAUTHORIZED, None);
    };
    let Some(claims) = resource.verify(token) else {
        return resource.challenge(StatusCode::UNAUTHORIZED, Some("invalid_token"));
    };
    if !claims.grants(BASE_SCOPE) {
        return resource.challenge(StatusCode::FORBIDDEN, Some("insufficient_scope"));
    }
    request.extensions_mut().insert(claims);
    next.run(request).await
}

pub async fn metadata(State(resource): State<Arc<ProtectedResource>>) -> Json<Value> {
    Json(json!({
        "resource": resource.url.as_str(),
        "authorization_servers": [resource.issuer],
        "scopes_supported": [BASE_SCOPE],
        "bearer_methods_supported": ["header"],
    }))
}
