//! What the server publishes about itself: its metadata (RFC 8414) and its key set.

use axum::{
    Json,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{Shared, clients::Method, routes, scopes, token};
use crate::Guard;

pub async fn document(State(server): Shared) -> Response {
    let guards = &server.guards;
    let mut revocation_endpoint = server.url(routes::REVOKE);
    if guards.off(Guard::AuthMetadataHttps) {
        // As when one URL is built from what the server sees behind its TLS proxy.
        revocation_endpoint = revocation_endpoint.replacen("https:", "http:", 1);
    }
    let mut document = json!({
        "issuer": server.issuer,
        "authorization_endpoint": server.url(routes::AUTHORIZE),
        "token_endpoint": server.url(routes::TOKEN),
        "registration_endpoint": server.url(routes::REGISTER),
        "device_authorization_endpoint": server.url(routes::DEVICE_AUTHORIZATION),
        "introspection_endpoint": server.url(routes::INTROSPECT),
        "revocation_endpoint": revocation_endpoint,
        "jwks_uri": server.url(routes::KEYS),
        "scopes_supported": scopes::SUPPORTED,
        "grant_types_supported": token::grant_types(guards),
        "response_modes_supported": ["query"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["ES256"],
        "dpop_signing_alg_values_supported": ["ES256"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": true,
    });
    let mut algorithms = vec!["ES256"];
    if guards.on(Guard::AuthMetadataMembers) {
        document["response_types_supported"] = json!(["code"]);
        document["code_challenge_methods_supported"] = json!(["S256"]);
    } else {
        algorithms.push("none");
    }
    for endpoint in ["token", "introspection", "revocation"] {
        document[format!("{endpoint}_endpoint_auth_methods_supported")] = json!(Method::ALL);
        document[format!("{endpoint}_endpoint_auth_signing_alg_values_supported")] = json!(algorithms);
    }
    let media_type = if guards.on(Guard::AuthMetadataPublished) { "application/json" } else { "text/plain" };
    ([(CONTENT_TYPE, media_type)], document.to_string()).into_response()
}

pub async fn key_set(State(server): Shared) -> Json<Value> {
    let mut key = json!(server.keys.jwk);
    if server.guards.off(Guard::AuthMetadataKeys) {
        key["d"] = server.keys.scalar.as_str().into();
    }
    Json(json!({ "keys": [key] }))
}
