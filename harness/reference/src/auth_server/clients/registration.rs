//! Lets anyone register a client (RFC 7591), and that client read and change its registration (RFC 7592).

use std::sync::Arc;

use axum::{
    Json,
    body::Bytes,
    extract::{Path, State},
    http::{StatusCode, request::Parts},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Metadata, Method, Source, has_only_familiar_members, redirects};
use crate::{
    Guard,
    auth_server::{Server, Shared, failure::Failure, routes, token},
    bearer::presented_token,
    guard::Guards,
    identifiers::random,
    secrets::is_same_secret,
};

/// In bytes. Anyone can register, and each registration is kept.
const SIZE_LIMIT: usize = 16 * 1024;

pub async fn register(State(server): Shared, body: Bytes) -> Result<(StatusCode, Json<Value>), Failure> {
    let (sent, metadata) = parse(&body, &server.guards)?;
    let chosen = sent["client_id"].as_str().filter(|_| server.guards.off(Guard::AuthRegistrationTakeover));
    let id = chosen.map_or_else(random::<18>, String::from);
    Ok((StatusCode::CREATED, store(&server, id, None, metadata)))
}

pub async fn read(State(server): Shared, Path(id): Path<String>, head: Parts) -> Result<Json<Value>, Failure> {
    Ok(describe(&server, &*own_registration(&server, &id, &head)?))
}

pub async fn update(
    State(server): Shared,
    Path(id): Path<String>,
    head: Parts,
    body: Bytes,
) -> Result<Json<Value>, Failure> {
    let client = own_registration(&server, &id, &head)?;
    let (_, metadata) = parse(&body, &server.guards)?;
    Ok(store(&server, id, client.secret.clone(), metadata))
}

fn own_registration(server: &Server, id: &str, head: &Parts) -> Result<Arc<Client>, Failure> {
    let presented = presented_token(head, &server.guards).unwrap_or_default();
    let is_own = |client: &Arc<Client>| {
        matches!(&client.source, Source::Registration(token) if is_same_secret(&presented, token))
            || server.guards.off(Guard::AuthRegistrationTakeover)
    };
    let client = server.clients.registered.get(id).filter(is_own);
    client.ok_or(Failure::new("invalid_token", "The token is not this registration's"))
}

/// Gives the metadata as it was sent, and as the server takes it.
fn parse(body: &[u8], guards: &Guards) -> Result<(Value, Metadata), Failure> {
    let unusable = Failure::new("invalid_client_metadata", "The metadata cannot be used");
    unusable.unless(body.len() <= SIZE_LIMIT)?;
    let sent = serde_json::from_slice(body).ok().filter(Value::is_object).ok_or(unusable)?;
    let mut metadata = Metadata::deserialize(&sent).map_err(|_| unusable)?;
    if guards.off(Guard::AuthRegistrationLegalForms) {
        unusable.unless(has_only_familiar_members(&sent) && body.is_ascii())?;
    }

    let method = *metadata.token_endpoint_auth_method.get_or_insert(Method::ClientSecretBasic);
    unusable.unless(method != Method::PrivateKeyJwt || metadata.jwks.is_some() != metadata.jwks_uri.is_some())?;
    let offered = token::grant_types(guards).into_iter().filter(|grant_type| metadata.may_use(grant_type));
    metadata.grant_types = Some(offered.map(String::from).collect());

    // A server that is careless about what it puts in a page has no such second defence.
    if guards.on(Guard::AuthRegistrationLinks) && guards.on(Guard::AuthPagesEscaping) {
        let links = [&metadata.client_uri, &metadata.logo_uri, &metadata.policy_uri, &metadata.tos_uri];
        unusable.unless(links.into_iter().flatten().all(|link| link.starts_with("https://")))?;
    }
    if guards.on(Guard::AuthRegistrationRedirects) {
        let uris = &metadata.redirect_uris;
        let are_enough = !uris.is_empty() || !metadata.may_use(token::CODE);
        Failure::new("invalid_redirect_uri", "A redirect URI is missing or unsafe")
            .unless(are_enough && uris.iter().all(|uri| redirects::is_safe(uri)))?;
    }
    Ok((sent, metadata))
}

fn store(server: &Server, id: String, secret: Option<String>, metadata: Metadata) -> Json<Value> {
    let needs_secret = metadata.token_endpoint_auth_method.is_some_and(Method::needs_secret);
    let secret = needs_secret.then(|| secret.unwrap_or_else(random::<32>));
    let client = Client { id, source: Source::Registration(random::<32>()), secret, metadata };
    describe(server, &server.clients.add(Arc::new(client)))
}

fn describe(server: &Server, client: &Client) -> Json<Value> {
    let mut description = json!(client.metadata);
    if let Some(members) = description.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    description["client_id"] = json!(client.id);
    description["response_types"] = json!(["code"]);
    if let Some(secret) = &client.secret {
        description["client_secret"] = json!(secret);
        description["client_secret_expires_at"] = json!(0);
    }
    if let Source::Registration(token) = &client.source {
        description["registration_access_token"] = json!(token);
        description["registration_client_uri"] = json!(format!("{}/{}", server.url(routes::REGISTER), client.id));
    }
    Json(description)
}
