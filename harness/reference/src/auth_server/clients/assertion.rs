//! Verifies the assertion of a `private_key_jwt` client (RFC 7523, section 3).

use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::Jwk};
use serde::Deserialize;
use serde_json::Value;

use super::Client;
use crate::auth_server::{Server, routes};

pub const TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub async fn proves(server: &Server, client: &Client, assertion: &str) -> bool {
    let mut validation = Validation::new(Algorithm::ES256);
    validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
    validation.set_issuer(&[&client.id]);
    validation.sub = Some(client.id.clone());
    validation.set_audience(&[&server.issuer, &server.url(routes::TOKEN)]);
    validation.validate_nbf = true;

    // The keys come from the client's metadata, and never from the assertion's header.
    let key_set = key_set(server, client).await.unwrap_or_default();
    let jwks = key_set["keys"].as_array().into_iter().flatten();
    jwks.filter_map(|jwk| DecodingKey::from_jwk(&Jwk::deserialize(jwk).ok()?).ok())
        .any(|key| jsonwebtoken::decode::<Value>(assertion, &key, &validation).is_ok())
}

async fn key_set(server: &Server, client: &Client) -> Option<Value> {
    match &client.metadata.jwks_uri {
        Some(uri) => serde_json::from_slice(&server.clients.fetcher.get(uri).await?).ok(),
        None => client.metadata.jwks.clone(),
    }
}
