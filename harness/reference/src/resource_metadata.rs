//! The protected resource metadata, which tells a client where to get a token (RFC 9728).

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use url::Position;

use crate::{
    bearer::Scheme,
    delegation::Settings,
    environment::Environment,
    guard::{Guard, Guards},
    scopes,
};

pub struct Metadata {
    pub path: String,
    pub url: String,
    document: Option<Value>,
}

impl Metadata {
    pub fn new(
        Environment { resource, issuer, .. }: &Environment,
        settings: Option<&Settings>,
        guards: &Guards,
    ) -> Self {
        // A server behind a TLS proxy sees plain http, and says so if it builds URLs from what it sees.
        let scheme = if guards.on(Guard::MetadataHttps) { resource.scheme() } else { "http" };
        let origin = format!("{scheme}://{}", &resource[Position::BeforeHost..Position::AfterPort]);
        let path = format!("/.well-known/oauth-protected-resource{}", resource.path().trim_end_matches('/'));

        let slash_without = |guard| if guards.on(guard) { "" } else { "/" };
        let mut scopes = vec![scopes::READ, scopes::PAY];
        if guards.off(Guard::MetadataScopes) {
            scopes.push("offline_access");
        }
        let mut document = json!({
            "resource": format!("{origin}{}{}", resource.path(), slash_without(Guard::MetadataResource)),
            "authorization_servers": [format!("{issuer}{}", slash_without(Guard::MetadataIssuer))],
            "scopes_supported": scopes,
            "bearer_methods_supported": ["header"],
            "resource_name": "Invoices",
        });
        if settings.is_some_and(|settings| settings.scheme() == Scheme::Dpop) {
            document["dpop_signing_alg_values_supported"] = json!(["ES256"]);
            document["dpop_bound_access_tokens_required"] = true.into();
        }
        if settings.is_some_and(Settings::takes_certificates) {
            document["tls_client_certificate_bound_access_tokens"] = true.into();
        }
        Self { url: format!("{origin}{path}"), path, document: guards.on(Guard::MetadataPublished).then_some(document) }
    }

    pub fn respond(&self) -> Response {
        self.document.as_ref().map(Json).ok_or(StatusCode::NOT_FOUND).into_response()
    }
}
