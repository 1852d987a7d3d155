//! Finds out which client is calling, by the method that it registered and no other (RFC 6749, section 2.3).

use std::sync::Arc;

use axum::http::header::AUTHORIZATION;
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;

use super::{Client, Method, Source, assertion};
use crate::{
    Guard,
    auth_server::{Server, call::Call, failure::Failure},
    es256::unverified_claims,
    secrets::is_same_secret,
};

const REFUSED: Failure = Failure::invalid_client("The client could not be authenticated");

/// Without `secret_guard`, a client that has a secret is taken at its word.
pub async fn authenticate(server: &Server, call: &Call, secret_guard: Guard) -> Result<Arc<Client>, Failure> {
    call.require_unambiguous()?;
    let client = server.clients.find(&named_client(call).ok_or(REFUSED)?).await?;

    let guard = match client.method() {
        Method::None => None,
        Method::ClientSecretBasic | Method::ClientSecretPost => Some(secret_guard),
        Method::PrivateKeyJwt if client.source == Source::Document => Some(Guard::AuthCimdAuthentication),
        Method::PrivateKeyJwt => Some(Guard::AuthClientsAssertion),
    };
    if guard.is_some_and(|guard| server.guards.off(guard)) {
        return Ok(client);
    }

    let is_secret = |secret: &str| client.secret.as_ref().is_some_and(|own| is_same_secret(secret, own));
    let is_proven = match (client.method(), basic(call), call.get("client_secret"), call.get("client_assertion")) {
        (Method::None, None, None, None) => true,
        (Method::ClientSecretBasic, Some((id, secret)), None, None) => id == client.id && is_secret(&secret),
        (Method::ClientSecretPost, None, Some(secret), None) => is_secret(secret),
        (Method::PrivateKeyJwt, None, None, Some(jwt)) => {
            call.get("client_assertion_type") == Some(assertion::TYPE) && assertion::proves(server, &client, jwt).await
        }
        _ => false,
    };
    REFUSED.unless(is_proven).map(|()| client)
}

/// The client that the request claims to come from.
pub fn named_client(call: &Call) -> Option<String> {
    let asserted = || Some(unverified_claims(call.get("client_assertion")?)?["iss"].as_str()?.to_owned());
    call.owned("client_id").or_else(|| Some(basic(call)?.0)).or_else(asserted)
}

/// The id and the secret, each of which was form-encoded first.
fn basic(call: &Call) -> Option<(String, String)> {
    let (_, encoded) =
        call.header(AUTHORIZATION)?.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Basic"))?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (id, secret) = pair.split_once(':')?;
    let decode = |half: &str| percent_decode_str(&half.replace('+', " ")).decode_utf8_lossy().into_owned();
    Some((decode(id), decode(secret)))
}
